"""The lemmas of a user's lexicon, which replace those that the lemmatizer predicts.

A word selects an entry by the decoder's keys, so it is normalized as it is for the lexicon's tags.
The word's tags then select one of that entry's rows.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tagger.core.batch import NO_TAG, Batch, Tags
from tagger.core.characters import LOWER, get_kind, to_lowercase
from tagger.core.columns import TAG_COLUMNS, Column
from tagger.core.hashing import (
    EMPTY_KEY,
    MISSING,
    HashTable,
    Keys,
    build_hash_table,
    extend_hash,
    factorize_keys,
    lookup_key,
)
from tagger.core.jit import jit_inline, kernel
from tagger.core.strings import Mask
from tagger.pos.decoding.decoder import Decoder
from tagger.pos.decoding.lattice import WordIndex, hash_chars, write_queries
from tagger.pos.lemmatization.replacement import replace_lemmas_at

type LemmaRow = tuple[str, str, str]  # (UPOS, XPOS, lemma). An empty tag matches every tag.


class LemmaOverrides(NamedTuple):
    """The lemmas of a lexicon, in their serialized form.

    Attributes:
        rows_by_word: The rows of each normalized word.
        upos_by_xpos: The UPOS tags that each XPOS tag implies, for input that has no XPOS.
    """

    rows_by_word: Mapping[str, Sequence[LemmaRow]]
    upos_by_xpos: Mapping[str, Sequence[str]]

    def select_lemma(self, word: str, upos: str, xpos: str) -> str | None:
        """Return the lemma of the most specific row of `word` that matches its tags, if any.

        `upos` or `xpos` is empty if the word has no tag in that column.
        """
        best_rank, best_lemma = 0, None
        for row_upos, row_xpos, lemma in self.rows_by_word[word]:
            if row_upos and row_upos != upos:
                continue
            if row_xpos and row_xpos == xpos:
                rank = 6 if row_upos else 5
            elif row_upos:
                rank = 3 if row_xpos else 4
            elif row_xpos:
                is_implied = not xpos and upos in self.upos_by_xpos.get(row_xpos, ())
                rank = 2 if is_implied else 0
            else:
                rank = 1
            if rank > best_rank:
                best_rank, best_lemma = rank, lemma
        return best_lemma


class LemmaOverrideIndex:
    """Finds the overrides of a batch's words. It is thread-safe.

    Args:
        overrides: The lexicon's lemmas.
        decoder: The decoder of the model's first stage, which defines the keys of words.
    """

    def __init__(self, overrides: LemmaOverrides, decoder: Decoder) -> None:
        self._overrides, self._word_index = overrides, decoder.index
        self._words = list(overrides.rows_by_word)
        batch = Batch.from_sentences([self._words])
        cased_keys = decoder.compute_keys(batch)
        lowercase_keys = decoder.compute_keys(batch, ignore_case=True)
        # Where case is ignored, "Lisbon" also matches "lisbon", but "US" must not match "us".
        is_lowercase = np.array([word == to_lowercase(word) for word in self._words], np.bool_)
        is_unknown = ~np.isin(lowercase_keys, decoder.tables.emissions.keys)
        caseless_ids = np.append(np.flatnonzero(is_lowercase), np.flatnonzero(is_unknown))
        keys = np.append(cased_keys, lowercase_keys[caseless_ids])
        entry_ids = np.append(np.arange(len(cased_keys)), caseless_ids)
        keys, first_indices = np.unique(keys, return_index=True)
        self._table = build_hash_table(keys, entry_ids[first_indices])

    def replace_lemmas(self, batch: Batch, tags: Mapping[Column, Tags], lemmas: Tags) -> Tags:
        """Apply the overrides. Each distinct combination of entry and tags is resolved once.

        Args:
            batch: The words.
            tags: The words' tags. Any column may be missing.
            lemmas: The words' predicted lemmas.

        Returns:
            Each word's override, or else its item of `lemmas`.
        """
        entry_ids = np.empty(batch.word_count, np.int64)
        is_lowercase = np.array([*map(str.islower, lemmas.names)], np.bool_)[lemmas.ids]
        normalized = batch.decode_references().normalize_nfc()
        run_kernel = _find_entries.select_implementation(len(entry_ids))
        run_kernel(normalized, self._word_index, self._table, is_lowercase, entry_ids)
        indices = np.flatnonzero(entry_ids != MISSING)
        if not len(indices):
            return lemmas
        untagged = Tags.create_untagged(batch.word_count)
        columns = [tags.get(column, untagged) for column in TAG_COLUMNS]
        keys = extend_hash(np.full(len(indices), EMPTY_KEY), entry_ids[indices])
        for column in (*columns, lemmas):
            keys = extend_hash(keys, column.ids[indices] - NO_TAG)
        first_indices, query_ids = factorize_keys(keys)
        queries = indices[first_indices]
        upos, xpos, predicted = (
            Tags(names, ids[queries]).strings(missing="") for names, ids in (*columns, lemmas)
        )
        selected = []
        for index, entry_id in enumerate(entry_ids[queries].tolist()):
            lemma = self._overrides.select_lemma(self._words[entry_id], upos[index], xpos[index])
            selected.append(lemma or predicted[index])
        return replace_lemmas_at(lemmas, indices, Tags(tuple(selected), query_ids).strings())


@kernel(cost=10.0)
def _find_entries(
    batch: Batch, index: WordIndex, table: HashTable, has_lowercase_lemma: Mask, entry_ids: Keys
) -> None:
    """Write each word's value in `table`, or `MISSING`, to `entry_ids`."""
    write_queries(batch, index, entry_ids)
    for word in range(len(entry_ids)):
        query, start, end = entry_ids[word], batch.starts[word], batch.ends[word]
        cased_key = hash_chars(batch.chars, start, end, False, index)[0]
        entry_id = lookup_key(table, cased_key)
        # An entry in the word's own case takes precedence, even if it has only tags.
        if entry_id == MISSING and lookup_key(index.lexicon, cased_key) == MISSING:
            if query & 1:
                entry_id = lookup_key(table, query >> 1)
            elif has_lowercase_lemma[word] or _is_unknown_uppercase(batch, word, cased_key, index):
                entry_id = lookup_key(table, hash_chars(batch.chars, start, end, True, index)[0])
        entry_ids[word] = entry_id


@jit_inline
def _is_unknown_uppercase(batch: Batch, word: int, cased_key: int, index: WordIndex) -> bool:
    """Whether the word has no lowercase letter, and is not a known acronym such as "US"."""
    for offset in range(batch.starts[word], batch.ends[word]):
        if get_kind(index.properties, batch.chars[offset]) == LOWER:
            return False
    return lookup_key(index.known, cased_key) == MISSING
