"""The forward-backward algorithm, over the nodes that survive Viterbi's beam.

Here α is the textbook α divided by Viterbi's δ. That keeps it in floating-point range, and the best
edge into a node needs no exponential. Let w(h, g) be transition × emission for the edge from node h
to node g, raised to the power 1 / temperature, and let δ be the product of w along the best path:

    weight(h, g) = δ(h) · w(h, g) / δ(g), which is at most 1
    α(g)         = Σ over h of α(h) · weight(h, g)
    ξ(h, g)      = γ(g) · α(h) · weight(h, g) / α(g)
    γ(h)         = Σ over g of ξ(h, g)

The backward pass propagates γ itself, which is α · δ · β / P(sentence), so β is never stored.

`BeamTrellis.mass` has three fields per node: α after rescaling by a factor that is common to the
time step, α before rescaling, and γ. `scale` converts a score to nats, divided by the temperature.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets
from tagger.core.hashing import TABLE_FULL, insert_key
from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.pos.decoding.lattice import Lattice
from tagger.pos.decoding.viterbi import (
    BACKPOINTER,
    CANDIDATE,
    CANDIDATE_INDEX,
    DELTA,
    NODE_SIZE,
    BeamTrellis,
    Nodes,
    fill_trellis,
    get_predecessors,
    score_edge,
    trace_best_path,
)
from tagger.pos.scores import NAT, get_span_start, get_state, get_tag
from tagger.pos.sparse_counts import Floats, SparseCounts
from tagger.pos.transitions import Transitions

SUCCESS, TRELLIS_FULL, COUNTS_FULL = range(3)
_ALPHA, _UNSCALED_ALPHA, _GAMMA = range(3)
# In one step α grows by at most the number of tags, which is below 2 ** 16, so it cannot overflow.
_STEPS_PER_RESCALING = 32
_KEY_SHAPE = (1 << 16,) * 3  # A transition's key is its flat index in an array of this shape.


class LatticePosteriors(NamedTuple):
    """The posteriors of a lattice's candidates.

    A word's candidates have distinct tags and are in lattice order, not sorted by probability.

    Attributes:
        bounds: Word i has items `bounds[i]` to `bounds[i + 1]` of `tags` and `probabilities`.
        tags: Each candidate's tag id.
        probabilities: Each candidate's γ: P(tag | sentence) at the given temperature. It is 0 if
            the beam pruned every path through the candidate.
        viterbi_indices: For each word, the index in `tags` of its candidate on the Viterbi path.
        argmax_indices: For each word, the index in `tags` of its most probable candidate.
        log_likelihoods: For each sentence, ln Σ exp(path score / temperature) over its paths. The
            sum is P(sentence) only if the scores are normalized, as with add-k at temperature 1.
            It is empty if the likelihoods were not requested.
    """

    bounds: Offsets
    tags: NDArray[np.int32]
    probabilities: Floats
    viterbi_indices: NDArray[np.int32]
    argmax_indices: NDArray[np.int32]
    log_likelihoods: Floats


class TransitionCounts(NamedTuple):
    """A hash table of expected transition counts.

    Attributes:
        keys: Each slot's packed (tag of a, state b, state c), or `MISSING`.
        counts: Each slot's Σ ξ.
        threshold: An edge is counted only if its ξ exceeds this.
    """

    keys: NDArray[np.int64]
    counts: Floats
    threshold: float

    def to_sparse_counts(self) -> SparseCounts:
        """Return the counts, keyed by the tag of a, state b and state c."""
        slots = np.flatnonzero(self.keys >= 0)
        fields = np.unravel_index(self.keys[slots], _KEY_SHAPE)
        return SparseCounts(np.array(fields, np.int32), self.counts[slots])


@kernel(cost=60.0)
def forward_backward(
    tables: Transitions,
    lattice: Lattice,
    beam: int,
    temperature: float,
    trellis: BeamTrellis,
    out: LatticePosteriors,
    counts: TransitionCounts,
) -> int:
    """Compute the posteriors and expected transition counts of every sentence.

    Args:
        tables: The transition scores.
        lattice: The candidates.
        beam: The beam width, as a score.
        temperature: The divisor of all scores.
        trellis: Scratch space.
        out: Receives the posteriors. `bounds` must be set, and `probabilities` must be zero.
        counts: Accumulates the expected transition counts.

    Returns:
        `SUCCESS`, or `TRELLIS_FULL` or `COUNTS_FULL` if that argument is too small.
    """
    nodes, bounds, mass = trellis
    scale, needs_likelihoods = 1 / (NAT * temperature), len(out.log_likelihoods) > 0
    for sentence in range(len(lattice.sentences) - 1):
        start, end = as_unsigned(lattice.sentences[sentence]), lattice.sentences[sentence + 1]
        if start == end:
            continue
        last_step = fill_trellis(tables, lattice, start, end, beam, trellis, needs_likelihoods)
        if last_step < 0:
            return TRELLIS_FULL
        best_node = trace_best_path(trellis, last_step, start, end, out.viterbi_indices)
        best_delta = nodes[best_node + DELTA]
        log_factor = _run_forward(tables, trellis, last_step, scale)

        # At the last step β is 1, so γ is each node's fraction of P(sentence) = Σ α · δ.
        total = 0.0
        for node in range(bounds[last_step], bounds[last_step + 1], NODE_SIZE):
            relative_delta = math.exp((nodes[node + DELTA] - best_delta) * scale)
            mass[node + _GAMMA] = mass[node + _ALPHA] * relative_delta
            total += mass[node + _GAMMA]
        for node in range(bounds[last_step], bounds[last_step + 1], NODE_SIZE):
            mass[node + _GAMMA] /= total
        if needs_likelihoods:
            out.log_likelihoods[sentence] = best_delta * scale + log_factor + math.log(total)

        if not _run_backward(tables, trellis, last_step, scale, counts):
            return COUNTS_FULL
        _write_posteriors(lattice, trellis, start, end, out)
    return SUCCESS


@jit_inline
def _run_forward(tables: Transitions, trellis: BeamTrellis, last_step: int, scale: float) -> float:
    """Compute α and zero γ. Return ln of the factor that rescaling removed from α."""
    nodes, bounds, mass = trellis
    mass[_ALPHA], log_factor = 1.0, 0.0
    for first_step in range(1, last_step + 1, _STEPS_PER_RESCALING):
        end_step = min(first_step + _STEPS_PER_RESCALING, last_step + 1)
        # One loop over the nodes of many steps avoids a mispredicted branch for each step.
        for offset in range(bounds[first_step], bounds[end_step], NODE_SIZE):
            node = as_unsigned(offset)
            low, high = get_predecessors(nodes, node)
            alpha = mass[low + _ALPHA]
            if high - low > NODE_SIZE:
                alpha = 0.0
                for source in range(low, high, NODE_SIZE):
                    weight = _compute_weight(tables, nodes, source, node, scale)
                    alpha += mass[as_unsigned(source) + _ALPHA] * weight
            mass[node + _ALPHA] = mass[node + _UNSCALED_ALPHA] = alpha
            mass[node + _GAMMA] = 0.0
        if end_step <= last_step:
            log_factor += _rescale_alpha(mass, bounds[end_step - 1], bounds[end_step])
    return log_factor


@jit_inline
def _rescale_alpha(mass: Floats, low: int, high: int) -> float:
    """Divide α of the nodes from `low` to `high` by its maximum, and return ln of that."""
    max_alpha = 0.0
    for node in range(low, high, NODE_SIZE):
        max_alpha = max(max_alpha, mass[node + _ALPHA])
    for node in range(low, high, NODE_SIZE):
        mass[node + _ALPHA] /= max_alpha
    return math.log(max_alpha)


@jit_inline
def _run_backward(
    tables: Transitions,
    trellis: BeamTrellis,
    last_step: int,
    scale: float,
    counts: TransitionCounts,
) -> bool:
    """Propagate γ back from `last_step`, and add each ξ to `counts`. Return False if it is full."""
    nodes, bounds, mass = trellis
    for offset in range(bounds[last_step + 1] - NODE_SIZE, 0, -NODE_SIZE):
        node = as_unsigned(offset)
        low, high = get_predecessors(nodes, node)
        gamma = mass[node + _GAMMA]
        if high - low == NODE_SIZE and gamma <= counts.threshold:
            mass[low + _GAMMA] += gamma  # With a single edge, ξ is γ.
            continue
        ratio = gamma / max(mass[node + _UNSCALED_ALPHA], 1e-300)
        for source in range(low, high, NODE_SIZE):
            weight = _compute_weight(tables, nodes, source, node, scale)
            xi = ratio * mass[as_unsigned(source) + _ALPHA] * weight
            mass[as_unsigned(source) + _GAMMA] += xi
            if xi > counts.threshold:
                slot = insert_key(counts.keys, _pack_transition(tables, nodes, source, node))
                if slot == TABLE_FULL:
                    return False
                counts.counts[slot] += xi
    return True


@jit_inline
def _compute_weight(
    tables: Transitions, nodes: Nodes, source: int, node: int, scale: float
) -> float:
    if source == nodes[node + BACKPOINTER]:
        return 1.0
    score = score_edge(tables, nodes, source, nodes[node + CANDIDATE])
    return math.exp((score - nodes[node + DELTA]) * scale)


@jit_inline
def _pack_transition(tables: Transitions, nodes: Nodes, source: int, node: int) -> int:
    tag_a = get_tag(nodes[nodes[source + BACKPOINTER] + CANDIDATE]) if tables.order == 2 else 0
    b, c = get_state(nodes[source + CANDIDATE]), get_state(nodes[node + CANDIDATE])
    return int((tag_a * _KEY_SHAPE[1] + b) * _KEY_SHAPE[2] + c)


@jit_inline
def _write_posteriors(
    lattice: Lattice, trellis: BeamTrellis, start: int, end: int, out: LatticePosteriors
) -> None:
    """Write the items of `out` for the sentence from word `start` to `end`."""
    nodes, bounds, mass = trellis
    first_index = out.bounds[start]
    # A candidate's posterior is the sum of γ over its nodes.
    for offset in range(NODE_SIZE, bounds[end - start + 1], NODE_SIZE):
        node = as_unsigned(offset)
        index = as_unsigned(first_index + nodes[node + CANDIDATE_INDEX])
        out.probabilities[index] += mass[node + _GAMMA]
    for word in range(start, end):
        argmax, max_probability = as_unsigned(out.bounds[word]), -1.0
        pool_offset = get_span_start(lattice.spans[word]) - argmax
        for index in range(argmax, out.bounds[word + 1]):
            out.tags[index] = get_tag(lattice.pool[as_unsigned(index + pool_offset)])
            argmax += (index - argmax) * (out.probabilities[index] > max_probability)
            max_probability = max(max_probability, out.probabilities[index])
        out.argmax_indices[word] = argmax
        node = as_unsigned(out.viterbi_indices[word])  # `trace_best_path` wrote a node.
        out.viterbi_indices[word] = first_index + nodes[node + CANDIDATE_INDEX]
