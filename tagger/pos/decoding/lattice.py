"""Lattice construction: known words are looked up, and unknown words are scored by their spelling.

A word's *query* is twice its hash key, plus 1 if its case is ignored.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Batch, Offsets, may_have_reference
from tagger.core.characters import (
    LETTER,
    LOWER,
    MARK,
    UNSPACED,
    UPPER,
    Chars,
    get_kind,
    get_lowercase,
    may_change_in_nfc,
)
from tagger.core.hashing import (
    EMPTY_KEY,
    MISSING,
    HashTable,
    extend_hash,
    is_empty,
    lookup_key,
    prefetch_key,
)
from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.core.prefetch import is_compiled, prefetch
from tagger.core.references import AMPERSAND
from tagger.pos.scores import MAX_SCORE, Candidates, Spans, pack_candidate, pack_span
from tagger.pos.sparse_counts import Floats
from tagger.pos.states import States, find_state
from tagger.pos.tables import CASE_INSENSITIVE, CASE_SENSITIVE
from tagger.pos.unknown_words import UnknownWordModel, find_max, score_unknown_word, select_top_tags
from tagger.pos.vocabulary import to_lowercase_key
from tagger.pos.word_features import (
    FeatureBuffer,
    extract_features,
    get_case_class,
    get_tag_summary,
    get_word_class,
    is_symbol,
    load_spelling,
    lookup_profile,
    prefetch_profiles,
)

BOUNDARY_SPAN = pack_span(0, 1)  # Every pool starts with the sentence boundary.
CACHE_SLOT_COUNT = 1 << 15
_PREFETCH_DISTANCE = 24  # In words.
_MIN_LONG_WORD_LENGTH = 5  # In a title, only shorter words such as "of" and "with" are lowercase.


class Lattice(NamedTuple):
    """The candidates of each word in a batch.

    Attributes:
        pool: The candidates. Item 0 is the sentence boundary.
        spans: Each word's span of `pool`.
        sentences: Sentence i has the words from `sentences[i]` to `sentences[i + 1]`.
    """

    pool: Candidates
    spans: Spans
    sentences: Offsets


class WordIndex(NamedTuple):
    """Hash tables from word keys to candidate spans, and the normalization behind the keys.

    Attributes:
        known: The model's entries.
        lexicon: The user's entries. They take precedence, and a cased one matches in any sentence.
        untagged: The entries of `known` that occur only in untagged text.
        properties: The character property table.
        normalized: Each character's normalized form.
        character_variants: As in `Emissions`.
        case_mode: As in `Emissions`.
        margin: How far below its best candidate an unknown word's other candidates may score.
    """

    known: HashTable
    lexicon: HashTable
    untagged: HashTable
    properties: Chars
    normalized: Chars
    character_variants: Chars
    case_mode: int
    margin: float


class UnknownWordCache(NamedTuple):
    """A direct-mapped cache of unknown words' candidates, with all that scoring them requires.

    Attributes:
        model: Scores a word on a cache miss.
        states: The HMM's states.
        buffer: Scratch space for the word's features.
        pool: The lattice's pool, to which the candidates of unknown words are appended.
        pool_size: A one-item array with the number of items in use in `pool`.
        slots: `CACHE_SLOT_COUNT` rows of (query, span).
        scores: Scratch space for a score per tag.
        top_tags: Scratch space for the selected tag ids.
        symbols: Rows of (word index, slot), one for each symbol that the last call scored. The
            caller replaces their candidates, and each has `len(top_tags)` items reserved in `pool`.
        symbol_count: A one-item array with the number of rows in use in `symbols`.
    """

    model: UnknownWordModel
    states: States
    buffer: FeatureBuffer
    pool: Candidates
    pool_size: Offsets
    slots: NDArray[np.int64]
    scores: Floats
    top_tags: Offsets
    symbols: NDArray[np.int64]
    symbol_count: Offsets


@kernel(cost=25.0)
def fill_spans(batch: Batch, index: WordIndex, cache: UnknownWordCache, spans: Spans) -> bool:
    """Find each word's candidates.

    Hashing, lookup and scoring are separate passes, so that the lookups' cache misses overlap.

    Args:
        batch: The sentences.
        index: The known words.
        cache: Scores and stores the unknown words. It must have capacity for every word.
        spans: Receives each word's span of `cache.pool`.

    Returns:
        Whether `batch` may need normalizing: a word may have an HTML character reference, or an
        unknown word has a character that NFC may change.
    """
    has_references = write_queries(batch, index, spans)
    _lookup_words(batch, index, cache, spans)
    buffer, may_need_nfc = cache.buffer, False
    cache.symbol_count[0] = 0
    for word in range(len(spans)):
        if spans[word] >= 0:
            continue
        query, start, end = ~spans[word], as_unsigned(batch.starts[word]), batch.ends[word]
        ignore_case, slot = query & 1 == 1, _get_cache_slot(query)
        if cache.slots[slot, 0] != query:
            length = load_spelling(buffer, batch.chars, start, end)
            for offset in range(length):
                buffer.spelling[offset] = _normalize_char(index, buffer.spelling[offset])
            pool_start = cache.pool_size[0]
            size = _append_candidates(cache, length, ignore_case, index.margin)
            cache.slots[slot, 0], cache.slots[slot, 1] = query, pack_span(pool_start, size)
            if is_symbol(index.properties, batch.chars, start, end):
                cache.symbols[cache.symbol_count[0], 0] = word
                cache.symbols[cache.symbol_count[0], 1] = slot
                cache.symbol_count[0] += 1
                cache.pool_size[0] = pool_start + len(cache.top_tags)
        spans[word] = cache.slots[slot, 1]
        for offset in range(start, end):
            may_need_nfc |= may_change_in_nfc(index.properties, batch.chars[offset])
    return has_references or may_need_nfc


@kernel(cost=3.0)
def fill_keys(batch: Batch, index: WordIndex, ignore_case: bool, keys: NDArray[np.int64]) -> bool:
    """Write to `keys` the cased or lowercased key that `fill_spans` would use for each word.

    Return whether a word may have an HTML character reference.
    """
    has_references = False
    for word in range(len(keys)):
        keys[word], has_reference = _hash_word(batch, word, ignore_case, index)
        has_references |= has_reference
    return has_references


@jit_inline
def write_queries(batch: Batch, index: WordIndex, queries: NDArray[np.int64]) -> bool:
    """Fill `queries`, and return whether a word may have an HTML character reference."""
    can_ignore_case, has_references = index.case_mode != CASE_SENSITIVE, False
    for sentence in range(len(batch.sentences) - 1):
        start, end = as_unsigned(batch.sentences[sentence]), batch.sentences[sentence + 1]
        ignore_case = can_ignore_case and is_case_uninformative(batch, start, end, index)
        for word in range(start, end):
            # The first word of a sentence is capitalized regardless of its tag.
            if ignore_case or (
                word == start and can_ignore_case and _is_title_case(batch, word, index)
            ):
                key, has_reference = _hash_word(batch, word, True, index)
                queries[word] = 2 * key + 1
            else:
                key, has_reference = _hash_word(batch, word, False, index)
                queries[word] = 2 * key
            has_references |= has_reference
    return has_references


@jit_inline
def _lookup_words(batch: Batch, index: WordIndex, cache: UnknownWordCache, spans: Spans) -> None:
    """Replace each query in `spans` with the word's span, or with ~query (negative) if unknown."""
    has_lexicon = not is_empty(index.lexicon)
    has_untagged = not is_empty(index.untagged)
    for word in range(len(spans)):
        if is_compiled() and word + _PREFETCH_DISTANCE < len(spans):
            prefetch_key(index.known, spans[word + _PREFETCH_DISTANCE] >> 1)
        query = spans[word]
        key = query >> 1
        span = lookup_key(index.known, key)
        # A symbol that occurs only in untagged text is treated as unknown, because its entry
        # mostly reflects the unknown-word model.
        if has_untagged:
            start, end = batch.starts[word], batch.ends[word]
            if is_symbol(index.properties, batch.chars, start, end):
                span = span if lookup_key(index.untagged, key) == MISSING else MISSING
        if has_lexicon:
            lexicon_span = lookup_key(index.lexicon, _hash_word(batch, word, False, index)[0])
            if lexicon_span == MISSING:
                lexicon_span = lookup_key(index.lexicon, key)
            if lexicon_span != MISSING:
                span = lexicon_span
        spans[word] = ~query if span == MISSING else span
        if is_compiled():
            prefetch(cache.slots, 2 * _get_cache_slot(query) * (span == MISSING))


@jit_inline
def _get_cache_slot(query: int) -> int:
    """Return the slot of `query` in an `UnknownWordCache`. The high bits are the best mixed."""
    return query >> 48 & CACHE_SLOT_COUNT - 1


@jit_inline
def _append_candidates(
    cache: UnknownWordCache, length: int, ignore_case: bool, margin: float
) -> int:
    """Append the candidates of the word in `cache.buffer` to `cache.pool`. Return their count."""
    buffer, states = cache.buffer, cache.states
    if is_compiled():
        prefetch_profiles(buffer, length)
    profile = lookup_profile(buffer, 0, length)
    variant_summary = 0 if ignore_case else get_tag_summary(profile)
    feature_count = extract_features(buffer, length, ignore_case, variant_summary)
    score_unknown_word(cache.model, buffer, length, feature_count, cache.scores)
    size = select_top_tags(cache.scores, find_max(cache.scores) - margin, cache.top_tags)
    word_class = get_word_class(profile) or get_case_class(buffer, length, ignore_case)
    start = cache.pool_size[0]
    for rank in range(size):
        tag = cache.top_tags[rank]
        score = max(min(int(cache.scores[tag]), MAX_SCORE), -MAX_SCORE)
        cache.pool[start + rank] = pack_candidate(score, tag, find_state(states, word_class, tag))
    cache.pool_size[0] = start + size
    return size


@jit_inline
def _hash_word(batch: Batch, word: int, ignore_case: bool, index: WordIndex) -> tuple[int, bool]:
    """Return the word's key, and whether it may have an HTML character reference."""
    start, end = batch.starts[word], batch.ends[word]
    key, has_ampersand = hash_chars(batch.chars, start, end, ignore_case, index)
    has_reference = has_ampersand and may_have_reference(batch.chars, start, end)
    return to_lowercase_key(key) if ignore_case else key, has_reference


@jit_inline
def hash_chars(
    chars: Chars, start: int, end: int, ignore_case: bool, index: WordIndex
) -> tuple[int, bool]:
    """Hash `chars[start:end]`, normalized by `index` and lowercased if `ignore_case` is set.

    Returns:
        The hash, and whether one of the characters is an ampersand.
    """
    key, has_ampersand = EMPTY_KEY, False
    for offset in range(as_unsigned(start), end):
        char = _normalize_char(index, chars[offset])
        key = extend_hash(key, get_lowercase(index.properties, char) if ignore_case else char)
        has_ampersand |= char == AMPERSAND
    return key, has_ampersand


@jit_inline
def _normalize_char(index: WordIndex, char: int) -> int:
    """Map `char` to its normalized form, and then to the variant in the model's vocabulary."""
    if char < 128:
        return char
    char, variants = index.normalized[char], index.character_variants
    return variants[char] if char < len(variants) else char  # type: ignore[no-any-return]


@jit_inline
def _is_title_case(batch: Batch, word: int, index: WordIndex) -> bool:
    """Whether the word is one uppercase letter, or starts with one followed by a lowercase one."""
    start, end = batch.starts[word], batch.ends[word]
    if start == end or get_kind(index.properties, batch.chars[start]) != UPPER:
        return False
    return end - start == 1 or get_kind(index.properties, batch.chars[start + 1]) == LOWER


@jit_inline
def is_case_uninformative(batch: Batch, first_word: int, end_word: int, index: WordIndex) -> bool:
    """Whether the sentence is all lowercase, all uppercase or in title case."""
    capitalized_count = uppercase_count = lowercase_count = long_lowercase_count = 0
    for word in range(first_word, end_word):
        start, end = batch.starts[word], batch.ends[word]
        kind = get_kind(index.properties, batch.chars[start]) if start < end else MARK
        if kind in (LETTER, UNSPACED):
            return False
        if kind == UPPER:
            capitalized_count += 1
            second_char = batch.chars[min(start + 1, end - 1)]
            uppercase_count += get_kind(index.properties, second_char) != LOWER
        elif kind == LOWER:
            lowercase_count += 1
            long_lowercase_count += end - start >= _MIN_LONG_WORD_LENGTH
        if capitalized_count and long_lowercase_count and index.case_mode != CASE_INSENSITIVE:
            return False
    if index.case_mode == CASE_INSENSITIVE or capitalized_count == 0:
        return True
    is_uppercase = lowercase_count == 0 and uppercase_count == capitalized_count > 1
    return is_uppercase or capitalized_count >= max(4, 2 * lowercase_count)
