"""Readers and writers: one module per format, and `registry`, which lists them."""
