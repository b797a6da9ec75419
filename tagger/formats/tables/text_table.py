"""A table with a whole text in each row. Its output has one row per token."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from tagger.core.batch import Offsets, Tagged, compute_offsets
from tagger.core.columns import COLUMNS, Column
from tagger.core.errors import InputError, UsageError
from tagger.core.parallel import group_by_size
from tagger.core.strings import StringArray
from tagger.formats import jsonl_writer
from tagger.formats.shared.cells import build_output_cells, get_sentence_ids, insert_separator
from tagger.formats.shared.chunks import OutputChunk, ParsedChunk, Writer
from tagger.formats.shared.format import ParseTask, ParseTasks, ReadContext, TextTokenizer
from tagger.formats.shared.metadata import Metadata, get_unused_name
from tagger.formats.shared.string_columns import (
    compute_text_offsets,
    count_line_breaks,
    drop_repeats,
    find_text_indices,
    format_integers,
    serialize_rows,
    take_strings,
)
from tagger.formats.shared.values import quote_value
from tagger.formats.tables import delimited, typed_columns
from tagger.formats.tables.arrow_values import TYPED_FORMATS, ArrowTable
from tagger.formats.tables.delimited import CsvRecord, RecordGroup
from tagger.formats.tables.layout import (
    count_known_names,
    find_header_row,
    get_modal_width,
    resolve_column_option,
)
from tagger.formats.tables.record_source import RecordSource
from tagger.formats.tables.typed_columns import OutputColumn
from tagger.io.streams import MAX_LINE_CHARS

_DELIMITERS = frozendict(csv=",", columns="\t")  # Of the tabular output formats.
_CHARS_PER_TOKEN_ROW = 50  # The approximate size of a token's own cells.


class TextTableLayout(NamedTuple):
    """The columns of a table of texts.

    Attributes:
        header: The name of each column, or its number if there is no header row.
        text_index: The column of texts.
        delimiter: The character between cells.
        source: The name of the input.
    """

    header: list[str]
    text_index: int
    delimiter: str
    source: str

    @property
    def other_indices(self) -> list[int]:
        """The index of each column except the texts."""
        return [index for index in range(len(self.header)) if index != self.text_index]

    @property
    def field_names(self) -> list[str]:
        """A unique name for each column except the texts, or `line` if there is no such column."""
        names: list[str] = []
        for index in self.other_indices:
            names.append(get_unused_name(self.header[index].strip(), names))
        return names or ["line"]


def read_chunks(table: RecordSource, context: ReadContext) -> ParseTasks:
    """Split a table of texts into tasks.

    Args:
        table: The rows of the input.
        context: The options and the model that the input is read with.

    Yields:
        A task for each group of rows.

    Raises:
        InputError: If `text_column` names no column, or the header is ambiguous.
        UsageError: If the table is read as a tagged corpus, or with `tag_column`.
    """
    options, choice = context.options, str(context.options.text_column)
    if not context.tokenizer or options.tag_column:
        raise UsageError("--text-column is for a table of untagged texts, which has no tags")
    stream, groups = table.stream, table.groups
    head = delimited.take_head(groups)
    rows = head.rows
    if not any(rows):
        return
    width = get_modal_width(rows)
    header_index: int | None
    if table.has_header:
        header_index = 0
    elif choice.isdecimal():
        header_index = _infer_header_row(head, int(choice) - 1, width, stream.name)
    elif (header_index := find_header_row(rows, options)) is None:
        header_index = next(index for index, row in enumerate(rows) if len(row) == width)
    start = 0 if header_index is None else header_index + 1
    header = rows[start - 1] if start else [str(index + 1) for index in range(width)]
    while not any(len(row) >= len(header) and row[len(header) - 1] for row in rows):
        header = header[:-1]  # A delimiter at the end of each line makes no column.
    text_index = resolve_column_option(choice, "text", header, stream.name)
    if text_index >= len(header):
        raise InputError(f"--text-column is {choice}, but the last column is {width}", stream.name)
    layout = TextTableLayout(header, text_index, table.delimiter, stream.name)
    fields = table.read_fields(head.lines[start - 1] if start else None, text_index)
    named_indices = zip(layout.field_names, layout.other_indices, strict=False)
    field_types = {name: fields[index] for name, index in named_indices if fields}

    def estimate_output_size(record: CsvRecord) -> int:
        """The other cells are repeated for each token, so a wide row counts for more."""
        _, cells = record
        text_size = len(cells[text_index]) if text_index < len(cells) else 0
        other_size = delimited.get_row_size(cells) - text_size
        return 1 + text_size * (1 + other_size // _CHARS_PER_TOKEN_ROW)

    later_records = chain.from_iterable(map(RecordGroup.iter_records, groups))
    body = chain(head.iter_records(start), later_records)
    repeated_header = header if start and not table.has_header else None  # In concatenated files.
    data_rows = ((line, cells) for line, cells in body if cells and cells != repeated_header)
    # Each token becomes a row, so a whole block of text for each thread would take much memory.
    batches = group_by_size(data_rows, estimate_output_size, stream.block_size // 2)
    field_names = dict.fromkeys(layout.field_names, False)
    for records in chain([next(batches, [])], batches):  # With no rows, there is still a header.
        size = sum(map(estimate_output_size, records))
        group = RecordGroup([line for line, _ in records], [cells for _, cells in records], size)
        parser = partial(TextTableChunk, group, table.read_values(group.lines), layout)
        yield ParseTask(
            size, parser, needs_tokenizer=True, field_names=field_names, field_types=field_types
        )


def build_empty_task() -> ParseTask:
    """Return the task of a table that has a column of texts and no rows."""
    layout = TextTableLayout(["text"], 0, ",", "")
    parser = partial(TextTableChunk, RecordGroup([], [], 0), None, layout)
    return ParseTask(0, parser, needs_tokenizer=True)


def _infer_header_row(head: RecordGroup, text_column: int, width: int, source: str) -> int | None:
    """Return the index of the header row, given the 0-based index of the column of texts.

    The first row below any title is a header if its text is a known column name, such as `review`,
    and it does not start with an id. It is ambiguous if only one of those signs points to a header.
    """
    for index, (line, row) in enumerate(head.iter_records()):
        text = row[text_column] if text_column < len(row) else ""
        if not text or len(row) < width or sum(map(bool, row)) < min(width, 2):
            continue  # A title, or the upper row of a two-row header.
        starts_with_id = any(map(str.isdecimal, row[0]))
        names_text = count_known_names([text]) > 0
        if names_text and not starts_with_id:
            return index
        if names_text or (count_known_names(row) and not starts_with_id):
            raise InputError(
                f"cannot tell whether {quote_value(' | '.join(row))} is a header: if it is, give "
                f"--text-column {quote_value(text)}; if not, add a header row above it",
                source,
                line,
            )
        break
    return None


class TextTableChunk(ParsedChunk):
    """A chunk of a table of texts.

    Attributes:
        group: The rows.
        layout: The table's columns.
        values: The typed cells of each row, or None if every cell is text.
        texts: The text of each row.
        other_cells: The other cells of each row, or its line number if it has none.
        first_sentences: Each text's first sentence, followed by the number of sentences.
    """

    rewritable_formats = (*_DELIMITERS, *TYPED_FORMATS, "jsonl")

    def __init__(
        self,
        group: RecordGroup,
        values: ArrowTable,
        layout: TextTableLayout,
        tokenizer: TextTokenizer,
    ) -> None:
        width = len(layout.header)
        self.group, self.layout, self.values = group, layout, values
        self.texts, self.other_cells = [], []
        rows = delimited.truncate_rows(group, width, layout.delimiter, layout.source)
        for line, row in zip(group.lines, rows, strict=True):
            cells = row + [""] * (width - len(row))
            text = cells.pop(layout.text_index)
            if len(text) > MAX_LINE_CHARS:
                problem = (
                    f"a text has {len(text):,} characters, and the limit is {MAX_LINE_CHARS:,}"
                )
                raise InputError(f"{problem}: split it", layout.source, line)
            self.texts.append(text)
            self.other_cells.append(cells or [str(line)])
        words, self.first_sentences = tokenizer.tokenize_texts(self.texts)
        super().__init__(replace(words, documents=drop_repeats(self.first_sentences)[:-1]))

    def find_lines(self, word_indices: Offsets) -> Offsets:
        """A quoted cell may have line breaks, so count those of the row that precede each word."""
        row_ids = find_text_indices(self.words.batch, self.first_sentences, word_indices)
        if self.values is not None:  # In a typed table, a line is a row.
            return np.array(self.group.lines, np.int64)[row_ids]
        text_index = self.layout.text_index
        rows = [",".join(cells[: text_index + 1]) + "," for cells in self.group.rows]
        row_bounds = compute_offsets([*map(len, rows)])
        text_starts = row_bounds[1:] - 1 - np.array([*map(len, self.texts)], np.int64)
        word_starts, _ = compute_text_offsets(self.words, self.first_sentences, self.texts)
        offsets = np.array([row_bounds[row_ids], text_starts[row_ids] + word_starts[word_indices]])
        before_row, before_word = count_line_breaks("".join(rows), offsets)
        row_lines = np.array(self.group.lines, np.int64)
        lines: Offsets = row_lines[row_ids] + before_word - before_row
        return lines

    def get_metadata(self, format_name: str) -> Metadata:
        names = self.layout.field_names
        records = [dict(zip(names, row, strict=True)) for row in self.other_cells]
        return Metadata(self.first_sentences, records)

    def get_default_columns(self, format_name: str) -> Collection[Column]:
        return () if format_name == "jsonl" else COLUMNS

    def rewrite_tags(self, tagged: Tagged, writer: Writer) -> OutputChunk:
        if writer.format_name == "jsonl":
            metadata = self.get_metadata(writer.format_name)
            return jsonl_writer.serialize_text_records(tagged, self.texts, metadata)
        batch = tagged.batch
        word_counts = np.diff(batch.sentences[self.first_sentences])
        text_ids = np.repeat(np.arange(len(self.texts)), word_counts)
        starts, ends = compute_text_offsets(tagged, self.first_sentences, self.texts)
        sentences = get_sentence_ids(batch) - self.first_sentences[text_ids]
        if writer.format_name in TYPED_FORMATS:
            columns: dict[str, OutputColumn] = {
                "sentence": typed_columns.build_number_column(sentences),
                "word": StringArray.from_batch(batch),
                "start": typed_columns.build_number_column(starts),
                "end": typed_columns.build_number_column(ends),
                **typed_columns.build_tag_columns(tagged),
            }
            all_columns = [*self._build_other_columns(text_ids, writer), *columns.values()]
            return typed_columns.build_table_chunk(self._build_header(columns), all_columns)
        delimiter = _DELIMITERS[writer.format_name]
        escape = partial(delimited.escape_cells, delimiter)
        cells = {
            "sentence": format_integers(sentences),
            "word": escape(StringArray.from_batch(batch)),
            "start": format_integers(starts),
            "end": format_integers(ends),
            **build_output_cells(tagged, escape),
        }
        repeated_cells = take_strings(delimited.format_rows(self.other_cells, delimiter), text_ids)
        body = serialize_rows(*insert_separator([repeated_cells, *cells.values()], delimiter), "\n")
        return OutputChunk(body, delimited.serialize_table([self._build_header(cells)], delimiter))

    def _build_header(self, token_names: Collection[str]) -> list[str]:
        """Return a unique name for each of the input's other columns, and then `token_names`."""
        header: list[str] = []
        for name in self.layout.field_names:
            is_used = name in token_names or name in header
            header.append(get_unused_name(name, [*token_names, *header]) if is_used else name)
        return [*header, *token_names]

    def _build_other_columns(self, text_ids: Offsets, writer: Writer) -> list[OutputColumn]:
        """Repeat the input's other cells for a typed output, given the row of each token."""
        layout = self.layout
        if not layout.other_indices:
            lines = np.array([int(line) for (line,) in self.other_cells], np.int64)
            return [typed_columns.build_number_column(lines[text_ids])]
        columns: list[OutputColumn] = []
        for position, name in enumerate(layout.field_names):
            column: OutputColumn = take_strings(
                [row[position] for row in self.other_cells], text_ids
            )
            if self.values is not None:
                index = layout.other_indices[position]
                column = typed_columns.build_input_column(
                    self.values, index, name, text_ids, column.lengths, writer
                )
            columns.append(column)
        return columns
