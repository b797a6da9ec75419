"""`TableWriter`, which writes any result table as Parquet or .xlsx."""

import datetime
import io
import os
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagger.core.errors import UsageError
from tagger.formats.tables import parquet_encoder, xlsx_encoder
from tagger.formats.tables.table_writer import TableWriter

COLUMNS = {"word": str, "count": int, "score": float}
READERS = {"parquet": pd.read_parquet, "xlsx": partial(pd.read_excel, engine="openpyxl")}


@pytest.mark.parametrize("format_name", READERS)
def test_write_columns_several_calls_append_in_order(format_name):
    file = io.BytesIO()
    with TableWriter(file, format_name, COLUMNS) as writer:
        writer.write_columns([["007", "a\ud800"], [3, 2], [0.5, 1]])
        writer.write_columns([[], [], []])
        writer.write_columns([["=A1"], np.array([1], np.int32), np.array([0.25])])
    expected = {"word": ["007", "a?", "=A1"], "count": [3, 2, 1], "score": [0.5, 1.0, 0.25]}
    assert READERS[format_name](io.BytesIO(file.getvalue())).to_dict("list") == expected


@pytest.mark.parametrize("format_name", READERS)
def test_close_without_rows_writes_header_to_pipe(format_name):
    read_descriptor, write_descriptor = os.pipe()
    with open(write_descriptor, "wb") as pipe:
        TableWriter(pipe, format_name, COLUMNS).close()
    with open(read_descriptor, "rb") as pipe:
        frame = READERS[format_name](io.BytesIO(pipe.read()))
    assert (list(frame), len(frame)) == (list(COLUMNS), 0)


def test_parquet_is_written_in_row_groups(monkeypatch):
    monkeypatch.setattr(parquet_encoder, "ROW_GROUP_BYTES", 3000)
    file = io.BytesIO()
    with TableWriter(file, "parquet", COLUMNS) as writer:
        for _ in range(6):
            writer.write_columns([["a"] * 100, [1] * 100, [None] * 100])
    assert pq.read_metadata(file).num_row_groups == 3


def test_unknown_format_raises():
    with pytest.raises(UsageError, match="'csv' is not one of the formats parquet, xlsx"):
        TableWriter(io.BytesIO(), "csv", COLUMNS)


def write_sheet(table):
    file = io.BytesIO()
    with TableWriter(file, "xlsx", table.schema) as writer:
        writer.write_table(table)
    return openpyxl.load_workbook(file).active


@pytest.mark.parametrize(
    ("value", "number_format"),
    [
        (" <r>a & b</r>\n", "@"),
        (-(10**14), "0"),
        (0.1 + 0.2, "General"),
        (True, "General"),
        (datetime.datetime(2024, 2, 29, 23, 59, 1), "yyyy-mm-dd hh:mm:ss"),
        (datetime.time(6, 30), "hh:mm:ss"),
        (datetime.timedelta(days=70, seconds=5), "[h]:mm:ss"),
    ],
)
def test_xlsx_cell_keeps_value_and_has_number_format(value, number_format):
    cell = write_sheet(pa.table({"value": [value]}))["A2"]
    assert (cell.value, cell.number_format) == (value, number_format)


def test_xlsx_rows_in_several_blocks_keep_their_positions(monkeypatch):
    monkeypatch.setattr(xlsx_encoder, "_CELLS_PER_BLOCK", 4)
    rows = [("a", None), (None, None), (None, 10**9), ("a", 1), ("b", 1)]
    sheet = write_sheet(pa.table(list(zip(*rows, strict=True)), names=["word", "count"]))
    assert list(sheet.values) == [("word", "count"), *rows]
    assert list(sheet.column_dimensions) == ["B"]
