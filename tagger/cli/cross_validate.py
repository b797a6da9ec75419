"""Train and score on each fold of a corpus, and list the probable annotation errors."""

import argparse

from tagger.api.evaluation import cross_validate
from tagger.cli import options
from tagger.cli.evaluate import add_report_options, write_report
from tagger.cli.output import check_html_output, show_progress
from tagger.formats.registry import TAGGED_FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tagger cross-validate` to `parser`."""
    parser.add_argument("corpora", nargs="+", metavar="CORPUS", help=options.CORPUS_HELP)
    help = "the number of folds (default: 10)"
    parser.add_argument(
        "--folds", type=options.parse_positive_int, default=10, metavar="K", help=help
    )
    add_report_options(parser, inputs="corpora")
    options.add_decode_option(parser)
    options.add_training_options(parser)
    options.add_input_options(parser, TAGGED_FORMATS)


def run(args: argparse.Namespace) -> None:
    """Run `tagger cross-validate` with the parsed `args`."""
    check_html_output(args, args.corpora, [args.base, args.lexicon])
    with show_progress("Cross-validating", unit=" folds") as progress:
        result = cross_validate(
            args.corpora,
            args.folds,
            decode=args.decode,
            options=options.build_read_options(args),
            on_fold=lambda _: progress and progress(1),
            **options.get_training_arguments(args),
        )
    write_report(result, args)
