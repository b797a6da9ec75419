"""Lookups in the `sentence_starters` table, which has a separate key for each class of a word."""

from tagger.core.hashing import MISSING, Keys, extend_hash, lookup_key
from tagger.core.jit import jit_inline
from tagger.tokenization.classifier import BoundaryClassifier
from tagger.tokenization.pretokenizer import INITIAL, TITLECASE


@jit_inline
def hash_frequent_word[Key: (int, Keys)](key: Key) -> Key:
    """Return the `sentence_starters` key that marks a word as too frequent for an abbreviation."""
    return extend_hash(key, 0)


@jit_inline
def hash_common_word[Key: (int, Keys)](key: Key) -> Key:
    """Return the `sentence_starters` key that marks a word as common."""
    return extend_hash(key, 1)


@jit_inline
def is_starter(classifier: BoundaryClassifier, key: int, shape: int) -> bool:
    """Return whether the word with `key` and `shape` is a capitalized sentence starter."""
    is_capitalized = shape in (TITLECASE, INITIAL)
    return is_capitalized and lookup_key(classifier.sentence_starters, key) != MISSING


@jit_inline
def is_frequent_word(classifier: BoundaryClassifier, key: int) -> bool:
    """Return whether the word with `key` is too frequent in the corpus for an abbreviation."""
    return lookup_key(classifier.sentence_starters, hash_frequent_word(key)) != MISSING


@jit_inline
def is_common_word(classifier: BoundaryClassifier, key: int) -> bool:
    """Return whether the word with `key` is usually lowercase in the corpus, unlike a name."""
    return lookup_key(classifier.sentence_starters, hash_common_word(key)) != MISSING
