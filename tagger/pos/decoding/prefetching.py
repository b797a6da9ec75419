"""Prefetching of the table items that the decoder will read a few words later.

The tables are larger than the L2 cache, and beam pruning makes each word's lookups wait for the
previous word's. So without prefetching, half of the decoding time is spent on cache misses. The
address of a score depends on a state's row, and the state on the pool, so each of those three
levels is prefetched at its own distance. Results never depend on this module.
"""

from tagger.core.jit import as_unsigned, jit_inline
from tagger.core.prefetch import prefetch
from tagger.pos.decoding.lattice import Lattice
from tagger.pos.scores import Candidates, get_span_size, get_span_start, get_state, get_tag
from tagger.pos.transitions import Transitions, get_link_row, locate_state_pair

_POOL_DISTANCE, _ROW_DISTANCE, _SCORE_DISTANCE = 8, 5, 2  # In words.
_CANDIDATE_COUNT = 2  # A fixed number of each word's best candidates avoids a branch.


@jit_inline
def prefetch_scores(tables: Transitions, lattice: Lattice, word: int) -> None:
    """Prefetch the candidates and transition scores of the words that follow `word`."""
    pool, spans, _ = lattice
    if word + _POOL_DISTANCE >= len(spans):
        return
    prefetch(pool, get_span_start(spans[word + _POOL_DISTANCE]))
    previous = _get_candidate(pool, spans[word + _SCORE_DISTANCE - 1], 0)
    following = _get_candidate(pool, spans[word + _SCORE_DISTANCE + 1], 0)
    for rank in range(_CANDIDATE_COUNT):
        state = get_state(_get_candidate(pool, spans[word + _ROW_DISTANCE], rank))
        prefetch(tables.state_links, state)
        prefetch(tables.incoming_rows, state)
        prefetch(tables.context_rows, state)
        prefetch(tables.state_rows, 2 * state)
        candidate = _get_candidate(pool, spans[word + _SCORE_DISTANCE], rank)
        _prefetch_transitions(tables, previous, candidate, following)


@jit_inline
def prefetch_trigrams(
    tables: Transitions, row_ta_tb: int, row_ta_b: int, pool: Candidates, span: int
) -> None:
    """Prefetch what `score_trigram` reads for the best candidates in `span`."""
    for rank in range(_CANDIDATE_COUNT + 1):
        tag = get_tag(_get_candidate(pool, span, rank))
        prefetch(tables.tag_log_ratios, row_ta_tb + tag)
        prefetch(tables.tag_log_ratios, row_ta_b + tag)


@jit_inline
def _get_candidate(pool: Candidates, span: int, rank: int) -> int:
    """Return the candidate with index `rank` in `span`, or its last one if it has fewer."""
    return int(pool[as_unsigned(get_span_start(span) + min(rank, get_span_size(span) - 1))])


@jit_inline
def _prefetch_transitions(tables: Transitions, a: int, b: int, c: int) -> None:
    """Prefetch the scores that depend on the state of `b`, between the candidates `a` and `c`."""
    state = get_state(b)
    prefetch(tables.tag_log_ratios, int(tables.incoming_rows[state]) + get_tag(a))
    prefetch(tables.tag_log_ratios, get_link_row(tables.state_links[state]) + get_tag(c))
    prefetch(tables.contexts, int(tables.context_rows[state]) + get_tag(a))
    for first, second in ((get_state(a), state), (state, get_state(c))):
        row, column = locate_state_pair(first, second)
        prefetch(tables.state_log_ratios, int(tables.state_rows[as_unsigned(row)]) + column)
