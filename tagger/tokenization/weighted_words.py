"""Weighted words: a user's dictionary entries that are evidence for the segmenter.

Unlike a protected token, such a word is one token only where the context allows it. An occurrence
is accepted if the gap scores that it contradicts sum to less than its tolerance, which grows with
the logarithm of its frequency. The gaps at its edges and those inside it are tested separately:
cutting a neighboring word is a strong sign of a false match, whereas the model's preference for
splitting a compound is what the entry is meant to correct.

Among overlapping occurrences, those with the highest product of unigram probabilities win, as in
jieba.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets
from tagger.core.characters import Chars
from tagger.core.hashing import (
    EMPTY_KEY,
    MISSING,
    HashTable,
    build_hash_table,
    extend_hash,
    hash_strings,
    lookup_key,
)
from tagger.core.jit import jit_inline, kernel
from tagger.core.strings import StringArray
from tagger.tokenization.character_codes import Codes, encode_characters, read_char, unpack_chars
from tagger.tokenization.gap_model import FORCED_BOUNDARY, POINTS_PER_NAT, GapScores
from tagger.tokenization.token_boundaries import TokenArrays

# The tolerances of a word with a frequency of 1.
_EDGE_TOLERANCE = 2 * POINTS_PER_NAT
_INTERIOR_TOLERANCE = 5 * POINTS_PER_NAT // 2  # For two units.
_INTERIOR_TOLERANCE_PER_UNIT = 12 * POINTS_PER_NAT  # For each further unit.
_LOG_TOTAL_FREQUENCY = 18 * POINTS_PER_NAT  # That of jieba's dictionary, which sets the scale.
_PREFIX = 0  # The table's value for a prefix that is not a word.


class _Paths(NamedTuple):
    """For each unit, the best choice of occurrences in the text from that unit on.

    Attributes:
        scores: The log probability of that choice, relative to one without any occurrence.
        lengths: The length of its occurrence at this unit, or 0 if it has none.
    """

    scores: NDArray[np.int64]
    lengths: Offsets


def build_weighted_words(frequencies: Mapping[str, int], variants: Chars) -> HashTable:
    """Build the lookup table for `apply_weighted_words`.

    Args:
        frequencies: The positive frequency of each word.
        variants: The character variant table that the text will be encoded with.

    Returns:
        A table from each word's key to ln(1 + frequency) in points, and from each prefix's key to
        `_PREFIX`.
    """
    words = StringArray.pack_strings(list(frequencies))
    chars = unpack_chars(encode_characters(words.chars, variants))
    # One prefix ends at each character.
    prefix_ends = np.arange(1, len(words.chars) + 1)
    prefix_keys = hash_strings(chars, np.repeat(words.starts, words.lengths), prefix_ends)
    keys, rows = np.unique(prefix_keys, return_inverse=True)
    weights = [round(POINTS_PER_NAT * math.log(1 + count)) for count in frequencies.values()]
    values = np.full(len(keys), _PREFIX)
    np.maximum.at(values, rows[words.ends - 1], weights)
    return build_hash_table(keys, values)


def apply_weighted_words(
    codes: Codes, units: TokenArrays, table: HashTable, scores: GapScores
) -> None:
    """Force the gaps in and around each accepted occurrence of a weighted word.

    Args:
        codes: The text's character codes.
        units: Its units.
        table: The result of `build_weighted_words`.
        scores: The gap scores, which are updated in place.
    """
    paths = _Paths(*np.zeros((2, len(scores)), np.int64))
    _force_gaps.select_implementation(len(scores))(codes, units, table, paths, scores)


@kernel(cost=5.0)
def _force_gaps(
    codes: Codes, units: TokenArrays, table: HashTable, paths: _Paths, scores: GapScores
) -> None:
    for sentence in range(len(units.sentences) - 1):
        first, end = units.sentences[sentence], units.sentences[sentence + 1]
        for start in range(end - 1, first - 1, -1):
            _extend_paths(codes, units, table, scores, start, end, paths)
    start = 0
    while start < len(units.starts):
        length = paths.lengths[start]
        if length:
            scores[start] = scores[start + length] = FORCED_BOUNDARY
            for gap in range(start + 1, start + length):
                scores[gap] = -FORCED_BOUNDARY
        start += max(length, 1)


@jit_inline
def _extend_paths(
    codes: Codes,
    units: TokenArrays,
    table: HashTable,
    scores: GapScores,
    start: int,
    end: int,
    paths: _Paths,
) -> None:
    """Fill in `paths` at unit `start` from the later units, up to the sentence's `end`."""
    paths.scores[start] = paths.scores[start + 1]
    key, position, interior_cost = EMPTY_KEY, units.starts[start], 0
    for last in range(start, end):
        while position < units.ends[last]:
            key = extend_hash(key, read_char(codes, position))
            position += 1
        weight = lookup_key(table, key)
        if weight == MISSING:
            break
        if last == start:
            continue
        # The model does not score a gap between Latin letters and punctuation, as in "Type-C".
        if 0 < scores[last] < FORCED_BOUNDARY:
            interior_cost += int(scores[last])
        extra_units = last - start - 1
        interior_tolerance = _INTERIOR_TOLERANCE + extra_units * _INTERIOR_TOLERANCE_PER_UNIT
        edge_cost = max(0, -scores[start]) + max(0, -scores[last + 1])
        is_accepted = (
            weight != _PREFIX
            and edge_cost < _EDGE_TOLERANCE + weight // 2
            and interior_cost < interior_tolerance + weight
        )
        # A unit outside every occurrence counts as a word with a frequency of 1.
        score = weight - edge_cost + (last - start) * _LOG_TOTAL_FREQUENCY + paths.scores[last + 1]
        if is_accepted and score > paths.scores[start]:
            paths.scores[start], paths.lengths[start] = score, last + 1 - start
