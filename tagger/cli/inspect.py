"""Describe a model and its tags."""

import argparse
from textwrap import wrap

from tagger.api.inspection import describe_model, summarize_tags
from tagger.cli import options
from tagger.core.columns import TAG_COLUMNS
from tagger.core.terminal import format_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `tagger inspect` to `parser`."""
    options.add_model_option(parser)
    options.add_tag_column_option(parser, "list this column's tags only")


def run(args: argparse.Namespace) -> None:
    """Run `tagger inspect` with the parsed `args`."""
    tagger = options.load_tagger(args)
    tag_columns = [column for column in tagger.columns if column in TAG_COLUMNS]
    columns = tagger.select_columns(args.tags) if args.tags else tag_columns
    card = []
    for heading, text in describe_model(tagger):
        card += [("" if index else heading, line) for index, line in enumerate(wrap(text, 86))]
    print(format_table(card))
    for column in columns:
        summaries, initial_tags = summarize_tags(tagger, column)
        rows = [(column.upper(), "Meaning", "%", "Likeliest words", "Likeliest next tags (%)")]
        for tag, description, fraction, words, next_tags in summaries:
            examples, percent = " ".join(word[:20] for word in words), f"{100 * fraction:.2f}"
            rows.append((tag, description, percent, examples, _format_probabilities(next_tags)))
        rows.append(("(start)", "", "", "", _format_probabilities(initial_tags)))
        print(f"\n{format_table(rows, right_aligned=[2])}")


def _format_probabilities(tags: list[tuple[str, float]]) -> str:
    return "  ".join(f"{tag} {100 * probability:.0f}" for tag, probability in tags)
