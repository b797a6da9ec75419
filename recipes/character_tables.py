"""Rebuild tagger/core/characters.bin from Python's Unicode database.

python -m recipes.character_tables
"""

import sys
import unicodedata

import numpy as np
from numpy.typing import NDArray

from tagger.core import characters
from tagger.io.atomic import replace_atomically

_TYPOGRAPHIC_TO_ASCII = dict(zip("‘’‚‛ʼ´′“”„‟‐‑−", "'''''''\"\"\"\"---", strict=True))
_UNSPACED_SCRIPTS = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "BOPOMOFO"),
    *("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"),
)
_KIND_BY_MAJOR_CATEGORY = frozendict(
    L=characters.LETTER,
    M=characters.MARK,
    N=characters.DIGIT,
    P=characters.PUNCTUATION,
    Z=characters.SPACE,
)


def _classify_character(char: str) -> int:
    category = unicodedata.category(char)
    if category == "Cc" or char in "\ufeff\u200b":
        return characters.SPACE
    if category == "Cf" or "\U0001f3fb" <= char <= "\U0001f3ff":  # Joiners, tags and skin tones.
        return characters.MARK
    if "\u1160" <= char <= "\u11ff":  # The vowels and finals of decomposed Hangul.
        return characters.MARK
    if category in ("Lu", "Lt", "Ll"):
        return characters.LOWER if category == "Ll" else characters.UPPER
    if category[0] == "L" and unicodedata.name(char, "").startswith(_UNSPACED_SCRIPTS):
        return characters.UNSPACED
    return _KIND_BY_MAJOR_CATEGORY.get(category[0], characters.SYMBOL)


def _normalize_character(char: str) -> str:
    is_full_width_ascii = "\uff01" <= char <= "\uff5e"
    if is_full_width_ascii or unicodedata.category(char) == "Zs":
        return unicodedata.normalize("NFKC", char)
    return _TYPOGRAPHIC_TO_ASCII.get(char, char)


def build_tables() -> NDArray[np.uint32]:
    """Compute the character tables for every code point.

    Returns:
        A little-endian array whose two rows are `PROPERTIES` and `NORMALIZED_FORMS`.
    """
    properties, normalized_forms = [], []
    for char in map(chr, range(sys.maxunicode + 1)):
        lowercase = char.lower()[0].replace("ς", "σ")
        properties.append(ord(lowercase) << characters.KIND_BITS | _classify_character(char))
        normalized_forms.append(ord(_normalize_character(char)))
    return np.array([properties, normalized_forms], "<u4")


def main() -> None:
    """Write the tables to `characters.TABLES_PATH`."""
    # Running processes have the old file memory-mapped, so it must not be truncated.
    with replace_atomically(characters.TABLES_PATH) as temporary_path:
        temporary_path.write_bytes(build_tables().tobytes())


if __name__ == "__main__":
    main()
