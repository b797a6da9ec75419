"""The `csv` format: one token per row, as spreadsheets and pandas save and open it."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from tagger.core.batch import Tagged
from tagger.core.columns import COLUMNS, TAG_COLUMNS
from tagger.core.strings import StringArray
from tagger.formats import slash
from tagger.formats.options import ReadOptions
from tagger.formats.shared.cell_table import CellTable
from tagger.formats.shared.cells import (
    build_output_cells,
    escape_for_tabs,
    get_sentence_ids,
    insert_separator,
)
from tagger.formats.shared.chunks import OutputChunk, Writer
from tagger.formats.shared.format import Format, ParseTask, ParseTasks, ReadContext
from tagger.formats.shared.metadata import Metadata, build_field_columns
from tagger.formats.shared.string_columns import serialize_rows, take_strings
from tagger.formats.tables import column_table, delimited, text_table, typed_columns
from tagger.formats.tables.arrow_values import TYPED_FORMATS, ArrowTable
from tagger.formats.tables.delimited import RecordGroup
from tagger.formats.tables.layout import TableLayout, find_header_row, get_modal_width, infer_layout
from tagger.formats.tables.record_source import RecordSource, open_delimited
from tagger.formats.tables.token_rows import TokenTableChunk
from tagger.formats.tables.typed_columns import OutputColumn
from tagger.io import streams


def read_chunks(stream: streams.TextStream, context: ReadContext) -> ParseTasks:
    """Infer the delimiter, and yield the tasks of `read_table_chunks`."""
    yield from read_table_chunks(open_delimited(stream, context.options), context)


def read_table_chunks(table: RecordSource, context: ReadContext) -> ParseTasks:
    """Infer the layout of `table`, and yield a task for each chunk of whole sentences."""
    if context.options.text_column:
        yield from text_table.read_chunks(table, context)
        return
    source, groups = table.stream.name, table.groups
    head = delimited.take_head(groups)
    rows = [[cell.strip(" ") for cell in cells] for cells in head.rows]
    if not any(rows):
        return
    layout = infer_layout(
        rows, head.lines, context, source, needs_header=True, has_header=table.has_header
    )
    start = layout.first_data_row
    fields = table.read_fields(head.lines[start - 1] if start else None, layout.word_index)
    field_names = dict.fromkeys(layout.metadata_columns, True)
    field_types = {name: fields[index] for name, index in layout.metadata_columns.items() if fields}
    repeated_header = () if table.has_header else layout.header  # In concatenated files.
    _, first_group = head.split_at(start)
    body = (_clear_non_tokens(group, repeated_header) for group in chain([first_group], groups))
    context = context._replace(tokenizer=None)  # A task holds no model.
    for group in _group_sentences(body, layout, source):
        values = table.read_values(group.lines)
        parser = partial(CsvChunk, group, values, table.delimiter, layout, context, source)
        yield ParseTask(group.size, parser, field_names=field_names, field_types=field_types)


def matches_format(head: list[str], options: ReadOptions) -> bool:
    """Whether `head` is a table with a delimiter other than a tab."""
    delimiter = delimited.detect_delimiter(head, options)
    rows = [row for row in delimited.parse_head_rows(head, delimiter) if row]
    if delimiter == "\t" or get_modal_width(rows) == 1:
        return False
    if find_header_row(rows, options) is not None:
        return True
    return column_table.is_table(rows) and not slash.matches_format(head, options)


def _group_sentences(
    groups: Iterator[RecordGroup], layout: TableLayout, source: str
) -> Iterator[RecordGroup]:
    """Regroup the rows so that no sentence spans two groups."""
    pending = RecordGroup([], [], 0)
    for group in groups:
        pending = pending.concatenate_group(group)
        rows = pending.rows
        if marker := layout.sentence_marker:
            end = marker.find_last_start(rows, tuple)
        else:
            end = next((index for index in reversed(range(len(rows))) if not rows[index]), 0)
        if end:
            sentences, pending = pending.split_at(end)
            yield sentences
        elif sum(map(delimited.get_row_size, rows)) > streams.MAX_SENTENCE_CHARS:
            limit = streams.MAX_SENTENCE_CHARS
            raise streams.build_length_error("sentence", limit, source, pending.lines[0])
    yield pending


def _clear_non_tokens(group: RecordGroup, header: Sequence[str]) -> RecordGroup:
    """Return `group`, without the cells of the rows that are blank or equal to `header`."""
    rows = [cells if cells != header and "".join(cells).strip() else [] for cells in group.rows]
    return group._replace(rows=rows)


class CsvChunk(TokenTableChunk):
    """A chunk of CSV, or of a typed table.

    Attributes:
        values: The typed cells of each row. It is None for CSV, which alone has escapes.
    """

    rewritable_formats = ("csv", *TYPED_FORMATS)

    def __init__(
        self,
        group: RecordGroup,
        values: ArrowTable,
        delimiter: str,
        layout: TableLayout,
        context: ReadContext,
        source: str,
    ) -> None:
        self.values = values
        table = CellTable.from_rows(delimited.truncate_rows(group, layout.width, delimiter, source))
        is_token = table.widths > 0
        rows, breaks = np.flatnonzero(is_token), np.flatnonzero(~is_token)
        lines = np.fromiter(group.lines, np.int64, len(group.lines))[rows]
        super().__init__(table, rows, breaks, lines, layout, context, source)
        if values is not None:
            return
        # A word that is a bare quotation mark absorbs the rows up to the next one.
        words = StringArray.from_batch(self.words.batch)
        has_break = words.contains_any("\n") & words.contains_any(delimiter)
        self.reject_rows(has_break, f"is not valid CSV: {delimited.format_quoting_hint(delimiter)}")

    def get_values(self, column_index: int) -> StringArray:
        return self._unescape_cells(super().get_values(column_index))

    def _unescape_cells(self, cells: StringArray) -> StringArray:
        if self.values is not None:
            return cells
        return cells.transform_where(cells.get_chars_at(0) == ord("'"), delimited.unescape_formula)

    def rewrite_tags(self, tagged: Tagged, writer: Writer) -> OutputChunk:
        if writer.format_name in TYPED_FORMATS:
            return self._build_typed_output(tagged, writer)
        escape = partial(delimited.escape_cells, ",")
        new_cells, added_headers = self.build_new_cells(tagged, escape)
        # All the columns are escaped together, since each call scans their shared buffer.
        table = self.table._replace(cells=escape(self._unescape_cells(self.table.cells)))
        columns = []
        for index in range(self.layout.width + len(added_headers)):
            cells = new_cells.get(index) or table.get_column(self.rows, index)
            columns.append(self._expand_to_rows(cells))
        header = [[*self.layout.header, *added_headers]] if self.layout.header else []
        body = serialize_rows(*insert_separator(columns, ","), "\n")
        return OutputChunk(body, delimited.serialize_table(header, ","))

    def _expand_to_rows(self, cells: StringArray) -> StringArray:
        """Given a cell for each token, add an empty one for each row between sentences."""
        starts, ends = np.zeros((2, self.table.row_count), np.int64)
        starts[self.rows], ends[self.rows] = cells.starts, cells.ends
        return StringArray(cells.chars, starts, ends)

    def _build_typed_output(self, tagged: Tagged, writer: Writer) -> OutputChunk:
        """Build the table that CSV output would have, with a header even if the input has none."""
        new_cells, added_headers = self.build_new_cells(tagged, escape=lambda cells: cells)
        layout = self.layout
        header = [*(layout.header or [""] * layout.width), *added_headers]
        header[layout.word_index] = header[layout.word_index] or "word"
        if layout.tag_index in new_cells and not header[layout.tag_index]:
            header[layout.tag_index] = next(name for name in tagged.tags if name in TAG_COLUMNS)
        field_names = {index: name for name, index in layout.metadata_columns.items()}
        value_rows = np.ma.masked_array(np.arange(self.table.row_count), self.table.widths == 0)
        columns: list[OutputColumn] = []
        for index, title in enumerate(header):
            cells = new_cells.get(index) or self._unescape_cells(self.get_raw_cells(index))
            cells = self._expand_to_rows(cells)
            column: OutputColumn = cells
            is_user_column = index in field_names and index not in layout.named_columns.values()
            if index in new_cells:
                if index != layout.tag_index and title.casefold().endswith("confidence"):
                    column = typed_columns.build_confidence_column(cells)
            elif is_user_column and self.values is not None:
                column = typed_columns.build_input_column(
                    self.values, index, field_names[index], value_rows, column.lengths, writer
                )
            columns.append(column)
        return typed_columns.build_table_chunk(header, columns)


class CsvWriter(Writer):
    """Writes a header, and then a row for each token with the index of its sentence."""

    default_columns = tuple(COLUMNS)
    has_fixed_fields = True
    is_ordered = True
    file_prefix = streams.BOM.encode()  # Without it, Excel does not decode the file as UTF-8.

    def serialize_chunk(self, tagged: Tagged, metadata: Metadata) -> OutputChunk:
        batch, escape = tagged.batch, partial(delimited.escape_cells, ",")
        file_header, file_cell = (["file"], [self.source]) if self.is_merged else ([], [])
        indices = range(self.sentence_offset, self.sentence_offset + batch.sentence_count)
        sentences = delimited.format_rows(([*file_cell, str(index)] for index in indices), ",")
        cells = {
            "sentence": take_strings(sentences, get_sentence_ids(batch)),
            "word": escape(escape_for_tabs(StringArray.from_batch(batch))),
            **build_output_cells(tagged, escape),
        }
        used_names = [*file_header, *cells]
        cells |= build_field_columns(tagged, metadata, self.field_names, used_names, escape)
        header = delimited.serialize_table([[*file_header, *cells]], ",")
        return OutputChunk(serialize_rows(*insert_separator([*cells.values()], ","), "\n"), header)


_COLUMN_OPTIONS = ("word", "tag", "sentence", "text")
CSV = Format("csv", (".csv",), read_chunks, CsvWriter, matches_format, _COLUMN_OPTIONS)
