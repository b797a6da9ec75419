"""Softmax regression with sparse weights."""

import numpy as np
import pytest

from tagger.pos.estimation import regression
from tagger.pos.sparse_counts import SparseCounts, SparseMatrix

TAG_COUNT, FEATURE_COUNT = 20, 41


def create_problem():
    """Return examples with a bias feature and one of two features of their tag, and the targets."""
    rows = np.arange(200)
    tags = np.where(rows < 12, 8 + rows, rows * 7 % 8)
    features = np.append(np.zeros_like(rows), 1 + 2 * tags + rows // 8 % 2)
    examples = SparseCounts.from_columns([np.tile(rows, 2), features])
    targets = SparseCounts.from_columns([rows, tags])
    return [SparseMatrix.from_sparse_counts(table, len(rows)) for table in (examples, targets)]


def to_dense(weights):
    dense = np.zeros((FEATURE_COUNT, TAG_COUNT))
    np.add.at(dense, (weights.get_row_indices(), weights.columns), weights.values)
    return dense


def test_apply_softmax_matches_exact_probabilities():
    logits = np.append(np.linspace(-8.99, 3, 100), -9.5)
    expected = np.append(np.exp(logits[:-1]) / np.exp(logits[:-1]).sum(), 0)
    regression.apply_softmax(logits)
    assert logits == pytest.approx(expected, rel=2e-4)


def test_fit_weights_separable_examples_predicts_targets():
    examples, targets = create_problem()
    weights = regression.fit_weights(examples, targets, FEATURE_COUNT, TAG_COUNT)
    predicted = regression.predict_probabilities(examples, weights, TAG_COUNT).argmax(axis=1)
    assert predicted[12:].tolist() == targets.columns[12:].tolist()


def test_fit_weights_padding_does_not_change_weights(monkeypatch):
    examples, targets = create_problem()
    padded = regression.fit_weights(examples, targets, FEATURE_COUNT, TAG_COUNT)
    monkeypatch.setattr(regression, "_MIN_PADDED_FRACTION", 2)
    unpadded = regression.fit_weights(examples, targets, FEATURE_COUNT, TAG_COUNT)
    assert len(padded.values) > len(unpadded.values)
    assert np.array_equal(to_dense(padded), to_dense(unpadded))
