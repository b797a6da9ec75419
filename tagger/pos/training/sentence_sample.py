"""A bounded sample of a tagged corpus: the sentences with the smallest hashes.

The sample does not depend on the order of the sentences, or on their division into batches. It has
either every copy of a repeated sentence or none.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import NO_TAG, Batch, Offsets, Tagged, Tags, compute_offsets
from tagger.core.columns import CHUNK, LEMMA, Column
from tagger.core.hashing import Keys, extend_hash, hash_strings
from tagger.core.strings import StringArray
from tagger.pos.counts import (
    Counts,
    count_ngrams,
    expand_words,
    factorize_words,
    intern_strings,
    join_tag,
    split_tags,
)
from tagger.pos.sparse_counts import Ints, gather_item_indices
from tagger.pos.training.corpus_statistics import JOINT_COLUMNS, join_all_columns

MAX_SAMPLE_WORDS = 1_000_000
_MAX_SENTENCE_LENGTH = 500  # A longer sentence is split, so that it can be divided among folds.
_DROPPED_BITS = 22  # Leaves 40 bits of a key, so that the sum of many cannot overflow.


class SentenceSample(NamedTuple):
    """Dictionary-encoded tagged sentences.

    Attributes:
        words: The word of each word id.
        word_ids: The word id of each token.
        tags: The joint tag of each token, from `join_all_columns`.
        lemmas: The lemma of each token.
        chunks: The chunk tag of each token.
        sentences: The token offset of each sentence, followed by the token count.
        hashes: The hash of each sentence's words.
    """

    words: Sequence[str]
    word_ids: NDArray[np.int32]
    tags: Tags
    lemmas: Tags
    chunks: Tags
    sentences: Offsets
    hashes: Keys

    def take_sentences(self, indices: Ints) -> SentenceSample:
        """Return the sentences at `indices`, with the same word ids and tag ids."""
        tokens = gather_item_indices(self.sentences, indices)
        tags, lemmas, chunks = (Tags(names, ids[tokens]) for names, ids in self.get_layers())
        sentences = compute_offsets(np.diff(self.sentences)[indices])
        word_ids, hashes = self.word_ids[tokens], self.hashes[indices]
        return SentenceSample(self.words, word_ids, tags, lemmas, chunks, sentences, hashes)

    def get_layers(self) -> tuple[Tags, Tags, Tags]:
        """Return `tags`, `lemmas` and `chunks`."""
        return self.tags, self.lemmas, self.chunks

    def select_tagged(self, columns: Sequence[Column], names: Sequence[str]) -> SentenceSample:
        """Return the sentences in which `project_tags` finds at least one tag."""
        is_tagged = self.project_tags(columns, names).ids != NO_TAG
        return self.take_sentences(
            np.flatnonzero(np.diff(compute_offsets(is_tagged)[self.sentences]))
        )

    def split_into_folds(self, fold_count: int) -> list[SentenceSample]:
        """Divide the sentences by hash, so that the copies of a sentence are in the same fold."""
        folds = self.hashes % fold_count
        return [self.take_sentences(np.flatnonzero(folds == fold)) for fold in range(fold_count)]

    def drop_duplicates(self, columns: Sequence[Column]) -> SentenceSample:
        """Return the sentences that differ in their words or in `columns`, in a canonical order."""
        names = StringArray.pack_strings(self._project_names(columns))
        tag_hashes = _hash_sentences(hash_strings(*names)[self.tags.ids], self.sentences)
        keys = extend_hash(extend_hash(self.hashes, 0), tag_hashes)
        return self.take_sentences(np.unique(keys, return_index=True)[1])

    def to_batch(self) -> Batch:
        """Return the words as a `Batch`."""
        return expand_words(self.words, self.word_ids, self.sentences)

    def project_tags(self, columns: Sequence[Column], names: Sequence[str]) -> Tags:
        """Return each token's joint tag of `columns`, or `NO_TAG` if that is not in `names`."""
        return Tags(self._project_names(columns), self.tags.ids).remap_ids(names)

    def _project_names(self, columns: Sequence[Column]) -> tuple[str, ...]:
        values = dict(zip(JOINT_COLUMNS, split_tags(self.tags.names), strict=True))
        rows = zip(*(values[column].strings() for column in columns), strict=True)
        return tuple(map(join_tag, rows))

    def count_ngrams(self, columns: Sequence[Column], names: Sequence[str]) -> Counts:
        """Count the sentences for the stage that has `columns` and the tags `names`."""
        tags = self.project_tags(columns, names)
        return count_ngrams(self.words, self.word_ids, tags, self.sentences)


class SentenceSampler:
    """Collects a `SentenceSample` from a stream of batches.

    Args:
        max_words: The maximum number of tokens in the sample.
    """

    def __init__(self, max_words: int = MAX_SAMPLE_WORDS) -> None:
        self._max_words = max_words
        self._word_index: dict[str, int] = {}
        self._layer_indices: list[dict[str, int]] = [{}, {}, {}]
        self._hash_limit = np.iinfo(np.int64).max  # Sampled sentences have smaller hashes.
        self._parts: list[SentenceSample] = []
        self._word_count = 0

    def add(self, tagged: Tagged) -> None:
        """Offer the sentences of `tagged` to the sample."""
        batch, tags = tagged.batch, join_all_columns(tagged)
        words, word_ids = factorize_words(batch)
        word_keys = hash_strings(*StringArray.pack_strings(words))[word_ids]
        sentences = _split_long_sentences(batch.sentences)
        hashes = _hash_sentences(word_keys, sentences)
        word_ids = intern_strings(self._word_index, words)[word_ids]
        untagged = Tags.create_untagged(batch.word_count)
        layers = [tags, tagged.tags.get(LEMMA, untagged), tagged.tags.get(CHUNK, untagged)]
        for position, (names, ids) in enumerate(layers):
            new_ids = np.append(intern_strings(self._layer_indices[position], names), NO_TAG)
            layers[position] = Tags((), new_ids.astype(np.int32)[ids])
        part = SentenceSample((), word_ids, layers[0], layers[1], layers[2], sentences, hashes)
        self._parts.append(part.take_sentences(np.flatnonzero(hashes < self._hash_limit)))
        self._word_count += len(self._parts[-1].word_ids)
        if self._word_count > 2 * self._max_words:
            self._merge_parts()

    def get_sample(self) -> SentenceSample | None:
        """Return the sample, or None if it has no words."""
        if self._parts:
            self._merge_parts()
        if not self._word_count:
            return None
        sample = self._parts[0]
        tags, lemmas, chunks = (
            Tags(tuple(index), layer.ids)
            for index, layer in zip(self._layer_indices, sample.get_layers(), strict=True)
        )
        return sample._replace(
            words=list(self._word_index), tags=tags, lemmas=lemmas, chunks=chunks
        )

    def _merge_parts(self) -> None:
        """Replace the parts with one that has at most `max_words` tokens."""
        lengths = np.concatenate([np.diff(part.sentences) for part in self._parts])
        merged = SentenceSample(
            words=(),
            word_ids=np.concatenate([part.word_ids for part in self._parts]),
            tags=Tags((), np.concatenate([part.tags.ids for part in self._parts])),
            lemmas=Tags((), np.concatenate([part.lemmas.ids for part in self._parts])),
            chunks=Tags((), np.concatenate([part.chunks.ids for part in self._parts])),
            sentences=compute_offsets(lengths),
            hashes=np.concatenate([part.hashes for part in self._parts]),
        )
        order = np.argsort(merged.hashes)
        excess = order[np.cumsum(lengths[order]) > self._max_words]
        self._hash_limit = int(merged.hashes[excess].min(initial=self._hash_limit))
        self._parts = [merged.take_sentences(order[merged.hashes[order] < self._hash_limit])]
        self._word_count = len(self._parts[0].word_ids)


def _compute_positions(sentences: Offsets) -> Offsets:
    """Return each token's index in its sentence."""
    return np.arange(sentences[-1]) - np.repeat(sentences[:-1], np.diff(sentences))


def _split_long_sentences(sentences: Offsets) -> Offsets:
    """Return offsets of non-empty sentences with at most `_MAX_SENTENCE_LENGTH` tokens."""
    starts = np.flatnonzero(_compute_positions(sentences) % _MAX_SENTENCE_LENGTH == 0)
    return np.append(starts, sentences[-1])


def _hash_sentences(token_keys: Keys, sentences: Offsets) -> Keys:
    """Return a hash of each sentence's `token_keys`, which depends on their order."""
    keys = extend_hash(token_keys, _compute_positions(sentences))
    keys = extend_hash(keys, keys >> 31)  # Otherwise the sum is nearly the same for any order.
    totals = np.diff(compute_offsets(keys >> _DROPPED_BITS)[sentences])
    hashes: Keys = extend_hash(totals, 0) >> _DROPPED_BITS
    return hashes
