import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagger.core import strings
from tagger.core.strings import StringArray
from tagger.formats.shared import cell_table, string_columns
from tagger.formats.shared.cell_table import split_at_spaces, split_at_tabs
from tagger.formats.shared.string_columns import WHITESPACE, format_integers, serialize_columns

KERNELS = (
    cell_table._find_edges,
    cell_table._find_cells,
    strings._count_matches,
    string_columns._encode_spans,
)


@pytest.mark.parametrize("mode", ["interpreted", "compiled"])
@given(rows=st.lists(st.tuples(st.text(), st.text(" \t\n\xa0aé雨😀"))))
def test_kernels_match_str_methods(mode, rows):
    with pytest.MonkeyPatch.context() as patch:
        for kernel in KERNELS:
            implementation = (
                kernel.run_interpreted if mode == "interpreted" else kernel.get_compiled()
            )
            patch.setattr(
                kernel,
                "select_implementation",
                lambda _, implementation=implementation: implementation,
            )
        left, right = (StringArray.from_strings([row[side] for row in rows]) for side in (0, 1))
        text = "".join(f"{a}{b}\n" for a, b in rows)
        assert serialize_columns(left, right, "\n") == text.encode()
        assert right.contains_any("é\n").tolist() == ["é" in b or "\n" in b for _, b in rows]
        lines = text.split("\n")[:-1]
        for table, separator in [(split_at_tabs(text), "\t"), (split_at_spaces(text), None)]:
            actual = [table.get_row(row) for row in range(len(table.widths))]
            assert actual == [line.split(separator) for line in lines]


def test_whitespace_matches_isspace():
    assert "".join(filter(str.isspace, map(chr, range(sys.maxunicode)))) == WHITESPACE


@given(st.lists(st.integers(0, 1200)))
def test_format_integers_matches_str(numbers):
    assert format_integers(np.array(numbers, np.int64)).to_list() == [*map(str, numbers)]
