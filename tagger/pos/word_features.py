"""Features of the unknown-word model: a word's spelling, and the tags of related known words.

A *tag summary* packs a word's most frequent tag (13 bits), its second tag if that is also frequent
(13 bits), and whether the word is frequent (1 bit). Its tag ids start at 1, and 0 means no tag.
A *profile* is a tag summary with the word class in the higher bits.

A word's *head* is its case class and the kinds of its first two character runs. Its *tail* is the
longest known word that it ends with. Its *parts* are separated by hyphens, underscores or spaces.
Its *case variants* are the known words that differ from it only in case, as "Apple" from "apple".

Model files store keys that are derived from the feature templates, so the templates' numbers must
not change.
"""

from typing import Any, NamedTuple

import numpy as np

from tagger.core.characters import (
    DIGIT,
    LETTER,
    LOWER,
    MARK,
    PROPERTIES,
    PUNCTUATION,
    SPACE,
    SYMBOL,
    UNSPACED,
    UPPER,
    Chars,
    get_kind,
    get_lowercase,
)
from tagger.core.hashing import EMPTY_KEY, HashTable, Keys, extend_hash, lookup_key, prefetch_key
from tagger.core.jit import as_unsigned, jit_inline
from tagger.pos.states import CAPITALIZED, CASELESS, UNCAPITALIZED
from tagger.pos.vocabulary import to_lowercase_key

MAX_FEATURES = 64
_MAX_SPELLING_LENGTH = 40  # A longer word is truncated in the middle.
_MAX_INFLECTION_LENGTH, _MIN_TAIL_LENGTH = 4, 4
_DROPPED_BITS = 30  # Short keys halve the file size, and features tolerate rare collisions.
_SEPARATORS = (ord(" "), ord("-"), ord("_"))

BIAS = EMPTY_KEY >> _DROPPED_BITS << _DROPPED_BITS
_CASE = extend_hash(EMPTY_KEY, -1)  # The case class, and the set of character kinds.
_SHAPE = extend_hash(EMPTY_KEY, -2)  # A code for each run of one character kind, as in "Xx-d".
_LENGTH = extend_hash(EMPTY_KEY, -3)
_SUFFIX = extend_hash(EMPTY_KEY, -5)
_CASED_SUFFIX = extend_hash(EMPTY_KEY, -6)
_PREFIX = extend_hash(EMPTY_KEY, -7)
_CASE_VARIANT_TAG = extend_hash(EMPTY_KEY, -8)
_CASE_VARIANT_SECOND_TAG = extend_hash(EMPTY_KEY, -9)
_HEAD = extend_hash(EMPTY_KEY, -10)
_SUFFIX_AND_STEM_TAG = extend_hash(EMPTY_KEY, -12)  # The stem is a known word, as in "walk-ed".
_STEM_TAG = extend_hash(EMPTY_KEY, -13)
_TAIL_TAG = extend_hash(EMPTY_KEY, -15)
_CHARACTER = extend_hash(EMPTY_KEY, -17)  # Each character, in a script without spaces.
_FIRST_PART = extend_hash(EMPTY_KEY, -18)
_LAST_PART = extend_hash(EMPTY_KEY, -19)
_FIRST_PART_TAG = extend_hash(EMPTY_KEY, -20)
_END_TAGS = extend_hash(EMPTY_KEY, -21)  # The tags of the first part and of the tail.
_CASE_VARIANT_SUMMARY = extend_hash(EMPTY_KEY, -22)


class FeatureBuffer(NamedTuple):
    """The lookup tables and scratch space of `extract_features`.

    Attributes:
        properties: The character property table.
        profiles: Maps the key of each lowercased word to its profile.
        spelling: Scratch space for the word's characters.
        keys: Scratch space for the word's feature keys.
    """

    properties: Chars
    profiles: HashTable
    spelling: Chars
    keys: Keys


def create_feature_buffer(profiles: HashTable) -> FeatureBuffer:
    """Allocate a feature buffer that looks up related words in `profiles`."""
    spelling, keys = np.zeros(_MAX_SPELLING_LENGTH, np.uint32), np.zeros(MAX_FEATURES, np.int64)
    return FeatureBuffer(PROPERTIES, profiles, spelling, keys)


def pack_tag_summary(top_tag: Any, second_tag: Any, is_frequent: Any) -> Any:
    """Pack a tag summary, from integers or arrays."""
    return is_frequent << 26 | second_tag << 13 | top_tag


def pack_profile(summary: Any, word_class: Any) -> Any:
    """Pack a tag summary and a word class into a profile, from integers or arrays."""
    return word_class << 27 | summary


@jit_inline
def get_word_class(profile: Any) -> Any:
    """Return the word class of a profile or an array of profiles."""
    return profile >> 27


@jit_inline
def get_tag_summary(profile: Any) -> Any:
    """Return the tag summary of a profile or an array of profiles."""
    return profile & 0x7FF_FFFF


@jit_inline
def _get_top_tag(summary: int) -> int:
    return summary & 0x1FFF


@jit_inline
def _get_tag_pair(summary: int) -> int:
    return summary & 0x3FF_FFFF


@jit_inline
def load_spelling(buffer: FeatureBuffer, chars: Chars, start: int, end: int) -> int:
    """Copy `chars[start:end]` to `buffer.spelling`, and return the length after truncation."""
    length = min(end - start, _MAX_SPELLING_LENGTH)
    for index in range(length):
        source = start + index if index < length // 2 else end - length + index
        buffer.spelling[index] = chars[source]
    return length


@jit_inline
def is_symbol(properties: Chars, chars: Chars, start: int, end: int) -> bool:
    """Whether `chars[start:end]` has only punctuation, symbols and spaces, with any marks."""
    for index in range(start, end):
        kind = get_kind(properties, chars[index])
        if kind not in (PUNCTUATION, SYMBOL, SPACE) and (kind != MARK or index == start):
            return False
    return bool(start < end)


@jit_inline
def lookup_profile(buffer: FeatureBuffer, start: int, end: int) -> int:
    """Return the profile of `buffer.spelling[start:end]`, or 0 if it is not a known word."""
    key = to_lowercase_key(_hash_lowercase(buffer, start, end))
    return max(lookup_key(buffer.profiles, key), 0)


@jit_inline
def prefetch_profiles(buffer: FeatureBuffer, length: int) -> None:
    """Prefetch the profiles of `buffer.spelling[:length]`, its stems and its possible tails."""
    key = EMPTY_KEY
    for end in range(1, length + 1):
        key = extend_hash(key, get_lowercase(buffer.properties, buffer.spelling[end - 1]))
        if end >= length - _MAX_INFLECTION_LENGTH:
            prefetch_key(buffer.profiles, to_lowercase_key(key))
    for start in range(1, length - _MIN_TAIL_LENGTH + 1):
        prefetch_key(buffer.profiles, to_lowercase_key(_hash_lowercase(buffer, start, length)))


@jit_inline
def get_case_class(buffer: FeatureBuffer, length: int, ignore_case: bool) -> int:
    """Return the generic word class of `buffer.spelling[:length]`."""
    if ignore_case:
        return CASELESS
    is_capitalized = length > 0 and get_kind(buffer.properties, buffer.spelling[0]) == UPPER
    return CAPITALIZED if is_capitalized else UNCAPITALIZED


@jit_inline
def extract_features(
    buffer: FeatureBuffer, length: int, ignore_case: bool, variant_summary: int
) -> int:
    """Write the feature keys of `buffer.spelling[:length]` to `buffer.keys`.

    Args:
        buffer: Holds the word and receives its features.
        length: The number of characters in `buffer.spelling`.
        ignore_case: Whether to treat uppercase letters as lowercase.
        variant_summary: The tag summary of the word's case variants, or 0 if it has none.

    Returns:
        The number of features.
    """
    keys, case = buffer.keys, get_case_class(buffer, length, ignore_case)
    shape = head = case
    kind_mask = run_count = previous_code = 0
    for index in range(length):
        kind = get_kind(buffer.properties, buffer.spelling[index])
        if ignore_case and kind == UPPER:
            kind = LOWER
        kind_mask |= 1 << kind
        # A letter, digit or combining mark maps to its kind, and any other character to itself.
        code = kind if UPPER <= kind <= MARK else buffer.spelling[index] + MARK
        if code != previous_code and run_count < 6:
            shape = extend_hash(shape, code)
            run_count += 1
            if run_count <= 2:
                head = head * 16 + kind
        previous_code = code

    keys[0] = BIAS
    count = _add_feature(keys, 1, _CASE, case, kind_mask)
    count = _add_feature(keys, count, _SHAPE, shape, 0)
    count = _add_feature(keys, count, _LENGTH, min(length, 10), head)
    count = _add_feature(keys, count, _CASE_VARIANT_TAG, _get_top_tag(variant_summary), head)
    if variant_summary:
        second_tag = variant_summary >> 13 & 0x1FFF
        count = _add_feature(keys, count, _CASE_VARIANT_SECOND_TAG, second_tag, head)
        count = _add_feature(keys, count, _CASE_VARIANT_SUMMARY, variant_summary, 0)
    count = _add_feature(keys, count, _HEAD, 0, head)
    count = _add_affixes(buffer, count, length, case, kind_mask)
    return _add_compound_features(buffer, count, length, kind_mask)


@jit_inline
def _add_affixes(buffer: FeatureBuffer, count: int, length: int, case: int, kind_mask: int) -> int:
    keys, word, is_syllabic = buffer.keys, buffer.spelling, _is_syllabic(kind_mask)
    min_stem_length = 1 if is_syllabic else 3
    prefix = suffix = EMPTY_KEY
    for size in range(1, min(length, 5) + 1):
        prefix = extend_hash(prefix, get_lowercase(buffer.properties, word[size - 1]))
        suffix = extend_hash(suffix, get_lowercase(buffer.properties, word[length - size]))
        count = _add_feature(keys, count, _SUFFIX, suffix, 0)
        if size <= 3:
            count = _add_feature(keys, count, _CASED_SUFFIX, suffix, case)
        if size <= 4:
            count = _add_feature(keys, count, _PREFIX, prefix, 0)
        if size <= _MAX_INFLECTION_LENGTH and length - size >= min_stem_length:
            stem_tag = _get_top_tag(lookup_profile(buffer, 0, length - size))
            if stem_tag:
                count = _add_feature(keys, count, _SUFFIX_AND_STEM_TAG, suffix, stem_tag)
                count = _add_feature(keys, count, _STEM_TAG, stem_tag, size if is_syllabic else 0)
        if _has_kind(kind_mask, UNSPACED):
            count = _add_feature(keys, count, _CHARACTER, word[size - 1], 0)
    return count


@jit_inline
def _add_compound_features(buffer: FeatureBuffer, count: int, length: int, kind_mask: int) -> int:
    """Add the features of the constituents of a compound, such as "well-fed" or "sunflower"."""
    keys, first_part_end, last_part_start = buffer.keys, 0, 1
    for index in range(1, length - 1):
        if buffer.spelling[index] in _SEPARATORS:
            first_part_end, last_part_start = first_part_end or index, index + 1
    has_separator = first_part_end > 0
    if has_separator:
        first_part = _hash_lowercase(buffer, 0, first_part_end)
        last_part = _hash_lowercase(buffer, last_part_start, length)
        count = _add_feature(keys, count, _FIRST_PART, first_part, 0)
        count = _add_feature(keys, count, _LAST_PART, last_part, 0)

    has_parts = has_separator or _is_syllabic(kind_mask)
    first_profile = tail_profile = 0
    if has_parts and length > 1:
        first_profile = lookup_profile(buffer, 0, first_part_end or 1)
    if first_profile:
        count = _add_feature(keys, count, _FIRST_PART_TAG, _get_tag_pair(first_profile), 0)
    min_tail_length = 1 if has_parts else _MIN_TAIL_LENGTH
    for start in range(last_part_start, length - min_tail_length + 1):
        tail_profile = lookup_profile(buffer, start, length)
        if tail_profile or has_separator or _has_kind(kind_mask, DIGIT):
            break
    tail_tag = _get_top_tag(tail_profile)
    if tail_profile:
        count = _add_feature(keys, count, _TAIL_TAG, tail_tag, has_separator)
    if first_profile or (tail_profile and has_separator):
        count = _add_feature(keys, count, _END_TAGS, _get_top_tag(first_profile), tail_tag)
    return count


@jit_inline
def _add_feature(keys: Keys, count: int, template: int, first: int, second: int) -> int:
    """Append the key of `template` with two values to `keys[:count]`. Return the new count."""
    key = extend_hash(extend_hash(template, first), second)
    keys[count] = key >> _DROPPED_BITS << _DROPPED_BITS
    return count + 1


@jit_inline
def _hash_lowercase(buffer: FeatureBuffer, start: int, end: int) -> int:
    key = EMPTY_KEY
    for index in range(as_unsigned(start), end):
        key = extend_hash(key, get_lowercase(buffer.properties, buffer.spelling[index]))
    return key


@jit_inline
def _has_kind(kind_mask: int, kind: int) -> bool:
    return kind_mask & 1 << kind != 0


@jit_inline
def _is_syllabic(kind_mask: int) -> bool:
    """Whether the script has no letter case. One character then counts as a few letters."""
    return _has_kind(kind_mask, UNSPACED) or _has_kind(kind_mask, LETTER)
