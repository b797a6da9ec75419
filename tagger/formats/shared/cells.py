"""Words, tags and confidences as cells of an output."""

import functools
import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Batch, Offsets, Tagged
from tagger.core.columns import BLANK, Column
from tagger.core.strings import Mask, StringArray
from tagger.formats.shared.string_columns import WHITESPACE, take_strings

Escape = Callable[[StringArray], StringArray]  # Makes cells safe to write in one format.

CONFIDENCE_PATTERN = r"[01]\.[0-9]{3}"  # A confidence, as every format writes it.
# The characters that end a cell or, for some programs, a line.
CELL_BREAKS = "\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029"


def to_single_line(text: str) -> str:
    """Replace tabs and line breaks with spaces, and strip `text`. An empty result becomes `_`."""
    return re.sub(f"[{CELL_BREAKS}]", " ", text).strip() or BLANK


def escape_for_tabs(cells: StringArray) -> StringArray:
    """Make `cells` non-empty and free of tabs, line breaks and leading spaces."""
    is_unsafe = cells.contains_any(CELL_BREAKS) | (cells.lengths == 0)
    is_unsafe |= cells.get_chars_at(0) == ord(" ")
    return cells.transform_where(is_unsafe, to_single_line)


def replace_breaks(cells: StringArray) -> StringArray:
    """Replace tabs and line breaks with spaces. Empty cells stay empty."""
    return cells.transform_where(cells.contains_any(CELL_BREAKS), to_single_line)


def escape_for_spaces(cells: StringArray) -> StringArray:
    """Replace each run of whitespace in `cells` with an underscore."""
    has_space = cells.contains_any(WHITESPACE)
    return cells.transform_where(has_space, lambda cell: "_".join(cell.split()) or BLANK)


def build_tag_cells(tagged: Tagged, column: Column, escape: Escape) -> StringArray:
    """Return each word's escaped tag in `column`, or `_` where it has none."""
    names, ids = tagged.tags.get(column) or ((), np.full(tagged.batch.word_count, -1))
    return escape(StringArray.from_strings([*names, BLANK])).take(ids)


def to_thousandths(probabilities: NDArray[np.float32]) -> Offsets:
    """Round `probabilities` to integers from 0 to 1000. NaN becomes 0."""
    return np.rint(np.nan_to_num(probabilities) * 1000).clip(0, 1000).astype(np.int64)


def build_confidence_cells(tagged: Tagged, column: Column, prefix: str = "") -> StringArray:
    """Return `prefix` and each word's confidence in `column`, or `_` if it has none."""
    if tagged.confidence and column in tagged.confidence:
        return _format_probabilities(prefix).take(to_thousandths(tagged.confidence[column]))
    return take_strings([prefix + BLANK], np.zeros(tagged.batch.word_count, np.intp))


def build_output_cells(tagged: Tagged, escape: Escape) -> dict[str, StringArray]:
    """Build every column of tags, and then every column of confidences.

    Args:
        tagged: The words and their tags.
        escape: Makes the cells safe to write in the output format.

    Returns:
        The cells of each column by its header, such as `upos` or `upos_confidence`.
    """
    cells = {column: build_tag_cells(tagged, column, escape) for column in tagged.tags}
    for column in tagged.confidence or ():
        cells[f"{column}_confidence"] = build_confidence_cells(tagged, column)
    return cells


def insert_separator(columns: list[StringArray], separator: str) -> list[StringArray | str]:
    """Insert `separator` between `columns`, to make the arguments of `serialize_columns`."""
    return [part for column in columns for part in (separator, column)][1:]


def mark_sentence_ends(batch: Batch) -> Mask:
    """Return a mask that is True for the last word of each sentence."""
    is_last = np.zeros(batch.word_count, np.bool_)
    is_last[batch.sentences[1:] - 1] = True
    return is_last


def get_sentence_ids(batch: Batch) -> Offsets:
    """Return the index of each word's sentence."""
    return np.repeat(np.arange(batch.sentence_count), np.diff(batch.sentences))


def build_sentence_prefixes(batch: Batch, texts: list[str]) -> StringArray:
    """Return a cell per word: `texts[i]` for the first word of sentence i, and otherwise empty."""
    text_ids = np.full(batch.word_count, -1)
    text_ids[batch.sentences[:-1]] = np.arange(batch.sentence_count)
    return take_strings([*texts, ""], text_ids)


@functools.cache
def _format_probabilities(prefix: str) -> StringArray:
    return StringArray.from_strings([f"{prefix}{step / 1000:.3f}" for step in range(1001)])
