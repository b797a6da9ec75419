"""The rows of an Arrow table as the XML of a worksheet, as ECMA-376 defines it."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import Any
lazy import decimal
lazy from html import escape

lazy import pyarrow as pa
lazy from xlsxwriter.utility import xl_col_to_name

from tagger.formats.tables.arrow_values import (
    ArrowArray,
    ArrowTable,
    format_value,
    to_python_values,
    to_text_array,
)

NUMBER_FORMATS = frozendict(
    {
        str: "@",  # Excel does not convert the cell even after it is edited.
        int: "0",
        datetime.date: "yyyy-mm-dd",
        datetime.datetime: "yyyy-mm-dd hh:mm:ss",
        datetime.time: "hh:mm:ss",
        datetime.timedelta: "[h]:mm:ss",
    }
)
_MAX_DIGITS = 15  # Excel rounds a number with more significant digits.
_MIN_DATE = datetime.date(1900, 3, 1)  # Spreadsheet programs disagree about earlier dates.
_EPOCH = datetime.datetime(1899, 12, 30)  # Day 0, for the dates from `_MIN_DATE`.
_MAX_NARROW_INTEGER = 10_000_000
_ESCAPE_PATTERN = re.compile(r"_(?=x[0-9a-fA-F]{4}_)|\r")  # These are written as _x005F_, _x000D_.


class RowSerializer:
    """Serializes the rows of one sheet.

    Args:
        style_ids: For each type in `NUMBER_FORMATS`, the index of its style in the workbook.

    Attributes:
        wide_columns: The columns that have had a date or a long number.
    """

    def __init__(self, style_ids: Mapping[type, str]) -> None:
        self._style_ids = style_ids
        self.wide_columns: set[int] = set()

    def serialize_rows(self, table: ArrowTable, first_row: int) -> bytes:
        """Return a `row` element for each non-empty row of `table`, numbered from `first_row`."""
        numbers = list(map(str, range(first_row, first_row + len(table))))
        columns = []
        for index, values in enumerate(table.columns):
            start = f'<c r="{xl_col_to_name(index)}'
            pairs = zip(numbers, self._format_column(index, values), strict=True)
            columns.append([f'{start}{number}"{end}' if end else "" for number, end in pairs])
        rows = zip(numbers, map("".join, zip(*columns, strict=True)), strict=True)
        return "".join(f'<row r="{number}">{row}</row>' for number, row in rows if row).encode()

    def _format_column(self, index: int, values: ArrowArray) -> list[str]:
        """Return `_format_cell` of each value. A repeated string or integer is formatted once."""
        ids = range(len(values))
        if values.type == pa.string() or pa.types.is_integer(values.type):
            encoded = values.combine_chunks().dictionary_encode(null_encoding="encode")
            values, ids = encoded.dictionary, encoded.indices.to_numpy().tolist()
        cells = _to_cells(values)
        if any(map(_needs_wide_column, cells)):
            self.wide_columns.add(index)
        formatted_cells = list(map(self._format_cell, cells))
        return [formatted_cells[cell_id] for cell_id in ids]

    def _format_cell(self, cell: Any) -> str:
        """Return the part of a `c` element that follows its reference, or "" for None."""
        match cell:
            case None:
                return ""
            case str():
                space = ' xml:space="preserve"' if cell != cell.strip() else ""
                text = _ESCAPE_PATTERN.sub(lambda match: f"_x{ord(match[0]):04X}_", cell)
                content = f"<is><t{space}>{escape(text, quote=False)}</t></is>"
                return f' s="{self._style_ids[str]}" t="inlineStr">{content}</c>'
            case bool():
                return f' t="b"><v>{cell:d}</v></c>'
            case float():
                return f"><v>{cell!r}</v></c>"
        number = cell if isinstance(cell, int) else _to_serial_days(cell)
        return f' s="{self._style_ids[type(cell)]}"><v>{number:.16G}</v></c>'


def _to_serial_days(value: datetime.date | datetime.time | datetime.timedelta) -> float:
    """Return the number of days by which Excel represents `value`."""
    match value:
        case datetime.datetime():
            value -= _EPOCH
        case datetime.date():
            value -= _EPOCH.date()
        case datetime.time():
            value = datetime.datetime.combine(_EPOCH, value) - _EPOCH
    return value / datetime.timedelta(days=1)


def _needs_wide_column(cell: Any) -> bool:
    is_long_number = isinstance(cell, int) and abs(cell) > _MAX_NARROW_INTEGER
    return is_long_number or isinstance(cell, datetime.date)


def _to_cells(values: ArrowArray) -> list[Any]:
    """Convert a column to values of the types that `_format_cell` takes, or None."""
    if values.type == pa.string():
        return to_python_values(values)
    try:
        return list(map(_to_cell, to_python_values(values)))
    except OverflowError, ValueError:  # A date outside Python's range.
        return to_python_values(to_text_array(values))


def _to_cell(value: Any) -> Any:
    """Return `value` in a type that Excel has, or as text if that would change it."""
    match value:
        case None | bool() | str():
            return value
        case int() if abs(value) < 10**_MAX_DIGITS:
            return value
        case float() if math.isfinite(value):
            return float(value)
        case decimal.Decimal() if decimal.Decimal(f"{float(value):.{_MAX_DIGITS}g}") == value:
            return float(value)
        case datetime.datetime():
            if value.tzinfo is None and value.date() >= _MIN_DATE:
                return datetime.datetime.combine(value.date(), value.time())  # Not a subclass.
        case datetime.date() if value >= _MIN_DATE:
            return value
        case datetime.time():
            return value
        case datetime.timedelta():
            return datetime.timedelta(seconds=value.total_seconds())
    return format_value(value)
