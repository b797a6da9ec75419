import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tagger.core.batch import Batch
from tagger.core.hashing import (
    MISSING,
    build_hash_table,
    hash_string,
    hash_strings,
    is_empty,
    lookup_key,
)

KEYS = st.integers(0, 9) | st.integers(0, 2**62 - 1) | st.integers(2**62 - 9, 2**62 - 1)


@given(st.lists(st.text(max_size=8), max_size=8))
def test_hash_strings_any_words_matches_hash_string(words):
    chars, starts, ends, _ = Batch.from_sentences([words])
    expected = [
        hash_string(chars.data, start, end) for start, end in zip(starts, ends, strict=True)
    ]
    assert hash_strings(chars, starts, ends).tolist() == expected


@given(st.lists(KEYS, unique=True), KEYS)
def test_hash_table_clustered_keys_behaves_like_dict(keys, other_key):
    table = build_hash_table(np.array(keys, np.int64)).data
    assert [lookup_key(table, key) for key in keys] == list(range(len(keys)))
    assert other_key in keys or lookup_key(table, other_key) == MISSING
    assert is_empty(table) == (not keys)
