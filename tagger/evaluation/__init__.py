"""Scores and reports computed from gold and predicted tags. This package never runs a model."""
