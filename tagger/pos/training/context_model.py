"""Prediction of a word's tags from its spelling and its neighbors in untagged text.

The unknown-word model is refitted with additional features: the relative frequency of each tag and
each very frequent word on either side of the word, and of its capitalization. The fit is to tagged
words, so it learns how reliable each feature is, which expected counts alone cannot show.
"""

import numpy as np

from tagger.core.characters import UPPER
from tagger.pos.counts import Counts, intern_strings
from tagger.pos.estimation.regression import fit_weights, predict_probabilities
from tagger.pos.estimation.unknown_word_estimator import (
    VocabularyEntries,
    build_feature_matrix,
    count_entry_tags,
    select_rare_entries,
)
from tagger.pos.settings import Settings
from tagger.pos.sparse_counts import Ints, SparseCounts, SparseMatrix, sum_by_index
from tagger.pos.states import GENERIC_CLASS_COUNT, States
from tagger.pos.training.e_step import LEFT, ExpectedStatistics
from tagger.pos.vocabulary import Vocabulary

MAX_EXAMPLE_FREQUENCY = 100  # More frequent words are not representative of unknown ones.
_FEATURE_WORD_COUNT = 100
_FEATURE_SCALE = 3.0  # Relative to the spelling features, whose value is 1.
_WORDS_PER_BLOCK = 4000  # Bounds the memory of the dense probability matrix.


def predict_unknown_word_tags(
    counts: Counts, statistics: ExpectedStatistics, states: States, settings: Settings
) -> SparseCounts:
    """Compute P(tag | spelling, neighbors) for the words that are absent from the tagged data.

    One feature matrix has a row for each training example, and then for each such word.

    Args:
        counts: The counts whose tagged words are the training examples.
        statistics: The result of the E-step, with neighbor counts.
        states: The states that the neighbor counts refer to.
        settings: Probabilities up to `candidate_ratio` are omitted.

    Returns:
        The probabilities, keyed by (index in `statistics.words`, tag).
    """
    word_index = {word: word_id for word_id, word in enumerate(counts.words)}
    word_ids = intern_strings(word_index, statistics.words)
    vocabulary = Vocabulary.from_words(list(word_index))
    tagged, tag_count = counts.tagged.emissions, len(counts.tags)
    word_tags = count_entry_tags(tagged, vocabulary).take_rows(np.arange(vocabulary.word_count))
    example_ids = select_rare_entries(word_tags, MAX_EXAMPLE_FREQUENCY)
    unknown_indices = np.flatnonzero(np.diff(word_tags.row_offsets)[word_ids] == 0)

    entry_ids: Ints = np.append(example_ids, word_ids[unknown_indices])
    entries = VocabularyEntries.from_counts(tagged, vocabulary)
    keys, spelling = build_feature_matrix(entries, entry_ids)
    context = _build_context_features(statistics, word_ids, vocabulary, states).take_rows(entry_ids)
    rows = np.append(spelling.get_row_indices(), context.get_row_indices())
    order = np.argsort(rows, kind="stable")
    columns = np.append(spelling.columns, context.columns + len(keys))[order]
    values = np.append(spelling.values, context.values)[order]
    matrix = SparseMatrix.from_coordinates(rows, columns, values, len(entry_ids))
    examples = matrix.take_rows(np.arange(len(example_ids)))
    targets = word_tags.take_rows(example_ids).normalize_rows()
    weights = fit_weights(examples, targets, int(columns.max(initial=0)) + 1, tag_count)

    tables = [SparseCounts.create_empty(2)]
    for start in range(0, len(unknown_indices), _WORDS_PER_BLOCK):
        block = np.arange(start, min(start + _WORDS_PER_BLOCK, len(unknown_indices)))
        features = matrix.take_rows(len(example_ids) + block)
        probabilities = predict_probabilities(features, weights, tag_count)
        rows, tags = np.nonzero(probabilities > settings.candidate_ratio)
        words = unknown_indices[block[rows]]
        tables.append(SparseCounts.from_columns([words, tags], probabilities[rows, tags]))
    return SparseCounts.sum_tables(tables)


def _build_context_features(
    statistics: ExpectedStatistics, word_ids: Ints, vocabulary: Vocabulary, states: States
) -> SparseMatrix:
    """Build a matrix of shape (words, features), pooling the case variants of each word.

    Features 0 and 1 count uncapitalized and capitalized tokens that are not sentence-initial. Each
    tag, and each of the `_FEATURE_WORD_COUNT` most frequent words, then has one feature per side.
    """
    (words, sides, neighbor_states), counts = statistics.neighbors
    words, tags = word_ids[words], states.tags[neighbor_states]
    lowercase_ids, row_count = vocabulary.lowercase_ids[words], vocabulary.lowercase_count
    classes = np.minimum(
        states.compute_classes()[neighbor_states], GENERIC_CLASS_COUNT + _FEATURE_WORD_COUNT
    )
    is_medial = (sides == LEFT) & (tags != states.tag_count_with_boundary - 1)
    is_capitalized = vocabulary.get_initial_kinds()[words[is_medial]] == UPPER
    tag_features = 2 + 2 * tags + sides
    class_features = 2 + 2 * (states.tag_count_with_boundary + classes) + sides
    rows = np.concatenate([lowercase_ids[is_medial], lowercase_ids, lowercase_ids])
    columns = np.concatenate([is_capitalized, tag_features, class_features])
    weights = np.concatenate([counts[is_medial], counts, counts])
    (rows, columns), feature_counts = SparseCounts.from_columns([rows, columns], weights)
    frequencies = sum_by_index(lowercase_ids, counts, row_count) / 2  # Two neighbors per token.
    values = _FEATURE_SCALE * np.sqrt(feature_counts / (frequencies[rows] + 0.3))
    matrix = SparseMatrix.from_coordinates(rows, columns, values, row_count)
    return matrix.take_rows(vocabulary.lowercase_ids)
