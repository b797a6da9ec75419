"""Writing any table as Parquet or as an Excel workbook."""

from collections.abc import Iterable, Mapping
from typing import IO, Any, Self

lazy import pyarrow as pa

from tagger.core.errors import UsageError
from tagger.formats.tables.arrow_values import TYPED_FORMATS, ArrowTable, require_modules
from tagger.formats.tables.parquet_encoder import ParquetEncoder
from tagger.formats.tables.xlsx_encoder import XlsxEncoder

_ARROW_TYPE_NAMES = frozendict({str: "string", int: "int64", float: "float64"})


def check_table_output(file: IO[bytes], format_name: str) -> None:
    """Check that `TableWriter` can write `file`, before any row is computed.

    Args:
        file: The output.
        format_name: One of `TYPED_FORMATS`.

    Raises:
        UsageError: If `format_name` is not a typed format, or `file` is a terminal.
        TaggerError: If the `tables` extra is not installed.
    """
    if format_name not in TYPED_FORMATS:
        raise UsageError(f"{format_name!r} is not one of the formats {', '.join(TYPED_FORMATS)}")
    if file.isatty():
        problem = f"{format_name} is a binary format, and is not written to a terminal"
        raise UsageError(f"{problem}: give -o FILE.{format_name}")
    require_modules(format_name, "pyarrow", *(["xlsxwriter"] if format_name == "xlsx" else []))


class TableWriter:
    """Writes batches of typed rows in bounded memory.

    A `with` block calls `close` if it succeeds. With `open_output`, the write is atomic:

        columns = {"word": str, "count": int}
        with open_output(path) as file, TableWriter(file, "xlsx", columns) as writer:
            writer.write_columns([["007", "=1+1"], [3, 1]])

    Args:
        file: An open binary file, which need not be seekable. It is left open.
        format_name: "parquet" or "xlsx".
        columns: Each column's name and type, which is `str`, `int` or `float`; or an Arrow schema.

    Raises:
        UsageError: If `format_name` is not a typed format, or `file` is a terminal.
        TaggerError: If the `tables` extra is not installed.
    """

    def __init__(self, file: IO[bytes], format_name: str, columns: Mapping[str, type]) -> None:
        check_table_output(file, format_name)
        schema: Any = columns
        if isinstance(columns, Mapping):
            schema = pa.schema([(name, _ARROW_TYPE_NAMES[columns[name]]) for name in columns])
        self.schema = schema
        self._encoder = (XlsxEncoder if format_name == "xlsx" else ParquetEncoder)(file, schema)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.close()
        else:
            self._encoder.release()

    def write_columns(self, columns: Iterable[Any]) -> None:
        """Append rows, given a list or a NumPy array for each column. See `write_table`."""
        pairs = zip(columns, self.schema.types, strict=True)
        arrays = [_build_array(values, data_type) for values, data_type in pairs]
        self.write_table(pa.table(arrays, schema=self.schema))

    def write_table(self, table: ArrowTable) -> None:
        """Append an Arrow table that has this writer's `schema`.

        Raises:
            InputError: If the format is "xlsx", and the rows exceed one of Excel's limits.
        """
        if len(table):
            self._encoder.write_table(table)

    def close(self) -> None:
        """Finish the file. With no rows, it is a valid table that has only the column names."""
        try:
            self._encoder.finish_file()
        finally:
            self._encoder.release()


def _build_array(values: Any, data_type: Any) -> Any:
    if data_type == pa.string():  # A lone surrogate has no UTF-8 encoding.
        values = [value and value.encode(errors="replace") for value in values]
    return pa.array(values, data_type)
