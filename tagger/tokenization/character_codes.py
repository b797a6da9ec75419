"""Character codes: the representation of text that the tokenizer's kernels read.

A code is `normalized lowercase code point << 8 | kind`. Two zeros follow the text, so a kernel may
read index -1, or just past the end, without a bounds check.
"""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from tagger.core.characters import (
    DIGIT,
    LETTER,
    LOWER,
    MARK,
    NORMALIZED_FORMS,
    PROPERTIES,
    SPACE,
    UPPER,
    Chars,
    get_kind,
    get_lowercase,
)
from tagger.core.hashing import EMPTY_KEY, extend_hash
from tagger.core.jit import jit_inline, kernel

Codes = NDArray[np.int32]
_KIND_BITS, _KIND_MASK = 8, 0xFF


def to_ordinals(characters: str) -> tuple[int, ...]:
    """Return the code points of `characters`, as a tuple that kernels can use as a constant."""
    return tuple(map(ord, characters))


DOT, COMMA, COLON, SLASH, HYPHEN, APOSTROPHE, QUOTE, AT_SIGN = to_ordinals(".,:/-'\"@")
LEFT_PAREN, RIGHT_PAREN = to_ordinals("()")
LEFT_BRACKETS, EXCLAMATIONS = to_ordinals("(["), to_ordinals("!?")
_BACKTICK = ord("`")
_LETTER_KINDS = sum(1 << kind for kind in (UPPER, LOWER, LETTER, MARK))
ASCII_END = 128
SPACE_SYMBOL = "\N{SYMBOL FOR SPACE}"  # Replaces a reference to whitespace, such as "&nbsp;".
WIDE_COMMA = ord("，")  # Not normalized to ",", because it never separates digits.

# These continue a grapheme under Unicode UAX 29, although they are not marks.
_GRAPHEME_EXTENDERS = to_ordinals("\N{THAI CHARACTER SARA AM}\N{LAO VOWEL SIGN AM}ﾞﾟ")
_ZERO_WIDTH_JOINER = ord("\N{ZERO WIDTH JOINER}")
# `_SYMBOLS`, `_PICTOGRAPHS`, `_DINGBATS` and `_FLAG_LETTERS` are inclusive (first, last) ranges.
_SYMBOLS, _PICTOGRAPHS = to_ordinals("‼㊙"), to_ordinals("\U0001f000\U0001faff")
_LEGAL_SIGNS = to_ordinals("©®")
_DINGBATS, _OTHER_EMOJI = to_ordinals("☀➿"), to_ordinals("⌚⌛⏰⏳⬅⬆⬇⭐⭕")
_ARABIC_NUMBER_SIGNS = to_ordinals("\u0600\u0601\u0602\u0603\u0604\u0605\N{ARABIC END OF AYAH}")
_CONSONANT_STACKERS = to_ordinals("\N{MYANMAR SIGN VIRAMA}\N{KHMER SIGN COENG}")
_FLAG_LETTERS = to_ordinals("🇦🇿")
_BLOCK_SIZE = 128  # The size of the Unicode blocks of Myanmar and Khmer.


@jit_inline
def pack_code(char: int, kind: int) -> int:
    """Return the code for code point `char` and character class `kind`."""
    return char << _KIND_BITS | kind


@jit_inline
def read_kind(codes: Codes, position: int) -> int:
    """Return the kind of the character at `position`, or 0 just outside the text."""
    return int(codes[position] & _KIND_MASK)


@jit_inline
def read_char(codes: Codes, position: int) -> int:
    """Return the normalized lowercase code point at `position`, or 0 just outside the text."""
    return int(codes[position] >> _KIND_BITS)


def unpack_kinds(codes: Codes) -> NDArray[np.int32]:
    """Return the kind of each of `codes`."""
    return codes & _KIND_MASK


def unpack_chars(codes: Codes) -> Chars:
    """Return the normalized lowercase code point of each of `codes`."""
    return (codes >> _KIND_BITS).view(np.uint32)


def convert_case(codes: Codes, kind: int) -> Codes:
    """Return a copy of `codes` in which every cased letter has `kind`, `UPPER` or `LOWER`."""
    opposite = LOWER if kind == UPPER else UPPER
    return np.where(unpack_kinds(codes) == opposite, codes - opposite + kind, codes)


@jit_inline
def is_letter(kind: int) -> bool:
    """Return whether `kind` is a combining mark or a letter of a spaced script."""
    return (1 << kind) & _LETTER_KINDS != 0  # One bit test is faster than four comparisons.


@jit_inline
def is_alphanumeric(kind: int) -> bool:
    """Return whether `kind` is a digit or satisfies `is_letter`."""
    return is_letter(kind) or kind == DIGIT


@jit_inline
def extend_key(key: int, codes: Codes, start: int, end: int) -> int:
    """Return the hash `key` extended with the characters of `codes[start:end]`."""
    for position in range(start, end):
        key = extend_hash(key, read_char(codes, position))
    return key


def hash_literals(words: str) -> tuple[int, ...]:
    """Return the key of each of the space-separated, normalized and lowercase `words`."""
    return tuple(reduce(extend_hash, map(ord, word), EMPTY_KEY) for word in words.split())


def encode_characters(chars: Chars, variants: Chars) -> Codes:
    """Convert code points to character codes.

    Args:
        chars: The text's code points.
        variants: The replacement for each code point below `len(variants)`.

    Returns:
        One code per character, followed by two zeros.
    """
    codes = np.empty(len(chars) + 2, np.int32)
    encode = _encode_characters.select_implementation(len(chars))
    encode(chars, variants, NORMALIZED_FORMS, PROPERTIES, codes)
    return codes


@kernel(cost=0.4)
def _encode_characters(
    chars: Chars, variants: Chars, normalized: Chars, properties: Chars, codes: Codes
) -> None:
    codes[len(chars)] = codes[len(chars) + 1] = 0
    for position in range(len(chars)):
        char = canonical = chars[position]
        if char < ASCII_END and char != _BACKTICK:
            codes[position] = pack_code(get_lowercase(properties, char), get_kind(properties, char))
            continue
        if char == _BACKTICK:  # Between letters, it is a mistyped apostrophe.
            is_medial = 0 < position < len(chars) - 1 and is_letter(read_kind(codes, position - 1))
            if is_medial and is_letter(get_kind(properties, chars[position + 1])):
                canonical = APOSTROPHE
        elif char < len(variants) and variants[char] != char:
            canonical = variants[char]
        elif char != WIDE_COMMA:
            canonical = normalized[char]
        kind = get_kind(properties, canonical)
        if position and kind != SPACE and _is_grapheme_extension(chars, codes, position):
            kind = MARK
        codes[position] = pack_code(get_lowercase(properties, canonical), kind)


@jit_inline
def _is_grapheme_extension(chars: Chars, codes: Codes, position: int) -> bool:
    previous, char = chars[position - 1], chars[position]
    if char in _GRAPHEME_EXTENDERS or previous in _ARABIC_NUMBER_SIGNS:
        return True
    if previous == _ZERO_WIDTH_JOINER:
        return _is_within(char, _SYMBOLS) or _is_within(char, _PICTOGRAPHS) or char in _LEGAL_SIGNS
    if previous in _CONSONANT_STACKERS:
        return bool(char // _BLOCK_SIZE == previous // _BLOCK_SIZE)
    is_flag = _is_within(previous, _FLAG_LETTERS) and _is_within(char, _FLAG_LETTERS)
    return is_flag and read_kind(codes, position - 1) != MARK


@jit_inline
def is_emoji(char: int) -> bool:
    """Return whether code point `char` is an emoji or a dingbat."""
    if char < ASCII_END:
        return False
    return _is_within(char, _PICTOGRAPHS) or _is_within(char, _DINGBATS) or char in _OTHER_EMOJI


@jit_inline
def _is_within(char: int, bounds: tuple[int, ...]) -> bool:
    return bounds[0] <= char <= bounds[1]
