"""Tag text, or the words of a corpus."""

import argparse
import os
import re
import sys
from contextlib import ExitStack

from tagger.api.file_inputs import collect_input_files
from tagger.api.file_tagging import FileTagger
from tagger.cli import options
from tagger.cli.output import select_style, show_progress
from tagger.core.errors import InputError, UsageError
from tagger.formats.output_paths import plan_output_paths
from tagger.formats.registry import OUTPUT_EXTENSIONS, OUTPUT_FORMATS, LiteralText
from tagger.io import outputs
from tagger.io.streams import STDIN


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `tagger tag` to `parser`."""
    help = "a file, a directory or - (the default)"
    parser.add_argument("files", nargs="*", metavar="FILE", help=help)
    help = "tag this text instead of a file"
    parser.add_argument("--text", type=options.decode_argument, help=help)
    options.add_model_option(parser)
    help = "a file, or a directory for one file per input"
    options.add_output_option(parser, "-o", "--output", inputs="files", metavar="OUT", help=help)
    help = ", ".join(OUTPUT_FORMATS)
    parser.add_argument("--to", choices=OUTPUT_FORMATS, metavar="FORMAT", help=help)
    options.add_columns_option(parser, "output", "depends on the output format")
    options.add_decode_option(parser)
    options.add_rescore_option(parser)
    parser.add_argument("--confidence", action="store_true", help="add each tag's probability")
    options.add_lexicon_option(parser)
    options.add_jobs_option(parser)
    options.add_scheduler_option(parser)
    options.add_input_options(parser)


def run(args: argparse.Namespace) -> None:
    """Check the inputs and the outputs that `args` names, and then tag the inputs."""
    if args.text is not None and args.files:
        raise UsageError("give files or --text, not both")
    file_tagger = FileTagger(
        options.load_tagger(args),
        options.build_read_options(args),
        to=args.to,
        tags=args.tags,
        decode=args.decode,
        confidence=args.confidence,
        thread_count=args.jobs,
    )
    names = [] if args.text is not None else args.files or [STDIN]
    output = None if args.output == "-" else args.output
    is_directory = bool(names and output) and _is_output_directory(args.output, names)
    _reject_literal_words(names)
    input_files = collect_input_files(file_tagger, names, output if is_directory else None)
    files = [file for file, _ in input_files]
    inputs = [*files, args.model, args.lexicon]
    if not output:
        outputs.check_stdout(files)
    elif is_directory:
        paths = plan_output_paths(dict(input_files), output, file_tagger.select_output_format)
        outputs.check_outputs(paths.values(), inputs)
        if args.output_precedes_inputs:
            for file, path in paths.items():
                outputs.check_not_wildcard_match(path, [file], OUTPUT_EXTENSIONS, "-o")
    else:
        outputs.check_output(output, inputs)
        if args.output_precedes_inputs:
            outputs.check_not_wildcard_match(output, args.files, OUTPUT_EXTENSIONS, "-o")

    sources = files if names else [LiteralText(args.text)]
    shows_progress = bool(output or (files and not sys.stdout.isatty()))
    with show_progress("Tagging", files, enabled=shows_progress) as progress, ExitStack() as stack:
        if args.scheduler:
            file_tagger.mapper = stack.enter_context(options.open_mapper(args))
        if not output:
            file_tagger.to_stream(sources, sys.stdout.buffer, select_style(), progress)
        elif is_directory:
            file_tagger.to_directory(paths, progress)
        else:
            file_tagger.to_file(sources, output, progress)


def _reject_literal_words(names: list[str]) -> None:
    """Suggest --text for a name that neither exists nor looks like a path."""
    for name in names:
        is_path_like = re.fullmatch(r"-|(ud|nltk):.*|\S*[/\\].*|\S*\.\w+", name)
        if not (is_path_like or os.path.exists(name)):
            hint = "to tag these words, put --text before them"
            raise InputError(f"no such file or directory; {hint}", name)


def _is_output_directory(output: str, files: list[str]) -> bool:
    """Whether `output` is a directory. For several inputs, a new name with no extension is."""
    if os.path.isdir(output) or output.endswith(("/", os.sep)):
        return True
    has_many_inputs = len(files) > 1 or os.path.isdir(files[0])
    return has_many_inputs and not os.path.exists(output) and not os.path.splitext(output)[1]
