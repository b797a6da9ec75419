"""Warnings for the user, through the logger named "tagger"."""

lazy import logging


def log_warning(message: str) -> None:
    """Log `message`. Unless the application configures logging, it goes to standard error."""
    logging.getLogger("tagger").warning(message)
