"""Text as an array of code points, and the character tables that kernels read.

Both tables are read-only and indexed by code point:

- `PROPERTIES[c]` is `lowercase << KIND_BITS | kind`.
- `NORMALIZED_FORMS[c]` is the ASCII equivalent of a typographic quote, hyphen, space or full-width
  character, and otherwise `c`.

Computing them takes seconds, so recipes/character_tables.py writes them to a file that is
memory-mapped. A process reads only the pages that it uses.
"""

import mmap
import os
import unicodedata
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tagger.core.jit import jit_inline
from tagger.core.references import decode_references

Chars = NDArray[np.uint32]

# Character kinds. SPACE includes control characters and U+FEFF, LETTER is a caseless letter,
# UNSPACED is a letter of a script written without spaces, and MARK is a combining character.
SPACE, UPPER, LOWER, LETTER, UNSPACED, DIGIT, MARK, PUNCTUATION, SYMBOL = range(1, 10)
KIND_BITS, _KIND_MASK = 8, 0xFF
FIRST_MARK = 0x300  # NFC changes no text whose code points are all lower.
TABLES_PATH = os.path.join(os.path.dirname(__file__), "characters.bin")

_MAX_MARK_RUN_LENGTH = 256
_SHORT_TEXT_LENGTH = 5000
_TABLE_LENGTH = 0x110000


def _load_tables() -> tuple[Chars, Chars]:
    with open(TABLES_PATH, "rb") as file:
        buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    tables = np.frombuffer(buffer, "<u4").astype(np.uint32, copy=False)
    tables.flags.writeable = False  # On a big-endian machine, `astype` returns a writable copy.
    return tables[:_TABLE_LENGTH], tables[_TABLE_LENGTH:]


PROPERTIES, NORMALIZED_FORMS = _load_tables()


@jit_inline
def get_kind(properties: Chars, char: int) -> int:
    """Return the kind of the code point `char`. `properties` is `PROPERTIES`."""
    return int(properties[char] & _KIND_MASK)


@jit_inline
def get_lowercase(properties: Chars, char: int) -> int:
    """Return the lowercase of the code point `char`. `properties` is `PROPERTIES`."""
    return int(properties[char] >> KIND_BITS)


@jit_inline
def may_change_in_nfc(properties: Chars, char: int) -> bool:
    """Whether NFC can replace `char`, or combine it with the previous character.

    It is True for all such code points, and False for the letters of the most common scripts.
    """
    if char < FIRST_MARK or get_kind(properties, char) == MARK:
        return char >= FIRST_MARK
    return not (0x388 <= char < 0x958 or 0x2B00 <= char < 0xF900)


def get_kinds(chars: Chars) -> NDArray[np.uint32]:
    """Return the kind of each code point in `chars`, which may have any shape."""
    return PROPERTIES.take(chars) & np.uint32(_KIND_MASK)


def to_code_points(text: str) -> Chars:
    """Convert `text`, which may contain lone surrogates, to a read-only array of code points."""
    # Python has a fast path for "utf-32" but not for "utf-32-le"; the offset skips its BOM.
    return np.frombuffer(text.encode("utf-32", "surrogatepass"), np.uint32, -1, 4)


def to_text(chars: Chars) -> str:
    """Convert a C-contiguous array of code points to a string."""
    return str(chars.data, "utf-32-le", "surrogatepass")


def is_nfc(text: str, chars: Chars) -> bool:
    """Test for Unicode NFC. In a long, mostly Latin text, only the other characters are checked.

    Args:
        text: The text to test.
        chars: The code points of `text`.

    Returns:
        True only if `text` is in NFC. False does not prove that it is not.
    """
    if len(text) > _SHORT_TEXT_LENGTH and not text.isascii():
        candidates = chars[chars >= FIRST_MARK]
        if 8 * len(candidates) < len(text) and MARK not in get_kinds(candidates):
            text = to_text(candidates)
    return unicodedata.is_normalized("NFC", text)


def normalize_nfc(text: str) -> str:
    """Convert text to Unicode NFC.

    Sorting combining marks takes quadratic time, so a long run of them is normalized in segments.

    Args:
        text: The text to convert.

    Returns:
        The composed text.
    """
    if unicodedata.is_normalized("NFC", text):
        return text
    bounds = find_base_offsets(to_code_points(text))
    split_offsets: list[int] = []
    for run in np.flatnonzero(np.diff(bounds) > _MAX_MARK_RUN_LENGTH):
        split_offsets += range(bounds[run], bounds[run + 1], _MAX_MARK_RUN_LENGTH)
    spans = pairwise([0, *split_offsets, None])
    return "".join(unicodedata.normalize("NFC", text[start:end]) for start, end in spans)


def find_base_offsets(chars: Chars) -> NDArray[np.int64]:
    """Find the offsets that correspond one-to-one between a text and its NFC form.

    Args:
        chars: The code points of the text.

    Returns:
        Each offset from 0 to `len(chars)`, except those of marks that follow a non-space.
    """
    kinds = np.append(get_kinds(chars), SPACE)
    return np.flatnonzero((kinds != MARK) | (np.roll(kinds, 1) == SPACE))


def normalize_text(text: str) -> str:
    """Convert `text` to the form that models use.

    Its HTML character references are decoded, and its NFC form is mapped by `NORMALIZED_FORMS`.
    """
    text = decode_references(text)
    if text.isascii():
        return text
    return to_text(NORMALIZED_FORMS[to_code_points(normalize_nfc(text))])


def to_lowercase(text: str) -> str:
    """Lowercase `text` as kernels do, one code point at a time, so that its length is unchanged."""
    if text.isascii():
        return text.lower()
    return to_text(PROPERTIES.take(to_code_points(text)) >> np.uint32(KIND_BITS))
