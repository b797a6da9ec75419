"""Reading one sheet of an Excel workbook as rows."""

import datetime
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any
lazy import zipfile

lazy import pyarrow as pa
lazy import python_calamine

from tagger.core.errors import InputError
from tagger.formats.options import ReadOptions
from tagger.formats.shared.values import quote_value
from tagger.formats.tables import delimited
from tagger.formats.tables.arrow_values import (
    MAX_EXACT_INTEGER,
    ArrowArray,
    ArrowField,
    ArrowTable,
    format_value,
    require_modules,
)
from tagger.formats.tables.delimited import CsvRecord
from tagger.formats.tables.record_source import RecordSource
from tagger.io.streams import TextStream, open_seekable

# A workbook that exceeds both limits is rejected as a zip bomb. A typical ratio is 5 to 20.
_MAX_UNCOMPRESSED_BYTES = 100_000_000
_MAX_COMPRESSION_RATIO = 200
_SHEET_HINT = "select one with --sheet"


class XlsxSource(RecordSource):
    """A sheet, which is loaded whole. A record's line is its row number in Excel.

    Args:
        stream: The workbook.
        options: The user's options for reading the input.
        sheet_hint: The suggested fix in the error for several non-empty sheets.
    """

    def __init__(
        self, stream: TextStream, options: ReadOptions, sheet_hint: str = _SHEET_HINT
    ) -> None:
        require_modules("xlsx", "python_calamine", "pyarrow")
        super().__init__(stream, delimited.group_records(self._iter_records()))
        with open_seekable(stream) as (file, self._report_progress):
            _check_archive(file, stream.name)
            self._sheet = _load_sheet(file, options.sheet, sheet_hint, stream.name)
        # Empty columns to the left of a table are dropped, unless an option counts columns.
        has_column_number = any(map(str.isdecimal, options.columns.values()))
        self._padding = [None] * (self._sheet.start or (0, 0))[1] if has_column_number else []
        self._width = len(self._padding) + self._sheet.width
        self._pending_rows: dict[int, list[Any]] = {}  # By line, until `read_values` takes them.
        self._column_types: list[list[type]] = []
        self._header_row: list[Any] | None = None
        self._text_index = 0

    def read_fields(self, header_line: int | None, text_index: int) -> Sequence[ArrowField]:
        self._text_index = text_index
        self._header_row = self._pending_rows[header_line] if header_line else None
        type_rows = set()
        for line, row in self._iter_rows():
            if line > (header_line or 0) and self._has_words(row):
                type_rows.add(tuple(map(type, row)))
        for index in range(self._width):
            types = {type_row[index] for type_row in type_rows} - {type(None)}
            self._column_types.append(sorted(types, key=repr))
        return list(self.read_values([]).schema)

    def read_values(self, lines: Sequence[int]) -> ArrowTable:
        empty_row = [None] * self._width
        rows = []
        for line in lines:
            row = self._pending_rows.pop(line, empty_row)
            rows.append(row if self._has_words(row) else empty_row)
        arrays = []
        for index, types in enumerate(self._column_types):
            arrays.append(_build_array([row[index] for row in rows], types))
        return pa.table(arrays, names=[""] * self._width)

    def _has_words(self, row: list[Any]) -> bool:
        """Whether `row` reaches the output, unlike a repeated header or a row of totals."""
        return row != self._header_row and bool(format_value(row[self._text_index]).strip())

    def _iter_rows(self) -> Iterator[tuple[int, list[Any]]]:
        """Yield the number and the values of each non-empty row."""
        if not self._sheet.width:
            return
        empty_row = [None] * self._sheet.width
        rows = self._sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        for line, row in enumerate(rows, 1):
            if row != empty_row:
                yield line, [*self._padding, *map(_normalize_value, row)]

    def _iter_records(self) -> Iterator[CsvRecord]:
        next_line = 1
        for line, row in self._iter_rows():
            if line > next_line:
                yield next_line, []
            cells = list(map(format_value, row))
            self._pending_rows[line] = row
            yield line, cells if any(cells) else []
            next_line = line + 1
            if line % 1000 == 0:
                self._report_progress(line / (self._sheet.total_height + 1))
        self._report_progress(1)


def _normalize_value(value: Any) -> Any:
    """Return a whole number as an int, an error such as #N/A as text, and "" as None."""
    if isinstance(value, str):
        return value or None
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) <= MAX_EXACT_INTEGER else value
    return value.value if isinstance(value, python_calamine.CellError) else value


def _build_array(values: list[Any], types: Collection[type]) -> ArrowArray:
    """Convert part of a column, given the `types` of all its cells. Mixed types make a union."""
    arrow_types = {
        str: pa.string(),
        bool: pa.bool_(),
        int: pa.int64(),
        float: pa.float64(),
        datetime.date: pa.date32(),
        datetime.datetime: pa.timestamp("us"),
        datetime.time: pa.time64("us"),
        datetime.timedelta: pa.duration("us"),
    }
    if len(types) <= 1:
        return pa.array(values, arrow_types[next(iter(types))] if types else pa.null())
    if set(types) == {int, float}:
        return pa.array(values, pa.float64())
    if set(types) == {datetime.date, datetime.datetime}:  # Midnight is read as a date.
        timestamps = [value and datetime.datetime.fromisoformat(str(value)) for value in values]
        return pa.array(timestamps, pa.timestamp("us"))
    children = []
    for python_type in types:
        child_values = [value if type(value) is python_type else None for value in values]
        children.append(pa.array(child_values, arrow_types[python_type]))
    type_ids = {python_type: index for index, python_type in enumerate(types)}
    cell_type_ids = [type_ids.get(type(value), 0) for value in values]
    return pa.UnionArray.from_sparse(pa.array(cell_type_ids, pa.int8()), children)


def _check_archive(file: IO[bytes], source: str) -> None:
    """Check that `file` is an intact ZIP archive of a plausible size."""
    if not zipfile.is_zipfile(file):
        raise InputError(
            "this is not a complete .xlsx workbook: if it is .xls or has a password, save it as "
            ".xlsx without one; if it is CSV, rename it or give --from csv",
            source,
        )
    compressed_size = file.seek(0, 2)
    with _wrap_errors(source), zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > max(_MAX_UNCOMPRESSED_BYTES, _MAX_COMPRESSION_RATIO * compressed_size):
            problem = f"its {compressed_size:,} bytes decompress to {size:,}, like a zip bomb"
            raise ValueError(problem)
        # A member that is larger than it declares also fails its checksum.
        if member_name := archive.testzip():
            raise ValueError(f"checksum mismatch in {member_name}")
    file.seek(0)


def _load_sheet(file: IO[bytes], choice: int | str | None, hint: str, source: str) -> Any:
    """Load the sheet whose name or number is `choice`, or else the only non-empty one."""
    with _wrap_errors(source):
        workbook = python_calamine.CalamineWorkbook.from_filelike(file)
    names = []
    for metadata in workbook.sheets_metadata:
        if metadata.typ == python_calamine.SheetTypeEnum.WorkSheet:
            names.append(metadata.name)
    if not names:
        raise InputError("this workbook has no worksheets", source)
    if choice is not None:
        names = [_resolve_sheet_name(str(choice), names, source)]
    selected_sheet = None
    nonempty_names: list[str] = []
    for name in names:
        with _wrap_errors(source, f"the sheet {quote_value(name)}"):
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if not nonempty_names:
            selected_sheet = sheet
        if sheet.width:
            nonempty_names.append(name)
    if len(nonempty_names) > 1:
        sheet_names = ", ".join(map(quote_value, nonempty_names))
        raise InputError(f"this workbook has the non-empty sheets {sheet_names}: {hint}", source)
    return selected_sheet


def _resolve_sheet_name(choice: str, names: list[str], source: str) -> str:
    for name in names:
        if name.casefold() == choice.casefold():
            return name
    if choice.isdecimal() and 1 <= int(choice) <= len(names):
        return names[int(choice) - 1]
    sheet_names = ", ".join(map(quote_value, names))
    raise InputError(f"--sheet is {quote_value(choice)}, but the sheets are {sheet_names}", source)


@contextmanager
def _wrap_errors(source: str, part: str = "this workbook") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each decompressor and parser has its own exception types.
        hint = "save the table alone as a new .xlsx file, or as CSV"
        raise InputError(f"cannot read {part} ({error}): {hint}", source) from None
