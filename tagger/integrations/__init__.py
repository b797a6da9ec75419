"""Adapters for other libraries. Importing this package imports none of those libraries."""
