"""The tabular formats, and the inference of their column layout."""
