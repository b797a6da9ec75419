"""Redaction of addresses and long numbers, so that a refined model does not store them."""

import re

PLACEHOLDER = "<redacted>"

_MAX_WORD_LENGTH = 100
_PRIVATE_PATTERN = re.compile(
    r"""
      \S@\S                   # An e-mail address.
    | :// | \w\.[^\W\d_]{2}   # A URL with a scheme, or a host name.
    | \d(\D*\d){3}            # Four or more digits: card and phone numbers are split into fours.
    """,
    re.VERBOSE,
)


def redact_word(word: str) -> str:
    """Replace a word that may be private data.

    Args:
        word: A word of untagged text.

    Returns:
        `PLACEHOLDER` if `word` has an address, four digits or over 100 characters, else `word`.
    """
    if len(word) > _MAX_WORD_LENGTH or _PRIVATE_PATTERN.search(word):
        return PLACEHOLDER
    return word
