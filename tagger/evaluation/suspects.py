"""Ranking of probable annotation errors, from the predictions of held-out models."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import NO_TAG, Offsets, Tags
from tagger.core.columns import COLUMNS
from tagger.evaluation.column_matching import compare_features
from tagger.evaluation.scores import Scores
from tagger.evaluation.statistics import Counts

SUSPECT_KEYS = ["file", "line", "sentence", "position", "left", "word", "right", "column"]
SUSPECT_KEYS += ["gold", "predicted", "confidence", "times_gold", "times_predicted"]
FEATURE_DIFF_KEYS = ["gold_only", "predicted_only"]

_MIN_UNCERTAINTY = 0.005  # A lower uncertainty only means that the other tags were pruned.
_PRIOR_WEIGHT = 5  # The pseudo-count that smooths a word's tag counts.


def find_suspects(scores: Scores, limit: int | None = None) -> list[dict[str, Any]]:
    """List the words on which the models disagree with the gold, most probable error first.

    Ranking by confidence alone would put rare but correct uses of a word first. So the odds of the
    gold tag are the model's uncertainty, multiplied by the relative frequency of the two tags in
    the rest of the corpus: for the same word, and for words with the same gold values in the other
    columns. The counts of a rare word back off to the models' rate of the same confusion. An
    annotation error may affect several columns, so another column can only lower the odds.

    Args:
        scores: The pooled scores of one column.
        limit: The maximum number of words, or None for all.

    Returns:
        A dict per word with the `SUSPECT_KEYS` and, for FEATS, the `FEATURE_DIFF_KEYS`.
        `times_gold` and `times_predicted` count the word's other occurrences with each of the two
        tags. The list is empty if `scores` has no confidences.
    """
    if scores.confidence is None:
        return []
    corpus, indices = scores.corpus, np.flatnonzero(scores.is_error)
    words = Tags.from_strings([word.lower() for word in corpus.batch.words()])
    gold_counts, predicted_counts = _count_tags_in_group(scores, words.ids, indices)
    error_counts, correct_counts = _count_tags_in_group(scores, scores.predicted_ids, indices)
    error_rate = (error_counts + 1) / (error_counts + correct_counts + 1)
    odds = 1 - scores.confidence[indices] + _MIN_UNCERTAINTY
    odds = odds * (gold_counts + _PRIOR_WEIGHT * error_rate) / (predicted_counts + _PRIOR_WEIGHT)
    for column, (_, value_ids) in corpus.tags.items():
        if column != scores.column and not COLUMNS[column].is_word_form:
            gold_support, predicted_support = _count_tags_in_group(scores, value_ids, indices)
            agreement = np.minimum((gold_support + 1) / (predicted_support + 1), 1)
            odds *= np.where(value_ids[indices] == NO_TAG, 1, agreement)

    order = np.argsort(odds, kind="stable")[:limit]
    gold_values, predicted_values = scores.get_original_values(indices[order])
    records = []
    for error_index, gold, predicted in zip(order, gold_values, predicted_values, strict=True):
        index = indices[error_index]
        record = {
            **corpus.get_location(index),
            **corpus.get_context(index),
            "column": scores.column,
            "gold": gold,
            "predicted": predicted,
            "confidence": min(float(scores.confidence[index]), 1.0),
            "times_gold": int(gold_counts[error_index]),
            "times_predicted": int(predicted_counts[error_index]),
        }
        if scores.spec.is_feature_set:
            record.update(zip(FEATURE_DIFF_KEYS, compare_features(gold, predicted), strict=True))
        records.append(record)
    return records


def _count_tags_in_group(
    scores: Scores, group_ids: NDArray[np.int32], indices: Offsets
) -> tuple[Counts, Counts]:
    """For each error, count the other words in its group with its gold and its predicted tag."""
    group_offsets = group_ids.astype(np.int64) * len(scores.tag_names)
    sorted_keys = np.sort((group_offsets + scores.gold_ids)[scores.is_scored])

    def count_words(tag_ids: NDArray[np.int32]) -> Counts:
        keys = group_offsets[indices] + tag_ids[indices]
        return sorted_keys.searchsorted(keys, "right") - sorted_keys.searchsorted(keys, "left")

    return count_words(scores.gold_ids) - 1, count_words(scores.predicted_ids)
