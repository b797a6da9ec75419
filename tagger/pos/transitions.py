"""Decoding tables for A, π, and the factor of B that depends on the previous state.

After states a and b, with tags ta and tb, a state c with tag t and word class k scores

    A(t | ta, b)  ×  P(k | t, b) / P(k | t)  /  P(t)

and its word contributes P(t | word). By Bayes' rule, P(t | word) / P(t) is B up to a factor that is
the same for every tag. With add-k smoothing the score is A alone, and the word contributes B
itself. π is A after the sentence boundary.

`estimation.transition_estimator` splits each smoothed estimate into a backoff weight, which depends
only on the context, and a log ratio, which is 0 for an outcome never observed in that context. In
log space the score is then a sum of a few lookups:

    transition(a, b, c) = backoff(a, b) + score_trigram(a, b, c) + score_bigram(b, c)

A *link* describes a context: its backoff weight (16 bits, in units of `SCORE_STEP`), its row of
`tag_log_ratios` (32 bits), and 16 zero bits so that a sparse table can store it.
"""

from typing import Any, NamedTuple, NewType

import numpy as np
from numpy.typing import NDArray

from tagger.core.jit import as_unsigned, jit_inline
from tagger.pos.row_displacement import get_cell
from tagger.pos.scores import SCORE_STEP, get_state, get_tag

Links = NewType("Links", NDArray[np.int64])


class Transitions(NamedTuple):
    """The transition scores of one HMM.

    `tag_log_ratios`, `contexts` and `state_log_ratios` are row-displacement tables, in which a row
    is identified by its start offset.

    Attributes:
        tag_count_with_boundary: N, the number of tags including the sentence boundary.
        order: The Markov order, 1 or 2.
        has_end: Whether the end of a sentence is an additional transition.
        tag_bigram_scores: Item `tb * N + t` is the score that depends only on those two tags.
        tag_log_ratios: A sparse table with a column per tag.
        state_links: Item b links to the log ratios of each t after state b.
        tag_links: Item `ta * N + tb` links to the log ratios of each t after those two tags.
        incoming_rows: Item c is the row of log ratios for each tb before state c.
        contexts: A sparse table. Row b, column ta links to the log ratios of each t after ta and b.
        context_rows: Item b is the offset of row b of `contexts`.
        state_log_ratios: A sparse table of the log ratio of state c after state b.
        state_rows: The row offsets of `state_log_ratios`, two per state. See `locate_state_pair`.
    """

    tag_count_with_boundary: int
    order: int
    has_end: bool
    tag_bigram_scores: NDArray[np.int32]
    tag_log_ratios: NDArray[np.int32]
    state_links: Links
    tag_links: Links
    incoming_rows: NDArray[np.uint32]
    contexts: Links
    context_rows: NDArray[np.uint32]
    state_log_ratios: NDArray[np.int32]
    state_rows: NDArray[np.uint32]


def pack_links(backoffs: NDArray[np.int64], rows: NDArray[np.int64]) -> Links:
    """Pack the contexts' backoff scores and their rows of `tag_log_ratios` into links."""
    return Links(backoffs // SCORE_STEP << 48 | rows << 16)


@jit_inline
def get_link_row(link: Any) -> Any:
    """Return the row of `tag_log_ratios` for a link or an array of links."""
    return link >> 16 & 0xFFFF_FFFF


@jit_inline
def _get_backoff(link: int) -> int:
    return (link >> 48) * SCORE_STEP


@jit_inline
def locate_state_pair(b: Any, c: Any) -> tuple[Any, Any]:
    """Locate a state bigram in `state_log_ratios`.

    The bigram is stored in one of the two rows of the rarer state, which has the higher id. A row
    for "the" would be too dense to overlap any other, and the table would be several times larger.

    Args:
        b: The first state id, or an array of them.
        c: The second state id, or an array of them.

    Returns:
        The index into `state_rows`, and the column.
    """
    is_b_rarer = b > c
    rarer_state = c + (b - c) * is_b_rarer  # max(b, c), for both integers and arrays.
    other_state = b + c - rarer_state
    return 2 * rarer_state + is_b_rarer, other_state


@jit_inline
def lookup_context(tables: Transitions, tag_a: int, b: int) -> tuple[int, int, int]:
    """Look up the terms that all transitions out of a context have in common.

    Args:
        tables: The transition scores.
        tag_a: The tag id two words back.
        b: The previous word's candidate.

    Returns:
        backoff(a, b), and the rows of `tag_log_ratios` for the contexts (ta, tb) and (ta, b).
    """
    link_ta_tb = tables.tag_links[as_unsigned(tag_a * tables.tag_count_with_boundary + get_tag(b))]
    link_ta_b = get_cell(tables.contexts, int(tables.context_rows[get_state(b)]), tag_a)
    backoff = _get_backoff(tables.state_links[get_state(b)])
    backoff += _get_backoff(link_ta_tb) + _get_backoff(link_ta_b)
    return backoff, get_link_row(link_ta_tb), get_link_row(link_ta_b)


@jit_inline
def score_trigram(tables: Transitions, row_ta_tb: int, row_ta_b: int, c: int) -> int:
    """Sum the log ratios of candidate `c` in the two rows that `lookup_context` returned."""
    log_ratios = tables.tag_log_ratios
    return get_cell(log_ratios, row_ta_tb, get_tag(c)) + get_cell(log_ratios, row_ta_b, get_tag(c))


@jit_inline
def score_bigram(tables: Transitions, b: int, c: int) -> int:
    """Sum the terms of a transition score that depend only on the candidates `b` and `c`."""
    tag_b, tag_c, state_b, state_c = get_tag(b), get_tag(c), get_state(b), get_state(c)
    pair_row, pair_column = locate_state_pair(state_b, state_c)
    return int(
        tables.tag_bigram_scores[as_unsigned(tag_b * tables.tag_count_with_boundary + tag_c)]
        + get_cell(tables.tag_log_ratios, get_link_row(tables.state_links[state_b]), tag_c)
        + get_cell(tables.tag_log_ratios, int(tables.incoming_rows[state_c]), tag_b)
        + get_cell(tables.state_log_ratios, int(tables.state_rows[pair_row]), pair_column)
    )


def score_transition(tables: Transitions, a: int, b: int, c: int) -> int:
    """Compute transition(a, b, c) for three consecutive candidates.

    Args:
        tables: The transition scores.
        a: The candidate two words back.
        b: The previous word's candidate.
        c: The current word's candidate.

    Returns:
        The transition score, which excludes the emission score of `c`.
    """
    backoff, row_ta_tb, row_ta_b = lookup_context(tables, get_tag(a), b)
    return int(backoff + score_trigram(tables, row_ta_tb, row_ta_b, c) + score_bigram(tables, b, c))
