"""Fitting of the unknown-word model to rare words, which are the most similar to unseen ones."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets, compute_offsets
from tagger.core.characters import DIGIT, LETTER, UNSPACED, UPPER, Chars, get_kinds
from tagger.core.hashing import HashTable, Keys, build_hash_table, factorize_keys
from tagger.core.jit import jit_inline, kernel
from tagger.pos.estimation.regression import fit_weights
from tagger.pos.scores import pack_candidate, quantize_scores
from tagger.pos.settings import Settings
from tagger.pos.sparse_counts import Ints, SparseCounts, SparseMatrix, sum_by_index
from tagger.pos.states import BARE
from tagger.pos.unknown_words import UnknownWordWeights
from tagger.pos.vocabulary import Vocabulary
from tagger.pos.word_features import (
    MAX_FEATURES,
    FeatureBuffer,
    create_feature_buffer,
    extract_features,
    load_spelling,
    pack_profile,
    pack_tag_summary,
)

_MAX_EXAMPLES = 80_000
_MAX_PRUNING_THRESHOLD = 0.25  # A word sums many small weights, so more pruning costs accuracy.
_MIN_SECOND_TAG_FRACTION = 0.15
_MIN_FREQUENT_COUNT = 3
_MIN_ALPHANUMERIC_FRACTION = 0.05


class VocabularyEntries(NamedTuple):
    """The entries of a vocabulary, with the inputs of their unknown-word features.

    Attributes:
        chars: The concatenated code points of the entries.
        offsets: Entry e is `chars[offsets[e] : offsets[e + 1]]`.
        word_count: The number of cased entries. The lowercased entries follow them.
        keys: The hash key of each entry.
        profiles: The profile (tag summary and word class) of each entry's lowercased word.
        variant_summaries: The tag summary of each entry's other case variants, whose counts are
            those of its lowercased word minus those of the entry.
        profile_table: Maps the key of a lowercased word to its profile.
    """

    chars: Chars
    offsets: Offsets
    word_count: int
    keys: Keys
    profiles: NDArray[np.int64]
    variant_summaries: NDArray[np.int64]
    profile_table: HashTable

    @classmethod
    def from_counts(
        cls, tagged: SparseCounts, vocabulary: Vocabulary, word_classes: Ints | int = BARE
    ) -> Self:
        """Compute the feature inputs of every entry.

        Args:
            tagged: The tagged emission counts, keyed by (word, tag).
            vocabulary: The vocabulary that the word ids refer to.
            word_classes: The word class of each lowercased word. The features do not depend on it.

        Returns:
            The entries, in vocabulary order.
        """
        (words, tags), counts = tagged
        lowercase_ids, keys = vocabulary.lowercase_ids, vocabulary.compute_keys()
        lowercase_counts = SparseCounts.from_columns([lowercase_ids[words], tags], counts)
        summaries = _summarize_tags(lowercase_counts, vocabulary.lowercase_count)
        profiles = pack_profile(summaries, word_classes)
        matrix = SparseMatrix.from_sparse_counts(lowercase_counts, vocabulary.lowercase_count)
        pooled = matrix.take_rows(lowercase_ids)
        totals = SparseCounts(np.array([pooled.get_row_indices(), pooled.columns]), pooled.values)
        variant_counts = SparseCounts.sum_tables([totals, tagged.scale_counts(-1)])
        variant_counts = variant_counts.select_rows(variant_counts.counts > 1e-6)
        return cls(
            chars=vocabulary.entries.chars,
            offsets=compute_offsets(vocabulary.entries.lengths),
            word_count=vocabulary.word_count,
            keys=keys,
            profiles=np.append(profiles[lowercase_ids], profiles),
            variant_summaries=_summarize_tags(variant_counts, len(keys)),
            profile_table=build_hash_table(keys[vocabulary.word_count :], profiles),
        )


def _summarize_tags(table: SparseCounts, word_count: int) -> NDArray[np.int64]:
    """Return the tag summary of each word in `table`, which is keyed by (word, tag).

    A summary has the most frequent tag, the second one if it has `_MIN_SECOND_TAG_FRACTION` of the
    word's count, and whether that count reaches `_MIN_FREQUENT_COUNT`.
    """
    ((words, tags), counts), ranks = table.rank_rows()
    totals = sum_by_index(words, counts, word_count)
    top_tags, second_tags = np.zeros((2, word_count), np.int64)
    top_tags[words[ranks == 0]] = tags[ranks == 0] + 1
    is_second = (ranks == 1) & (counts >= _MIN_SECOND_TAG_FRACTION * totals[words])
    second_tags[words[is_second]] = tags[is_second] + 1
    is_frequent = totals >= _MIN_FREQUENT_COUNT
    return np.asarray(pack_tag_summary(top_tags, second_tags, is_frequent.astype(int)))


def count_entry_tags(emissions: SparseCounts, vocabulary: Vocabulary) -> SparseMatrix:
    """Count the tags of each vocabulary entry.

    A lowercased entry has the counts of all its case variants. It has none if it starts with a
    letter that has no case, because a sentence with such a letter is never lowercased.

    Args:
        emissions: Counts keyed by (word, tag).
        vocabulary: The vocabulary that the word ids refer to.

    Returns:
        The counts, of shape (entries, tags).
    """
    (words, tags), counts = emissions
    entry_ids = vocabulary.lowercase_ids[words] + vocabulary.word_count
    lowercase_counts = SparseCounts.from_columns([entry_ids, tags], counts)
    kinds = vocabulary.get_initial_kinds()[lowercase_counts.keys[0]]
    lowercase_counts = lowercase_counts.select_rows((kinds != LETTER) & (kinds != UNSPACED))
    table = SparseCounts.concatenate_rows([emissions, lowercase_counts])
    return SparseMatrix.from_sparse_counts(table, len(vocabulary.entries.lengths))


def fit_unknown_word_model(
    entries: VocabularyEntries,
    counts: SparseMatrix,
    settings: Settings,
    tag_count: int,
    epoch_count: int,
) -> UnknownWordWeights:
    """Fit P(tag | spelling). Each rare entry is one example, regardless of its frequency.

    Args:
        entries: The vocabulary entries.
        counts: The result of `count_entry_tags` for the tagged counts.
        settings: Supplies `rare_count` and the pruning threshold `smallest_score`.
        tag_count: The number of tags.
        epoch_count: The number of passes over the examples.

    Returns:
        The pruned and quantized weights.
    """
    entry_ids = select_rare_entries(counts, settings.rare_count)
    keys, examples = build_feature_matrix(entries, entry_ids)
    targets = counts.take_rows(entry_ids).normalize_rows()
    weights = fit_weights(examples, targets, len(keys), tag_count, epoch_count)
    threshold = min(settings.smallest_score, _MAX_PRUNING_THRESHOLD)
    order = np.argsort(keys)
    weights = weights.select_entries(abs(weights.values) >= threshold).take_rows(order)
    keys, sizes = keys[order], np.diff(weights.row_offsets)
    cells = pack_candidate(quantize_scores(weights.values), weights.columns.astype(np.int64), 0)
    is_symbol_tag = _find_symbol_tags(entries, counts, tag_count)
    return UnknownWordWeights(keys[sizes > 0], sizes[sizes > 0], cells, is_symbol_tag)


def select_rare_entries(counts: SparseMatrix, max_count: int) -> Offsets:
    """Select the entries to use as training examples.

    Args:
        counts: Counts of shape (entries, tags).
        max_count: The maximum total count of a rare entry. If no entry is that rare, those with
            the smallest positive count are selected.

    Returns:
        The entry ids, evenly subsampled to at most `_MAX_EXAMPLES`.
    """
    totals = sum_by_index(counts.get_row_indices(), counts.values)
    threshold = max(max_count, totals[totals > 0].min(initial=np.inf))
    entry_ids = np.flatnonzero((totals > 0) & (totals <= threshold))
    return entry_ids[:: len(entry_ids) // _MAX_EXAMPLES + 1]


def build_feature_matrix(entries: VocabularyEntries, entry_ids: Ints) -> tuple[Keys, SparseMatrix]:
    """Extract the features of selected entries.

    Args:
        entries: The vocabulary entries.
        entry_ids: The entry for each row of the matrix.

    Returns:
        The distinct feature keys, and a binary matrix of shape (entry_ids, feature keys).
    """
    keys = np.empty(len(entry_ids) * MAX_FEATURES, np.int64)
    sizes = np.empty(len(entry_ids), np.int64)
    run_kernel = _fill_feature_matrix.select_implementation(len(entry_ids))
    buffer = create_feature_buffer(entries.profile_table)
    total = run_kernel(entries, entry_ids, buffer, keys, sizes)
    first_indices, columns = factorize_keys(keys[:total])
    matrix = SparseMatrix(compute_offsets(sizes), columns.astype(np.int64), np.ones(total))
    return keys[first_indices], matrix


@jit_inline
def load_entry(entries: VocabularyEntries, entry: int, buffer: FeatureBuffer) -> tuple[int, int]:
    """Write the characters and feature keys of one entry to a buffer.

    Args:
        entries: The vocabulary entries.
        entry: The entry id.
        buffer: The feature buffer to overwrite.

    Returns:
        The number of characters and the number of features.
    """
    start, end = entries.offsets[entry], entries.offsets[entry + 1]
    length = load_spelling(buffer, entries.chars, start, end)
    ignore_case = entry >= entries.word_count
    return length, extract_features(buffer, length, ignore_case, entries.variant_summaries[entry])


@kernel(cost=80.0)
def _fill_feature_matrix(
    entries: VocabularyEntries, entry_ids: Ints, buffer: FeatureBuffer, keys: Keys, sizes: Offsets
) -> int:
    """Write each entry's features to `keys` and their number to `sizes`. Return the total."""
    offset = 0
    for row, entry in enumerate(entry_ids):
        sizes[row] = load_entry(entries, entry, buffer)[1]
        for feature in range(sizes[row]):
            keys[offset + feature] = buffer.keys[feature]
        offset += sizes[row]
    return offset


def _find_symbol_tags(
    entries: VocabularyEntries, counts: SparseMatrix, tag_count: int
) -> NDArray[np.bool_]:
    """Mark the tags for which few tokens contain a letter or digit, such as punctuation tags."""
    kinds = get_kinds(entries.chars)
    cumulative_counts = compute_offsets(((kinds >= UPPER) & (kinds <= DIGIT)).view(np.uint8))
    is_alphanumeric = (np.diff(cumulative_counts[entries.offsets]) > 0)[counts.get_row_indices()]
    alphanumeric_totals = sum_by_index(counts.columns, counts.values * is_alphanumeric, tag_count)
    totals = sum_by_index(counts.columns, counts.values, tag_count)
    return alphanumeric_totals < _MIN_ALPHANUMERIC_FRACTION * totals
