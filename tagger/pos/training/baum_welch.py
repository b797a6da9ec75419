"""Baum-Welch: re-estimation of one stage from untagged text, in rounds of E-step and M-step."""

from collections.abc import Callable, Iterator
from itertools import compress

from tagger.pos.counts import Counts, sum_counts
from tagger.pos.stage import Stage
from tagger.pos.training.context_model import MAX_EXAMPLE_FREQUENCY
from tagger.pos.training.e_step import EStep, ExpectedStatistics
from tagger.pos.training.m_step import (
    compute_anchored_counts,
    compute_classic_counts,
    compute_known_fraction,
)

EStepRunner = Callable[[EStep], ExpectedStatistics]
RoundResults = Iterator[tuple[Stage, float | None]]

_MIN_KNOWN_FRACTION = 0.5


def iter_anchored_rounds(
    initial: Stage, run_e_step: EStepRunner, round_count: int, early_stopping: bool
) -> RoundResults:
    """Run anchored Baum-Welch, which adds weighted expected counts to the initial counts.

    Args:
        initial: The stage to refine.
        run_e_step: Applies an `EStep` to the whole text and sums the results.
        round_count: The maximum number of rounds.
        early_stopping: If True, stop after one round when most tokens of the text are absent
            from the tagged data. The anchor is then too weak to keep a second round from drifting.

    Yields:
        `initial` and then the stage after each round, each with None as its log-likelihood.
    """
    stage, counts = initial, initial.load_counts()
    frequencies = counts.tagged.emissions.sum_by_field(0)
    frequent_words = frozenset(compress(counts.words, frequencies > MAX_EXAMPLE_FREQUENCY))
    yield initial, None
    for _ in range(round_count):
        statistics = run_e_step(EStep(stage, classic=False, frequent_words=frequent_words))
        new_counts = compute_anchored_counts(counts, statistics, stage.tables, initial.settings)
        stage = _rebuild_stage(initial, new_counts)
        yield stage, None
        if early_stopping and compute_known_fraction(counts, statistics) < _MIN_KNOWN_FRACTION:
            return


def iter_classic_rounds(initial: Stage, run_e_step: EStepRunner, round_count: int) -> RoundResults:
    """Run classic Baum-Welch, in which the expected counts replace the initial counts.

    With add-k smoothing, new words all use the unknown word's column of B, which overstates the
    likelihood. So each is given a separate column before the initial likelihood is computed.

    Near a local maximum, score quantization can lose more likelihood than a round gains. A textbook
    model is left unchanged by such a round.

    Args:
        initial: The stage to refine.
        run_e_step: Applies an `EStep` to the whole text and sums the results.
        round_count: The number of rounds.

    Yields:
        `initial` and then the stage after each round, each with the text's log-likelihood.
    """
    stage, counts = initial, initial.load_counts()
    statistics = run_e_step(EStep(initial, classic=True))
    if not initial.settings.is_witten_bell:
        extended_counts = sum_counts([counts, Counts(statistics.words, ())])
        statistics = run_e_step(EStep(_rebuild_stage(initial, extended_counts), classic=True))
    yield initial, statistics.log_likelihood
    for _ in range(round_count):
        new_counts = compute_classic_counts(counts, statistics, stage.tables)
        new_stage = _rebuild_stage(initial, new_counts)
        new_statistics = run_e_step(EStep(new_stage, classic=True))
        is_no_worse = new_statistics.log_likelihood >= statistics.log_likelihood
        if is_no_worse or not initial.settings.is_textbook:
            stage, statistics = new_stage, new_statistics
        yield stage, statistics.log_likelihood


def _rebuild_stage(stage: Stage, counts: Counts) -> Stage:
    """Re-estimate `stage`, reusing its unknown-word model, which depends only on tagged counts."""
    weights = stage.tables.emissions.weights
    return Stage.from_counts(stage.columns, counts, stage.settings, stage.lexicons, weights)
