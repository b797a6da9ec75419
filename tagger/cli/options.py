"""Options that several commands have in common, and their conversion to API arguments."""

import argparse
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tagger.api.tagger import Tagger, load
from tagger.cli.output import OutputAction
from tagger.core.columns import COLUMNS, TAG_COLUMNS
from tagger.core.parallel import MAX_THREADS, Mapper, map_in_threads
from tagger.formats.options import ReadOptions
from tagger.formats.registry import INPUT_FORMATS
from tagger.pos.settings import PRESETS, SMOOTHINGS
lazy from tagger.integrations.dask import cluster

Parser = argparse.ArgumentParser

CORPUS_HELP = "a file, a directory, -, ud:en_ewt or nltk:brown"


def parse_positive_int(text: str) -> int:
    """Parse an argument that must be an integer of at least 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def decode_argument(text: str) -> str:
    """Decode as UTF-8 the bytes of an argument that the locale could not, as under LC_ALL=C."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


def add_model_option(parser: Parser) -> None:
    """Add `--model`."""
    parser.add_argument("-m", "--model", help="a model file, or a language (default: en)")


def add_output_option(parser: Parser, *flags: str, inputs: str, **keywords: Any) -> None:
    """Add an option that names an output. `inputs` is the name of the positional argument."""
    parser.add_argument(*flags, action=OutputAction, const=inputs, **keywords)


def add_model_output_option(parser: Parser, inputs: str) -> None:
    """Add the required `-o MODEL`. `inputs` is the name of the positional argument."""
    help = "the file to write"
    add_output_option(
        parser, "-o", "--output", inputs=inputs, required=True, metavar="MODEL", help=help
    )


def add_tag_column_option(parser: Parser, help: str) -> None:
    """Add `--tags` for one part-of-speech column."""
    parser.add_argument("--tags", type=str.lower, choices=TAG_COLUMNS, help=help)


def add_columns_option(parser: Parser, verb: str, default: str) -> None:
    """Add `--tags` for a list of columns. `verb` and `default` go into its help text."""
    help = f"the columns to {verb}, from {','.join(COLUMNS)} (default: {default})"
    parser.add_argument("--tags", metavar="COLUMNS", help=help)


def add_lexicon_option(parser: Parser) -> None:
    """Add `--lexicon`."""
    help = "words with their allowed tags or their lemmas, or a list of headwords"
    parser.add_argument("--lexicon", metavar="FILE", help=help)


def add_decode_option(parser: Parser) -> None:
    """Add `--decode`."""
    help = "with --no-rescore: the most probable tag sequence (default), or tag of each word"
    parser.add_argument("--decode", choices=("viterbi", "posterior"), default="viterbi", help=help)


def add_rescore_option(parser: Parser) -> None:
    """Add `--no-rescore`."""
    help = "use the HMM without the rescorer: faster and less accurate"
    parser.add_argument("--no-rescore", dest="rescore", action="store_false", help=help)


def add_jobs_option(parser: Parser) -> None:
    """Add `--jobs`."""
    help = f"threads (default: one per core, up to {MAX_THREADS})"
    parser.add_argument("--jobs", type=parse_positive_int, metavar="N", help=help)


def add_scheduler_option(parser: Parser) -> None:
    """Add `--scheduler`."""
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on a Dask cluster's workers")


def add_input_options(parser: Parser, formats: Sequence[str] = INPUT_FORMATS) -> None:
    """Add the options for `ReadOptions`, with `formats` as the choices of `--from`."""
    group = parser.add_argument_group("reading")
    help = ", ".join(formats)
    group.add_argument("--from", dest="format", choices=formats, metavar="FORMAT", help=help)
    group.add_argument(
        "--encoding", help="the input's encoding (default: utf-8, or what HTML or XML declares)"
    )
    columns = {
        "--word-column": "the column of words: a number from 1, or a name",
        "--tag-column": "the column of tags",
        "--sentence-column": "a column with each sentence's id",
    }
    if "text" in formats:
        columns["--text-column"] = "a column with a whole text in each row"
    for option, help in columns.items():
        group.add_argument(option, metavar="COLUMN", help=help)
    group.add_argument("--sheet", help="the sheet of an .xlsx input: a name, or a number from 1")
    help = "map an nltk: corpus to the 12 universal tags"
    group.add_argument("--universal", action="store_true", help=help)


def add_training_options(parser: Parser) -> None:
    """Add the options that `get_training_arguments` reads."""
    add_columns_option(parser, "learn", "all that the corpus has")
    add_lexicon_option(parser)
    parser.add_argument("--base", metavar="MODEL", help="add the corpus to this model's counts")
    add_rescore_option(parser)
    group = parser.add_argument_group("settings")
    group.add_argument("--preset", choices=PRESETS, help="textbook: first order, add-k smoothing")
    group.add_argument("--order", type=int, choices=(1, 2), help="the number of context tags")
    group.add_argument("--smoothing", choices=SMOOTHINGS)
    group.add_argument("--add-k", type=float, metavar="K", help="the pseudo-count (default: 0.1)")


def build_read_options(args: argparse.Namespace) -> ReadOptions:
    """Build the `ReadOptions` from the parsed `args`."""
    return ReadOptions(
        args.format,
        args.encoding,
        args.word_column,
        args.tag_column,
        args.universal,
        text_column=getattr(args, "text_column", None),
        sentence_column=args.sentence_column,
        sheet=args.sheet,
    )


def get_training_arguments(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments for `train` that are set in `args`, except for `options`."""
    names = ("tags", "lexicon", "base", "preset", "order", "smoothing", "add_k")
    arguments = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    return arguments if args.rescore else arguments | {"rescore": False}


def open_mapper(args: argparse.Namespace) -> AbstractContextManager[Mapper]:
    """Return a context manager for a mapper: Dask with `--scheduler`, otherwise local threads."""
    return cluster(args.scheduler) if args.scheduler else nullcontext(map_in_threads)


def load_tagger(args: argparse.Namespace) -> Tagger:
    """Load `--model`, and apply `--lexicon` and `--no-rescore` if the command has them."""
    lexicon, rescore = getattr(args, "lexicon", None) or None, getattr(args, "rescore", True)
    return load(args.model or "en", lexicon, rescore=rescore)
