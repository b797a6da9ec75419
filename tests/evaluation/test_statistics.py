from itertools import product

import numpy as np
import pytest

from tagger.evaluation.statistics import (
    compute_bootstrap_interval,
    compute_calibration,
    compute_paired_p_value,
)


@pytest.mark.parametrize("min_ratio", [0, -1])
def test_bootstrap_interval_matches_naive_resampling(min_ratio):
    rng = np.random.default_rng(1)
    totals = rng.integers(1, 30, 400)
    counts = rng.integers(min_ratio * totals, totals + 1)
    samples = rng.integers(400, size=(5000, 400))
    low, high = np.quantile(counts[samples].sum(1) / totals[samples].sum(1), [0.025, 0.975])
    actual = compute_bootstrap_interval(counts, totals)
    assert actual == pytest.approx((low, high), abs=0.06 * (high - low))
    assert actual == compute_bootstrap_interval(counts, totals)


def test_bootstrap_interval_one_sentence_is_none():
    assert compute_bootstrap_interval(np.array([3, 0]), np.array([4, 0])) is None


@pytest.mark.parametrize("gains", [[1, 1, 2, 0, -1, 3, 1], [-1] * 8, [5], [1, -1], [0, 0]])
def test_paired_p_value_matches_exact_permutation_test(gains):
    totals = np.array(list(product([1, -1], repeat=len(gains)))) @ gains
    expected = np.mean(np.abs(totals) >= abs(sum(gains)))
    assert compute_paired_p_value(np.array(gains)) == pytest.approx(expected, abs=0.01)


def test_calibration_error_weights_bins_by_word_count():
    confidence = np.array([1, 0.95, 0.93, 0.96, 0.55], np.float32)
    error, bins = compute_calibration(confidence, np.array([True, True, True, False, True]))
    assert error == pytest.approx(0.8 * (0.96 - 0.75) + 0.2 * (1 - 0.55), abs=1e-6)
    assert [row["words"] for row in bins] == [0, 0, 0, 0, 0, 1, 0, 0, 0, 4]
    assert bins[0]["accuracy"] is None
