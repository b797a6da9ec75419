"""Projection of a corpus's joint counts of all columns onto the stages of a model.

Which columns a corpus has is decided here, from the sum of its batches, so that the model does not
depend on how the corpus is divided into files or batches.

`ColumnValues` maps each column that the corpus has to its value in each joint tag, or "" if none.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tagger.core.batch import NO_TAG, Tags
from tagger.core.columns import BLANK, COLUMNS, TAG_COLUMNS, Column
from tagger.core.errors import InputError
from tagger.pos.counts import KEY_TYPES, Counts, NgramCounts, join_tag, remap_ids, split_tags
from tagger.pos.decoding.constraints import CooccurrenceCounts
from tagger.pos.estimation.lemma_counts import LemmaCounts
from tagger.pos.settings import Settings
from tagger.pos.sparse_counts import SparseCounts, sum_by_index
from tagger.pos.training.corpus_statistics import JOINT_COLUMNS, CorpusStatistics
from tagger.pos.training.stage_layout import (
    LEMMA_INPUTS,
    MIN_SUPPORT_RATIO,
    Columns,
    compute_support,
    order_stages,
    plan_stages,
)

ColumnValues = dict[Column, list[str]]
_MIN_UNANNOTATED_FRACTION = 0.25


def project_statistics(
    statistics: CorpusStatistics, settings: Settings, primary_column: Column | None = None
) -> CorpusStatistics:
    """Convert the joint counts of `CorpusStatistics.from_tagged` to counts for each stage.

    Args:
        statistics: The statistics of a whole corpus.
        settings: The settings of the model to be built.
        primary_column: The part-of-speech column to join features to. By default, the one that
            `order_stages` puts first.

    Returns:
        The statistics with counts by stage, and with their co-occurrence counts.

    Raises:
        InputError: `settings.joint_tags` is set, and many words have only one part of speech.
    """
    if not statistics.counts:
        return statistics
    joint, lemmas = statistics.counts[JOINT_COLUMNS], statistics.lemmas
    values: ColumnValues = {}
    for column, tags in zip(JOINT_COLUMNS, split_tags(joint.tags), strict=True):
        if not any(tags.names):
            continue
        values[column] = tags.strings()
        if COLUMNS[column].blank_is_value and not _has_unannotated_sentences(joint, values[column]):
            values[column] = [value or BLANK for value in values[column]]
            lemmas = _fill_lemma_blanks(lemmas, column)

    counts = {}
    for columns in plan_stages(values.keys() & set(TAG_COLUMNS), settings):
        counts[columns] = _project_counts(joint, values, columns)
    if TAG_COLUMNS in counts:
        _check_joint_coverage(joint, values, counts[TAG_COLUMNS])
    if counts and primary_column is None:
        supports = {columns: compute_support(counts[columns]) for columns in counts}
        primary_column = order_stages(list(counts), supports)[0][0]
    for columns in plan_stages(values, settings, primary_column):
        if columns not in counts and (projected := _project_counts(joint, values, columns)).tags:
            counts[columns] = projected
    cooccurrences = _count_cooccurrences(joint, values)
    return statistics._replace(counts=counts, cooccurrences=cooccurrences, lemmas=lemmas)


def _project_counts(joint: Counts, values: ColumnValues, columns: Columns) -> Counts:
    """Return the counts of `columns`, omitting n-grams with a token that lacks one of them."""
    rows = zip(*(values[column] for column in columns), strict=True)
    tags = Tags.from_strings([join_tag(row) if all(row) else None for row in rows])
    if np.array_equal(tags.ids, np.arange(len(joint.tags))):  # No rows are merged or omitted.
        return Counts(joint.words, tags.names, joint.tagged)
    missing_id = len(tags.names)
    tag_ids = np.where(tags.ids == NO_TAG, missing_id, tags.ids)
    tables = []
    for table, key_types in zip(joint.tagged, KEY_TYPES, strict=True):
        projected = remap_ids(table, key_types, np.arange(len(joint.words)), tag_ids)
        tag_keys = projected.keys[[key_type == "t" for key_type in key_types]]
        complete_rows = projected.select_rows((tag_keys != missing_id).all(axis=0))
        tables.append(SparseCounts.from_columns(*complete_rows))
    return Counts(joint.words, tags.names, NgramCounts(*tables))


def _has_unannotated_sentences(joint: Counts, values: Sequence[str]) -> bool:
    """Return whether the sentences with no value in a column were left unannotated.

    They were if the other sentences predict a value for more than `_MIN_UNANNOTATED_FRACTION` of
    their tokens. In fully annotated treebanks that fraction is at most 0.2.

    `values` is "" for the joint tags of those sentences, and BLANK for a blank in any other.
    """
    (word_ids, tag_ids), counts = joint.tagged.emissions
    is_annotated = np.array([value != "" for value in values])[tag_ids]
    has_value = np.array([value not in ("", BLANK) for value in values])[tag_ids]
    annotated_counts = sum_by_index(word_ids, counts * is_annotated)
    value_counts = sum_by_index(word_ids, counts * has_value)
    empty_counts = sum_by_index(word_ids, counts * ~is_annotated)
    is_shared = annotated_counts > 0
    value_rates = value_counts[is_shared] / annotated_counts[is_shared]
    expected_count = (empty_counts[is_shared] * value_rates).sum()
    return bool(expected_count > _MIN_UNANNOTATED_FRACTION * empty_counts[is_shared].sum())


def _fill_lemma_blanks(lemmas: LemmaCounts, column: Column) -> LemmaCounts:
    if column not in LEMMA_INPUTS:
        return lemmas
    index = 2 + LEMMA_INPUTS.index(column)
    filled: LemmaCounts = Counter()
    for row, count in lemmas.items():
        filled[*row[:index], row[index] or BLANK, *row[index + 1 :]] += count
    return filled


def _check_joint_coverage(joint: Counts, values: ColumnValues, stage_counts: Counts) -> None:
    """Raise InputError if a stage of both parts of speech would discard many tokens of either."""
    both_count = stage_counts.tagged.emissions.counts.sum()
    for column in TAG_COLUMNS:
        has_value = np.array([value != "" for value in values[column]])
        (_, tag_ids), counts = joint.tagged.emissions
        word_count = counts[has_value[tag_ids]].sum()
        if both_count < MIN_SUPPORT_RATIO * word_count:
            raise InputError(
                f"with joint_tags=True, UPOS and XPOS are learned together, but only "
                f"{both_count:,.0f} of the {word_count:,.0f} words with {column.upper()} have "
                "both: train with joint_tags=False"
            )


def _count_cooccurrences(joint: Counts, values: ColumnValues) -> CooccurrenceCounts:
    cooccurrences: CooccurrenceCounts = Counter()
    if len(values) > 1:
        for tag_id, count in enumerate(joint.count_tags().values()):
            pairs = [(column, row[tag_id]) for column, row in values.items() if row[tag_id]]
            cooccurrences[tuple(sorted(pairs))] += int(count)
    return cooccurrences
