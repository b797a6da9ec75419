"""Encoding Arrow tables as an Excel workbook with one sheet.

XlsxWriter writes the workbook with its styles and its header. The rows come from `RowSerializer`,
because a call to XlsxWriter for each cell would take many times as long as the tagging.
"""

import datetime
import io
import re
from collections.abc import Collection, Sequence
from typing import IO, Any
lazy import shutil
lazy import tempfile
lazy import zipfile

lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import xlsxwriter
lazy from xlsxwriter.utility import xl_rowcol_to_cell

from tagger.core.errors import InputError
from tagger.formats.shared.values import quote_value
from tagger.formats.tables.arrow_values import ArrowArray, ArrowTable, to_text_array
from tagger.formats.tables.xlsx_cells import NUMBER_FORMATS, RowSerializer

MAX_ROWS = 1_048_576  # Includes the header.
MAX_COLUMNS = 16_384
MAX_CELL_CHARS = 32_767  # In UTF-16 code units.
# Characters that XML forbids, and overlapping `_x0041_` escapes, whose decoding is ambiguous.
_INVALID_TEXT = (
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]|_x[[:xdigit:]]{4}(_x[[:xdigit:]]{4}_|\r)"
)
_WIDE_COLUMN_CHARS = 20  # In a narrower column, Excel shows a timestamp or a long number as ###.
_HINT = "write .parquet, which has no such limit"
_CREATION_TIME = datetime.datetime(2000, 1, 1)  # A fixed time makes the output reproducible.
_SHEET_NAME = "xl/worksheets/sheet1.xml"
_CELLS_PER_BLOCK = 200_000  # Bounds the memory for their XML.


class XlsxEncoder:
    """Checks and spools the rows of each table, and writes the workbook at the end."""

    def __init__(self, file: IO[bytes], schema: Any) -> None:
        if len(schema) > MAX_COLUMNS:
            problem = f"the output has {len(schema):,} columns, and Excel holds {MAX_COLUMNS:,}"
            raise InputError(f"{problem}: {_HINT}")
        if error := _find_text_error(pa.array(schema.names, pa.string())):
            raise InputError(f"the column name {error[1]}: {_HINT}")
        self._file, self._schema = file, schema
        self._row_count = 1
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `release`)
        with _build_template(schema.names) as template:
            _, style_row, _ = _split_sheet(template)
        style_ids = re.findall(r'<c [^>]*s="(\d+)"', style_row)
        self._serializer = RowSerializer(dict(zip(NUMBER_FORMATS, style_ids, strict=True)))

    def write_table(self, table: ArrowTable) -> None:
        """Append `table`. Raise an InputError if it exceeds one of Excel's limits."""
        if self._row_count + len(table) > MAX_ROWS:
            raise InputError(f"the output has more than Excel's {MAX_ROWS:,} rows: {_HINT}")
        for name, values in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_primitive(values.type):
                continue
            if error := _find_text_error(to_text_array(values)):
                index, problem = error
                cell = f"column {quote_value(name)} of output row {self._row_count + index + 1:,}"
                raise InputError(f"in {cell}, {problem}: {_HINT}")
        block_size = _CELLS_PER_BLOCK // table.num_columns
        for start in range(0, len(table), block_size):
            block = table.slice(start, block_size)
            self._spool.write(self._serializer.serialize_rows(block, self._row_count + 1))
            self._row_count += len(block)

    def finish_file(self) -> None:
        """Write the workbook."""
        template = _build_template(self._schema.names, self._serializer.wide_columns)
        # In a seekable file, each member's header has its size, which some readers require.
        with template, tempfile.TemporaryFile() as workbook_file:
            with zipfile.ZipFile(workbook_file, "w") as workbook:
                for member in template.infolist():
                    if member.filename == _SHEET_NAME:
                        self._write_sheet(template, workbook)
                    else:
                        workbook.writestr(member, template.read(member))
            workbook_file.seek(0)
            shutil.copyfileobj(workbook_file, self._file)

    def release(self) -> None:
        """Delete the spooled rows."""
        self._spool.close()

    def _write_sheet(self, template: zipfile.ZipFile, workbook: zipfile.ZipFile) -> None:
        """Copy the sheet of `template`, with the spooled rows instead of its row of styles."""
        head, _, tail = _split_sheet(template)
        last_cell = xl_rowcol_to_cell(self._row_count - 1, len(self._schema) - 1)
        head = re.sub(r'(?<=<dimension ref=")[^"]*', f"A1:{last_cell}", head, count=1)
        member = zipfile.ZipInfo(_SHEET_NAME)
        member.compress_type = zipfile.ZIP_DEFLATED
        member.file_size = self._spool.tell()  # It decides whether ZIP64 is needed.
        self._spool.seek(0)
        with workbook.open(member, "w") as sheet_file:
            sheet_file.write(head.encode())
            shutil.copyfileobj(self._spool, sheet_file)
            sheet_file.write(tail.encode())


def _build_template(names: Sequence[str], wide_columns: Collection[int] = ()) -> zipfile.ZipFile:
    """Build a workbook with a header, and a row with a blank cell in each of `NUMBER_FORMATS`."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": _CREATION_TIME})
        sheet = workbook.add_worksheet()
        header_format = workbook.add_format({"bold": True, "num_format": "@"})
        for column, name in enumerate(names):
            sheet.write_string(0, column, name, header_format)
        for column, code in enumerate(NUMBER_FORMATS.values()):
            sheet.write_blank(1, column, None, workbook.add_format({"num_format": code}))
        for column in wide_columns:
            sheet.set_column(column, column, _WIDE_COLUMN_CHARS)
        sheet.freeze_panes(1, 0)
    return zipfile.ZipFile(file)


def _split_sheet(template: zipfile.ZipFile) -> tuple[str, str, str]:
    """Return the XML of the sheet of `template` before its last row, that row, and the rest."""
    text = template.read(_SHEET_NAME).decode()
    start, end = text.rindex("<row "), text.rindex("</sheetData>")
    return text[:start], text[start:end], text[end:]


def _find_text_error(texts: ArrowArray) -> tuple[int, str] | None:
    """Return the index of a text that no cell can hold, and the reason."""
    index = pc.index(pc.match_substring_regex(texts, _INVALID_TEXT), True).as_py()
    if index >= 0:
        match = pc.extract_regex(texts[index], f"(?P<text>{_INVALID_TEXT.replace('(', '(?:')})")
        problem = f"has {match['text'].as_py()!r}, which an Excel cell cannot hold"
        return index, f"{quote_value(texts[index].as_py())} {problem}"
    may_be_long = pc.greater(pc.binary_length(texts), MAX_CELL_CHARS)
    for index in pc.indices_nonzero(may_be_long).to_pylist():
        text = texts[index].as_py()
        length = len(text.encode("utf-16-le")) // 2
        if length > MAX_CELL_CHARS:
            problem = f"has {length:,} characters, and an Excel cell holds {MAX_CELL_CHARS:,}"
            return index, f"{quote_value(text)} {problem}"
    return None
