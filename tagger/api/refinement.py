"""Baum-Welch refinement of a model on untagged text of any length, with a report of each round."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import IO

import numpy as np

from tagger.api.cards import derive_card
from tagger.api.results import Round
from tagger.core.batch import NO_TAG, Batch, Tagged
from tagger.core.columns import TAG_COLUMNS, Column
from tagger.core.errors import InputError, UsageError
from tagger.core.parallel import Mapper
from tagger.core.tagsets import is_same_tag_set
from tagger.pos.model import Model
from tagger.pos.schema import ROUND_FIELDS, encode_fields
from tagger.pos.sparse_counts import Ints
from tagger.pos.stage import Stage
from tagger.pos.training.baum_welch import RoundResults, iter_anchored_rounds, iter_classic_rounds
from tagger.pos.training.e_step import (
    EncodedBatch,
    EStep,
    ExpectedStatistics,
    encode_batch,
    sum_expected_statistics,
)

# The accuracy of anchored rounds peaks early. With a dev corpus, more rounds can do no harm.
_DEFAULT_ROUNDS, _ROUNDS_WITH_DEV, _UNANCHORED_ROUNDS = 2, 5, 10
_SAMPLE_WORD_COUNT = 30_000  # `Round.changed` is measured on about this many words.


class _SpooledText:
    """Text that is tokenized once and kept in a temporary file, at about four bytes per word.

    Attributes:
        sample: The first batches, with about `_SAMPLE_WORD_COUNT` words.
    """

    def __init__(
        self,
        batches: Iterable[Batch],
        file: IO[bytes],
        mapper: Mapper,
        progress: Callable[[int], object] | None,
    ) -> None:
        self._file, self._mapper, self._progress = file, mapper, progress
        self._batch_count = sample_word_count = 0
        self.sample: list[Batch] = []
        for batch in batches:
            for encoded in encode_batch(batch):
                pickle.dump(encoded, file)
                self._batch_count += 1
                if sample_word_count < _SAMPLE_WORD_COUNT:
                    self.sample.append(encoded.to_batch())
                    sample_word_count += len(encoded.word_ids)
        if not sample_word_count:
            raise InputError("the untagged text has no words")

    def run_e_step(self, e_step: EStep) -> ExpectedStatistics:
        """Run `e_step` on every batch, and sum the results."""
        return sum_expected_statistics(self._mapper(e_step, self._read_batches()))

    def _read_batches(self) -> Iterator[EncodedBatch]:
        self._file.seek(0)
        for _ in range(self._batch_count):
            encoded: EncodedBatch = pickle.load(self._file)
            yield encoded
            if self._progress:
                self._progress(len(encoded.word_ids))


def refine_model(
    model: Model,
    batches: Iterable[Batch],
    gold: list[Tagged],
    *,
    sources: list[str],
    iterations: int | None,
    classic: bool,
    on_round: Callable[[Round], None] | None,
    progress: Callable[[int], object] | None,
    mapper: Mapper,
) -> Model:
    """Refine each part-of-speech stage of `model` in turn, and keep its other parts.

    `Tagger.refine` documents the errors and the remaining arguments.

    Args:
        model: The initial model.
        batches: The untagged text.
        gold: The dev corpus, which may be empty.
        sources: The names of the text's files, for the card.

    Returns:
        The refined model, with the rounds recorded in its card.
    """
    if iterations is not None and not (isinstance(iterations, Integral) and iterations >= 1):
        raise UsageError(f"iterations must be an integer above 0, not {iterations!r}")
    stages = [stage for stage in model.stages if set(stage.columns) <= set(TAG_COLUMNS)]
    columns = [column for stage in stages for column in stage.columns]
    dev_columns = [column for column in columns if _has_gold_tags(model, column, gold)]
    if gold and not dev_columns:
        raise InputError("the dev corpus's tags are not those of the model")

    rounds, best_rounds = list[Round](), dict[Column, int]()
    with tempfile.TemporaryFile() as file:
        text = _SpooledText(batches, file, mapper, progress)
        for stage in sorted(stages, key=lambda stage: set(stage.columns).isdisjoint(dev_columns)):
            column = next((name for name in stage.columns if name in dev_columns), stage.columns[0])
            has_gold = column in dev_columns
            # A stage that the dev corpus cannot score stops at the other stage's best round.
            round_count = best_rounds[dev_columns[0]] if gold and not has_gold else iterations
            previous_ids: Ints | None = None
            best_model, best_accuracy = model, -1.0
            results = _iter_rounds(stage, text, round_count, classic, has_dev=bool(gold))
            for index, (new_stage, log_likelihood) in enumerate(results):
                new_stages = [new_stage if old.name == stage.name else old for old in model.stages]
                trial = model.replace_parts(stages=new_stages)
                tag_ids = _tag_sample(trial, column, text.sample)
                accuracy = _compute_accuracy(trial, column, gold) if has_gold else None
                changed = None if previous_ids is None else float(np.mean(tag_ids != previous_ids))
                rounds.append(Round(column, index, log_likelihood, accuracy, changed))
                if on_round:
                    on_round(rounds[-1])
                if accuracy is None or accuracy > best_accuracy:
                    best_model, best_accuracy = trial, accuracy or 0
                    best_rounds |= dict.fromkeys(stage.columns, index)
                previous_ids = tag_ids
            model = best_model

    entry = {"sources": sources, "classic": classic, "kept": best_rounds}
    entry["rounds"] = [encode_fields(result, ROUND_FIELDS) for result in rounds]
    card = derive_card(model.card)
    return model.with_card(card | {"refinements": [*card.get("refinements", []), entry]})


def _iter_rounds(
    stage: Stage, text: _SpooledText, round_count: int | None, classic: bool, has_dev: bool
) -> RoundResults:
    stops_if_weak = False
    if round_count is None and (classic or not stage.load_counts().has_sentences):
        round_count = _UNANCHORED_ROUNDS
    elif round_count is None:
        round_count, stops_if_weak = _ROUNDS_WITH_DEV if has_dev else _DEFAULT_ROUNDS, not has_dev
    if classic:
        return iter_classic_rounds(stage, text.run_e_step, round_count)
    return iter_anchored_rounds(stage, text.run_e_step, round_count, stops_if_weak)


def _tag_sample(model: Model, column: Column, sample: list[Batch]) -> Ints:
    """Decode the stage of `column` without the earlier stages, to measure its own changes."""
    stage = model.stage_by_column[column]
    tag_ids = [model.decode_stage(stage, batch, input_tags={}).tag_ids for batch in sample]
    return stage.project_tags(np.concatenate(tag_ids), column).ids


def _has_gold_tags(model: Model, column: Column, gold: list[Tagged]) -> bool:
    """Whether `gold` has `column`, with the model's tag set."""
    frequencies: Counter[str] = Counter()
    for tagged in gold:
        if column in tagged.tags:
            frequencies.update(tagged.tags[column].count_tags())
    stage = model.stage_by_column[column]
    return bool(frequencies) and is_same_tag_set(frequencies, stage.get_tag_priors(column))


def _compute_accuracy(model: Model, column: Column, gold: list[Tagged]) -> float:
    correct_count = word_count = 0
    for tagged in gold:
        if column in tagged.tags:
            names, predicted_ids = model.annotate(tagged.batch, [column]).tags[column]
            correct_count += int((predicted_ids == tagged.tags[column].remap_ids(names).ids).sum())
            word_count += int((tagged.tags[column].ids != NO_TAG).sum())
    return correct_count / word_count
