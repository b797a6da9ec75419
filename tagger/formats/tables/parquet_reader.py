"""Reading a Parquet file as rows, one batch at a time."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from tagger.core.errors import InputError
from tagger.formats.shared.metadata import get_unused_name
from tagger.formats.shared.values import quote_value
from tagger.formats.tables import delimited
from tagger.formats.tables.arrow_values import (
    NULLABLE_DTYPE_KEY,
    ArrowField,
    ArrowTable,
    require_modules,
    to_text_array,
)
from tagger.formats.tables.delimited import CsvRecord
from tagger.formats.tables.record_source import RecordSource
from tagger.io.streams import TextStream, open_seekable

_BATCH_BYTES = 1 << 20
_MAX_BATCH_ROWS = 2048  # The file's metadata understates the size of a value that is repeated.


class ParquetSource(RecordSource):
    """A Parquet file. Its column names are line 0, and its rows are numbered from 1."""

    has_header = True

    def __init__(self, stream: TextStream) -> None:
        # The second module registers pandas's periods and intervals with Arrow.
        require_modules("parquet", "pyarrow", "pandas.core.arrays.arrow.extension_types")
        super().__init__(stream, delimited.group_records(self._iter_records()))
        self._schema: Any = None
        self._batches: deque[Any] = deque()  # Those that `read_values` may still need.
        self._first_line = 1  # Of `_batches`.

    def read_fields(self, header_line: int | None, text_index: int) -> Sequence[ArrowField]:
        field = self._schema.field(text_index)
        if pa.types.is_nested(field.type):
            problem = f"the column {quote_value(field.name)} has the type {field.type}"
            hint = "save one word or one text in each row, as DataFrame.explode does"
            raise InputError(f"{problem}, expected strings: {hint}", self.stream.name)
        return list(self._schema)

    def read_values(self, lines: Sequence[int]) -> ArrowTable:
        indices = np.array(lines, np.int64) - self._first_line
        values = pa.Table.from_batches(self._batches, self._schema).take(indices)
        while lines and self._first_line + len(self._batches[0]) <= lines[-1]:
            self._first_line += len(self._batches.popleft())
        return values

    def _iter_records(self) -> Iterator[CsvRecord]:
        name = self.stream.name
        with open_seekable(self.stream) as (file, report_progress):
            hint = "if it is in another format, rename it or give --from"
            with _wrap_errors(f"this is not a complete Parquet file ({{}}): {hint}", name):
                # These options stream a row group, and do not load all of it.
                parquet_file = pq.ParquetFile(
                    file,
                    buffer_size=_BATCH_BYTES,
                    pre_buffer=False,
                    page_checksum_verification=True,
                )
                row_count = parquet_file.metadata.num_rows
                self._schema, range_index = _read_schema(parquet_file.schema_arrow, row_count)
            yield 0, self._schema.names
            batch_size = _select_batch_size(parquet_file.metadata)
            batches = parquet_file.iter_batches(batch_size, use_threads=False)
            first_row = 0
            while True:
                with _wrap_errors("cannot read the rows from here on ({})", name, first_row + 1):
                    if (batch := next(batches, None)) is None:
                        return
                    batch.validate(full=True)
                    columns = batch.columns
                    if range_index is not None:
                        labels = range_index[first_row : first_row + len(batch)]
                        columns.append(pa.array(labels, pa.int64()))
                    batch = pa.RecordBatch.from_arrays(columns, schema=self._schema)
                    texts = [
                        to_text_array(cells).fill_null("").to_pylist() for cells in batch.columns
                    ]
                self._batches.append(batch)
                for line, cells in enumerate(zip(*texts, strict=True), first_row + 1):
                    yield line, list(cells) if any(cells) else []
                first_row += len(batch)
                report_progress(first_row / max(row_count, 1))


def _read_schema(schema: Any, row_count: int) -> tuple[Any, range | None]:
    """Return `schema` with a named column for each level of a pandas index, and any RangeIndex.

    pandas stores a RangeIndex only as metadata. The default one, 0 to `row_count`, is omitted.
    The fields of its nullable dtypes are marked with `NULLABLE_DTYPE_KEY`.
    """
    fields = [_replace_view_types(field).with_nullable(True) for field in schema]
    range_index = None
    pandas_metadata = schema.pandas_metadata or {}
    for entry in pandas_metadata.get("columns", ()):
        if re.fullmatch(r"(U?Int|Float)\d+|boolean", str(entry.get("numpy_type"))):
            for position in schema.get_all_field_indices(str(entry.get("field_name"))):
                fields[position] = fields[position].with_metadata({NULLABLE_DTYPE_KEY: b"true"})
    for entry in pandas_metadata.get("index_columns", ()):
        default_name = get_unused_name("index", [field.name for field in fields])
        if isinstance(entry, dict):
            labels = range(entry["start"], entry["stop"], entry["step"])
            is_default = entry["name"] is None and labels == range(row_count)
            if len(labels) == row_count and not is_default:
                name = default_name if entry["name"] is None else str(entry["name"])
                fields.append(pa.field(name, pa.int64()))
                range_index = labels
        elif entry.startswith("__index_level_") and entry in schema.names:
            position = schema.names.index(entry)
            fields[position] = fields[position].with_name(default_name)
    return pa.schema(fields), range_index


def _replace_view_types(field: ArrowField) -> ArrowField:
    """Replace the view types, which Arrow cannot index, with those that Parquet stores alike."""
    data_type = field.type
    if pa.types.is_struct(data_type):
        data_type = pa.struct(list(map(_replace_view_types, data_type.fields)))
    elif pa.types.is_map(data_type):
        children = map(_replace_view_types, [data_type.key_field, data_type.item_field])
        data_type = pa.map_(*children, keys_sorted=data_type.keys_sorted)
    elif pa.types.is_large_list(data_type):
        data_type = pa.large_list(_replace_view_types(data_type.value_field))
    elif pa.types.is_list(data_type) or pa.types.is_fixed_size_list(data_type):
        list_size = getattr(data_type, "list_size", -1)
        data_type = pa.list_(_replace_view_types(data_type.value_field), list_size)
    elif pa.types.is_string_view(data_type):
        data_type = pa.large_string()
    elif pa.types.is_binary_view(data_type):
        data_type = pa.large_binary()
    return field.with_type(data_type)


def _select_batch_size(metadata: Any) -> int:
    """Return the number of rows that have about `_BATCH_BYTES`."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    byte_count = sum(group.total_byte_size for group in groups)
    return int(np.clip(_BATCH_BYTES * metadata.num_rows // max(byte_count, 1), 1, _MAX_BATCH_ROWS))


@contextmanager
def _wrap_errors(template: str, source: str, line: int | None = None) -> Iterator[None]:
    """Raise an InputError whose message is `template`, formatted with the library's reason."""
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise InputError(template.format(reason), source, line) from None
