"""Sorting and grouping the rows of integer tables."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tagger.pos.sparse_counts import argsort_integers, group_rows

FIELDS = st.integers(-4, 3) | st.sampled_from([40_000, 2**31 - 5])


@given(st.lists(st.integers(0, 5) | st.integers(0, 2**62)))
def test_argsort_integers_matches_stable_sort(values):
    expected = sorted(range(len(values)), key=values.__getitem__)
    assert argsort_integers(np.array(values, np.int64)).tolist() == expected


@given(st.lists(st.tuples(FIELDS, FIELDS, FIELDS)))
def test_group_rows_numbers_distinct_rows_in_order(rows):
    representatives, group_ids = group_rows(np.array(rows, np.int32).reshape(-1, 3).T)
    distinct = sorted(set(rows))
    assert [rows[index] for index in representatives] == distinct
    assert [distinct[group_id] for group_id in group_ids] == rows
