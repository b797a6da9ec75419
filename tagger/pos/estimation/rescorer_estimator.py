"""Fitting of the rescorer's weights by AdaGrad, with softmax loss over each word's candidates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets, compute_offsets
from tagger.core.hashing import Keys
from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.pos.estimation.regression import iter_shuffled_orders
from tagger.pos.rescoring.contexts import Contexts, FirstPass, extract_contexts
from tagger.pos.rescoring.rescorer import (
    WEIGHT_STEP,
    Rescorer,
    convert_to_probabilities,
    hash_features,
    sum_weights,
)
from tagger.pos.rescoring.tag_properties import TagProperties
from tagger.pos.rescoring.uncertain_words import find_uncertain_words
from tagger.pos.sparse_counts import Floats, gather_item_indices

_MIN_UNCERTAINTY = 0.01  # Lower than in tagging, which gives more examples.
_EPOCH_COUNT, _LEARNING_RATE = 3, 0.022
_MIN_GRADIENT = 0.01  # A smaller value skips the update.
_WEIGHTS_PER_EXAMPLE, _MAX_WEIGHT_COUNT = 200, 1 << 22


class Examples(NamedTuple):
    """Uncertain words with their correct tags.

    Attributes:
        contexts: Each word's context fields.
        bounds: Word i has the candidates from `bounds[i]` to `bounds[i + 1]`.
        tags: Each candidate's tag id.
        log_posteriors: Each candidate's ln γ from the HMM.
        is_correct: Whether each candidate is the correct tag. Each word has exactly one that is.
    """

    contexts: Contexts
    bounds: Offsets
    tags: NDArray[np.int32]
    log_posteriors: NDArray[np.float32]
    is_correct: NDArray[np.bool_]

    @classmethod
    def from_first_pass(
        cls, first_pass: FirstPass, fields: NDArray[np.int64], gold_tags: NDArray[np.int32]
    ) -> Examples:
        """Collect the uncertain words that have the correct tag among their candidates.

        Args:
            first_pass: The result of an HMM that was not trained on the sentences.
            fields: `Rescorer.fields`.
            gold_tags: The correct tag id of each word in the batch, or `NO_TAG`.

        Returns:
            The examples.
        """
        sentences, roles = first_pass.batch.sentences, first_pass.properties.roles
        words = find_uncertain_words(
            sentences, first_pass.posteriors, roles, first_pass.roles, _MIN_UNCERTAINTY
        )
        sizes = np.diff(words.bounds)
        is_correct = words.tags == np.repeat(gold_tags[words.indices], sizes)
        selected = np.flatnonzero(np.diff(compute_offsets(is_correct)[words.bounds]))
        candidates = gather_item_indices(words.bounds, selected)
        return cls(
            contexts=extract_contexts(first_pass, words.indices[selected], fields),
            bounds=compute_offsets(sizes[selected]),
            tags=words.tags[candidates],
            log_posteriors=words.log_posteriors[candidates],
            is_correct=is_correct[candidates],
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Examples]) -> Examples:
        """Join `parts`, of which there is at least one."""
        contexts, bounds, tags, log_posteriors, is_correct = zip(*parts, strict=True)
        return cls(
            contexts=np.concatenate(contexts),
            bounds=compute_offsets(np.concatenate(list(map(np.diff, bounds)))),
            tags=np.concatenate(tags),
            log_posteriors=np.concatenate(log_posteriors),
            is_correct=np.concatenate(is_correct),
        )


class _Optimizer(NamedTuple):
    """AdaGrad's state and scratch space.

    Attributes:
        weights: The weights, in nats.
        squared_gradients: For each weight, 1 plus the sum of its squared gradients.
        rows: The hashes of the current example's features.
        probabilities: The predicted probability of each candidate.
        gradients: The gradient of each component for the current example, and otherwise 0.
    """

    weights: NDArray[np.float32]
    squared_gradients: NDArray[np.float32]
    rows: Keys
    probabilities: Floats
    gradients: Floats


def fit_rescorer(initial: Rescorer, examples: Examples) -> Rescorer:
    """Fit the weights to `examples`.

    Args:
        initial: The rescorer to start from.
        examples: The training examples, with the fields of `initial`.

    Returns:
        `initial` with new weights. There are more of them if the examples need it.
    """
    example_count = len(examples.contexts)
    weight_count = min(1 << (example_count * _WEIGHTS_PER_EXAMPLE).bit_length(), _MAX_WEIGHT_COUNT)
    # Indices are modulo the length, so repeating the array does not change any score.
    weights = np.tile(initial.weights, max(weight_count // len(initial.weights), 1))
    optimizer = _Optimizer(
        weights=weights * np.float32(WEIGHT_STEP),
        squared_gradients=np.ones(len(weights), np.float32),
        rows=np.empty(len(initial.templates), np.int64),
        probabilities=np.empty(len(examples.tags)),
        gradients=np.zeros(len(initial.component_names.starts)),
    )
    for order in iter_shuffled_orders(example_count, _EPOCH_COUNT):
        run_kernel = _run_epoch.select_implementation(example_count)
        run_kernel(examples, order, initial.templates, initial.properties, optimizer)
    quantized = np.rint(optimizer.weights / WEIGHT_STEP).clip(-127, 127)
    return initial._replace(weights=quantized.astype(np.int8))


@kernel(cost=600.0)
def _run_epoch(
    examples: Examples,
    order: Offsets,
    templates: NDArray[np.int64],
    properties: TagProperties,
    optimizer: _Optimizer,
) -> None:
    """Update the weights for each example: w -= rate · g / sqrt(1 + Σ g²).

    A component's gradient g is the sum of (predicted probability - target probability) over the
    candidates that have it. So it is 0 for a component that all of them have.
    """
    rows, probabilities, gradients = optimizer.rows, optimizer.probabilities, optimizer.gradients
    bounds, components = properties.component_bounds, properties.components
    for example in order:
        start, end = as_unsigned(examples.bounds[example]), examples.bounds[example + 1]
        hash_features(templates, examples.contexts, as_unsigned(example), rows)
        for candidate in range(start, end):
            tag = examples.tags[candidate]
            probabilities[candidate] = sum_weights(optimizer.weights, rows, properties, tag)
        convert_to_probabilities(examples.log_posteriors, 1.0, start, end, probabilities)
        for candidate in range(start, end):
            tag = examples.tags[candidate]
            error = probabilities[candidate] - examples.is_correct[candidate]
            for index in range(bounds[tag], bounds[tag + 1]):
                gradients[components[index]] += error
        for candidate in range(start, end):
            tag = examples.tags[candidate]
            for index in range(bounds[tag], bounds[tag + 1]):
                _update_weights(optimizer, components[index])


@jit_inline
def _update_weights(optimizer: _Optimizer, component: int) -> None:
    """Apply the gradient of `component` to its weight for each feature, and then clear it."""
    gradient, optimizer.gradients[component] = optimizer.gradients[component], 0.0
    if abs(gradient) < _MIN_GRADIENT:
        return
    mask = as_unsigned(len(optimizer.weights) - 1)
    for row in optimizer.rows:
        index = (row + component) & mask
        squared_gradient = optimizer.squared_gradients[index] + gradient * gradient
        optimizer.squared_gradients[index] = squared_gradient
        optimizer.weights[index] -= _LEARNING_RATE * gradient / math.sqrt(squared_gradient)
