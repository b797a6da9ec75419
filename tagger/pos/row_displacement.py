"""Sparse tables with constant-time lookup, by row displacement (Tarjan and Yao 1979).

The rows overlap in a single array, each shifted so that no two values collide. The low 16 bits of
a cell hold its column. Non-empty rows have distinct start offsets, so the column is enough to
determine whether a cell belongs to a row. Empty rows all start at 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets, compute_offsets
from tagger.core.jit import jit_inline, kernel
from tagger.pos.sparse_counts import Ints, argsort_integers

MAX_COLUMNS = 0xFFFF
_EMPTY_CELL = 0xFFFF
_OCCUPIED, _ROW_START = 1, 2  # The bits of `flags` in `_assign_row_starts`.


@jit_inline
def get_cell(cells: NDArray[Any], row_start: int, column: int) -> int:
    """Return the value in `column` of the row at offset `row_start`, or 0 if it has none."""
    value = int(cells[row_start + column]) ^ column
    # Branchless: subtracting 1 from the low bits sets the high bits only if the column matched.
    return value & ((value & 0xFFFF) - 1) & ~0xFFFF


@kernel(cost=5.0)
def _assign_row_starts(
    order: Offsets, bounds: Offsets, columns: Offsets, flags: NDArray[np.uint8], starts: Offsets
) -> int:
    """Fill `starts` by first-fit decreasing. Return its maximum, or -1 if `flags` is too short."""
    start = max_start = size_at_restart = 0
    for row in order:
        low, high = bounds[row], bounds[row + 1]
        # Resuming from the previous fit, until rows are much shorter, keeps the time linear.
        if size_at_restart == 0 or (high - low) * 4 <= size_at_restart * 3:
            start, size_at_restart = 0, high - low
        index = low
        start += 1
        while index < high:
            if start + MAX_COLUMNS >= len(flags):
                return -1
            if flags[start + columns[index]] & _OCCUPIED or flags[start] & _ROW_START:
                start, index = start + 1, low
            else:
                index += 1
        for index in range(low, high):
            flags[start + columns[index]] |= _OCCUPIED
        flags[start] |= _ROW_START
        starts[row], max_start = start, max(max_start, start)
    return max_start


def pack_rows(
    rows: Ints, columns: Ints, values: NDArray[np.int64], shape: tuple[int, int]
) -> tuple[NDArray[np.int64], Offsets]:
    """Build a row-displacement table from a sparse matrix in coordinate format.

    Args:
        rows: Each value's row index.
        columns: Each value's column index, below `MAX_COLUMNS`.
        values: The values, whose low 16 bits must be 0. Zero values are not stored.
        shape: The row count and the column count.

    Returns:
        The cells, and each row's start offset in them.
    """
    nonzero = np.flatnonzero(values)
    nonzero = nonzero[argsort_integers(rows[nonzero])]
    rows, values, wide_columns = rows[nonzero], values[nonzero], columns[nonzero].astype(np.int64)
    sizes = np.bincount(rows, minlength=shape[0])
    order = np.flatnonzero(sizes)
    order = order[argsort_integers(sizes.max(initial=0) - sizes[order])]
    starts = np.zeros(shape[0], np.int64)
    capacity, max_start = len(rows) + MAX_COLUMNS, -1
    while max_start < 0:
        capacity *= 4
        flags = np.zeros(capacity, np.uint8)
        run_kernel = _assign_row_starts.select_implementation(len(rows))
        max_start = run_kernel(order, compute_offsets(sizes), wide_columns, flags, starts)
    cells = np.full(max_start + shape[1], _EMPTY_CELL)
    cells[starts[rows] + wide_columns] = values | wide_columns
    return cells, starts
