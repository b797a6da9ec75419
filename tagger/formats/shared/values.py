"""Helpers for the columns and values that readers parse and report."""

from collections.abc import Collection

from tagger.core.batch import Tagged, Tokenized
from tagger.core.columns import BLANK, COLUMNS, TAG_COLUMNS, Column
from tagger.core.errors import InputError

# The key of a source's single unnamed column, until `read_corpus` has sampled its tags.
UNNAMED_COLUMN: Column = "xpos"


def is_column_requested(column: Column, columns: Collection[Column]) -> bool:
    """Whether `get_gold_tags` returns `column`. Parts of speech are always returned."""
    return column in columns or COLUMNS[column].is_part_of_speech


def is_single_tag(tagged: Tagged) -> bool:
    """Whether `tagged` has only one part-of-speech column, which then needs no name."""
    return len(tagged.tags) == 1 and next(iter(tagged.tags)) in TAG_COLUMNS


def parse_tag(cell: str) -> str | None:
    """Return the tag in `cell`, or None if it is empty or `_`."""
    cell = cell.strip()
    return cell if cell and cell != BLANK else None


def build_word_error(words: Tokenized, word_index: int, message: str) -> InputError:
    """Return an error that names the source and the line of the word at `word_index`."""
    line = None if words.lines is None else int(words.lines[word_index])
    return InputError(message, words.source, line)


def quote_value(value: object) -> str:
    """Return the `repr` of a user's value, truncated to fit in an error message."""
    text = repr(value)
    return text if len(text) <= 42 else f"{text[:40]}…"
