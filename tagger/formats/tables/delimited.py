"""Rows of CSV and TSV, read and quoted by the csv module."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from tagger.core.errors import InputError
from tagger.core.strings import Mask, StringArray, build_char_mask
from tagger.formats.options import ReadOptions
from tagger.formats.shared.string_columns import WHITESPACE, take_strings
from tagger.formats.shared.values import quote_value
from tagger.formats.tables.layout import find_header_row, get_modal_width
from tagger.io import streams

_DELIMITERS = ",;\t|"
# A spreadsheet may evaluate a cell that starts with one of `= + - @`. These are not formulas.
_INERT_CELL = "|".join(
    [
        r"=",
        r"[-+][0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+|%)?",  # A number.
        r"@\w+",  # A user name.
        r"[-+@][\W_]*",  # Punctuation, such as an arrow.
        r'[-+@][^\d(|!"=\[]*',  # No cell reference, call, link or string, as in -LRB-.
    ]
)
_FORMULA = re.compile(rf"'*+\s*+(?!(?:{_INERT_CELL})\z)[-+=@]")
_MAX_CELL_CHARS = streams.MAX_LINE_CHARS


# The line on which a row starts, and its cells. If all of them are empty, the list is empty.
type CsvRecord = tuple[int, list[str]]


class RecordGroup(NamedTuple):
    """Consecutive records, as parallel lists, which are cheaper than an object for each row.

    Attributes:
        lines: The line of each record.
        rows: The cells of each record.
        size: The approximate number of characters in `rows`.
    """

    lines: list[int]
    rows: list[list[str]]
    size: int

    def iter_records(self, start: int = 0) -> Iterator[CsvRecord]:
        """Return an iterator over the records from index `start`."""
        return zip(self.lines[start:], self.rows[start:], strict=True)

    def split_at(self, index: int) -> tuple[RecordGroup, RecordGroup]:
        """Return the records before `index`, and the rest."""
        lines, rows, size = self
        first_size = size * index // max(len(rows), 1)
        first = RecordGroup(lines[:index], rows[:index], first_size)
        return first, RecordGroup(lines[index:], rows[index:], size - first_size)

    def concatenate_group(self, other: RecordGroup) -> RecordGroup:
        """Return these records followed by those of `other`."""
        return RecordGroup(self.lines + other.lines, self.rows + other.rows, self.size + other.size)


def detect_delimiter(head: list[str], options: ReadOptions) -> str:
    """Return the delimiter that gives `head` a header or, failing that, the most regular rows."""

    def score_delimiter(delimiter: str) -> tuple[bool, bool, bool, int]:
        rows = parse_head_rows(head, delimiter)
        header_index = find_header_row(rows, options)
        width = get_modal_width(rows) if header_index is None else len(rows[header_index])
        regular_count = sum(len(row) == width for row in rows)
        return (
            header_index is not None,
            width > 1,
            regular_count == sum(map(bool, rows)),
            regular_count,
        )

    return max(_DELIMITERS, key=score_delimiter)


def parse_head_rows(head: list[str], delimiter: str) -> list[list[str]]:
    """Parse `head` leniently, since its last row may be truncated."""
    with _increase_field_limit():
        rows = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
        return [row if any(row) else [] for row in rows]


def iter_record_groups(stream: streams.TextStream, delimiter: str) -> Iterator[RecordGroup]:
    """Parse CSV or TSV.

    Args:
        stream: The input text.
        delimiter: The character between cells.

    Yields:
        Groups of about `CHUNK_SIZE` characters. Consecutive empty rows are reduced to one.

    Raises:
        InputError: If the quoting is invalid, or a cell is too long.
    """
    records = (
        _iter_tsv_records(stream.iter_lines())
        if delimiter == "\t"
        else _iter_csv_records(stream, delimiter)
    )
    groups = group_records(records)
    while True:
        with _increase_field_limit():
            group = next(groups, None)
        if group is None:
            return
        size = max(map(len, group.rows[-1]), default=0)  # A row with a long cell ends its group.
        if size > _MAX_CELL_CHARS:
            raise _build_cell_size_error(f"{size:,}", stream.name, group.lines[-1])
        yield group


def group_records(records: Iterable[CsvRecord]) -> Iterator[RecordGroup]:
    """Collect `records` into non-empty groups of about `CHUNK_SIZE` characters."""
    lines, rows, size = [], [], 0
    for line, cells in records:
        lines.append(line)
        rows.append(cells)
        size += get_row_size(cells)
        if size >= streams.CHUNK_SIZE:
            yield RecordGroup(lines, rows, size)
            lines, rows, size = [], [], 0
    if rows:
        yield RecordGroup(lines, rows, size)


def _build_cell_size_error(size: str, source: str, line: int) -> InputError:
    message = f"a cell has {size} characters, and the limit is {_MAX_CELL_CHARS:,}"
    return InputError(f"{message}: split it, or check for an unclosed quotation mark", source, line)


def take_head(groups: Iterator[RecordGroup]) -> RecordGroup:
    """Consume enough of `groups` to infer the table's layout, and return those rows."""
    head = RecordGroup([], [], 0)
    while head.size < streams.HEAD_SIZE and (group := next(groups, None)):
        head = head.concatenate_group(group)
    return head


def get_row_size(cells: list[str]) -> int:
    """Return the number of characters in `cells`, with their delimiters."""
    return len(",".join(cells)) + 1


def truncate_rows(group: RecordGroup, width: int, delimiter: str, source: str) -> list[list[str]]:
    """Return the first `width` cells of each row. Raise an InputError if a later one has text."""
    if max(map(len, group.rows), default=0) <= width:
        return group.rows
    for line, cells in group.iter_records():
        if any(cells[width:]):
            problem = f"{quote_value(delimiter.join(cells))} has more than {width} cells"
            raise InputError(f"{problem}: {format_quoting_hint(delimiter)}", source, line)
    return [cells[:width] for cells in group.rows]


def format_quoting_hint(delimiter: str) -> str:
    """Return the part of an error message that explains CSV quoting."""
    return f'put a cell that has {delimiter!r} or " in quotation marks, and double each " inside it'


def format_rows(rows: Iterable[Sequence[str]], delimiter: str) -> list[str]:
    """Format each row as a line without a line break. A formula gets a leading apostrophe."""
    lines: list[str] = []
    # With this terminator, the csv module quotes a cell that has either kind of line break.
    file = SimpleNamespace(write=lines.append)
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\r\n")
    writer.writerows([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    return [line[:-2] for line in lines]


def serialize_table(rows: Iterable[Sequence[str]], delimiter: str) -> bytes:
    """Return the lines of `format_rows` in UTF-8, each with a line feed."""
    return "".join(line + "\n" for line in format_rows(rows, delimiter)).encode(errors="replace")


def escape_cells(delimiter: str, cells: StringArray) -> StringArray:
    """Escape a column as `format_rows` does, once for each distinct cell that may need it."""
    may_be_formula = _mark_possible_formulas(cells)
    needs_quotes = cells.contains_any(delimiter + '"\r\n')
    indices = np.flatnonzero(needs_quotes | (may_be_formula & (cells.lengths > 0)))
    if not len(indices):
        return cells
    names, ids = cells.take(indices).to_tags(str)
    return cells.replace_at(indices, take_strings(format_rows(zip(names), delimiter), ids))


def build_quoted_parts(delimiter: str, cells: StringArray) -> list[StringArray]:
    """Return three columns that concatenate to `escape_cells`, which is slower for running text."""
    needs_only_quotes = cells.contains_any(delimiter) & ~cells.contains_any('"')
    needs_only_quotes &= ~_mark_possible_formulas(cells)
    escaped = escape_cells(delimiter, cells.keep_where(~needs_only_quotes))
    # `escape_cells` appends to the buffer, so the offsets of `cells` are still valid in it.
    escaped = escaped._replace(ends=np.where(needs_only_quotes, cells.ends, escaped.ends))
    quotes = take_strings(["", '"'], needs_only_quotes)
    return [quotes, escaped, quotes]


def _mark_possible_formulas(cells: StringArray) -> Mask:
    return build_char_mask("'-+=@" + WHITESPACE).take(cells.get_chars_at(0), mode="clip")


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `format_rows` puts before a formula."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


@contextmanager
def _increase_field_limit() -> Iterator[None]:
    """Raise the csv module's field size limit temporarily, since it is process-wide."""
    previous_limit = csv.field_size_limit(streams.MAX_SENTENCE_CHARS)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def _iter_csv_records(stream: streams.TextStream, delimiter: str) -> Iterator[CsvRecord]:
    # A space after a delimiter is part of the cell, except in a file written as `1, "a"`.
    spaced_quote = f'{re.escape(delimiter)} +"[^"]'
    skips_spaces = any(re.search(spaced_quote, line) for line in stream.peek_lines())
    lines = stream.iter_lines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=skips_spaces, strict=True)
    line, follows_empty_row = 1, False
    try:
        for cells in reader:
            is_empty = not any(cells)
            if not (is_empty and follows_empty_row):
                yield line, [] if is_empty else cells
            follows_empty_row = is_empty
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            size = f"more than {streams.MAX_SENTENCE_CHARS:,}"
            raise _build_cell_size_error(size, stream.name, line) from None
        problem = f"not valid CSV ({error}): {format_quoting_hint(delimiter)}"
        raise InputError(problem, stream.name, line) from None


def _iter_tsv_records(lines: Iterator[str]) -> Iterator[CsvRecord]:
    """Parse TSV, whose cells spreadsheets quote and other programs do not.

    A row is parsed as quoted only if that is valid, and no multi-line cell contains a tab.
    """
    unread_lines: deque[str] = deque()
    row_lines: list[str] = []

    def read_line() -> str:
        row_lines.append(unread_lines.popleft() if unread_lines else next(lines, ""))
        return row_lines[-1]

    line, follows_empty_row = 1, False
    while first_line := (unread_lines.popleft() if unread_lines else next(lines, "")):
        cells, line_count = first_line.rstrip("\r\n").split("\t"), 1
        if '"' in first_line:
            unread_lines.appendleft(first_line)
            row_lines.clear()
            try:
                quoted_cells = next(csv.reader(iter(read_line, ""), delimiter="\t", strict=True))
                is_quoted = not any("\t" in cell and "\n" in cell for cell in quoted_cells)
            except csv.Error:
                is_quoted = False
            if is_quoted:
                cells, line_count = quoted_cells, len(row_lines)
            else:
                unread_lines.extendleft(reversed(row_lines[1:]))
        is_empty = not any(cells)
        if not (is_empty and follows_empty_row):
            yield line, [] if is_empty else cells
        line, follows_empty_row = line + line_count, is_empty
