"""Fixed-point log probabilities (scores), and the bit-packed records that kernels read.

Integer addition is exact, so a result never depends on whether a kernel was compiled.

A *candidate* is a state that a word may be in: score (32 bits), tag (16) and state (16).
A *span* locates a word's candidates in a pool of candidates: start (40 bits) and size (16).
Except for `get_span_range`, the packing functions and accessors take integers or arrays.
"""

from typing import Any, NewType

import numpy as np
from numpy.typing import NDArray

from tagger.core.jit import jit_inline

NAT = 1 << 20  # A probability p has the score ln(p) × NAT.
SCORE_STEP = 1 << 16  # Smoothed estimates are rounded to 1/16 nat, to pack and compress better.
MAX_SCORE = (1 << 31) - 1
_MIN_LOG_PROBABILITY = -600.0  # Represents a probability of zero.

Candidates = NewType("Candidates", NDArray[np.int64])
Spans = NewType("Spans", NDArray[np.int64])


def quantize_scores(log_probabilities: NDArray[Any], step: int = SCORE_STEP) -> NDArray[np.int64]:
    """Convert natural logarithms to scores.

    Args:
        log_probabilities: Values in nats. They are clipped to ±600.
        step: The scores are rounded to multiples of this.

    Returns:
        The scores, in the shape of `log_probabilities`.
    """
    clipped = np.clip(log_probabilities, _MIN_LOG_PROBABILITY, -_MIN_LOG_PROBABILITY)
    return np.rint(clipped * (NAT / step)).astype(np.int64) * step  # type: ignore[no-any-return]


@jit_inline
def pack_candidate(score: Any, tag: Any, state: Any) -> Any:
    """Pack an emission score, a tag id and a state id into a candidate."""
    return score << 32 | tag << 16 | state


@jit_inline
def get_score(candidate: Any) -> Any:
    """Return the emission score of `candidate`."""
    return candidate >> 32


@jit_inline
def get_tag(candidate: Any) -> Any:
    """Return the tag id of `candidate`."""
    return candidate >> 16 & 0xFFFF


@jit_inline
def get_state(candidate: Any) -> Any:
    """Return the state id of `candidate`."""
    return candidate & 0xFFFF


@jit_inline
def pack_span(start: Any, size: Any) -> Any:
    """Pack a start index and an item count into a span."""
    return start << 16 | size


@jit_inline
def get_span_start(span: Any) -> Any:
    """Return the index of the first item in `span`."""
    return span >> 16 & 0xFF_FFFF_FFFF


@jit_inline
def get_span_size(span: Any) -> Any:
    """Return the number of items in `span`."""
    return span & 0xFFFF


@jit_inline
def get_span_range(span: int) -> range:
    """Return the indices of the items in `span`."""
    return range(get_span_start(span), get_span_start(span) + get_span_size(span))


def pack_spans(sizes: NDArray[np.integer[Any]], start: int = 0) -> Spans:
    """Build the spans of lists that are stored consecutively.

    Args:
        sizes: The length of each list.
        start: The index at which the first list starts.

    Returns:
        One span per list.
    """
    ends = start + np.cumsum(sizes, dtype=np.int64)
    return Spans(pack_span(ends - sizes, sizes))
