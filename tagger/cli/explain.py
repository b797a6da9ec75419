"""Show why each word gets its tag."""

import argparse

from tagger.cli import options
from tagger.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tagger explain` to `parser`."""
    help = "one or more sentences"
    parser.add_argument("text", nargs="+", type=options.decode_argument, metavar="TEXT", help=help)
    options.add_model_option(parser)
    options.add_tag_column_option(parser, "the tag column (default: upos, if the model has it)")
    options.add_lexicon_option(parser)
    options.add_rescore_option(parser)


def run(args: argparse.Namespace) -> None:
    """Run `tagger explain` with the parsed `args`."""
    explanation = options.load_tagger(args).explain(" ".join(args.text), args.tags)
    if not explanation.candidates:
        raise InputError("the text has no words")
    print(explanation)
