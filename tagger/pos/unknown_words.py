"""P(tag | spelling): the prior for rare words, and the only emission estimate for unknown words.

It is a softmax over the features in `word_features`. `estimation.unknown_word_estimator` fits it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets
from tagger.core.characters import DIGIT, UPPER, get_kind
from tagger.core.hashing import HashTable, Keys, build_hash_table, lookup_key, prefetch_key
from tagger.core.jit import jit_inline
from tagger.core.prefetch import is_compiled, prefetch
from tagger.pos.scores import (
    NAT,
    Candidates,
    get_score,
    get_span_range,
    get_span_start,
    get_tag,
    pack_spans,
)
from tagger.pos.sparse_counts import Floats
from tagger.pos.word_features import FeatureBuffer

_SYMBOL_TAG_PENALTY = -50 * NAT  # The initial score of a symbol-only tag for an alphanumeric word.


class UnknownWordWeights(NamedTuple):
    """The unknown-word model in its serialized form.

    Attributes:
        keys: Each feature's hash key.
        sizes: Each feature's number of cells.
        cells: The cells of all features, concatenated. A cell is a weight and a tag id, packed as
            a candidate.
        is_symbol_tag: For each tag, whether it is excluded for words with a letter or a digit.
    """

    keys: Keys
    sizes: Offsets
    cells: Candidates
    is_symbol_tag: NDArray[np.bool_]


class UnknownWordModel(NamedTuple):
    """The unknown-word model, indexed for kernels.

    Attributes:
        spans: Maps a feature's key to its span of `cells`.
        cells: As in `UnknownWordWeights`.
        is_symbol_tag: As in `UnknownWordWeights`.
    """

    spans: HashTable
    cells: Candidates
    is_symbol_tag: NDArray[np.bool_]

    @classmethod
    def from_weights(cls, weights: UnknownWordWeights) -> UnknownWordModel:
        """Index `weights` by feature key."""
        spans = build_hash_table(weights.keys, pack_spans(weights.sizes))
        return cls(spans, weights.cells, weights.is_symbol_tag)


@jit_inline
def score_unknown_word(
    model: UnknownWordModel, buffer: FeatureBuffer, length: int, feature_count: int, scores: Floats
) -> None:
    """Score every tag for the word in `buffer`.

    Args:
        model: The feature weights.
        buffer: The word's spelling and feature keys. `buffer.keys` is overwritten.
        length: The number of characters in `buffer.spelling`.
        feature_count: The number of features in `buffer.keys`.
        scores: Receives ln P(tag | spelling) × NAT for each tag, up to an additive constant.
    """
    if is_compiled():
        for feature in range(feature_count):
            prefetch_key(model.spans, buffer.keys[feature])
    has_alphanumeric = False
    for index in range(length):
        has_alphanumeric |= UPPER <= get_kind(buffer.properties, buffer.spelling[index]) <= DIGIT
    for tag in range(len(scores)):
        scores[tag] = _SYMBOL_TAG_PENALTY if has_alphanumeric and model.is_symbol_tag[tag] else 0
    # The lookups are a separate pass, so that their cache misses overlap.
    for feature in range(feature_count):
        span = max(lookup_key(model.spans, buffer.keys[feature]), 0)  # Empty if it is missing.
        prefetch(model.cells, get_span_start(span))
        buffer.keys[feature] = span
    for feature in range(feature_count):
        for index in get_span_range(buffer.keys[feature]):
            scores[get_tag(model.cells[index])] += get_score(model.cells[index])


@jit_inline
def select_top_tags(values: Floats, threshold: float, top_tags: Offsets) -> int:
    """Select the tags with the highest values, by insertion sort.

    Args:
        values: A score or probability for each tag.
        threshold: The minimum value of a selected tag.
        top_tags: Receives at most `len(top_tags)` tag ids, in descending order of value.

    Returns:
        The number of selected tags.
    """
    size = 0
    for tag in range(len(values)):
        value = values[tag]
        if value >= threshold and (size < len(top_tags) or value > values[top_tags[size - 1]]):
            size = min(size + 1, len(top_tags))
            index = size - 1
            while index > 0 and values[top_tags[index - 1]] < value:
                top_tags[index] = top_tags[index - 1]
                index -= 1
            top_tags[index] = tag
    return size


@jit_inline
def find_max(values: Floats) -> float:
    """Return the maximum of the non-empty array `values`."""
    maximum = values[0]
    for value in values:
        maximum = max(maximum, value)
    return float(maximum)
