"""The rescorer's weights, and the scoring of uncertain words.

A *template* is a few context fields, and a *feature* is a template with their values. For an
uncertain word, with γ the HMM's posterior:

    score(t) = 0.8 · ln(γ(t) + 0.002) + Σ over features f, and components c of t, of w(f, c)
    P(t)     = softmax of score(t) / temperature, over the word's candidates

The weights are hashed: w(f, c) is item hash(f) + c of one array, modulo its length, so the weights
of a feature are adjacent. Features read only the first pass, so words are scored independently.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.hashing import Keys, extend_hash
from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.core.prefetch import is_compiled, prefetch
from tagger.core.strings import StringArray
from tagger.pos.decoding.forward_backward import LatticePosteriors
from tagger.pos.rescoring.contexts import Contexts, FirstPass, extract_contexts
from tagger.pos.rescoring.tag_properties import TagProperties
from tagger.pos.rescoring.templates import MAX_TEMPLATE_FIELDS
from tagger.pos.rescoring.uncertain_words import UncertainWords, find_uncertain_words
from tagger.pos.sparse_counts import Floats

WEIGHT_STEP = 1 / 64  # The value in nats of a stored weight of 1.
# For an HMM trained on millions of words, whose more confident tags are rarely changed.
DEFAULT_MIN_UNCERTAINTY = 0.125
_POSTERIOR_WEIGHT = 0.8
_CACHE_LINE_SIZE = 64  # In weights.
_MAX_PREFETCHED_COMPONENTS = 3 * _CACHE_LINE_SIZE


class Rescorer(NamedTuple):
    """The second pass of one stage.

    Attributes:
        fields: A row of (attribute, anchor) for each context field.
        templates: A row of `MAX_TEMPLATE_FIELDS` indices into `fields` for each template.
        weights: The weights, in units of `WEIGHT_STEP`. The length is a power of two.
        component_names: The name of each component id.
        properties: The properties of the stage's tags.
        temperature: The divisor of the scores, which calibrates the probabilities.
        min_uncertainty: A word is rescored if its best tag has a posterior below 1 minus this.
    """

    fields: NDArray[np.int64]
    templates: NDArray[np.int64]
    weights: NDArray[np.int8]
    component_names: StringArray
    properties: TagProperties
    temperature: float
    min_uncertainty: float = DEFAULT_MIN_UNCERTAINTY

    def rescore_words(self, first_pass: FirstPass) -> None:
        """Overwrite the uncertain words' `probabilities` and `argmax_indices` in `first_pass`."""
        sentences, posteriors = first_pass.batch.sentences, first_pass.posteriors
        words = find_uncertain_words(
            sentences, posteriors, self.properties.roles, first_pass.roles, self.min_uncertainty
        )
        if word_count := len(words.indices):
            contexts = extract_contexts(first_pass, words.indices, self.fields)
            rows, scores = np.empty(2 * len(self.templates), np.int64), np.empty(len(words.tags))
            run_kernel = _rescore_words.select_implementation(word_count)
            run_kernel(self, words, contexts, rows, scores, posteriors)


@kernel(cost=300.0)
def _rescore_words(
    rescorer: Rescorer,
    words: UncertainWords,
    contexts: Contexts,
    rows: Keys,
    scores: Floats,
    out: LatticePosteriors,
) -> None:
    """Write each word's new posteriors to `out`.

    `scores` is scratch space, and so is `rows`, which holds the features of two words.
    """
    weights, properties = rescorer.weights, rescorer.properties
    rows, next_rows = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    component_count = len(rescorer.component_names.starts)
    hash_features(rescorer.templates, contexts, 0, next_rows)
    for word in range(len(words.indices)):
        start, end = as_unsigned(words.bounds[word]), words.bounds[word + 1]
        # The next word's weights are prefetched in parts, while this word's are summed.
        rows, next_rows = next_rows, rows
        if word + 1 < len(words.indices):
            hash_features(rescorer.templates, contexts, word + 1, next_rows)
        part_size = len(rows) // (end - start) + 1
        for candidate in range(start, end):
            if is_compiled():
                part = next_rows[(candidate - start) * part_size :][:part_size]
                _prefetch_weights(weights, part, component_count)
            total = sum_weights(weights, rows, properties, words.tags[candidate])
            scores[candidate] = WEIGHT_STEP * total
        convert_to_probabilities(words.log_posteriors, rescorer.temperature, start, end, scores)
        word_index, best = words.indices[word], start
        for index in range(out.bounds[word_index], out.bounds[word_index + 1]):
            out.probabilities[index] = 0.0
        for candidate in range(start, end):
            out.probabilities[words.posterior_indices[candidate]] = scores[candidate]
            if scores[candidate] > scores[best]:
                best = candidate
        out.argmax_indices[word_index] = words.posterior_indices[best]


@jit_inline
def _prefetch_weights(weights: NDArray[np.int8], rows: Keys, component_count: int) -> None:
    for component in range(0, min(component_count, _MAX_PREFETCHED_COMPONENTS), _CACHE_LINE_SIZE):
        for row in rows:
            prefetch(weights, (row + component) & (len(weights) - 1))


@jit_inline
def hash_features(templates: NDArray[np.int64], contexts: Contexts, word: int, rows: Keys) -> None:
    """Write to `rows` the hash of each template's feature, for row `word` of `contexts`."""
    for template in range(len(rows)):
        key = template << 32
        for position in range(MAX_TEMPLATE_FIELDS):
            key = extend_hash(key, contexts[word, as_unsigned(templates[template, position])])
        rows[template] = key >> 32


@jit_inline
def sum_weights(weights: NDArray[Any], rows: Keys, properties: TagProperties, tag: int) -> Any:
    """Sum the integer or float `weights` of the features `rows` and the components of `tag`."""
    mask, total = as_unsigned(len(weights) - 1), 0
    for index in range(properties.component_bounds[tag], properties.component_bounds[tag + 1]):
        component = properties.components[as_unsigned(index)]
        for row in rows:
            total += weights[(row + component) & mask]
    return total


@jit_inline
def convert_to_probabilities(
    log_posteriors: NDArray[np.float32], temperature: float, start: int, end: int, scores: Floats
) -> None:
    """Replace the sums of weights in `scores[start:end]`, one word's candidates, with P(t)."""
    max_score, total = -math.inf, 0.0
    for candidate in range(start, end):
        scores[candidate] += _POSTERIOR_WEIGHT * log_posteriors[candidate]
        max_score = max(max_score, scores[candidate])
    for candidate in range(start, end):
        scores[candidate] = math.exp((scores[candidate] - max_score) / temperature)
        total += scores[candidate]
    for candidate in range(start, end):
        scores[candidate] /= total
