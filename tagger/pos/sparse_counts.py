"""Sparse count tables keyed by tuples of integers, and a compressed sparse row (CSR) matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets, compute_offsets

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]

_KEY_LIMIT = 1 << 62


def group_rows(columns: Sequence[Ints] | Ints) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Assign group ids to the distinct rows of a table, in lexicographic order.

    Each row is encoded as one mixed-radix integer key. The keys are compacted whenever another
    column would overflow them.

    Args:
        columns: Integer columns of equal length.

    Returns:
        The index of one representative row per group, and the group id of each row.
    """
    row_count = len(columns[0])
    keys, key_range = np.zeros(row_count, np.int64), 1
    for column in columns:
        min_value = int(column.min(initial=0))
        radix = int(column.max(initial=0)) - min_value + 1
        if key_range * radix >= _KEY_LIMIT:
            keys, key_range = np.unique(keys, return_inverse=True)[1], row_count
        keys *= radix
        keys += column
        keys -= min_value
        key_range *= radix
    if key_range <= 4 * row_count:  # A direct-address table is faster than sorting.
        table = np.full(key_range, -1)  # Maps a key first to a row index, then to its group id.
        table[keys] = np.arange(row_count)
        distinct_keys = np.flatnonzero(table >= 0)
        representatives = table[distinct_keys]
        table[distinct_keys] = np.arange(len(distinct_keys))
        return representatives, table[keys]
    order = argsort_integers(keys)
    keys = keys[order]
    is_first = np.ones(row_count, bool)
    is_first[1:] = keys[1:] != keys[:-1]
    group_ids = np.empty(row_count, np.intp)
    group_ids[order] = np.cumsum(is_first.view(np.uint8), dtype=np.intp) - 1
    return order.compress(is_first), group_ids


def argsort_integers(values: Ints) -> NDArray[np.intp]:
    """Return the indices that stably sort the non-negative `values`.

    `sort` is several times faster than `argsort`, so each value is packed with its index if both
    fit in one integer.
    """
    index_bits = len(values).bit_length()
    if int(values.max(initial=0)) << index_bits >= _KEY_LIMIT:
        return np.argsort(values, kind="stable")
    packed = values.astype(np.int64)
    packed <<= index_bits
    packed |= np.arange(len(values))
    packed.sort()
    packed &= (1 << index_bits) - 1
    return packed


def sum_by_index(indices: Ints, values: NDArray[Any], min_length: int = 0) -> Floats:
    """Sum the values that have the same index.

    Args:
        indices: A non-negative index for each value.
        values: The values to sum.
        min_length: The minimum length of the result.

    Returns:
        An array whose item i is `values[indices == i].sum()`.
    """
    return np.bincount(indices, values, min_length).astype(np.float64, copy=False)


class SparseCounts(NamedTuple):
    """A count table in coordinate format.

    Attributes:
        keys: The keys, of shape (fields, rows). `from_columns` makes them distinct and sorted.
        counts: The count of each row.
    """

    keys: NDArray[np.int32]
    counts: Floats

    @classmethod
    def from_columns(cls, columns: Sequence[Ints] | Ints, counts: Floats | None = None) -> Self:
        """Build a table by summing the rows that have equal keys.

        Args:
            columns: One array per key field.
            counts: The count of each row. Defaults to 1 for every row.

        Returns:
            A table with distinct, sorted keys.
        """
        representatives, group_ids = group_rows(columns)
        totals = sum_by_index(group_ids, np.ones(len(group_ids)) if counts is None else counts)
        return cls(np.array([column[representatives] for column in columns], np.int32), totals)

    @classmethod
    def create_empty(cls, field_count: int) -> Self:
        """Return a table with `field_count` key fields and no rows."""
        return cls(np.zeros((field_count, 0), np.int32), np.zeros(0))

    @classmethod
    def concatenate_rows(cls, tables: Sequence[SparseCounts]) -> Self:
        """Return the rows of all `tables`, without merging duplicate keys."""
        keys = np.concatenate([table.keys for table in tables], axis=1)
        return cls(keys, np.concatenate([table.counts for table in tables]))

    @classmethod
    def sum_tables(cls, tables: Sequence[SparseCounts]) -> Self:
        """Return the sum of `tables`, with distinct, sorted keys."""
        return cls.from_columns(*cls.concatenate_rows(tables))

    def rank_rows(self) -> tuple[SparseCounts, Offsets]:
        """Sort the rows by their first key field, then by descending count.

        Returns:
            The sorted table, and each row's 0-based rank among the rows with its first field.
        """
        order = np.lexsort((-self.counts, self.keys[0]))
        first_field = self.keys[0, order]
        ranks = np.arange(len(order)) - np.searchsorted(first_field, first_field)
        return SparseCounts(self.keys.take(order, axis=1), self.counts[order]), ranks

    def sum_by_field(self, field: int, min_length: int = 0) -> Floats:
        """Return the total count of each id in key field `field`, zero-padded to `min_length`."""
        return sum_by_index(self.keys[field], self.counts, min_length)

    def select_rows(self, mask: NDArray[np.bool_]) -> SparseCounts:
        """Return a copy with the rows where `mask` is True."""
        return SparseCounts(self.keys.compress(mask, axis=1), self.counts.compress(mask))

    def scale_counts(self, weight: float | Floats) -> SparseCounts:
        """Return the table with its counts multiplied by `weight`, a scalar or one per row."""
        return SparseCounts(self.keys, self.counts * weight)


class SparseCountsAccumulator:
    """A running sum of `SparseCounts`.

    Duplicate keys are merged only when the row count has doubled, so the total time is near linear.

    Args:
        field_count: The number of key fields.
    """

    def __init__(self, field_count: int) -> None:
        self._tables = [SparseCounts.create_empty(field_count)]

    def add(self, table: SparseCounts) -> None:
        """Add `table` to the sum."""
        self._tables.append(table)
        row_counts = [len(buffered.counts) for buffered in self._tables]
        if sum(row_counts) > 2 * row_counts[0] + 500_000:
            self._tables = [SparseCounts.sum_tables(self._tables)]

    def get_rows(self) -> SparseCounts:
        """Return all accumulated rows, which may still contain duplicate keys."""
        return SparseCounts.concatenate_rows(self._tables)


class SparseMatrix(NamedTuple):
    """A matrix in compressed sparse row (CSR) format.

    Attributes:
        row_offsets: Row r has the entries from `row_offsets[r]` up to `row_offsets[r + 1]`.
        columns: The column index of each entry.
        values: The value of each entry.
    """

    row_offsets: Offsets
    columns: Offsets
    values: Floats

    @classmethod
    def from_coordinates(cls, rows: Ints, columns: Ints, values: Floats, row_count: int) -> Self:
        """Build a matrix from entries in coordinate format.

        Args:
            rows: The row index of each entry. Only the number of entries per row is used.
            columns: The column index of each entry, sorted by row.
            values: The value of each entry, sorted by row.
            row_count: The number of rows, including empty ones.

        Returns:
            The matrix.
        """
        row_offsets = compute_offsets(np.bincount(rows, minlength=row_count))
        return cls(row_offsets, columns.astype(np.int64), values.astype(np.float64))

    @classmethod
    def from_sparse_counts(cls, table: SparseCounts, row_count: int) -> Self:
        """Return a matrix of `row_count` rows from a sorted `table` keyed by (row, column)."""
        return cls.from_coordinates(table.keys[0], table.keys[1], table.counts, row_count)

    def get_row_indices(self) -> Offsets:
        """Return the row index of each entry."""
        return np.repeat(np.arange(len(self.row_offsets) - 1), np.diff(self.row_offsets))

    def take_rows(self, rows: Ints) -> SparseMatrix:
        """Return a matrix of the rows with the indices `rows`, which may repeat."""
        indices = gather_item_indices(self.row_offsets, rows)
        row_offsets = compute_offsets(np.diff(self.row_offsets)[rows])
        return SparseMatrix(row_offsets, self.columns[indices], self.values[indices])

    def select_entries(self, mask: NDArray[np.bool_]) -> SparseMatrix:
        """Return a matrix of the same shape, with only the entries where `mask` is True."""
        indices = np.flatnonzero(mask)
        row_offsets = compute_offsets(mask.view(np.uint8))[self.row_offsets]
        return SparseMatrix(row_offsets, self.columns[indices], self.values[indices])

    def normalize_rows(self) -> SparseMatrix:
        """Return the matrix with each value divided by the sum of its row."""
        rows = self.get_row_indices()
        return self._replace(values=self.values / sum_by_index(rows, self.values)[rows])


def gather_item_indices(row_offsets: Offsets, rows: Ints) -> Offsets:
    """Compute the flat indices of the items in selected rows of a ragged array.

    Args:
        row_offsets: Row r has the items from `row_offsets[r]` up to `row_offsets[r + 1]`.
        rows: The indices of the rows to select.

    Returns:
        The concatenated index ranges of `rows`.
    """
    sizes = np.diff(row_offsets)[rows]
    new_offsets = compute_offsets(sizes)
    return np.arange(new_offsets[-1]) + np.repeat(row_offsets[rows] - new_offsets[:-1], sizes)
