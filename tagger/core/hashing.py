"""String hashing, and hash tables that kernels can search.

A key is the 62-bit hash of a string, and is used instead of the string: among a million words, the
probability of a collision is about 1e-7. Model files store keys, so the hash function is part of
the file format.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagger.core.characters import Chars
from tagger.core.jit import as_unsigned, jit_inline, kernel, multiply_wrapping
from tagger.core.prefetch import prefetch

Keys = NDArray[np.int64]
HashTable = NDArray[np.int64]  # A (key, value) row per slot. The last row holds the bucket count.

EMPTY_KEY = 0x1234_5678_9ABC_DEF1  # The key of "".
MISSING = TABLE_FULL = -1
_MAX_PROBES = 64
_MULTIPLIER = 0x1E37_79B9_7F4A_7C15
_MASK = (1 << 62) - 1


@jit_inline
def extend_hash[Key: (int, NDArray[Any])](key: Key, value: Any) -> Key:
    """Return the hash `key` extended by `value`, a code point or one component of a feature."""
    return multiply_wrapping(key ^ value, _MULTIPLIER) & _MASK  # type: ignore[no-any-return]


@jit_inline
def hash_string(chars: Chars, start: int, end: int) -> int:
    """Return the key of `chars[start:end]`."""
    key = EMPTY_KEY
    for offset in range(as_unsigned(start), end):
        key = extend_hash(key, chars[offset])
    return key


def hash_strings(chars: Chars, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Keys:
    """Return the key of `chars[starts[i]:ends[i]]` for each i."""
    keys = np.empty(len(starts), np.int64)
    _fill_keys.select_implementation(len(keys))(chars, starts, ends, keys)
    return keys


@kernel(cost=2.0)
def _fill_keys(chars: Chars, starts: Keys, ends: Keys, keys: Keys) -> None:
    for index in range(len(keys)):
        keys[index] = hash_string(chars, starts[index], ends[index])


def decode_single_characters(keys: Keys) -> dict[int, str]:
    """Map the index of each key that is the hash of a single character to that character."""
    inverse_multiplier = pow(_MULTIPLIER, -1, _MASK + 1)
    code_points = (keys * inverse_multiplier & _MASK) ^ EMPTY_KEY  # Inverts `extend_hash`.
    indices = np.flatnonzero(code_points <= sys.maxunicode)
    return dict(zip(indices.tolist(), map(chr, code_points[indices].tolist()), strict=True))


def factorize_keys(keys: Keys) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Assign consecutive ids to the distinct keys, in order of first occurrence.

    Args:
        keys: The keys, which may repeat.

    Returns:
        The index in `keys` of each id's first occurrence, and the id of each key.
    """
    first_indices, ids = np.empty(len(keys), np.int64), np.empty(len(keys), np.int32)
    slot_count, unique_count = len(keys) // 2 + _MAX_PROBES, TABLE_FULL
    while unique_count == TABLE_FULL:
        slots, slot_ids = np.full((2, slot_count), MISSING)
        assign_ids = _assign_ids.select_implementation(len(keys))
        unique_count = assign_ids(keys, slots, slot_ids, first_indices, ids)
        slot_count *= 4
    return first_indices[:unique_count], ids


@kernel(cost=1.5)
def _assign_ids(
    keys: Keys, slots: Keys, slot_ids: Keys, first_indices: Keys, ids: NDArray[np.int32]
) -> int:
    unique_count = 0
    for index in range(len(keys)):
        slot = insert_key(slots, keys[index])
        if slot == TABLE_FULL:
            return TABLE_FULL
        if slot_ids[slot] == MISSING:
            slot_ids[slot] = unique_count
            first_indices[unique_count] = index
            unique_count += 1
        ids[index] = slot_ids[slot]
    return unique_count


@jit_inline
def _compute_bucket[Key: (int, NDArray[Any])](key: Key, bucket_count: int) -> Key:
    return ((key >> 32) * bucket_count) >> 30  # type: ignore[no-any-return]


def build_hash_table(keys: Keys, values: NDArray[np.integer[Any]] | None = None) -> HashTable:
    """Build an ordered linear-probing table for `lookup_key`, with a load factor of 0.4.

    Args:
        keys: Distinct keys.
        values: The value of each key. By default, its index in `keys`.

    Returns:
        The table. Its keys are in ascending order, and empty slots hold a value above any key.
    """
    bucket_count = len(keys) * 5 // 2 + 2
    rows = np.argsort(keys, kind="stable")  # This is fast for the sorted keys of a model file.
    ranks = np.arange(len(keys))
    # Linear probing in key order: slot[i] = max(bucket[i], slot[i - 1] + 1).
    slots = np.maximum.accumulate(_compute_bucket(keys[rows], bucket_count) - ranks) + ranks
    table = np.full((max(bucket_count, int(slots.max(initial=0)) + 1) + 2, 2), _MASK + 1)
    table[slots, 0], table[slots, 1] = keys[rows], rows if values is None else values[rows]
    table[-1, 0] = bucket_count
    return table


@jit_inline
def lookup_key(table: HashTable, key: int) -> int:
    """Return the value of `key` in a table from `build_hash_table`, or `MISSING`."""
    slot = _find_first_slot(table, key)
    slot += table[slot, 0] < key  # The first probe is branchless, and nearly always suffices.
    while table[slot, 0] < key:
        slot += 1
    return int(table[slot, 1] | ((table[slot, 0] ^ key) > 0) * MISSING)


@jit_inline
def prefetch_key(table: HashTable, key: int) -> None:
    """Prefetch the slot that `lookup_key` reads first."""
    prefetch(table, 2 * _find_first_slot(table, key))


@jit_inline
def _find_first_slot(table: HashTable, key: int) -> int:
    return as_unsigned(_compute_bucket(key, table[as_unsigned(len(table) - 1), 0]))


@jit_inline
def is_empty(table: HashTable) -> bool:
    """Return whether `table` was built from no keys."""
    return bool(table[len(table) - 1, 0] == 2)


@jit_inline
def insert_key(keys: Keys, key: int) -> int:
    """Find or insert a key in a mutable linear-probing hash set.

    Args:
        keys: The slots of the set. An empty slot holds `MISSING`.
        key: The key to insert.

    Returns:
        The index of the key's slot, or `TABLE_FULL` after `_MAX_PROBES` occupied slots.
    """
    slot = as_unsigned(_compute_bucket(extend_hash(EMPTY_KEY, key), len(keys)))
    for _ in range(_MAX_PROBES):
        if keys[slot] == key or keys[slot] == MISSING:
            keys[slot] = key
            return slot
        slot = slot + 1 if slot + 1 < len(keys) else 0
    return TABLE_FULL
