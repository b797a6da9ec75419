"""A binary linear classifier over hashed features, trained online with AdaGrad.

Each candidate boundary matches one general rule. A rule's weight is initialized to its prior and
all other weights to zero, so an untrained classifier follows the rules, and training overrides them
where the corpus disagrees.

The weight vector has `RULE_COUNT` rule weights and then two blocks of hashed feature weights.
The rule numbers are shared: `token_boundaries` uses 0-17, `period_exceptions` 18-21,
`sentence_boundaries` 32-40, 49 and 50, and `multiword` 48. Those modules also share the template
numbers, whereas `gap_model` has its own weight vector.

Templates numbered `_SECOND_BLOCK_TEMPLATE` or higher use the second block, which version 1 files
lack. It loads as zeros, whereas in the first block they would collide with trained weights.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagger.core.hashing import HashTable, Keys
from tagger.core.jit import jit_inline
from tagger.serialization.validation import Section, is_in_range, read_array, require
from tagger.tokenization.gold_labels import GoldLabels

Weights = NDArray[np.int16]
Features = NDArray[np.int64]

_NO_STARTERS, _NO_GOLD = np.zeros((0, 2), np.int64), np.zeros(0, np.uint8)

RULE_COUNT = 64
_BLOCK_SIZE = 1 << 18
_SECOND_BLOCK_TEMPLATE = 64
WEIGHT_COUNT = RULE_COUNT + 2 * _BLOCK_SIZE
_MAX_FEATURES = 48  # The upper bound on the features of one candidate.
_KEY_LIMIT = 1 << 62
_MARGIN = 256  # Training moves each score this far to the correct side of zero.
_LEARNING_RATE = 40.0
MAX_WEIGHT = 30_000
_MIN_GRADIENT = 0.03  # Smaller gradients are skipped, which keeps most weights at zero.


class BoundaryClassifier(NamedTuple):
    """The classifier's parameters and one thread's scratch buffers.

    Attributes:
        weights: The `WEIGHT_COUNT` weights.
        sentence_starters: The keys of sentence starters, frequent words and common words, as
            `word_classes` looks them up.
        features: A buffer for the weight indices of the current candidate's features.
        gold_labels: The `STARTS_*` flags of each character. Empty except in training.
        squared_gradients: AdaGrad's accumulator for each weight. Empty except in training.
    """

    weights: Weights
    sentence_starters: HashTable
    features: Features
    gold_labels: GoldLabels
    squared_gradients: NDArray[np.float32]

    @classmethod
    def from_weights(
        cls, weights: NDArray[Any], starters: HashTable = _NO_STARTERS, gold: GoldLabels = _NO_GOLD
    ) -> Self:
        """Create a classifier for use by one thread.

        Args:
            weights: The weights, which are not copied.
            starters: The table of sentence starters and frequent words.
            gold: Gold labels. If not empty, the classifier trains, updating `weights` in place.

        Returns:
            A classifier with new buffers.
        """
        squared_gradients = np.zeros(WEIGHT_COUNT if len(gold) else 0, np.float32)
        return cls(weights, starters, np.empty(_MAX_FEATURES, np.int64), gold, squared_gradients)


def read_weights(section: Section, section_name: str) -> Weights:
    """Read a classifier's weights from a model file.

    Args:
        section: The section that has the array "weights".
        section_name: Its name, for the error message.

    Returns:
        `WEIGHT_COUNT` weights. The second block is zero if the file lacks it.

    Raises:
        CorruptModelError: The array is missing, or has the wrong type or length.
    """
    weights = read_array(section, "weights", np.int16)
    message = f"{section_name}/weights has {len(weights)} items, expected {WEIGHT_COUNT}"
    require(len(weights) in (WEIGHT_COUNT, WEIGHT_COUNT - _BLOCK_SIZE), message)
    return np.concatenate([weights, np.zeros(WEIGHT_COUNT - len(weights), np.int16)])


def validate_keys(keys: Keys, field_name: str) -> Keys:
    """Validate hash keys from a model file.

    Args:
        keys: The stored array.
        field_name: Its name in the error message, as "section/array".

    Returns:
        `keys`, unchanged.

    Raises:
        CorruptModelError: A key is outside the range that a hash table accepts.
    """
    require(is_in_range(keys, _KEY_LIMIT), f"{field_name} has a value outside [0, {_KEY_LIMIT})")
    return keys


@jit_inline
def hash_feature(template: int, first: int, second: int, third: int) -> int:
    """Hash a feature to the index of its weight.

    Model files store weights by these indices, so the hash function and each template's number and
    meaning must not change. The multipliers are arbitrary, and small enough to avoid overflow.

    Args:
        template: The feature template's number.
        first: The template's first value.
        second: Its second value, or 0.
        third: Its third value, or 0.

    Returns:
        An index into `BoundaryClassifier.weights`.
    """
    mixed = template * 0x1F12_3BB5 + _fold_bits(first) * 0x2545_F491
    mixed += _fold_bits(second) * 0x3C6E_F373 + _fold_bits(third) * 0x278D_DE6D
    block = RULE_COUNT + _BLOCK_SIZE * (template >= _SECOND_BLOCK_TEMPLATE)
    return block + (_fold_bits(mixed) * 0x9E37_79B1 >> 14 & _BLOCK_SIZE - 1)


@jit_inline
def _fold_bits(value: int) -> int:
    return (value ^ value >> 29) & 0x7FFF_FFFF


@jit_inline
def sum_weights(classifier: BoundaryClassifier, feature_count: int) -> int:
    """Return the score of the first `feature_count` features in `classifier.features`."""
    score = 0
    for index in range(feature_count):
        score += classifier.weights[classifier.features[index]]
    return score


@jit_inline
def predict_boundary(
    classifier: BoundaryClassifier, feature_count: int, position: int, label_mask: int
) -> bool:
    """Predict whether a candidate is a boundary. In training, also update the weights.

    Args:
        classifier: The classifier, with the candidate's features in its buffer.
        feature_count: The number of those features.
        position: The candidate's character offset.
        label_mask: The `STARTS_*` flag for the type of boundary.

    Returns:
        Whether the score is positive or, in training, the gold label.
    """
    score = sum_weights(classifier, feature_count)
    if len(classifier.gold_labels) == 0:
        return score > 0
    label = bool(classifier.gold_labels[position] & label_mask)
    update_weights(classifier, feature_count, score, label)
    return label


@jit_inline
def update_weights(classifier: BoundaryClassifier, count: int, score: int, label: bool) -> None:
    """Take one training step. Weights remain integers, so that training is exactly reproducible.

    Args:
        classifier: The classifier, with the candidate's features in its buffer.
        count: The number of those features.
        score: The sum of their weights.
        label: Whether the candidate is a gold boundary.
    """
    sign = 1 if label else -1
    gradient = min(1.0, (_MARGIN - sign * score) / (2 * _MARGIN))
    if gradient > _MIN_GRADIENT:
        for weight_index in classifier.features[:count]:
            step = int(compute_step(classifier, weight_index, gradient) + 0.5)
            weight = classifier.weights[weight_index] + sign * step
            classifier.weights[weight_index] = max(-MAX_WEIGHT, min(MAX_WEIGHT, weight))


@jit_inline
def compute_step(classifier: BoundaryClassifier, weight_index: int, gradient: float) -> float:
    """Add `gradient` to the AdaGrad accumulator at `weight_index`, and return the step size."""
    classifier.squared_gradients[weight_index] += gradient * gradient
    return _LEARNING_RATE * gradient / math.sqrt(classifier.squared_gradients[weight_index] + 0.25)
