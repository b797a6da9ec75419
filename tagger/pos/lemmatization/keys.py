"""The keys of the lemmatizer's tables. Model files depend on the numbers of their kinds.

| Kind            | Tag key           | Text key        | Value                                  |
|-----------------|-------------------|-----------------|----------------------------------------|
| CASED_WORD      | All tags          | Word            | `CASING_COUNT * rule + casing`         |
| LOWERCASE_WORD  | All, or the first | Lowercase word  | The same                               |
| CASING          | First tag         | Case shape      | The most frequent casing               |
| SUFFIX          | All, or the first | Suffix          | A span of rules                        |
| KNOWN_LEMMA     | First, or ANY_TAG | Lowercase lemma | `CASING_COUNT * score + casing`        |
| RULE_SCORE      | ANY_TAG           | Rule            | A score, or `RARE_RULE`                |
| NGRAM_COST      | ANY_TAG           | Letters, or 0   | A score. 0 stands for an unseen n-gram |
| GROUP_SEPARATOR | ANY_TAG           | Character       | 0, if lemmas of numbers omit it        |
| DOTLESS_I       | ANY_TAG           | 0               | 0, if the language has that letter     |

A score is a non-negative integer, in units of `SCORE_UNIT` nats.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from tagger.core.batch import Batch, Tags
from tagger.core.characters import NORMALIZED_FORMS, PROPERTIES, Chars, get_lowercase
from tagger.core.hashing import EMPTY_KEY, Keys, extend_hash, hash_strings
from tagger.core.jit import jit_inline, kernel

CASED_WORD, LOWERCASE_WORD, CASING, SUFFIX, KNOWN_LEMMA = range(5)
RULE_SCORE, NGRAM_COST, GROUP_SEPARATOR, DOTLESS_I = range(5, 9)
ANY_TAG = EMPTY_KEY >> 1
SCORE_UNIT = 0.25
RARE_RULE = 1000
NGRAM_LENGTH = 4

_DROPPED_BITS = 22  # 40-bit keys make the file smaller, and still rarely collide.


@jit_inline
def build_lemma_key(kind: int, tag_key: Any, text_key: Any) -> Any:
    """Combine a kind of key, a key from `hash_tags` and a string hash into a table key."""
    return extend_hash(extend_hash(tag_key, kind), text_key) >> _DROPPED_BITS << _DROPPED_BITS


def hash_tags(columns: Sequence[Tags]) -> tuple[Keys, Keys]:
    """Hash each word's tags.

    Args:
        columns: One or more tag columns of equal length.

    Returns:
        Each word's key for all columns, and its key for the first column alone.
    """
    all_tags = first_tag = _hash_tag_names(columns[0].names).take(columns[0].ids)
    for names, ids in columns[1:]:
        all_tags = extend_hash(all_tags >> 1, _hash_tag_names(names).take(ids))
    return all_tags, first_tag


@lru_cache(maxsize=16)
def _hash_tag_names(names: tuple[str, ...]) -> Keys:
    batch = Batch.from_sentences([[*names, ""]])  # NO_TAG indexes the last item.
    return hash_strings(batch.chars, batch.starts, batch.ends)


@jit_inline
def hash_lowercase(properties: Chars, normalized: Chars, chars: Chars, start: int, end: int) -> int:
    """Hash `chars[start:end]` after mapping it through `normalized` and lowercasing it."""
    key = EMPTY_KEY
    for index in range(start, end):
        key = extend_hash(key, get_lowercase(properties, normalized[chars[index]]))
    return key


@jit_inline
def hash_ngram(
    properties: Chars, normalized: Chars, chars: Chars, start: int, end: int, position: int
) -> int:
    """Hash the `NGRAM_LENGTH` lowercased characters of `chars[start:end]` up to `position`.

    Offsets outside the word, including `position == end`, are read as 0.
    """
    key = EMPTY_KEY
    for offset in range(position + 1 - NGRAM_LENGTH, position + 1):
        if start <= offset < end:
            key = extend_hash(key, get_lowercase(properties, normalized[chars[offset]]))
        else:
            key = extend_hash(key, 0)
    return key


def hash_lowercase_words(batch: Batch) -> Keys:
    """Return `hash_lowercase` of each word of `batch`."""
    keys = np.empty(batch.word_count, np.int64)
    _fill_lowercase_keys.select_implementation(len(keys))(batch, PROPERTIES, NORMALIZED_FORMS, keys)
    return keys


@kernel(cost=4.0)
def _fill_lowercase_keys(batch: Batch, properties: Chars, normalized: Chars, keys: Keys) -> None:
    for word in range(len(keys)):
        start, end = batch.starts[word], batch.ends[word]
        keys[word] = hash_lowercase(properties, normalized, batch.chars, start, end)
