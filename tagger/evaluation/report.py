"""The evaluation report: a system's scores on a gold corpus, as tables, JSON or HTML."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from tagger.core.batch import NO_TAG, VocabularyCoverage
from tagger.core.columns import Column
from tagger.core.errors import InputError
from tagger.core.terminal import escape_controls
from tagger.evaluation.alignment import align_words, check_same_words
from tagger.evaluation.column_matching import count_column_tags, match_columns
from tagger.evaluation.corpus import Corpus
from tagger.evaluation.scores import Comparison, Confusion, Scores
from tagger.evaluation.statistics import MatchCounts
from tagger.evaluation.text_report import MAX_ERROR_TYPES, format_report
lazy from tagger.evaluation.html_report import render_html

MAX_HEAT_MAP_TAGS = 24  # With more tags, the counts in the cells are too small to read.
_MAX_BLANK_FRACTION = 0.005  # Most treebanks have a few blank lemmas, which need no note.
_MIN_WORDS_FOR_COPY_NOTE = 2000  # A perfect score on fewer words is plausible.


class Prediction(NamedTuple):
    """A system's output on a gold corpus.

    Attributes:
        name: The system's name.
        corpus: The output. If it has `tokens`, the system segmented the running text itself.
        coverage: For each column, the model's vocabulary coverage of the gold words.
        notes: Warnings to include in the report.
    """

    name: str
    corpus: Corpus
    coverage: Mapping[Column, VocabularyCoverage] = {}
    notes: Sequence[str] = ()


@dataclass(frozen=True, repr=False)
class Report:
    """A system's scores on a gold corpus, as returned by `tagger.evaluate`.

    `report["xpos"]` returns the `Scores` of one column. Printing a report shows its summary tables
    and notes, and a notebook displays it as HTML.

    Attributes:
        system: The name of the evaluated system.
        gold: The name of the gold corpus.
        columns: The `Scores` of each scored column, by name.
        notes: Warnings about conditions that may make the scores misleading.
        segmentation: On running text, the `precision`, `recall` and `f1` of "tokens", "sentences"
            and "words". Otherwise None.
        against: The report of the reference system in a comparison. Otherwise None.
        comparisons: The `Comparison` of each column that both systems have. Empty without a
            reference system.
        column: The name of the default column, which is the first of `columns`.
        accuracy: The accuracy of the default column, from 0 to 1.
        per_tag: The default column's `Scores.per_tag`: precision, recall and F1 for each tag.
        confusion: The default column's `Scores.confusion`: the confusion matrix.
        errors: The default column's `Scores.errors`: each error with its context.
    """

    system: str
    gold: str
    columns: Mapping[Column, Scores]
    notes: Sequence[str] = ()
    segmentation: Mapping[str, MatchCounts] | None = None
    against: Report | None = None
    comparisons: Mapping[Column, Comparison] = field(default_factory=dict)

    def __getitem__(self, column: Column) -> Scores:
        return self.columns[column]

    @property
    def column(self) -> Column:
        return next(iter(self.columns))

    @property
    def accuracy(self) -> float:
        return self[self.column].accuracy

    @property
    def per_tag(self) -> pd.DataFrame:
        return self[self.column].per_tag

    @property
    def confusion(self) -> pd.DataFrame:
        return self[self.column].confusion

    @property
    def errors(self) -> pd.DataFrame:
        return self[self.column].errors

    def to_dict(self) -> dict[str, Any]:
        """Return the report as the JSON-serializable dict that `tagger evaluate --json` prints."""
        batch = self[self.column].corpus.batch
        against = None
        if reference := self.against:
            against = {"system": reference.system, "segmentation": reference._dump_segmentation()}
        return {
            "system": self.system,
            "gold": self.gold,
            "words": batch.word_count,
            "sentences": batch.sentence_count,
            "column": self.column,
            "accuracy": self.accuracy,
            "notes": list(self.notes),
            "segmentation": self._dump_segmentation(),
            "against": against,
            "columns": {
                column: _dump_scores(scores, self.comparisons.get(column))
                for column, scores in self.columns.items()
            },
        }

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Render the report as a self-contained HTML page.

        Args:
            path: A file to write the page to, if any.

        Returns:
            The HTML.
        """
        return render_html("page.html", self.to_dict(), path=path)

    def table(self) -> str:
        """Return the summary metrics and the most frequent errors as plain text, without notes."""
        return format_report(self.to_dict())

    def __repr__(self) -> str:
        return "\n\n".join([self.table(), *map(escape_controls, self.notes)])

    def _repr_html_(self) -> str:
        return render_html("notebook.html", self.to_dict())

    def _dump_segmentation(self) -> dict[str, Any] | None:
        segmentation = self.segmentation or {}
        return {unit: counts.to_dict() for unit, counts in segmentation.items()} or None


def score_prediction(
    gold: Corpus, gold_name: str, prediction: Prediction, columns: Sequence[Column] | None = None
) -> Report:
    """Score a prediction against a gold corpus.

    Args:
        gold: The gold corpus.
        gold_name: The name of the gold corpus.
        prediction: The system's output.
        columns: The gold columns to score, or None for all that both sides have.

    Returns:
        The report.

    Raises:
        InputError: If either side is empty, or their words, texts or tag sets do not match.
    """
    name, system, coverage, _ = prediction
    for source, corpus in ((gold_name, gold), (name, system)):
        if not corpus.batch.word_count:
            raise InputError("there are no words to score.", source)
    notes = list(prediction.notes)
    alignment = None if system.tokens is None else align_words(gold, system)
    if alignment is None:
        check_same_words(gold, system)
        if not np.array_equal(gold.batch.sentences, system.batch.sentences):
            notes.append(f"{name} has different sentence boundaries; the gold's are used.")
    gold_counts, system_counts = count_column_tags(gold.tags), count_column_tags(system.tags)
    system_columns, column_notes = match_columns(gold_counts, system_counts, name, columns)
    notes += column_notes
    scores = {}
    for column, match in system_columns.items():
        tags, confidence = system.tags[match], system.confidence.get(match)
        scores[column] = Scores(gold, column, tags, confidence, coverage.get(match), alignment)
        notes += _collect_notes(scores[column])
    return Report(name, gold_name, scores, notes, alignment and alignment.segmentation)


def _collect_notes(scores: Scores) -> list[str]:
    name, notes = scores.column.upper(), []
    blank_count = np.count_nonzero(scores.corpus.tags[scores.column].ids == NO_TAG)
    if scores.spec.is_word_form and blank_count > _MAX_BLANK_FRACTION * scores.words.total:
        notes.append(f"Words with no gold {name} count as correct, as in udeval: {blank_count:,}.")
    if unscored_count := np.count_nonzero(~scores.is_scored):
        notes.append(f"Words with no gold {name} tag are not scored: {unscored_count:,}.")
    has_model = scores.known is not None
    if not has_model and scores.words.correct == scores.words.total >= _MIN_WORDS_FOR_COPY_NOTE:
        notes.append(f"{name} is correct on every word. Was that column copied from the gold?")
    return notes


def compare_reports(report: Report, reference: Report) -> Report:
    """Compare two systems that were scored on the same gold corpus.

    Args:
        report: The report of the evaluated system.
        reference: The report of the reference system.

    Returns:
        A copy of `report` with `against`, `comparisons` and the notes of both reports.

    Raises:
        InputError: If the reports have no column in common.
    """
    comparisons = {}
    for column, scores in report.columns.items():
        if column in reference.columns:
            comparisons[column] = Comparison(scores, reference[column])
    if not comparisons:
        raise InputError(
            f"{report.system} predicts {report.column.upper()} tags and {reference.system} "
            f"predicts {reference.column.upper()} tags, so they cannot be compared."
        )
    notes = list(dict.fromkeys([*report.notes, *reference.notes]))
    return replace(report, notes=notes, against=reference, comparisons=comparisons)


def _dump_scores(scores: Scores, comparison: Comparison | None) -> dict[str, Any]:
    """Serialize a column, with all error types for parts of speech and the most frequent otherwise.

    The other columns can have almost as many error types as errors, and as many values as words.
    """
    confusions = scores.group_errors(scores.is_error)
    tag_matches = {} if scores.spec.is_word_form else scores.tag_matches
    errors = [_dump_error(scores, confusion) for confusion in confusions[:MAX_ERROR_TYPES]]
    heat_map_tags = []
    if scores.spec.is_part_of_speech:
        ranked_tags = [tag for gold, predicted, _ in confusions for tag in (gold, predicted)]
        ranked_tags += sorted(tag_matches, key=lambda tag: -tag_matches[tag].gold)
        heat_map_tags = list(dict.fromkeys(ranked_tags))[:MAX_HEAT_MAP_TAGS]
        for confusion in confusions[MAX_ERROR_TYPES:]:
            has_cell = confusion.gold in heat_map_tags and confusion.predicted in heat_map_tags
            errors.append(_dump_error(scores, confusion, with_examples=has_cell))
    return scores.to_dict() | {
        "calibration": scores.calibration and list(map(dict, scores.calibration.bins)),
        "per_tag": {tag: counts.to_dict() for tag, counts in tag_matches.items()},
        "mapped_tags": heat_map_tags,
        "kinds_of_error": len(confusions),
        "errors": errors,
        "comparison": comparison and _dump_comparison(scores, comparison),
    }


def _dump_comparison(scores: Scores, comparison: Comparison) -> dict[str, Any]:
    fixed = comparison.reference.group_errors(comparison.is_fixed)[:MAX_ERROR_TYPES]
    broken = scores.group_errors(comparison.is_broken)[:MAX_ERROR_TYPES]
    return comparison.to_dict() | {
        "fixed_errors": [_dump_error(comparison.reference, confusion) for confusion in fixed],
        "broken_errors": [_dump_error(scores, confusion) for confusion in broken],
    }


def _dump_error(scores: Scores, confusion: Confusion, with_examples: bool = True) -> dict[str, Any]:
    gold, predicted, indices = confusion
    examples = scores.select_examples(indices) if with_examples else []
    return {"gold": gold, "predicted": predicted, "count": len(indices), "examples": examples}
