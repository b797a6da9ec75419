"""Estimation of A and π. Each estimate is interpolated with a lower-order one:

    smooth(context; lower) = (count + λ·lower) / (n + λ)
                           = lower  ×  λ / (n + λ)  ×  (1 + count / (λ·lower))

where n is the context's total count. The second factor, the backoff weight, depends only on the
context. The third, the ratio, is 1 for an unseen outcome, so its log is stored in a sparse row.
Witten-Bell smoothing makes λ proportional to the number of distinct outcomes; add-k smoothing makes
it k times the number of tags.

For consecutive states a, b, c with tags ta, tb, t, where c has the word class k:

    bigram       = smooth(tb; P(t))
    by_state     = smooth(b; bigram)
    trigram      = smooth(ta, tb; bigram)
    lift         = (trigram / bigram) ^ 0.65, scaled so that bigram × lift sums to 1 over t
    A(t | ta, b) = smooth(ta, b; by_state × lift)
    P(k | t, b)  = smooth(t, b; smooth(t, tb; P(k | t)))

In the outermost `smooth` of the last two lines, the backoff weight and the ratio are raised to the
power 0.75, so those two are scores that do not sum exactly to 1. Both exponents discount correlated
contexts, such as ta and the word of state b, and were tuned on dev splits. Without word states, A
is the trigram estimate.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets
from tagger.pos.counts import BOUNDARY, NgramCounts
from tagger.pos.row_displacement import pack_rows
from tagger.pos.scores import SCORE_STEP, quantize_scores
from tagger.pos.settings import Settings
from tagger.pos.sparse_counts import Floats, Ints, SparseCounts, group_rows, sum_by_index
from tagger.pos.states import CAPITALIZED, CASELESS, UNCAPITALIZED, WordClasses
from tagger.pos.transitions import Links, Transitions, locate_state_pair, pack_links

_TRIGRAM_EXPONENT, _TOP_LEVEL_EXPONENT = 0.65, 0.75
_SMALL_TAG_SET_SIZE = 64  # Larger tag sets have sparser counts, and get more smoothing.


def estimate_tag_priors(ngrams: NgramCounts, tag_count: int) -> Floats:
    """Estimate the unigram tag distribution.

    Args:
        ngrams: The counts of the stage.
        tag_count: The number of tags, including the sentence boundary.

    Returns:
        P(t) for each tag, with the boundary last.
    """
    counts = sum_by_index(ngrams.trigrams.keys[3] % tag_count, ngrams.trigrams.counts, tag_count)
    if not counts.any():  # The counts come from a lexicon alone.
        counts = ngrams.emissions.sum_by_field(1, tag_count)
        counts[-1] = counts.mean()
    counts += 0.01  # Scores are divided by P(t), so it must not be 0.
    return counts / float(counts.sum())


class _Pseudocounts(NamedTuple):
    """λ = `per_outcome` × (the number of distinct outcomes in a context) + `constant`."""

    per_outcome: float
    constant: float = 0.0


class _SmoothingLevel:
    """One `smooth` of the module's formulas. Rows are summed into (context, outcome) cells.

    In λ, a cell with an expected count below 1 counts as that fraction of a distinct outcome.

    Args:
        context: The context fields of each row.
        outcome: The outcome of each row.
        counts: The count of each row.
        pseudocounts: The definition of λ.
        in_total: A mask of the rows that contribute to their context's n and λ.

    Attributes:
        contexts: The fields of each distinct context.
        log_backoff: ln(λ / (n + λ)) for each distinct context.
        cell_contexts: The context fields of each cell.
        cell_context_ids: Each cell's index in `contexts`.
        cell_outcomes: The outcome of each cell.
        cell_rows: The index of one row of each cell.
        row_cells: The cell index of each row.
    """

    def __init__(
        self,
        context: list[Ints],
        outcome: Ints,
        counts: Floats,
        pseudocounts: _Pseudocounts,
        in_total: NDArray[np.bool_] | bool = True,
    ) -> None:
        self.cell_rows, self.row_cells = group_rows([*context, outcome])
        self._counts = sum_by_index(self.row_cells, counts)
        self.cell_outcomes = outcome[self.cell_rows]
        self.cell_contexts = [field[self.cell_rows] for field in context]
        context_cells, self.cell_context_ids = group_rows(self.cell_contexts)
        self.contexts = tuple(field[context_cells] for field in self.cell_contexts)
        totals = sum_by_index(self.row_cells, counts * in_total)
        outcome_counts = np.maximum(sum_by_index(self.cell_context_ids, np.minimum(totals, 1)), 1)
        self._lambda = pseudocounts.per_outcome * outcome_counts + pseudocounts.constant
        self.log_backoff = -np.log1p(sum_by_index(self.cell_context_ids, totals) / self._lambda)

    def compute_log_ratios(self, log_lower: Floats) -> Floats:
        """Return ln(1 + count / (λ·lower)) for each cell, given ln(lower) for each row."""
        prior_counts = np.exp(log_lower[self.cell_rows]) * self._lambda[self.cell_context_ids]
        return np.log1p(self._counts / prior_counts)

    def compute_log_probabilities(self, log_lower: Floats) -> Floats:
        """Return ln(lower × backoff weight × ratio) for each row, given ln(lower) for each row."""
        log_factors = self.log_backoff[self.cell_context_ids] + self.compute_log_ratios(log_lower)
        return log_lower + log_factors[self.row_cells]


class _TransitionEstimator:
    """Accumulates the log backoff weights and log ratios of each level, then packs them.

    The log ratios that have a tag as their column are in one sparse table. Its rows are, in order:
    one per destination state c, one per source state b (from `state_row_offset`), one per tag pair
    (ta, tb) (from `tag_pair_row_offset`), and one per context (b, ta) (from `context_row_offset`).

    Here `tag_count` includes the sentence boundary, and the `counts` of `tag_log_ratios` and
    `state_log_ratios` are log ratios, keyed by (row, column).
    """

    def __init__(self, ngrams: NgramCounts, classes: WordClasses, settings: Settings) -> None:
        self.ngrams, self.classes, self.settings = ngrams, classes, settings
        self.tag_count = tag_count = classes.states.tag_count_with_boundary
        self.state_tags = classes.states.tags
        self.state_count = len(self.state_tags)
        self.smoothing_scale = math.sqrt(max(1, tag_count / _SMALL_TAG_SET_SIZE))
        if settings.is_witten_bell:
            self.log_prior = np.log(estimate_tag_priors(ngrams, tag_count))
        else:
            self.log_prior = np.log(np.full(tag_count, 1 / (tag_count - 1)))
        self.bigram_scores = np.tile(self.log_prior, (tag_count, 1))
        self.state_backoffs = np.zeros(self.state_count)
        self.tag_pair_backoffs = np.zeros((tag_count, tag_count))
        self.context_keys: tuple[Ints, ...] = (np.zeros(0, int), np.zeros(0, int))
        self.context_backoffs = np.zeros(0)
        self.state_row_offset = self.state_count
        self.tag_pair_row_offset = 2 * self.state_count
        self.context_row_offset = self.tag_pair_row_offset + tag_count * tag_count
        self.tag_log_ratios = [SparseCounts.create_empty(2)]
        self.state_log_ratios = SparseCounts.create_empty(2)

    def add_log_ratios(self, rows: Ints, tags: Ints, log_ratios: Floats) -> None:
        self.tag_log_ratios.append(SparseCounts(np.array([rows, tags], np.int32), log_ratios))

    def add_caseless_rows(self, table: SparseCounts, field: int) -> SparseCounts:
        """Copy each row whose state in key field `field` depends on case, with the caseless state.

        The keys gain a last field, which is 0 in the copies and 1 in the original rows. A context
        of tags alone counts only the originals, so that it does not count those tokens twice.
        """
        word_classes, tags = np.divmod(table.keys[field], self.tag_count)
        is_cased = (word_classes == UNCAPITALIZED) | (word_classes == CAPITALIZED)
        copies = table.select_rows(is_cased)
        copies.keys[field] = CASELESS * self.tag_count + tags[is_cased]
        keys, counts = SparseCounts.concatenate_rows([table, copies])
        is_original = np.arange(len(counts)) < len(is_cased)
        return SparseCounts(np.vstack([keys, is_original]), counts)

    def estimate_tag_transitions(self) -> None:
        """Estimate A(t | ta, b).

        `BOUNDARY` is -1 in the counts, so `% tag_count` maps it to the last tag. The trigram
        level's backoff weight is the factor that renormalizes bigram × lift to sum to 1.
        """
        tag_count, settings, trigrams = self.tag_count, self.settings, self.ngrams.trigrams
        if settings.is_witten_bell:
            pseudocounts = _Pseudocounts(settings.backoff_weight * self.smoothing_scale)
        else:
            pseudocounts = _Pseudocounts(0, settings.positive_add_k * (tag_count - 1))
        if not settings.has_end_transition:
            trigrams = trigrams.select_rows(trigrams.keys[3] != BOUNDARY)
        (ta, word, tb, t), counts = trigrams
        columns = [ta % tag_count, self.classes.find_states(word, tb), t % tag_count]
        state_trigrams = SparseCounts.from_columns(columns, counts)
        (ta, b, t, is_original), counts = self.add_caseless_rows(state_trigrams, field=1)
        tb, original_counts = self.state_tags[b], counts * is_original

        bigram = _SmoothingLevel([tb], t, original_counts, pseudocounts)
        self.bigram_scores[bigram.contexts] += bigram.log_backoff[:, None]
        seen_bigrams = bigram.cell_contexts[0], bigram.cell_outcomes
        self.bigram_scores[seen_bigrams] += bigram.compute_log_ratios(self.log_prior[t])
        log_by_state = log_bigram = self.bigram_scores[tb, t]
        has_word_states = settings.word_state_count is not None
        if has_word_states:
            by_state = _SmoothingLevel([b], t, counts, pseudocounts)
            self.state_backoffs[by_state.contexts] = by_state.log_backoff
            rows = self.state_row_offset + by_state.cell_contexts[0]
            log_ratios = by_state.compute_log_ratios(log_bigram)
            self.add_log_ratios(rows, by_state.cell_outcomes, log_ratios)
            log_by_state = by_state.compute_log_probabilities(log_bigram)
        if settings.order == 1:
            return

        trigram = _SmoothingLevel([ta, tb], t, original_counts, pseudocounts)
        exponent = _TRIGRAM_EXPONENT if has_word_states else 1
        log_lift = trigram.compute_log_ratios(log_bigram) * exponent
        excess_mass = np.exp(log_bigram[trigram.cell_rows]) * np.expm1(log_lift)
        log_norms = np.log1p(sum_by_index(trigram.cell_context_ids, excess_mass))
        self.tag_pair_backoffs[trigram.contexts] = -log_norms
        cell_ta, cell_tb = trigram.cell_contexts
        rows = self.tag_pair_row_offset + cell_ta * tag_count + cell_tb
        self.add_log_ratios(rows, trigram.cell_outcomes, log_lift)
        if has_word_states:
            top_level = _SmoothingLevel([b, ta], t, counts, pseudocounts)
            log_lower = log_by_state + self.tag_pair_backoffs[ta, tb] + log_lift[trigram.row_cells]
            log_ratios = top_level.compute_log_ratios(log_lower) * _TOP_LEVEL_EXPONENT
            self.context_keys = top_level.contexts
            self.context_backoffs = top_level.log_backoff * _TOP_LEVEL_EXPONENT
            rows = self.context_row_offset + top_level.cell_context_ids
            self.add_log_ratios(rows, top_level.cell_outcomes, log_ratios)

    def estimate_class_factor(self) -> None:
        """Estimate P(k | t, b) / P(k | t), the part of B that depends on the previous state.

        The top level's backoff weight depends on t as well as on b, so it is stored among the log
        ratios of state b.
        """
        bigrams = self.ngrams.bigrams
        (word_b, tb, word_c, t), counts = bigrams.select_rows(bigrams.keys[3] != BOUNDARY)
        columns = [self.classes.find_states(word_b, tb), self.classes.find_states(word_c, t)]
        table = self.add_caseless_rows(SparseCounts.from_columns(columns, counts), field=0)
        (b, c, b_is_original, c_is_original), counts = self.add_caseless_rows(table, field=1)
        tb, t = self.state_tags[b], self.state_tags[c]
        original_counts, in_total = counts * b_is_original, c_is_original > 0
        tag_totals = sum_by_index(t, original_counts * in_total)
        log_class_prior = np.log(sum_by_index(c, original_counts)[c] / tag_totals[t])
        pseudocounts = _Pseudocounts(self.settings.class_backoff_weight * self.smoothing_scale)

        by_tag = _SmoothingLevel([tb, t], c, original_counts, pseudocounts, in_total)
        self.bigram_scores[by_tag.contexts] += by_tag.log_backoff
        log_ratios = by_tag.compute_log_ratios(log_class_prior)
        self.add_log_ratios(by_tag.cell_outcomes, by_tag.cell_contexts[0], log_ratios)

        by_state = _SmoothingLevel([b, t], c, counts, pseudocounts, in_total)
        states, tags = by_state.contexts
        log_backoffs = by_state.log_backoff * _TOP_LEVEL_EXPONENT
        self.add_log_ratios(self.state_row_offset + states, tags, log_backoffs)
        log_ratios = by_state.compute_log_ratios(by_tag.compute_log_probabilities(log_class_prior))
        keys = locate_state_pair(by_state.cell_contexts[0], by_state.cell_outcomes)
        self.state_log_ratios = SparseCounts(np.array(keys), log_ratios * _TOP_LEVEL_EXPONENT)

    def pack_log_ratios(
        self, table: SparseCounts, shape: tuple[int, int]
    ) -> tuple[NDArray[np.int32], Offsets]:
        """Prune, quantize and pack `table`. Return the cells and each row's offset in them."""
        is_retained = abs(table.counts) >= self.settings.smallest_score
        (rows, columns), log_ratios = table.select_rows(is_retained)
        cells, offsets = pack_rows(rows, columns, quantize_scores(log_ratios), shape)
        return cells.astype(np.int32), offsets

    def build_tables(self) -> Transitions:
        tag_count, state_count, settings = self.tag_count, self.state_count, self.settings
        tag_shape = self.context_row_offset + len(self.context_backoffs), tag_count
        tag_log_ratios = SparseCounts.sum_tables(self.tag_log_ratios)
        tag_cells, offsets = self.pack_log_ratios(tag_log_ratios, tag_shape)
        state_shape = 2 * state_count, state_count
        state_cells, state_offsets = self.pack_log_ratios(self.state_log_ratios, state_shape)

        def build_links(first_row: int, log_backoffs: Floats) -> Links:
            rows = offsets[first_row : first_row + log_backoffs.size]
            return pack_links(quantize_scores(log_backoffs.ravel()), rows)

        context_links = build_links(self.context_row_offset, self.context_backoffs)
        b, ta = self.context_keys
        contexts, context_offsets = pack_rows(b, ta, context_links, (state_count, tag_count))
        bigram_scores = self.bigram_scores - (self.log_prior if settings.divides_by_prior else 0)
        step = SCORE_STEP if settings.is_witten_bell else 1  # A textbook model's A is not rounded.
        return Transitions(
            tag_count_with_boundary=tag_count,
            order=settings.order,
            has_end=settings.has_end_transition,
            tag_bigram_scores=quantize_scores(bigram_scores.ravel(), step).astype(np.int32),
            tag_log_ratios=tag_cells,
            state_links=build_links(self.state_row_offset, self.state_backoffs),
            tag_links=build_links(self.tag_pair_row_offset, self.tag_pair_backoffs),
            incoming_rows=offsets[:state_count].astype(np.uint32),
            contexts=Links(contexts),
            context_rows=context_offsets.astype(np.uint32),
            state_log_ratios=state_cells,
            state_rows=state_offsets.astype(np.uint32),
        )


def estimate_transitions(
    ngrams: NgramCounts, classes: WordClasses, settings: Settings
) -> Transitions:
    """Estimate A, π and the class factor.

    Args:
        ngrams: The sum of the tagged and expected counts.
        classes: The word classes and states.
        settings: The order, smoothing and pruning settings.

    Returns:
        The packed transition tables.
    """
    estimator = _TransitionEstimator(ngrams, classes, settings)
    estimator.estimate_tag_transitions()
    if settings.word_state_count is not None and settings.is_witten_bell:
        estimator.estimate_class_factor()
    return estimator.build_tables()
