"""The Viterbi algorithm over a lattice of candidates, with beam search.

A trellis node is a word's candidate c together with the previous word's candidate b:

    δ(b, c) = max over a of [δ(a, b) + transition(a, b, c)] + emission(c)

In a first-order model a node is c alone, and the maximum is over b. After each word, the nodes
whose δ is more than `beam` below the best are pruned.

A node is identified by its offset in `BeamTrellis.nodes`, where it has these fields:

    DELTA                δ
    CANDIDATE            its packed candidate
    CANDIDATE_INDEX      the index of that among the candidates of all the sentence's words
    BACKPOINTER          ψ, the previous node on its best path
    PREDECESSORS         the range of the nodes that have an edge to it, for `get_predecessors`
    EXIT_SCORE           δ plus the backoff weight of its outgoing edges
    ROW_TA_TB, ROW_TA_B  the rows of log ratios for those edges, from `lookup_context`
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.core.prefetch import is_compiled
from tagger.pos.decoding.lattice import BOUNDARY_SPAN, Lattice
from tagger.pos.decoding.prefetching import prefetch_scores, prefetch_trigrams
from tagger.pos.scores import Candidates, get_score, get_span_size, get_span_start, get_tag
from tagger.pos.transitions import Transitions, lookup_context, score_bigram, score_trigram

Nodes = NDArray[np.int64]

NO_BEAM = 1 << 60
_MIN_DELTA = -(1 << 62)
NODE_SIZE = 8
DELTA, CANDIDATE, CANDIDATE_INDEX, BACKPOINTER, PREDECESSORS = range(5)
EXIT_SCORE, ROW_TA_TB, ROW_TA_B = range(5, NODE_SIZE)


class BeamTrellis(NamedTuple):
    """Scratch space for decoding one sentence.

    Time step 0 is the sentence start and step i + 1 is word i. If the model has an end transition,
    the sentence end is one more step.

    Attributes:
        nodes: The nodes' fields. Within a step, nodes with the same candidate are contiguous.
        bounds: Step t has the nodes from offset `bounds[t]` to `bounds[t + 1]`.
        mass: The nodes' floating-point fields, at the same offsets. Only forward-backward uses it.
    """

    nodes: Nodes
    bounds: NDArray[np.int64]
    mass: NDArray[np.float64]


def allocate_trellis(step_count: int) -> BeamTrellis:
    """Allocate a trellis for `step_count` time steps, with four nodes per step on average."""
    nodes = np.empty(4 * NODE_SIZE * step_count, np.int64)
    return BeamTrellis(nodes, np.empty(step_count, np.int64), np.empty(len(nodes)))


@kernel(cost=25.0)
def viterbi(
    tables: Transitions, lattice: Lattice, beam: int, trellis: BeamTrellis, tags: NDArray[np.int32]
) -> bool:
    """Find the best path through each sentence.

    Args:
        tables: The transition scores.
        lattice: The candidates.
        beam: The beam width, as a score.
        trellis: Scratch space.
        tags: Receives each word's tag id.

    Returns:
        False if `trellis` is too small, and otherwise True.
    """
    for sentence in range(len(lattice.sentences) - 1):
        start, end = as_unsigned(lattice.sentences[sentence]), lattice.sentences[sentence + 1]
        last_step = fill_trellis(tables, lattice, start, end, beam, trellis, False)
        if last_step < 0:
            return False
        trace_best_path(trellis, last_step, start, end, tags)  # Writes nodes, not tags.
        for word in range(start, end):
            tags[word] = get_tag(trellis.nodes[as_unsigned(tags[word]) + CANDIDATE])
    return True


@jit_inline
def fill_trellis(
    tables: Transitions,
    lattice: Lattice,
    start: int,
    end: int,
    beam: int,
    trellis: BeamTrellis,
    score_all_edges: bool,
) -> int:
    """Compute δ and ψ for one sentence.

    Args:
        tables: The transition scores.
        lattice: The candidates.
        start: The index of the sentence's first word.
        end: The index after its last word.
        beam: The beam width, as a score.
        trellis: Receives the nodes.
        score_all_edges: Whether to score an edge from a single node to a single candidate. Every
            path includes it, so it affects only the likelihood of the sentence.

    Returns:
        The last time step, or -1 if `trellis` is too small.
    """
    nodes, bounds, pool = trellis.nodes, trellis.bounds, lattice.pool
    last_step = end - start + tables.has_end
    if last_step + 2 > len(bounds):
        return -1
    _write_node(nodes, 0, 0, pool[get_span_start(BOUNDARY_SPAN)], 0, 0, 0)
    low, high = 0, NODE_SIZE  # The node range of the previous step.
    bounds[0], bounds[1] = low, high
    first_index = 0  # The `CANDIDATE_INDEX` of the current word's first candidate.
    for previous_step in range(last_step):
        word = as_unsigned(start + previous_step)
        span = lattice.spans[word] if word < end else BOUNDARY_SPAN
        if is_compiled():
            prefetch_scores(tables, lattice, word)
        required_size = get_span_size(span) * (high - low if tables.order == 2 else NODE_SIZE)
        if high + required_size > len(nodes):
            return -1
        has_single_edge = get_span_size(span) * (high - low) == NODE_SIZE
        if has_single_edge and not score_all_edges:
            candidate = pool[get_span_start(span)]
            _write_node(nodes, high, 0, candidate, first_index, low, _pack_nodes(low, high))
            low, high = high, high + NODE_SIZE
        else:
            _cache_contexts(tables, pool, span, nodes, low, high)
            step_end, best_delta = _extend_paths(tables, pool, span, first_index, nodes, low, high)
            low, high = high, _prune_nodes(nodes, high, step_end, best_delta - beam)
        bounds[previous_step + 2] = high
        first_index += get_span_size(span)
    return last_step


@jit_inline
def _cache_contexts(
    tables: Transitions, pool: Candidates, span: int, nodes: Nodes, low: int, high: int
) -> None:
    """Store in each node from `low` to `high` the terms that its outgoing edges have in common."""
    for offset in range(low, high, NODE_SIZE):
        node = as_unsigned(offset)
        a, b = nodes[as_unsigned(nodes[node + BACKPOINTER]) + CANDIDATE], nodes[node + CANDIDATE]
        backoff, row_ta_tb, row_ta_b = lookup_context(tables, get_tag(a), b)
        nodes[node + EXIT_SCORE] = nodes[node + DELTA] + backoff
        nodes[node + ROW_TA_TB] = row_ta_tb
        nodes[node + ROW_TA_B] = row_ta_b
        if is_compiled():
            prefetch_trigrams(tables, row_ta_tb, row_ta_b, pool, span)


@jit_inline
def _extend_paths(
    tables: Transitions,
    pool: Candidates,
    span: int,
    first_index: int,
    nodes: Nodes,
    low: int,
    high: int,
) -> tuple[int, int]:
    """Apply the recurrence from the nodes `low` to `high` to each candidate in `span`.

    The new nodes start at `high`. Return their end offset and their maximum δ.
    """
    end, best_delta = high, _MIN_DELTA
    for rank in range(get_span_size(span)):
        c = pool[get_span_start(span) + rank]
        delta, backpointer = _MIN_DELTA, low
        source = first_source = as_unsigned(low)
        while source < high:
            b = nodes[source + CANDIDATE]
            score_from_b = score_bigram(tables, b, c) + get_score(c)
            while source < high and nodes[source + CANDIDATE] == b:  # These nodes differ in a.
                score = _score_from_a(tables, nodes, source, c) + score_from_b
                if score > delta:
                    delta, backpointer = score, source
                source += NODE_SIZE
            if tables.order == 2 or source == high:
                sources = _pack_nodes(first_source, source)
                _write_node(nodes, end, delta, c, first_index + rank, backpointer, sources)
                end += NODE_SIZE
                best_delta = max(best_delta, delta)
                delta, first_source = _MIN_DELTA, source
    return end, best_delta


@jit_inline
def _score_from_a(tables: Transitions, nodes: Nodes, source: int, c: int) -> int:
    """Return δ(a, b) plus the terms of transition(a, b, c) that depend on a."""
    node = as_unsigned(source)
    row_ta_tb, row_ta_b = as_unsigned(nodes[node + ROW_TA_TB]), as_unsigned(nodes[node + ROW_TA_B])
    return int(nodes[node + EXIT_SCORE] + score_trigram(tables, row_ta_tb, row_ta_b, c))


@jit_inline
def score_edge(tables: Transitions, nodes: Nodes, source: int, c: int) -> int:
    """Return δ(a, b) + transition(a, b, c) + emission(c), where `source` is the node (a, b)."""
    b = nodes[as_unsigned(source) + CANDIDATE]
    return int(_score_from_a(tables, nodes, source, c) + score_bigram(tables, b, c) + get_score(c))


@jit_inline
def _prune_nodes(nodes: Nodes, low: int, high: int, min_delta: int) -> int:
    """Compact the nodes from `low` to `high` whose δ is at least `min_delta`. Return their end."""
    end = low
    for offset in range(low, high, NODE_SIZE):
        node = as_unsigned(offset)
        delta, backpointer = nodes[node + DELTA], nodes[node + BACKPOINTER]
        candidate, index = nodes[node + CANDIDATE], nodes[node + CANDIDATE_INDEX]
        # Branchless: every node is copied, and the next one overwrites a pruned node.
        _write_node(nodes, end, delta, candidate, index, backpointer, nodes[node + PREDECESSORS])
        end += NODE_SIZE * (delta >= min_delta)
    return end


@jit_inline
def _write_node(
    nodes: Nodes,
    offset: int,
    delta: int,
    candidate: int,
    candidate_index: int,
    backpointer: int,
    predecessors: int,
) -> None:
    node = as_unsigned(offset)
    nodes[node + DELTA] = delta
    nodes[node + CANDIDATE] = candidate
    nodes[node + CANDIDATE_INDEX] = candidate_index
    nodes[node + BACKPOINTER] = backpointer
    nodes[node + PREDECESSORS] = predecessors


@jit_inline
def _pack_nodes(low: int, high: int) -> int:
    """Return the `PREDECESSORS` value of the nodes from offset `low` to `high`."""
    return low << 32 | high - low


@jit_inline
def get_predecessors(nodes: Nodes, node: int) -> tuple[int, int]:
    """Return the start and end offsets of the nodes that have an edge to `node`."""
    low = as_unsigned(nodes[node + PREDECESSORS] >> 32)
    return low, low + (nodes[node + PREDECESSORS] & 0xFFFF_FFFF)


@jit_inline
def trace_best_path(
    trellis: BeamTrellis, last_step: int, start: int, end: int, path: NDArray[np.int32]
) -> int:
    """Follow ψ back from the best node of the last time step.

    Args:
        trellis: The sentence's nodes.
        last_step: The result of `fill_trellis`.
        start: The index of the sentence's first word.
        end: The index after its last word.
        path: Items `start` to `end` receive each word's node.

    Returns:
        The best node of `last_step`.
    """
    nodes = trellis.nodes
    best_node = trellis.bounds[last_step]
    for node in range(best_node, trellis.bounds[last_step + 1], NODE_SIZE):
        if nodes[node + DELTA] > nodes[best_node + DELTA]:
            best_node = node
    has_end_step = last_step > end - start
    node = nodes[best_node + BACKPOINTER] if has_end_step else best_node
    for word in range(end - 1, start - 1, -1):
        path[as_unsigned(word)] = node
        node = nodes[as_unsigned(node) + BACKPOINTER]
    return int(best_node)
