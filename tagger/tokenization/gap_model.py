"""Scores for word boundaries between units: Chinese characters or Vietnamese syllables.

Logistic regression scores each gap from the four units `a b | c d` around it, and from the
vocabulary words that end at it (`_ENDS`), start at it (`_STARTS`), cross it (`_CROSSES`) or consist
of the single unit after it (`_SINGLE`). Those are the columns of the `matches` array.

A match has the word's length and frequency, and its *evidence*: how often the corpus splits the
same string, and the dictionary category of a word that the corpus lacks. The evidence is 0 for
every word of a version 1 or 2 model file, and the features are then those of that version.

The constants from `_A` to `_SHAPES_AND_SIZES` number the feature templates. Model files depend on
the numbers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets
from tagger.core.hashing import (
    EMPTY_KEY,
    MISSING,
    HashTable,
    Keys,
    build_hash_table,
    extend_hash,
    lookup_key,
)
from tagger.core.jit import jit_inline, kernel
from tagger.tokenization.character_codes import is_emoji
from tagger.tokenization.classifier import (
    MAX_WEIGHT,
    BoundaryClassifier,
    Features,
    Weights,
    compute_step,
    hash_feature,
    sum_weights,
)
from tagger.tokenization.gold_labels import STARTS_TOKEN, GoldLabels
from tagger.tokenization.pretokenizer import ADDRESS, IDEOGRAPH, NUMBER, PROTECTED
from tagger.tokenization.token_boundaries import TokenArrays, get_gap, get_shape
from tagger.tokenization.whitespace import NO_SPACE, ONE_SPACE

GapScores = NDArray[np.int32]
_Matches = NDArray[np.uint16]

FORCED_BOUNDARY = 1 << 20  # The score of a gap that is always a boundary.
POINTS_PER_NAT = 200  # The score for log odds of 1.
MAX_WORD_LENGTH = 8  # In units. Longer words can be predicted, but are not in the vocabulary.
_ENDS, _STARTS, _CROSSES, _SINGLE = range(4)
_EPOCHS = 2
_MIN_GRADIENT = 0.07  # Smaller gradients are skipped.
_MAX_MATCH_LENGTH, _FREQUENCY_BINS = 5, 4
_CATEGORY_BITS, _EVIDENCE_BITS, _COUNT_BITS = 8, 10, 24
_MAX_COUNT = (1 << _COUNT_BITS) - 1

_A, _B, _C, _D, _NEAR_SHAPES, _ALL_SHAPES, _MATCHES, _MATCH_SIZES, _CROSSING = range(1, 10)
_B_THEN_WORD, _WORD_THEN_C, _BOTH_SINGLE, _B_ENDS_WORD, _C_STARTS_WORD = range(10, 15)
_NEAR_CROSSINGS, _AB, _BC, _CD = range(15, 19)
_ABC, _BCD, _SHAPES_AND_SIZES = range(64, 67)  # Only for syllables.


class WordCounts(NamedTuple):
    """A vocabulary in the form that model files store.

    Attributes:
        keys: The sorted keys of the words and their prefixes, each a hash of its units' keys.
        counts: The frequency for each key, which is 0 for a prefix that is not a word.
        split_counts: For each word, the number of its occurrences as several consecutive words.
        categories: For each word of a dictionary, a nonzero class that predicts its segmentation.
    """

    keys: Keys = np.zeros(0, np.int64)
    counts: NDArray[np.int32] = np.zeros(0, np.int32)
    split_counts: NDArray[np.int32] = np.zeros(0, np.int32)
    categories: NDArray[np.uint8] = np.zeros(0, np.uint8)

    @classmethod
    def from_dictionary(cls, units: TokenArrays, categories: NDArray[np.uint8]) -> WordCounts:
        """Create a vocabulary of dictionary entries, whose counts are 0.

        Args:
            units: The entries, one per sentence. None may be longer than `MAX_WORD_LENGTH`.
            categories: Each entry's category, from 1 to 255.

        Returns:
            The vocabulary.
        """
        word_keys, prefix_keys = _hash_words(units, units.sentences[:-1])
        vocabulary = cls()._add_keys(prefix_keys)
        np.maximum.at(vocabulary.categories, vocabulary.keys.searchsorted(word_keys), categories)
        return vocabulary

    def add_words(self, units: TokenArrays, word_starts: Offsets) -> WordCounts:
        """Count the words of a segmented text, apart from those longer than `MAX_WORD_LENGTH`.

        Args:
            units: The text's units.
            word_starts: The index of each word's first unit.

        Returns:
            A new vocabulary with the sum of the existing and the new counts.
        """
        word_keys, prefix_keys = _hash_words(units, word_starts)
        keys, counts, split_counts, categories = self._add_keys(prefix_keys)
        np.add.at(counts, keys.searchsorted(word_keys), 1)
        rows = _find_split_rows(keys, units, word_starts)
        np.add.at(split_counts, rows[(counts[rows] > 0) | (categories[rows] > 0)], 1)
        return WordCounts(keys, counts, split_counts, categories)

    def build_table(self) -> HashTable:
        """Return a hash table from each key to its count, split count and category, packed."""
        values = self.counts.clip(0, _MAX_COUNT).astype(np.int64) << _COUNT_BITS
        values |= self.split_counts.clip(0, _MAX_COUNT)
        return build_hash_table(self.keys, values << _CATEGORY_BITS | self.categories)

    def _add_keys(self, new_keys: Keys) -> WordCounts:
        """Return a copy that also has `new_keys`, with zeros for those that were absent."""
        keys = np.union1d(self.keys, new_keys)
        counts, split_counts = np.zeros((2, len(keys)), np.int32)
        categories, rows = np.zeros(len(keys), np.uint8), keys.searchsorted(self.keys)
        counts[rows], split_counts[rows] = self.counts, self.split_counts
        categories[rows] = self.categories
        return WordCounts(keys, counts, split_counts, categories)


def _hash_words(units: TokenArrays, word_starts: Offsets) -> tuple[Keys, Keys]:
    """Return the key of each word within `MAX_WORD_LENGTH`, and the keys of all their prefixes."""
    lengths = np.diff(word_starts, append=len(units.keys))
    is_short = lengths <= MAX_WORD_LENGTH
    word_starts, lengths = word_starts[is_short], lengths[is_short]
    word_keys, prefix_keys = np.full(len(word_starts), EMPTY_KEY), []
    for offset in range(MAX_WORD_LENGTH):
        active = lengths > offset
        unit_keys = units.keys[word_starts[active] + offset]
        word_keys[active] = _append_unit(word_keys[active], unit_keys)
        prefix_keys.append(np.unique(word_keys[active]))
    return word_keys, np.concatenate(prefix_keys)


def _find_split_rows(keys: Keys, units: TokenArrays, word_starts: Offsets) -> Offsets:
    """Return the row in `keys` of each sequence of two or more words that has one."""
    if not len(keys):
        return np.zeros(0, np.int64)
    word_ends = np.append(word_starts[1:], len(units.keys))
    is_boundary = np.zeros(len(units.keys) + 1, np.bool_)
    is_boundary[word_ends] = True
    # The sequence that starts at word `words[i]` has the key `prefix_keys[i]` so far.
    words, prefix_keys = np.arange(len(word_starts)), np.full(len(word_starts), EMPTY_KEY)
    split_rows = []
    for length in range(1, MAX_WORD_LENGTH + 1):
        ends = word_starts[words] + length
        prefix_keys = _append_unit(prefix_keys, units.keys[ends - 1])
        rows = keys.searchsorted(prefix_keys).clip(max=len(keys) - 1)
        is_known = keys[rows] == prefix_keys
        split_rows.append(rows[is_known & is_boundary[ends] & (ends > word_ends[words])])
        active = is_known & (ends < len(units.keys))
        words, prefix_keys = words[active], prefix_keys[active]
    return np.concatenate(split_rows)


def fit_weights(
    units: TokenArrays,
    initial: Weights,
    words: HashTable,
    unspaced: bool,
    gold_labels: GoldLabels,
    scale: float,
) -> Weights:
    """Train the gap model with AdaGrad, in floating point because most steps are less than 1.

    Args:
        units: The training text's units.
        initial: The initial weights, already multiplied by `scale`.
        words: The vocabulary, which must include the training text's words.
        unspaced: True if units are characters, False if they are syllables.
        gold_labels: The `STARTS_*` flags of each character.
        scale: The ratio of the stored weights to the regression coefficients.

    Returns:
        The coefficients multiplied by `scale` and rounded.
    """
    classifier = BoundaryClassifier.from_weights(initial / scale, gold=gold_labels)
    for _ in range(_EPOCHS):
        score_gaps(units, classifier, words, unspaced)
    weights = (scale * classifier.weights).round()
    return weights.clip(-MAX_WEIGHT, MAX_WEIGHT).astype(np.int16)


def score_gaps(
    units: TokenArrays, classifier: BoundaryClassifier, words: HashTable, unspaced: bool
) -> GapScores:
    """Score each gap as a word boundary. A classifier with gold labels is also trained.

    Args:
        units: The text's units.
        classifier: The gap model.
        words: The vocabulary.
        unspaced: True if units are characters, False if they are syllables.

    Returns:
        The score of the gap before each unit, and of the gap after the last.
    """
    scores = np.full(len(units.keys) + 1, FORCED_BOUNDARY, np.int32)
    matches = np.zeros((len(scores), 4), np.uint16)
    score = _score_gaps.select_implementation(len(scores))
    score(units, classifier, words, unspaced, matches, scores)
    return scores


@kernel(cost=40.0)
def _score_gaps(
    units: TokenArrays,
    classifier: BoundaryClassifier,
    words: HashTable,
    unspaced: bool,
    matches: _Matches,
    scores: GapScores,
) -> None:
    for sentence in range(len(units.sentences) - 1):
        first, end = units.sentences[sentence], units.sentences[sentence + 1]
        for index in range(first, end):
            _match_words(units, classifier.gold_labels, words, index, end, matches)
            if index > first and _can_join(units, index, unspaced):
                count = _extract_features(units, matches, first, index, end, classifier.features)
                scores[index] = int(sum_weights(classifier, count))
                if len(classifier.gold_labels):
                    sign = 1 if _is_gold_start(units, classifier.gold_labels, index) else -1
                    _update_logistic(classifier, count, sign, scores[index])


@jit_inline
def _update_logistic(classifier: BoundaryClassifier, count: int, sign: int, score: int) -> None:
    """Take one AdaGrad step. The gradient is the predicted probability of the wrong label."""
    odds = max(0.0, 1 + sign * score / (8 * POINTS_PER_NAT))
    for _ in range(3):  # (1 + x/8)^8 approximates exp(x), whose rounding varies by library.
        odds *= odds
    gradient = 1 / (1 + odds)
    if gradient > _MIN_GRADIENT:
        for index in classifier.features[:count]:
            classifier.weights[index] += sign * compute_step(classifier, index, gradient)


@jit_inline
def _is_gold_start(units: TokenArrays, gold_labels: GoldLabels, index: int) -> bool:
    return index == len(units.keys) or bool(gold_labels[units.starts[index]] & STARTS_TOKEN)


@jit_inline
def _can_join(units: TokenArrays, index: int, unspaced: bool) -> bool:
    left, right = get_shape(units, index - 1), get_shape(units, index)
    if get_gap(units, index) == ONE_SPACE:
        return not unspaced and left <= NUMBER and right <= NUMBER
    is_atomic = left in (ADDRESS, PROTECTED) or right in (ADDRESS, PROTECTED)
    if is_atomic or is_emoji(left) or is_emoji(right):
        return False
    return get_gap(units, index) == NO_SPACE and IDEOGRAPH in (left, right)


@jit_inline
def _match_words(
    units: TokenArrays, gold: GoldLabels, words: HashTable, start: int, end: int, matches: _Matches
) -> None:
    """Record in `matches` the vocabulary words that start at unit `start`, longest per gap."""
    key = EMPTY_KEY
    is_aligned = in_gold_word = len(gold) > 0 and _is_gold_start(units, gold, start)
    for last in range(start, min(start + MAX_WORD_LENGTH, end)):
        key = _append_unit(key, units.keys[last])
        value = lookup_key(words, key)
        if value == MISSING:
            break
        count, category = value >> _COUNT_BITS + _CATEGORY_BITS, value & (1 << _CATEGORY_BITS) - 1
        split_count = value >> _CATEGORY_BITS & _MAX_COUNT
        if is_aligned and _is_gold_start(units, gold, last + 1):
            # Leave this occurrence out, to simulate unseen text.
            if in_gold_word:
                count -= 1
            else:
                split_count -= 1
            in_gold_word = False
        if count > 0 or category > 0:
            match = _pack_match(last + 1 - start, count, split_count, category)
            matches[start, _STARTS] = match
            matches[last + 1, _ENDS] = max(matches[last + 1, _ENDS], match)
            if last == start:
                matches[start, _SINGLE] = match
            for gap in range(start + 1, last + 1):
                matches[gap, _CROSSES] = max(matches[gap, _CROSSES], match)


@jit_inline
def _pack_match(length: int, count: int, split_count: int, category: int) -> int:
    """Pack a word's `length`, binned `count` and evidence into one value, ordered by length."""
    frequency = (count > 1) + (count > 4) + (count > 30)
    split_ratio = (8 * split_count > count) + (split_count > count) + (split_count > 4 * count + 2)
    evidence = split_ratio << _CATEGORY_BITS | category * (count <= 0)
    size = min(length, _MAX_MATCH_LENGTH)
    return (size * _FREQUENCY_BINS + frequency) << _EVIDENCE_BITS | evidence


@jit_inline
def _get_match(matches: _Matches, gap: int, column: int) -> int:
    """Return the length and frequency of a match, without its evidence."""
    return int(matches[gap, column]) >> _EVIDENCE_BITS


@jit_inline
def _get_length(match: int) -> int:
    return match // _FREQUENCY_BINS


@jit_inline
def _append_unit[Key: (int, Keys)](key: Key, unit_key: Key) -> Key:
    """Extend a word's `key` with `unit_key`. The shift keeps equal units from canceling out."""
    return extend_hash(key >> 1, unit_key)


@jit_inline
def _extract_features(
    units: TokenArrays, matches: _Matches, first: int, index: int, end: int, features: Features
) -> int:
    """Write the features of the gap before unit `index`, and return their count.

    The sentence consists of the units from `first` up to `end`.
    """
    a, a_shape = _get_unit(units, index - 2) if index - 2 >= first else (0, 0)
    b, b_shape = _get_unit(units, index - 1)
    c, c_shape = _get_unit(units, index)
    d, d_shape = _get_unit(units, index + 1) if index + 1 < end else (0, 0)
    ends, starts = _get_match(matches, index, _ENDS), _get_match(matches, index, _STARTS)
    crosses = _get_match(matches, index, _CROSSES)
    evidence = int(matches[index, _CROSSES]) & (1 << _EVIDENCE_BITS) - 1
    sizes = _get_length(ends) * 64 + _get_length(starts) * 8 + _get_length(crosses)
    repeats = (a == b) + 2 * (b == c) + 4 * (c == d) + 8 * (a == c) + 16 * (b == d)
    b_single = _get_match(matches, index - 1, _SINGLE)
    c_single = _get_match(matches, index, _SINGLE)
    before = _get_match(matches, index - 1, _CROSSES)
    after = _get_match(matches, index + 1, _CROSSES)
    features[0] = hash_feature(_A, a, 0, 0)
    features[1] = hash_feature(_B, b, 0, 0)
    features[2] = hash_feature(_C, c, 0, 0)
    features[3] = hash_feature(_D, d, 0, 0)
    features[4] = hash_feature(_NEAR_SHAPES, b_shape, c_shape, repeats)
    features[5] = hash_feature(_ALL_SHAPES, a_shape * 4096 + b_shape, c_shape, d_shape)
    features[6] = hash_feature(_MATCHES, ends, starts, crosses)
    features[7] = hash_feature(_MATCH_SIZES, sizes, evidence, 0)
    features[8] = hash_feature(_CROSSING, crosses, evidence, 0)
    features[9] = hash_feature(_B_THEN_WORD, b, _get_length(starts), crosses > 0)
    features[10] = hash_feature(_WORD_THEN_C, c, _get_length(ends), crosses > 0)
    features[11] = hash_feature(_BOTH_SINGLE, b_single, c_single, sizes)
    features[12] = hash_feature(_B_ENDS_WORD, b, _get_length(ends), crosses > 0)
    features[13] = hash_feature(_C_STARTS_WORD, c, _get_length(starts), crosses > 0)
    features[14] = hash_feature(_NEAR_CROSSINGS, _get_length(before), _get_length(after), sizes)
    features[15] = hash_feature(_AB, a, b, 0)
    features[16] = hash_feature(_BC, b, c, 0)
    features[17] = hash_feature(_CD, c, d, 0)
    if get_gap(units, index) == NO_SPACE:
        return 18
    features[18] = hash_feature(_ABC, a, b, c)
    features[19] = hash_feature(_BCD, b, c, d)
    features[20] = hash_feature(_SHAPES_AND_SIZES, b_shape * 4096 + c_shape, a_shape, sizes)
    return 21


@jit_inline
def _get_unit(units: TokenArrays, index: int) -> tuple[int, int]:
    """Return a unit's key and shape. The key of a number is its length, up to 5."""
    shape = get_shape(units, index)
    if shape == NUMBER:
        return min(units.ends[index] - units.starts[index], 5), shape
    return units.keys[index], shape
