"""Accuracy and speed compared with other taggers. See docs/benchmarks.md for the method."""
