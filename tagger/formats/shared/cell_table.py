"""A table of strings, and splitting lines of text into one."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from tagger.core.batch import Offsets, compute_offsets
from tagger.core.characters import Chars, to_code_points
from tagger.core.jit import as_unsigned, kernel
from tagger.core.strings import Mask, StringArray, build_char_mask
from tagger.formats.shared.string_columns import WHITESPACE

_TAB, _NEWLINE = 9, 10


class CellTable(NamedTuple):
    """Rows of strings. The rows may have different widths.

    Attributes:
        cells: Every cell, row by row.
        row_starts: The index of each row's first cell, followed by the number of cells.
    """

    cells: StringArray
    row_starts: Offsets

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str]]) -> Self:
        """Build a table from each row's cells."""
        cells = StringArray.from_strings([*chain.from_iterable(rows)])
        return cls(cells, compute_offsets(np.fromiter(map(len, rows), np.int64, len(rows))))

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return len(self.row_starts) - 1

    @property
    def widths(self) -> Offsets:
        """The number of cells in each row."""
        return np.diff(self.row_starts)

    def get_cells(self, rows: Offsets, column_index: int | Offsets) -> StringArray:
        """Return the cell at `column_index` in each of `rows`, which must be wide enough."""
        return self.cells.take(self.row_starts[rows] + column_index)

    def get_column(self, rows: Offsets, column_index: int) -> StringArray:
        """Like `get_cells`, but a short row gives an empty cell at its end. No row may be empty."""
        indices, last_indices = self.row_starts[rows] + column_index, self.row_starts[rows + 1] - 1
        cells = self.cells.take(np.minimum(indices, last_indices))
        return cells._replace(starts=np.where(indices <= last_indices, cells.starts, cells.ends))

    def get_row(self, row: int) -> list[str]:
        """Return the cells of one row."""
        return self.cells.take(np.arange(self.row_starts[row], self.row_starts[row + 1])).to_list()


def split_at_spaces(text: str) -> CellTable:
    """Split each line of `text`, which must end in a line feed, as `str.split()` does."""
    chars = to_code_points(text)
    edges, row_ends = np.empty((2, len(chars) + 1), np.int64)
    edge_count, row_count = _find_edges.select_implementation(len(chars))(
        chars, build_char_mask(WHITESPACE), edges, row_ends
    )
    starts, ends = edges[0:edge_count:2].copy(), edges[1:edge_count:2].copy()
    return CellTable(StringArray(chars, starts, ends), np.append(0, row_ends[:row_count]))


def split_at_tabs(text: str) -> CellTable:
    """Split each line of `text`, which must end in a line feed, at tabs. No row is empty."""
    chars = to_code_points(text)
    starts, row_starts = np.empty((2, len(chars) + 1), np.int64)
    cell_count, row_count = _find_cells.select_implementation(len(chars))(chars, starts, row_starts)
    cells = StringArray(chars, starts[:cell_count], starts[1 : cell_count + 1] - 1)
    return CellTable(cells, row_starts[: row_count + 1].copy())


@kernel(cost=0.3)
def _find_edges(chars: Chars, spaces: Mask, edges: Offsets, row_ends: Offsets) -> tuple[int, int]:
    """Store each cell's start and end in `edges`, and the running cell count in `row_ends`."""
    edge_count, row_count, follows_space = 0, 0, True
    for position in range(len(chars)):
        is_space = spaces[min(chars[position], len(spaces) - 1)]
        # The position is kept only if it is an edge. A branch here would often be mispredicted.
        edges[as_unsigned(edge_count)] = position
        edge_count += is_space != follows_space
        follows_space = is_space
        if chars[position] == _NEWLINE:
            row_ends[row_count] = edge_count // 2
            row_count += 1
    return edge_count, row_count


@kernel(cost=0.1)
def _find_cells(chars: Chars, starts: Offsets, row_starts: Offsets) -> tuple[int, int]:
    """Store each cell's offset in `starts`, and each row's first cell in `row_starts`."""
    cell_count, row_count = 0, 0
    starts[0], row_starts[0] = 0, 0
    for position in range(len(chars)):
        if chars[position] == _TAB or chars[position] == _NEWLINE:
            cell_count += 1
            starts[as_unsigned(cell_count)] = position + 1
            if chars[position] == _NEWLINE:
                row_count += 1
                row_starts[as_unsigned(row_count)] = cell_count
    return cell_count, row_count
