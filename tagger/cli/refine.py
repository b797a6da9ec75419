"""Improve a model on untagged text, by Baum-Welch."""

import argparse

from tagger.api.results import Round
from tagger.cli import options
from tagger.cli.output import check_model_output, print_status, show_progress
from tagger.corpora.sources import FileName


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tagger refine` to `parser`."""
    help = "a file, a directory or -"
    parser.add_argument("texts", nargs="+", type=FileName, metavar="TEXT", help=help)
    options.add_model_option(parser)
    options.add_model_output_option(parser, inputs="texts")
    help = "a tagged corpus to evaluate each round on; the most accurate model is saved"
    parser.add_argument("--dev", metavar="GOLD", help=help)
    help = "rounds (default: 2; 5 with --dev; 10 with --classic or from a lexicon)"
    parser.add_argument("--iterations", type=options.parse_positive_int, metavar="N", help=help)
    help = "discard the supervised counts; this usually lowers accuracy"
    parser.add_argument("--classic", action="store_true", help=help)
    options.add_scheduler_option(parser)
    options.add_input_options(parser)


def run(args: argparse.Namespace) -> None:
    """Run `tagger refine` with the parsed `args`."""
    check_model_output(args, args.texts, [args.model, args.dev])
    model = options.load_tagger(args)
    score_name = "log-likelihood" if model.settings.is_textbook else "log score"

    def print_round(result: Round) -> None:
        metrics = []
        if result.changed is not None:
            metrics.append(f"{result.changed:.2%} of the text's tags changed")
        if result.log_likelihood is not None:
            metrics.append(f"{score_name} {result.log_likelihood:,.2f}")
        if result.accuracy is not None:
            metrics.append(f"dev accuracy {100 * result.accuracy:.2f}")
        if metrics:
            print_status(f"{result.column.upper()} round {result.number}: {', '.join(metrics)}")

    with show_progress("Refining", unit=" words") as progress, options.open_mapper(args) as mapper:
        refined = model.refine(
            args.texts,
            args.dev,
            iterations=args.iterations,
            classic=args.classic,
            options=options.build_read_options(args),
            on_round=print_round,
            progress=progress,
            mapper=mapper,
        )
    if args.dev:
        for column, number in refined.card["refinements"][-1]["kept"].items():
            selection = f"round {number}" if number else "the starting model"
            print_status(f"{column.upper()}: kept {selection}.")
    refined.save(args.output)
    print_status(f"Wrote {args.output}.")
