"""Additive counts of words and tags: the sufficient statistics of an HMM.

Negative ids in a table's keys are sentinels. `BOUNDARY` is the word or tag at a sentence boundary.
`ANY_CAPITALIZED`, `ANY_UNCAPITALIZED` and `ANY_CASELESS` stand for any word without word-specific
states that is capitalized, is not, or had its case ignored.

Classic Baum-Welch multiplies its expected counts by `CLASSIC_WEIGHT`. They then dominate the tagged
counts, which matter only for words and tags that are absent from the untagged text.
"""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import NO_TAG, Batch, Offsets, Tags
from tagger.core.characters import normalize_text
from tagger.core.hashing import factorize_keys, hash_strings
from tagger.core.strings import StringArray
from tagger.pos.sparse_counts import Ints, SparseCounts, SparseCountsAccumulator, group_rows

MAX_TAGS = 4000
CLASSIC_WEIGHT = 1e9
BOUNDARY, ANY_CAPITALIZED, ANY_UNCAPITALIZED, ANY_CASELESS = -1, -2, -3, -4
_WORD_SENTINELS = np.arange(-4, 0)
_VALUE_SEPARATOR = "\x1f"


class NgramCounts(NamedTuple):
    """Count tables over consecutive tokens a, b, c. Each sentence is padded with `BOUNDARY`.

    Attributes:
        emissions: Keyed by (word, tag).
        trigrams: Keyed by (tag of a, word b, tag of b, tag of c).
        bigrams: Keyed by (word b, tag of b, word c, tag of c).
    """

    emissions: SparseCounts
    trigrams: SparseCounts
    bigrams: SparseCounts

    def scale_counts(self, weight: float) -> NgramCounts:
        """Return the tables with every count multiplied by `weight`."""
        return NgramCounts(*(table.scale_counts(weight) for table in self))


KEY_TYPES = ("wt", "twtt", "wtwt")  # For each table, which key fields are words and which are tags.
EMPTY_NGRAM_COUNTS = NgramCounts(*(SparseCounts.create_empty(len(types)) for types in KEY_TYPES))


class Counts(NamedTuple):
    """The counts of one HMM.

    Attributes:
        words: The word of each word id, after `normalize_text`.
        tags: The tag of each tag id.
        tagged: The counts from tagged data.
        expected: The expected counts from Baum-Welch. They are stored separately because only
            tagged data determines the frequent words and trains the unknown-word model.
        is_classic: Whether `expected` overrides `tagged`, as after classic Baum-Welch.
    """

    words: Sequence[str]
    tags: Sequence[str]
    tagged: NgramCounts = EMPTY_NGRAM_COUNTS
    expected: NgramCounts = EMPTY_NGRAM_COUNTS
    is_classic: bool = False

    @property
    def has_sentences(self) -> bool:
        """False for counts that come from a lexicon alone."""
        return len(self.tagged.trigrams.counts) > 0

    @property
    def anchor(self) -> NgramCounts:
        """The counts that new data is weighted against: `expected` if classic, else `tagged`."""
        return self.expected if self.is_classic else self.tagged

    def combine_counts(self) -> NgramCounts:
        """Return the weighted sum of `tagged` and `expected`, from which the HMM is estimated."""
        if not len(self.expected.emissions.counts):
            return self.tagged
        expected = self.expected.scale_counts(CLASSIC_WEIGHT if self.is_classic else 1)
        return NgramCounts(*map(SparseCounts.sum_tables, zip(self.tagged, expected, strict=True)))

    def count_tags(self) -> dict[str, float]:
        """Return the frequency of each tag in the tagged data, in tag id order."""
        frequencies = self.tagged.emissions.sum_by_field(1, len(self.tags))
        return dict(zip(self.tags, frequencies.tolist(), strict=True))


def join_tag(values: Iterable[str]) -> str:
    """Return the joint tag for `values`, which has one value per column."""
    return _VALUE_SEPARATOR.join(values)


def join_tag_columns(columns: Sequence[Tags], keep_partial: bool = False) -> Tags:
    """Combine several tag columns into one column of joint tags.

    Args:
        columns: Tag columns for the same tokens.
        keep_partial: If True, a missing value is joined as "". Otherwise its token has no tag.

    Returns:
        The joint tag of each token.
    """
    if len(columns) == 1:
        return columns[0]
    indices, group_ids = group_rows([column.ids for column in columns])
    rows = zip(*(Tags(names, ids[indices]).strings("") for names, ids in columns), strict=True)
    joint = Tags.from_strings([join_tag(row) if keep_partial or all(row) else None for row in rows])
    return Tags(joint.names, joint.ids[group_ids])


def split_tags(tags: Sequence[str]) -> list[Tags]:
    """Split joint tags into their columns. This is the inverse of `join_tag`.

    Args:
        tags: Joint tags.

    Returns:
        For each column, the value of each of `tags`.
    """
    columns = zip(*(tag.split(_VALUE_SEPARATOR) for tag in tags), strict=False)
    return [Tags.from_strings(column) for column in columns]


def factorize_words(batch: Batch) -> tuple[list[str], NDArray[np.int32]]:
    """Encode the tokens of a batch as word ids.

    Args:
        batch: The tokens to encode.

    Returns:
        The distinct words after `normalize_text`, and each token's index in that list.
    """
    first_indices, word_ids = factorize_keys(hash_strings(batch.chars, batch.starts, batch.ends))
    distinct = batch._replace(starts=batch.starts[first_indices], ends=batch.ends[first_indices])
    return list(map(normalize_text, distinct.words())), word_ids


def expand_words(words: Sequence[str], word_ids: Ints, sentences: Offsets) -> Batch:
    """Build the batch whose token i is `words[word_ids[i]]`: the inverse of `factorize_words`."""
    return Batch(*StringArray.pack_strings(words).take(word_ids), sentences)


def count_ngrams(words: Sequence[str], word_ids: Ints, tags: Tags, sentences: Offsets) -> Counts:
    """Count the n-grams of tagged sentences, omitting those that contain an untagged token.

    Args:
        words: The word of each word id.
        word_ids: The word id of each token.
        tags: The tag of each token.
        sentences: The token offset of each sentence, followed by the token count.

    Returns:
        Counts in which only `tagged` is filled.
    """
    untagged_id, is_tagged = len(tags.names), tags.ids != NO_TAG
    boundaries = np.unique(sentences)  # An empty sentence adds no boundary.
    word = np.insert(word_ids, boundaries, BOUNDARY)
    tag = np.insert(np.where(is_tagged, tags.ids, untagged_id), boundaries, BOUNDARY)
    previous_tag = np.where(tag == BOUNDARY, BOUNDARY, np.roll(tag, 1))
    trigrams = SparseCounts.from_columns([previous_tag[:-1], word[:-1], tag[:-1], tag[1:]])
    bigrams = SparseCounts.from_columns([word[:-1], tag[:-1], word[1:], tag[1:]])
    ngrams = NgramCounts(
        emissions=SparseCounts.from_columns([word_ids[is_tagged], tags.ids[is_tagged]]),
        trigrams=trigrams.select_rows((trigrams.keys[[0, 2, 3]] != untagged_id).all(axis=0)),
        bigrams=bigrams.select_rows((bigrams.keys[[1, 3]] != untagged_id).all(axis=0)),
    )
    return Counts(words, tags.names, ngrams)


class CountsAccumulator:
    """A running sum of `Counts`, with memory proportional to the number of distinct n-grams.

    Words and tags are merged by name. The sum is classic if any of its terms is.
    """

    def __init__(self) -> None:
        self._word_index: dict[str, int] = {}
        self._tag_index: dict[str, int] = {}
        self._tagged = [SparseCountsAccumulator(len(key_types)) for key_types in KEY_TYPES]
        self._expected = [SparseCountsAccumulator(len(key_types)) for key_types in KEY_TYPES]
        self._is_classic = False

    def add(self, counts: Counts) -> None:
        """Add `counts` to the sum."""
        self._is_classic |= counts.is_classic
        word_ids = intern_strings(self._word_index, counts.words)
        tag_ids = intern_strings(self._tag_index, counts.tags)
        for totals, ngrams in ((self._tagged, counts.tagged), (self._expected, counts.expected)):
            for total, table, key_types in zip(totals, ngrams, KEY_TYPES, strict=True):
                total.add(remap_ids(table, key_types, word_ids, tag_ids))

    def get_total(self) -> Counts:
        """Return the sum. Words and tags are sorted, so it does not depend on the input order."""
        words, tags = sorted(self._word_index), sorted(self._tag_index)
        word_ids = np.argsort([self._word_index[word] for word in words])
        tag_ids = np.argsort([self._tag_index[tag] for tag in tags])

        def merge_rows(total: SparseCountsAccumulator, key_types: str) -> SparseCounts:
            rows = remap_ids(total.get_rows(), key_types, word_ids, tag_ids)
            return SparseCounts.from_columns(*rows)

        tagged = NgramCounts(*map(merge_rows, self._tagged, KEY_TYPES, strict=True))
        expected = NgramCounts(*map(merge_rows, self._expected, KEY_TYPES, strict=True))
        return Counts(words, tags, tagged, expected, self._is_classic)


def sum_counts(terms: Iterable[Counts]) -> Counts:
    """Return the sum of `terms`, with words and tags merged by name and sorted."""
    accumulator = CountsAccumulator()
    for counts in terms:
        accumulator.add(counts)
    return accumulator.get_total()


def subtract_counts(total: Counts, part: Counts) -> Counts:
    """Remove tagged counts from a sum that includes them.

    Args:
        total: The sum.
        part: The counts to remove.

    Returns:
        The remaining counts, without the tags that no longer occur.
    """
    difference = sum_counts([total, part._replace(tagged=part.tagged.scale_counts(-1))])
    tagged = NgramCounts(*(table.select_rows(table.counts > 1e-6) for table in difference.tagged))
    is_used = tagged.emissions.sum_by_field(1, len(difference.tags)) > 0
    word_ids, tag_ids = np.arange(len(difference.words)), np.cumsum(is_used) - 1
    is_kept = np.append(is_used, True)  # `BOUNDARY` indexes the last item.

    def drop_unused_tags(table: SparseCounts, key_types: str) -> SparseCounts:
        tag_keys = table.keys[[key_type == "t" for key_type in key_types]]
        table = table.select_rows(is_kept[tag_keys].all(axis=0))
        return remap_ids(table, key_types, word_ids, tag_ids)

    return difference._replace(
        tags=list(compress(difference.tags, is_used)),
        tagged=NgramCounts(*map(drop_unused_tags, tagged, KEY_TYPES, strict=True)),
        expected=NgramCounts(*map(drop_unused_tags, difference.expected, KEY_TYPES, strict=True)),
    )


def intern_strings(index: dict[str, int], strings: Iterable[str]) -> NDArray[np.int32]:
    """Look up the id of each string, assigning the next free id to a new one.

    Args:
        index: A mapping from string to id. It is updated in place.
        strings: The strings to look up.

    Returns:
        The id of each string.
    """
    return np.array([index.setdefault(string, len(index)) for string in strings], np.int32)


def remap_ids(table: SparseCounts, key_types: str, word_ids: Ints, tag_ids: Ints) -> SparseCounts:
    """Replace the word and tag ids in the keys of a table.

    Sentinels are unchanged: they are negative, so they index copies appended to the mappings.

    Args:
        table: The table to remap.
        key_types: For each key field, "w" for a word or "t" for a tag.
        word_ids: The new id of each word id.
        tag_ids: The new id of each tag id.

    Returns:
        The same rows with new keys, neither merged nor sorted.
    """
    mappings = {"w": np.append(word_ids, _WORD_SENTINELS), "t": np.append(tag_ids, BOUNDARY)}
    keys = [mappings[key_type][ids] for key_type, ids in zip(key_types, table.keys, strict=True)]
    return SparseCounts(np.array(keys, np.int32), table.counts)
