"""The base class for chunks of a table with one token per row, whatever its delimiter."""

from collections.abc import Collection, Sequence

import numpy as np

from tagger.core.batch import Batch, Offsets, Tagged, Tags, Tokenized
from tagger.core.columns import TAG_COLUMNS, Column
from tagger.core.errors import InputError
from tagger.core.hashing import EMPTY_KEY, extend_hash, factorize_keys, hash_strings
from tagger.core.strings import Mask, StringArray
from tagger.formats.shared.cell_table import CellTable
from tagger.formats.shared.cells import Escape, build_confidence_cells, build_output_cells
from tagger.formats.shared.chunks import ParsedChunk
from tagger.formats.shared.format import ReadContext, attach_tags
from tagger.formats.shared.metadata import Metadata
from tagger.formats.shared.string_columns import find_sentence_bounds
from tagger.formats.shared.values import (
    build_word_error,
    is_column_requested,
    is_single_tag,
    parse_tag,
    quote_value,
)
from tagger.formats.tables.layout import TableLayout


class TokenTableChunk(ParsedChunk):
    """A chunk of a table with one token per row.

    The `breaks` argument has the rows that separate sentences.

    Attributes:
        table: The cells of every row.
        rows: The row of each token.
        lines: The line number of each token.
        widths: The number of cells in each token's row.
        layout: The role of each column.
        context: The options and the model's tag sets.
        source: The name of the input.
    """

    def __init__(
        self,
        table: CellTable,
        rows: Offsets,
        breaks: Offsets,
        lines: Offsets,
        layout: TableLayout,
        context: ReadContext,
        source: str,
    ) -> None:
        self.table, self.rows, self.lines = table, rows, lines
        self.layout, self.context, self.source = layout, context, source
        self.has_named_columns = not layout.named_columns.keys().isdisjoint(TAG_COLUMNS)
        self.widths = table.widths[rows]
        words = self.get_values(layout.word_index)
        self.reject_rows(words.lengths == 0, f"has no word in column {layout.word_index + 1}")
        if marker := layout.sentence_marker:
            first_rows = rows[marker.find_sentence_starts(self._build_keys(marker.columns))]
            # Sentence ids override empty rows.
            breaks = first_rows if marker.kind == "id" else np.union1d(breaks, first_rows)
        batch = Batch(*words, find_sentence_bounds(rows, breaks))
        super().__init__(Tokenized(batch, source=source, lines=lines))

    def _build_keys(self, column_indices: Sequence[int]) -> list[str]:
        """Return each token's `SentenceMarker.get_key`. Each distinct key is built once."""
        columns = [self.get_values(index) for index in column_indices]
        hashes = np.full(len(self.rows), EMPTY_KEY)
        for cells in columns:
            hashes = extend_hash(hashes >> 1, hash_strings(*cells))
        first_indices, ids = factorize_keys(hashes)
        parts = [cells.take(first_indices).to_list() for cells in columns]
        keys = tuple("\t".join(cells).strip() for cells in zip(*parts, strict=True))
        return Tags(keys, ids).strings()

    def get_raw_cells(self, column_index: int) -> StringArray:
        """Return each token's cell as written. A short row gives an empty cell at its end."""
        return self.table.get_column(self.rows, column_index)

    def get_values(self, column_index: int) -> StringArray:
        """Return each token's cell without padding, quoting or escapes."""
        cells = self.get_raw_cells(column_index)
        last_chars = cells._replace(starts=cells.ends - 1).get_chars_at(0)
        is_padded = (cells.get_chars_at(0) == ord(" ")) | (last_chars == ord(" "))
        return cells.transform_where(is_padded, lambda cell: cell.strip(" "))

    def reject_rows(self, is_invalid: Mask, problem: str) -> None:
        """Raise an InputError that quotes the first token row where `is_invalid` is True."""
        if is_invalid.any():
            token = is_invalid.argmax()
            row = self.table.get_row(self.rows[token])
            message = f"{quote_value(' | '.join(row))} {problem}"
            raise InputError(message, self.source, int(self.lines[token]))

    def has_tag_fields(self) -> bool:
        return not self.layout.tag_columns.keys().isdisjoint(TAG_COLUMNS)

    def get_gold_tags(self, columns: Collection[Column]) -> Tagged:
        if self.layout.tag_error:
            raise self.layout.tag_error
        if self.layout.tag_columns.keys().isdisjoint(TAG_COLUMNS):
            problem = "found no column of tags: if there is one, name it with --tag-column"
            raise InputError(problem, self.source)
        cells = {}
        for column, index in self.layout.tag_columns.items():
            if column in TAG_COLUMNS:
                self.reject_rows(self.widths <= index, f"has no tag in column {index + 1}")
            if is_column_requested(column, columns):
                cells[column] = self.get_values(index)
        return attach_tags(self.get_spaced_words(), cells, parse_tag)

    def get_metadata(self, format_name: str) -> Metadata:
        layout = self.layout
        has_extra_cells = self._has_cells_past(layout.used_width)
        self.reject_rows(has_extra_cells, f"has more columns than the usual {layout.used_width}")
        if layout.tag_index is not None and layout.tag_index < layout.width:
            self._check_replaceable(layout.tag_index)
        indices = layout.metadata_columns
        token_fields = {name: self.get_values(index) for name, index in indices.items()}
        return Metadata.from_sentences([{}] * self.words.batch.sentence_count, token_fields)

    def _has_cells_past(self, width: int) -> Mask:
        """Return which rows have a non-empty cell after their first `width`."""
        is_too_wide = self.widths > width
        if not is_too_wide.any():
            return is_too_wide
        row_ends = self.get_raw_cells(int(self.widths.max())).ends
        tails = self.get_raw_cells(width)._replace(ends=row_ends)
        return tails.transform_where(is_too_wide, lambda tail: tail.strip(" \t\0")).lengths > 0

    def get_default_columns(self, format_name: str) -> Collection[Column]:
        return self.layout.named_columns.keys() & TAG_COLUMNS

    def build_new_cells(
        self, tagged: Tagged, escape: Escape
    ) -> tuple[dict[int, StringArray], list[str]]:
        """Assign each predicted column to an existing or a new column of the table.

        Args:
            tagged: The words and their tags.
            escape: Makes the cells safe to write in the output format.

        Returns:
            The new cells by column index, in ascending order, and the headers of the added columns.

        Raises:
            InputError: If a cell that is not one of the model's tags would be overwritten.
        """
        layout, first_column = self.layout, next(iter(tagged.tags))
        cells = build_output_cells(tagged, escape)
        indices = {name.casefold(): index for index, name in enumerate(layout.header)}
        indices |= layout.named_columns
        short_names = {}  # The headers of new columns that differ from their keys in `cells`.
        if is_single_tag(tagged) and "confidence" not in indices:
            short_names[f"{first_column}_confidence"] = "confidence"
        if is_single_tag(tagged) and not self.has_named_columns and "pos" not in indices:
            short_names[first_column] = "pos"
        for column in tagged.tags:
            if f"{column}_confidence" in indices:  # Its values refer to the replaced tags.
                cells.setdefault(f"{column}_confidence", build_confidence_cells(tagged, column))
        part_of_speech = next((column for column in tagged.tags if column in TAG_COLUMNS), None)
        if part_of_speech and layout.tag_index is not None and layout.tag_index < layout.width:
            indices[part_of_speech] = layout.tag_index
            self._check_replaceable(layout.tag_index)

        new_cells: dict[int, StringArray] = {}
        added_headers: list[str] = []
        for name, values in cells.items():
            if name not in indices or indices[name] == layout.word_index:
                indices[name] = layout.width + len(added_headers)
                added_headers.append(short_names.get(name, name))
            new_cells[indices[name]] = values
        if added_headers:
            problem = f"has more columns than the usual {layout.width}"
            self.reject_rows(self.widths > layout.width, problem)
        return dict(sorted(new_cells.items())), added_headers

    def _check_replaceable(self, index: int) -> None:
        """Check that an inferred tag column holds only the model's tags in this chunk too."""
        if not self.layout.is_tag_inferred:
            return
        names, ids = self.get_values(index).to_tags(parse_tag)
        for tag_id, name in enumerate(names):
            if not self.context.are_model_tags([name]):
                problem = f"{quote_value(name)} is not one of the model's tags, and would be lost"
                new_column = self.layout.width + 1
                hint = f"give --tag-column {index + 1} to replace it, or {new_column} to keep it"
                word_index = int((ids == tag_id).argmax())
                raise build_word_error(self.words, word_index, f"{problem}: {hint}")
