"""Lemmatization by edit rules, selected by the word and its tags.

A known word gets its most frequent rule, and any other word the rule that `ranking` selects.
"""

from collections.abc import Collection, Sequence

import numpy as np

from tagger.core.batch import Batch, Tags
from tagger.core.characters import (
    DIGIT,
    NORMALIZED_FORMS,
    PROPERTIES,
    PUNCTUATION,
    SPACE,
    Chars,
    get_kind,
)
from tagger.core.hashing import (
    MISSING,
    Keys,
    build_hash_table,
    extend_hash,
    factorize_keys,
    hash_string,
    hash_strings,
)
from tagger.core.jit import jit_inline, kernel
from tagger.core.strings import StringArray
from tagger.pos.lemmatization.cache import LemmaCache
from tagger.pos.lemmatization.casing import (
    CAPITALIZE,
    CASING_COUNT,
    KEEP_CASE,
    TITLE_SHAPE,
    TO_LOWERCASE,
    capitalize_initial,
    get_case_shape,
)
from tagger.pos.lemmatization.keys import (
    ANY_TAG,
    CASED_WORD,
    CASING,
    DOTLESS_I,
    GROUP_SEPARATOR,
    KNOWN_LEMMA,
    LOWERCASE_WORD,
    build_lemma_key,
    hash_lowercase,
    hash_lowercase_words,
    hash_tags,
)
from tagger.pos.lemmatization.ranking import MAX_CANDIDATES, predict_rule
from tagger.pos.lemmatization.tables import (
    LemmaIndex,
    LemmaQuery,
    LemmaTables,
    apply_rule,
    can_apply_rule,
    lookup_entry,
)
from tagger.pos.scores import pack_spans
from tagger.pos.sparse_counts import Floats, Ints
from tagger.pos.word_features import is_symbol


class Lemmatizer:
    """Predicts lemmas from words and their tags. It is thread-safe.

    Args:
        tables: The rules and their statistics.
        headwords: More known lemmas, in NFC. They are preferred to those of `tables`.
    """

    def __init__(self, tables: LemmaTables, headwords: Collection[str] = ()) -> None:
        self._max_growth = int(tables.lemma_suffixes.lengths.max(initial=0))
        headword_keys = hash_lowercase_words(Batch.from_sentences([list(headwords)]))
        self._index = LemmaIndex(
            tables=tables,
            entries=build_hash_table(tables.keys, tables.values),
            suffixes=build_hash_table(tables.suffix_keys, pack_spans(tables.sizes)),
            headwords=build_hash_table(headword_keys[factorize_keys(headword_keys)[0]]),
            properties=PROPERTIES,
            normalized=NORMALIZED_FORMS,
            has_dotless_i=build_lemma_key(DOTLESS_I, ANY_TAG, 0) in tables.keys,
        )
        self._free_caches: list[LemmaCache] = []  # A thread removes one while it uses it.

    def predict_lemmas(self, batch: Batch, columns: Sequence[Tags]) -> Tags:
        """Lemmatize a batch. The lemma of each combination of word and tags is cached.

        Args:
            batch: The words.
            columns: The words' tags, in the columns that the lemmatizer was trained with. All
                but the first may have `NO_TAG`.

        Returns:
            Each word's lemma.
        """
        all_tags, first_tag = hash_tags(columns)
        # Without the shift, every word that is spelled as its tag would have the key 0.
        keys = extend_hash(hash_strings(batch.chars, batch.starts, batch.ends) >> 1, all_tags)
        try:
            cache = self._free_caches.pop()
        except IndexError:
            cache = LemmaCache()
        ids = cache.look_up_ids(keys)
        (missing_indices,) = (ids == MISSING).nonzero()
        if len(missing_indices):
            first_indices, query_ids = factorize_keys(keys[missing_indices])
            indices = missing_indices[first_indices]
            words = Batch(batch.chars, batch.starts[indices], batch.ends[indices], batch.sentences)
            new_lemmas = self._compute_lemmas(words, all_tags[indices], first_tag[indices])
            ids[missing_indices] = cache.add_lemmas(keys[indices], new_lemmas).take(query_ids)
        lemmas = cache.build_tags(ids)
        if not cache.is_full:
            self._free_caches.append(cache)
        return lemmas

    def _compute_lemmas(self, batch: Batch, all_tags: Keys, first_tag: Keys) -> list[str]:
        """Return the lemma of each word of `batch`, given its two keys from `hash_tags`."""
        # References to whitespace are kept, because a lemma must not be blank.
        batch = batch.decode_references(keep_spaces=True).normalize_nfc()
        word_count = batch.word_count
        queries = np.array([batch.starts, batch.ends, all_tags, first_tag])
        capacity = int((batch.ends - batch.starts).sum()) + word_count * self._max_growth
        starts, ends = np.empty(word_count, np.int64), np.empty(word_count, np.int64)
        output = StringArray(np.empty(capacity, np.uint32), starts, ends)
        rules, weights = np.empty(MAX_CANDIDATES, np.int64), np.empty(MAX_CANDIDATES)
        casings = np.empty(word_count, np.int64)
        run_kernel = _write_lemmas.select_implementation(word_count)
        size = run_kernel(self._index, batch.chars, queries, rules, weights, output, casings)
        lemmas = StringArray(output.chars[:size], starts, ends).to_list()
        for index in (casings == CAPITALIZE).nonzero()[0].tolist():
            lemmas[index] = capitalize_initial(lemmas[index], self._index.has_dotless_i)
        return lemmas


@kernel(cost=60.0)
def _write_lemmas(
    index: LemmaIndex,
    chars: Chars,
    queries: Keys,
    rules: Ints,
    weights: Floats,
    out: StringArray,
    casings: Ints,
) -> int:
    """Write a lemma and a casing for each column of `queries`. Return the lemmas' total length."""
    size = 0
    for i in range(queries.shape[1]):
        word = LemmaQuery(queries[0, i], queries[1, i], queries[2, i], queries[3, i])
        lemma = out.chars[size:]
        value, casing = _lookup_word(index, chars, word)
        rule = value // CASING_COUNT
        is_known = can_apply_rule(index, chars, word, rule)
        if not is_known and is_symbol(index.properties, chars, word.start, word.end):
            length, casing = apply_rule(index, chars, word, MISSING, True, lemma), KEEP_CASE
        elif not is_known and _is_numeral(index.properties, chars, word):
            length, casing = _copy_numeral(index, chars, word, lemma), KEEP_CASE
        else:
            if not is_known:
                rule = predict_rule(index, chars, word, rules, weights, lemma)
            length = apply_rule(index, chars, word, rule, casing == KEEP_CASE, lemma)
            if not is_known and casing == TO_LOWERCASE:
                key = hash_lowercase(index.properties, index.normalized, lemma, 0, length)
                value = lookup_entry(index, KNOWN_LEMMA, word.first_tag, key)
                casing = max(value, 0) % CASING_COUNT
        out.starts[i], out.ends[i], casings[i] = size, size + length, casing
        size += length
    return size


@jit_inline
def _lookup_word(index: LemmaIndex, chars: Chars, word: LemmaQuery) -> tuple[int, int]:
    """Return the word's item of `LemmaTables.values` (or `MISSING`), and its casing."""
    value = lookup_entry(index, CASED_WORD, word.all_tags, hash_string(chars, word.start, word.end))
    if value != MISSING:
        return value, value % CASING_COUNT
    lowercase_key = hash_lowercase(index.properties, index.normalized, chars, word.start, word.end)
    for tag_key in (word.all_tags, word.first_tag):
        if value == MISSING:
            value = lookup_entry(index, LOWERCASE_WORD, tag_key, lowercase_key)
    if value != MISSING and value % CASING_COUNT == CAPITALIZE:
        return value, CAPITALIZE
    # Back off to the casing of words with the same tag and case shape, then of title-case words.
    for shape in (get_case_shape(index.properties, chars, word.start, word.end), TITLE_SHAPE):
        casing = lookup_entry(index, CASING, word.first_tag, shape)
        if casing != MISSING:
            return value, casing
    return value, KEEP_CASE


@jit_inline
def _is_numeral(properties: Chars, chars: Chars, word: LemmaQuery) -> bool:
    """Whether the word has only digits, punctuation and spaces."""
    for offset in range(word.start, word.end):
        if get_kind(properties, chars[offset]) not in (DIGIT, PUNCTUATION, SPACE):
            return False
    return True


@jit_inline
def _copy_numeral(index: LemmaIndex, chars: Chars, word: LemmaQuery, lemma: Chars) -> int:
    """Copy the word without each `GROUP_SEPARATOR` between a digit and exactly three digits."""
    size = 0
    for offset in range(word.start, word.end):
        end = offset + 1
        is_separator = lookup_entry(index, GROUP_SEPARATOR, ANY_TAG, chars[offset]) != MISSING
        if is_separator and size and get_kind(index.properties, chars[offset - 1]) == DIGIT:
            while end < word.end and get_kind(index.properties, chars[end]) == DIGIT:
                end += 1
        if end != offset + 4:
            lemma[size] = chars[offset]
            size += 1
    return size
