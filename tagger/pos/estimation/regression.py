"""Softmax regression from sparse features to tags, fitted by AdaGrad.

The weight matrix is sparse too: a feature has weights mainly for the tags that it occurs with. A
row with many weights is padded to one cell per tag, so that kernels index it by tag and add it with
vector instructions. Fitting is memory-bound, so weights are stored as float32. All arithmetic is in
float64, which makes the compiled and the interpreted kernels agree.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets, compute_offsets
from tagger.core.hashing import EMPTY_KEY, extend_hash
from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.core.prefetch import is_compiled, prefetch
from tagger.pos.sparse_counts import Floats, SparseMatrix
from tagger.pos.unknown_words import find_max

EPOCH_COUNT = 5
_LEARNING_RATE, _INITIAL_SQUARED_GRADIENT = 0.15, 0.3
_MIN_ERROR, _MIN_GRADIENT = 0.02, 2e-3  # Smaller values skip the update.
_LOGIT_RANGE = 12
_PREFETCH_DISTANCE = 3  # In examples.
_MIN_PADDED_FRACTION = 0.25  # A row is padded if it has weights for this fraction of the tags.


@jit_inline
def _approximate_exp(exponent: float) -> float:
    """Return exp(`exponent`) to within 0.02% from -12 to 0. Unlike `math.exp`, it is vectorized.

    It raises the Taylor polynomial of exp(`exponent` / 64) to the power 64.
    """
    x = exponent / 64
    result = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(6):
        result *= result
    return result


@jit_inline
def apply_softmax(logits: Floats) -> None:
    """Convert logits to probabilities in place.

    Args:
        logits: One logit per tag. Any that is `_LOGIT_RANGE` or more below the maximum becomes 0.
    """
    maximum, total = find_max(logits), 0.0
    for tag in range(len(logits)):  # The sum is a separate loop, so that this one is vectorized.
        difference = logits[tag] - maximum
        logits[tag] = _approximate_exp(difference) if difference > -_LOGIT_RANGE else 0.0
    for logit in logits:
        total += logit
    scale = 1 / total
    for tag in range(len(logits)):
        logits[tag] *= scale


@jit_inline
def _predict_row(examples: SparseMatrix, row: int, weights: SparseMatrix, out: Floats) -> None:
    """Write P(tag | example) for one row of `examples` to `out`."""
    for tag in range(len(out)):
        out[tag] = 0.0
    for index in range(as_unsigned(examples.row_offsets[row]), examples.row_offsets[row + 1]):
        feature, value = as_unsigned(examples.columns[index]), examples.values[index]
        start, end = as_unsigned(weights.row_offsets[feature]), weights.row_offsets[feature + 1]
        if end - start == len(out):
            for tag in range(len(out)):
                out[tag] += value * weights.values[start + tag]
        else:
            for cell in range(start, end):
                out[as_unsigned(weights.columns[cell])] += value * weights.values[cell]
    apply_softmax(out)


@jit_inline
def _update_weight(weights: Floats, squared_gradients: Floats, cell: int, gradient: float) -> None:
    """Take one AdaGrad step: w -= rate · g / sqrt(Σ g²)."""
    if abs(gradient) > _MIN_GRADIENT:
        total = squared_gradients[cell] + gradient * gradient
        squared_gradients[cell] = total
        weights[cell] -= _LEARNING_RATE * gradient / math.sqrt(total)


@jit_inline
def _prefetch_rows(
    examples: SparseMatrix, targets: SparseMatrix, order: Offsets, step: int, weights: SparseMatrix
) -> None:
    """Prefetch the entries of a later example, and the weights of the next one."""
    row = as_unsigned(order[step + _PREFETCH_DISTANCE])
    prefetch(targets.columns, targets.row_offsets[row])
    prefetch(targets.values, targets.row_offsets[row])
    for index in range(examples.row_offsets[row], examples.row_offsets[row + 1], 8):
        prefetch(examples.columns, index)
        prefetch(examples.values, index)
    row = as_unsigned(order[step + 1])
    for index in range(as_unsigned(examples.row_offsets[row]), examples.row_offsets[row + 1]):
        prefetch(weights.values, weights.row_offsets[as_unsigned(examples.columns[index])])


@kernel(cost=100.0)
def _run_epoch(
    examples: SparseMatrix,
    targets: SparseMatrix,
    order: Offsets,
    weights: SparseMatrix,
    squared_gradients: Floats,
    errors: Floats,
    error_tags: Offsets,
) -> None:
    """Update `weights` for each example in `order`. `errors` and `error_tags` are scratch space.

    A gradient is the feature's value · (predicted probability - target probability).
    """
    for step in range(len(order)):
        row = as_unsigned(order[step])
        if is_compiled() and step + _PREFETCH_DISTANCE < len(order):
            _prefetch_rows(examples, targets, order, step, weights)
        _predict_row(examples, row, weights, errors)
        for index in range(targets.row_offsets[row], targets.row_offsets[row + 1]):
            errors[targets.columns[index]] -= targets.values[index]
        error_count, has_large_error = 0, False
        for tag in range(len(errors)):
            error_tags[as_unsigned(error_count)] = tag
            error_count += abs(errors[tag]) > _MIN_GRADIENT
            has_large_error |= abs(errors[tag]) >= _MIN_ERROR
        if not has_large_error:
            continue
        for index in range(as_unsigned(examples.row_offsets[row]), examples.row_offsets[row + 1]):
            feature, value = as_unsigned(examples.columns[index]), examples.values[index]
            start, end = as_unsigned(weights.row_offsets[feature]), weights.row_offsets[feature + 1]
            if end - start == len(errors):
                for position in range(error_count):
                    tag = as_unsigned(error_tags[position])
                    gradient = value * errors[tag]
                    _update_weight(weights.values, squared_gradients, start + tag, gradient)
            else:
                for cell in range(start, end):
                    gradient = value * errors[as_unsigned(weights.columns[cell])]
                    _update_weight(weights.values, squared_gradients, cell, gradient)


@kernel(cost=50.0)
def _predict_rows(examples: SparseMatrix, weights: SparseMatrix, width: int, out: Floats) -> None:
    for row in range(len(examples.row_offsets) - 1):
        _predict_row(examples, row, weights, out[row * width : (row + 1) * width])


def predict_probabilities(examples: SparseMatrix, weights: SparseMatrix, tag_count: int) -> Floats:
    """Compute P(tag | example) for every example.

    Args:
        examples: Feature values, of shape (examples, features).
        weights: The result of `fit_weights`.
        tag_count: The number of tags.

    Returns:
        The probabilities, of shape (examples, tags).
    """
    output = np.empty((len(examples.row_offsets) - 1, tag_count))
    _predict_rows.select_implementation(len(output))(examples, weights, tag_count, output.ravel())
    return output


def iter_shuffled_orders(example_count: int, epoch_count: int) -> Iterator[Offsets]:
    """Yield a permutation of `example_count` indices for each of `epoch_count` epochs.

    Shuffling by hashing, unlike NumPy's random generator, gives the same order in every version.
    """
    sort_keys = extend_hash(np.arange(example_count), EMPTY_KEY)
    for _ in range(epoch_count):
        sort_keys = extend_hash(sort_keys, sort_keys >> 31)
        yield np.argsort(sort_keys)


def fit_weights(
    examples: SparseMatrix,
    targets: SparseMatrix,
    feature_count: int,
    tag_count: int,
    epoch_count: int = EPOCH_COUNT,
) -> SparseMatrix:
    """Fit the regression weights.

    Args:
        examples: Feature values, of shape (examples, features).
        targets: The tag distribution of each example, of shape (examples, tags).
        feature_count: The number of features.
        tag_count: The number of tags.
        epoch_count: The number of passes over the examples.

    Returns:
        The weights, of shape (features, tags).
    """
    example_count = len(examples.row_offsets) - 1
    cells = _select_cells(examples, targets, tag_count)
    weights, squared_gradients = _allocate_weights(cells, feature_count, tag_count)
    errors, error_tags = np.empty(tag_count), np.empty(tag_count, np.int64)
    run_epoch = _run_epoch.select_implementation(example_count * epoch_count)
    for order in iter_shuffled_orders(example_count, epoch_count):
        run_epoch(examples, targets, order, weights, squared_gradients, errors, error_tags)
    return weights


def _select_cells(examples: SparseMatrix, targets: SparseMatrix, tag_count: int) -> Offsets:
    """Return `feature * tag_count + tag`, sorted, for each pair that gets a weight.

    These are the pairs that occur together. A recurring feature also gets a weight for every
    frequent tag, so that it can count against the tags that it never occurs with.
    """
    is_recurring = np.bincount(examples.columns) >= 2
    min_frequency = (len(examples.row_offsets) - 1) * min(0.02, 5 / tag_count)
    is_frequent = np.bincount(targets.columns) >= min_frequency
    recurring_features, frequent_tags = np.flatnonzero(is_recurring), np.flatnonzero(is_frequent)
    frequent_cells = np.add.outer(recurring_features * tag_count, frequent_tags)

    # Only an entry with a rare tag or a non-recurring feature can add to `frequent_cells`.
    rare_targets = targets.select_entries(~is_frequent[targets.columns])
    has_rare_tag = np.diff(rare_targets.row_offsets) > 0
    rows = examples.get_row_indices()
    entries = np.flatnonzero(has_rare_tag[rows] | ~is_recurring[examples.columns])
    entry_tags = targets.take_rows(rows[entries])
    features = np.repeat(examples.columns[entries], np.diff(entry_tags.row_offsets))
    cells = np.append(features * tag_count + entry_tags.columns, frequent_cells)
    cells.sort()
    return cells[np.diff(cells, prepend=-1) > 0]


def _allocate_weights(
    cells: Offsets, feature_count: int, tag_count: int
) -> tuple[SparseMatrix, Floats]:
    """Return zero weights for `cells`, with long rows padded, and each one's squared gradient.

    A padding cell's squared gradient is infinite, so its weight stays 0.
    """
    features = cells // tag_count
    tags = cells - features * tag_count
    sizes = np.bincount(features, minlength=feature_count)
    is_padded = sizes >= _MIN_PADDED_FRACTION * tag_count
    row_offsets = compute_offsets(np.where(is_padded, tag_count, sizes))
    ranks = np.arange(len(cells)) - compute_offsets(sizes)[features]
    indices = row_offsets[features] + np.where(is_padded[features], tags, ranks)
    columns = np.zeros(row_offsets[-1], np.int16)
    columns[indices] = tags
    values: NDArray[Any] = np.zeros(len(columns), np.float32)
    squared_gradients = np.full_like(values, np.inf)
    squared_gradients[indices] = _INITIAL_SQUARED_GRADIENT
    return SparseMatrix(row_offsets, columns, values), squared_gradients
