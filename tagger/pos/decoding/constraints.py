"""Restriction of a stage's candidates to the tags that are compatible with a word's input columns.

A tag is compatible with the input values g if they co-occur on a word in the training data, so a
NOUN never gets VBP. Also weighting the tags by P(g | t) scored worse on the dev splits, because
the stage then repeats more of the earlier stage's errors.

`CooccurrenceCounts` counts the words that have each set of (column, value) pairs, with keys such as
`(("upos", "NOUN"), ("xpos", "NN"))`.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.columns import Column
from tagger.core.hashing import (
    EMPTY_KEY,
    MISSING,
    HashTable,
    build_hash_table,
    extend_hash,
    lookup_key,
)
from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.pos.counts import join_tag
from tagger.pos.decoding.lattice import Lattice
from tagger.pos.scores import (
    Candidates,
    Spans,
    get_span_range,
    get_span_size,
    get_tag,
    pack_candidate,
    pack_span,
    quantize_scores,
)
from tagger.pos.sparse_counts import SparseCounts, SparseMatrix

CooccurrenceCounts = Counter[tuple[tuple[Column, str], ...]]

_MAX_FALLBACKS = 12


def project_cooccurrences(
    cooccurrences: CooccurrenceCounts, columns: Collection[Column]
) -> CooccurrenceCounts:
    """Sum `cooccurrences` over the columns that are not in `columns`."""
    projected: CooccurrenceCounts = Counter()
    for pairs, count in cooccurrences.items():
        projected[tuple(pair for pair in pairs if pair[0] in columns)] += count
    return projected


class TagConstraints(NamedTuple):
    """The compatible tags for each observed g, and for each prefix of g, such as UPOS alone.

    Attributes:
        rows: Maps the key of g to its row.
        is_compatible: A mask with a row per g and a column per tag.
        bounds: Row r has the items of `fallbacks` from `bounds[r]` to `bounds[r + 1]`.
        fallbacks: Each row's most frequent compatible tags, scored by P(t | g). They replace the
            candidates of a word that has no compatible candidate.
    """

    rows: HashTable
    is_compatible: NDArray[np.bool_]
    bounds: NDArray[np.int64]
    fallbacks: Candidates

    @classmethod
    def from_cooccurrences(
        cls,
        columns: Sequence[Column],
        tags: Sequence[str],
        input_values: Mapping[Column, Sequence[str]],
        cooccurrences: CooccurrenceCounts,
        max_candidates: int,
    ) -> TagConstraints:
        """Build the constraints of one stage.

        Args:
            columns: The columns that the stage predicts.
            tags: The stage's tag names.
            input_values: Each input column's value names, in id order.
            cooccurrences: The co-occurrence counts of the training data.
            max_candidates: The stage's limit on candidates per word.

        Returns:
            Constraints on the columns of `input_values`, in that order.
        """
        tag_ids = {tag: index for index, tag in enumerate(tags)}
        value_ids = {}
        for column, names in input_values.items():
            value_ids[column] = {name: index for index, name in enumerate(names)}
        rows: dict[int, int] = {}
        cells = []
        for pairs, count in cooccurrences.items():
            values = dict(pairs)
            tag = tag_ids.get(join_tag(values.get(column, "") for column in columns))
            key = EMPTY_KEY
            for column, ids in value_ids.items():
                if tag is None or values.get(column) not in ids:
                    break
                key = extend_hash(key, ids[values[column]])
                cells.append((rows.setdefault(key, len(rows)), tag, count))
        *keys, counts = np.array(cells, np.int64).reshape(-1, 3).T
        observed, ranks = SparseCounts.from_columns(keys, counts.astype(np.float64)).rank_rows()
        row, tag = observed.keys

        # A tag that never co-occurs with the input columns is compatible with all their values.
        is_compatible = np.tile(np.bincount(tag, minlength=len(tags)) == 0, (len(rows), 1))
        is_compatible[row, tag] = True
        is_fallback = ranks < min(_MAX_FALLBACKS, max_candidates)
        fallback_counts = observed.select_rows(is_fallback)
        matrix = SparseMatrix.from_sparse_counts(fallback_counts, len(rows)).normalize_rows()
        scores = quantize_scores(np.log(matrix.values))
        fallbacks = pack_candidate(scores, matrix.columns, matrix.columns)  # In `BARE` states.
        row_table = build_hash_table(np.array(list(rows), np.int64))
        return cls(row_table, is_compatible, matrix.row_offsets, fallbacks)

    def restrict_lattice(self, lattice: Lattice, input_ids: Sequence[NDArray[np.int32]]) -> Lattice:
        """Remove the candidates that are incompatible with each word's input values.

        Args:
            lattice: The unconstrained candidates.
            input_ids: For each input column, each word's value id.

        Returns:
            A new lattice, in which every word has at least one candidate.
        """
        word_count = len(lattice.spans)
        capacity = 1 + int(get_span_size(lattice.spans).sum()) + word_count * _MAX_FALLBACKS
        pool = Candidates(np.empty(capacity, np.int64))
        out = Lattice(pool, Spans(np.empty(word_count, np.int64)), lattice.sentences)
        run_kernel = _filter_candidates.select_implementation(word_count)
        run_kernel(self, lattice, np.array(input_ids, np.int32), out)
        return out


@kernel(cost=8.0)
def _filter_candidates(
    constraints: TagConstraints, lattice: Lattice, input_ids: NDArray[np.int32], out: Lattice
) -> None:
    out.pool[0] = lattice.pool[0]
    size = 1
    for word in range(len(lattice.spans)):
        row, start = _find_row(constraints, input_ids, word), size
        for index in get_span_range(lattice.spans[word]):
            candidate = lattice.pool[index]
            if row == MISSING or constraints.is_compatible[as_unsigned(row), get_tag(candidate)]:
                out.pool[as_unsigned(size)] = candidate
                size += 1
        if size == start:
            for index in range(constraints.bounds[row], constraints.bounds[row + 1]):
                out.pool[size] = constraints.fallbacks[index]
                size += 1
        out.spans[word] = pack_span(start, size - start)


@jit_inline
def _find_row(constraints: TagConstraints, input_ids: NDArray[np.int32], word: int) -> int:
    """Return the row of the longest observed prefix of the word's input values, or `MISSING`."""
    key, row = EMPTY_KEY, MISSING
    for column in range(input_ids.shape[0]):
        key = extend_hash(key, input_ids[column, word])
        next_row = lookup_key(constraints.rows, key)
        if next_row == MISSING:
            break
        row = next_row
    return row
