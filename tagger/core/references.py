"""HTML character references, such as `&amp;` and `&#34;`, which remain in scraped text.

A reference must end with a semicolon and have a name that HTML defines, so `R&D;` and the
`&copy=1` of a URL are not references.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
lazy import html
lazy from html.entities import html5

AMPERSAND, SEMICOLON = ord("&"), ord(";")
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_REFERENCE = re.compile(r"&(#[0-9]{1,8};|#[xX][0-9a-fA-F]{1,8};|[a-zA-Z0-9]{2,31};)")
_BLANK = r"[\s\x00-\x1f\x7f-\x9f\u200b\ufeff]*"  # The characters of kind `SPACE`.


def find_references(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start offset, end offset and decoded value of each reference in `text`.

    The value of a reference to whitespace or a control character is `NO_BREAK_SPACE`, so decoding
    never yields an empty word, a tab or a line break.
    """
    start = text.find("&")  # Several times faster than a regular expression's search.
    while start >= 0:
        match = _REFERENCE.match(text, start)
        if match and (match[1].startswith("#") or match[1] in html5):
            yield start, match.end(), _decode_reference(match[0])
        start = text.find("&", start + 1)


def decode_references(text: str, keep_spaces: bool = False) -> str:
    """Replace each reference in `text` with its value from `find_references`.

    Args:
        text: The text to decode.
        keep_spaces: If True, a reference to whitespace, such as `&nbsp;`, is not replaced.

    Returns:
        The decoded text.
    """
    if "&" not in text:
        return text
    parts, offset = [], 0
    for start, end, value in find_references(text):
        if not (keep_spaces and value == NO_BREAK_SPACE):
            parts += [text[offset:start], value]
            offset = end
    return "".join(parts) + text[offset:]


@lru_cache(maxsize=1024)
def _decode_reference(reference: str) -> str:
    value = html.unescape(reference)
    return NO_BREAK_SPACE if re.fullmatch(_BLANK, value) else value
