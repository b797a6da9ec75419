"""Score a model, or another tagger's output, against gold tags."""

import argparse
import json

from tagger.api.evaluation import evaluate
from tagger.api.tagger import load
from tagger.cli import options
from tagger.cli.output import check_html_output, print_status, show_progress
from tagger.core.errors import UsageError
from tagger.evaluation.cross_validation import CrossValidation
from tagger.evaluation.report import Report
from tagger.formats.registry import TAGGED_FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tagger evaluate` to `parser`."""
    parser.add_argument("gold", nargs="+", metavar="GOLD", help=options.CORPUS_HELP)
    options.add_model_option(parser)
    help = "score this file of another tagger's output instead of a model"
    parser.add_argument("--predicted", metavar="FILE", help=help)
    parser.add_argument("--predicted-column", metavar="COLUMN", help="the output's tag column")
    help = "a file of the gold's running text: score the segmentation too"
    parser.add_argument("--raw", metavar="TEXT", help=help)
    parser.add_argument("--against", metavar="MODEL", help="compare with this model")
    options.add_columns_option(parser, "score", "all that both sides have")
    options.add_decode_option(parser)
    options.add_rescore_option(parser)
    options.add_lexicon_option(parser)
    add_report_options(parser, inputs="gold")
    options.add_input_options(parser, TAGGED_FORMATS)


def run(args: argparse.Namespace) -> None:
    """Run `tagger evaluate` with the parsed `args`."""
    if args.model and args.predicted:
        raise UsageError("pass -m or --predicted, not both; to compare the two, use --against")
    if args.predicted_column and not args.predicted:
        raise UsageError("--predicted-column needs --predicted")
    other_inputs = [args.model, args.predicted, args.raw, args.against, args.lexicon]
    check_html_output(args, args.gold, other_inputs)
    with show_progress("Reading", args.gold) as progress:
        report = evaluate(
            args.predicted or load(args.model or "en", rescore=args.rescore),
            args.gold,
            tags=args.tags,
            decode=args.decode,
            lexicon=args.lexicon,
            raw=args.raw,
            against=load(args.against, rescore=args.rescore) if args.against else None,
            options=options.build_read_options(args),
            predicted_column=args.predicted_column,
            progress=progress,
        )
    write_report(report, args)


def add_report_options(parser: argparse.ArgumentParser, inputs: str) -> None:
    """Add `--json` and `--html`. `inputs` is the name of the positional argument."""
    parser.add_argument("--json", action="store_true", help="print all metrics, as fractions")
    help = "also write a self-contained HTML page"
    options.add_output_option(parser, "--html", inputs=inputs, metavar="FILE", help=help)


def write_report(result: Report | CrossValidation, args: argparse.Namespace) -> None:
    """Print `result` to standard output and its notes to standard error, and write `--html`."""
    if args.html:  # Written first, so that a broken pipe cannot prevent it.
        result.to_html(args.html)
    print(json.dumps(result.to_dict(), indent=2) if args.json else result.table(), flush=True)
    for note in result.notes:
        print_status(f"Note: {note}")
    if args.html:
        print_status(f"Wrote {args.html}.")
