"""Ratios, confidence intervals, a significance test and calibration, computed from counts.

Errors within a sentence are not independent, so the unit of resampling is the sentence. The random
generator has a fixed seed, so the same tags always produce the same report.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]

RESAMPLE_COUNT = 1_000
SHUFFLE_COUNT = 10_000
BIN_COUNT = 10


def compute_ratio(numerator: float, denominator: float) -> float | None:
    """Return `numerator / denominator`, or None if `denominator` is 0."""
    return numerator / denominator if denominator else None


class AccuracyCounts(NamedTuple):
    """The counts behind an accuracy.

    Attributes:
        correct: The number of correct words or sentences.
        total: The number of scored words or sentences.
        accuracy: `correct / total`, or None if `total` is 0.
    """

    correct: int
    total: int

    @property
    def accuracy(self) -> float | None:
        return compute_ratio(self.correct, self.total)

    def to_dict(self) -> dict[str, Any]:
        """Return the accuracy and the counts as a JSON-serializable dict."""
        return {"accuracy": self.accuracy, "correct": self.correct, "total": self.total}


class MatchCounts(NamedTuple):
    """The counts behind precision, recall and F1. A ratio is None if its denominator is 0.

    Attributes:
        correct: The number of items on which the gold and the system agree.
        gold: The number of gold items.
        predicted: The number of predicted items.
        precision: `correct / predicted`.
        recall: `correct / gold`.
        f1: `2 * correct / (gold + predicted)`.
    """

    correct: int
    gold: int
    predicted: int

    @property
    def precision(self) -> float | None:
        return compute_ratio(self.correct, self.predicted)

    @property
    def recall(self) -> float | None:
        return compute_ratio(self.correct, self.gold)

    @property
    def f1(self) -> float | None:
        return compute_ratio(2 * self.correct, self.gold + self.predicted)

    def to_dict(self) -> dict[str, Any]:
        """Return the ratios and the counts as a JSON-serializable dict."""
        ratios = {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        return ratios | {"correct": self.correct, "gold": self.gold, "predicted": self.predicted}


class Calibration(NamedTuple):
    """Confidence compared with accuracy, in confidence bins of equal width.

    Attributes:
        error: The expected calibration error: the sum over the bins of
            |accuracy - confidence|, weighted by the bin's fraction of the words.
        bins: A dict per bin, with its bounds (`low`, `high`), its word count (`words`), and the
            mean `confidence` and the `accuracy` of its words, which are None if it is empty.
    """

    error: float
    bins: list[dict[str, Any]]

    def __repr__(self) -> str:
        return f"<Calibration: error {self.error:.4f}, over {len(self.bins)} bins>"


def compute_bootstrap_interval(counts: Counts, totals: Counts) -> tuple[float, float] | None:
    """Compute a 95% percentile bootstrap interval for Σ counts / Σ totals.

    Sentences with the same (count, total) pair are interchangeable, so a resample is one
    multinomial draw over the distinct pairs, whose cost is almost independent of the corpus size.

    Args:
        counts: The numerator of each sentence.
        totals: The denominator of each sentence. Sentences with a total of 0 are ignored.

    Returns:
        The lower and the upper bound, or None if there are fewer than 2 sentences.
    """
    counts, totals = counts[totals > 0], totals[totals > 0]
    if len(totals) < 2:
        return None
    base = totals.max() + 1
    pairs, frequencies = np.unique(counts * base + totals, return_counts=True)
    rng = np.random.default_rng(0)
    draws = rng.multinomial(len(totals), frequencies / len(totals), RESAMPLE_COUNT)
    low, high = np.quantile((draws @ (pairs // base)) / (draws @ (pairs % base)), [0.025, 0.975])
    return float(low), float(high)


def compute_paired_p_value(gains: Counts) -> float:
    """Run a two-sided approximate randomization test, swapping two systems' sentences at random.

    Args:
        gains: For each sentence, the first system's number of correct words minus the second's.

    Returns:
        The fraction of shuffles whose absolute difference is at least the observed one. Its
        minimum is 1 / (SHUFFLE_COUNT + 1).
    """
    magnitudes, counts = np.unique(np.abs(gains[gains != 0]), return_counts=True)
    positive_counts = np.random.default_rng(0).binomial(counts, 0.5, (SHUFFLE_COUNT, len(counts)))
    differences = np.abs((2 * positive_counts - counts) @ magnitudes)
    return (int(np.count_nonzero(differences >= abs(gains.sum()))) + 1) / (SHUFFLE_COUNT + 1)


def compute_calibration(
    confidence: NDArray[np.float32], is_correct: NDArray[np.bool_]
) -> Calibration | None:
    """Compare confidence with accuracy in `BIN_COUNT` bins of equal width.

    Args:
        confidence: The confidence of each word's predicted tag.
        is_correct: Whether each word's predicted tag is correct.

    Returns:
        The calibration, or None if there are no words.
    """
    if not len(confidence):
        return None
    bin_indices = np.minimum((confidence * BIN_COUNT).astype(np.int64), BIN_COUNT - 1)
    confidence_sums = np.bincount(bin_indices, confidence, BIN_COUNT)
    correct_counts = np.bincount(bin_indices, is_correct, BIN_COUNT)
    bins = [
        {
            "low": index / BIN_COUNT,
            "high": (index + 1) / BIN_COUNT,
            "words": word_count,
            "confidence": compute_ratio(float(confidence_sums[index]), word_count),
            "accuracy": compute_ratio(float(correct_counts[index]), word_count),
        }
        for index, word_count in enumerate(np.bincount(bin_indices, minlength=BIN_COUNT).tolist())
    ]
    error = np.abs(confidence_sums - correct_counts).sum() / len(confidence)
    return Calibration(float(error), bins)
