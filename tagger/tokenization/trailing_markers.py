"""Trailing markers: footnote markers and dashes that are attached to the end of a sentence.

They hide the whitespace and the capital after a stop, so token and sentence boundary detection both
look past them. Treebanks have few, so they are matched by rule, not learned.

    rain.[7] Then       rain.[note 3][4]: 45 Then       rain.(7) Then       rain.† Then
    rain.12 Then        rain.3,5-7 Then                 rain.¹² Then        rain.--Then
"""

from tagger.core.characters import DIGIT, SPACE, UNSPACED, UPPER
from tagger.core.hashing import EMPTY_KEY
from tagger.core.jit import jit_inline
from tagger.tokenization.character_codes import (
    COLON,
    DOT,
    HYPHEN,
    LEFT_PAREN,
    RIGHT_PAREN,
    Codes,
    extend_key,
    hash_literals,
    is_letter,
    read_char,
    read_kind,
    to_ordinals,
)
from tagger.tokenization.whitespace import ASCII_SPACE, NO_SPACE, PARAGRAPH, skip_space

# Abbreviations that precede a number, so that "Fig.3" is not a word with a footnote.
_REFERENCES = "no nr p pp fig vol art ch sec eq ca jan feb mar apr jun jul aug sep sept oct nov dec"
REFERENCE_KEYS = hash_literals(_REFERENCES)

LEFT_SQUARE_BRACKET, _RIGHT_SQUARE_BRACKET, _EM_DASH, _ZERO = to_ordinals("[]—0")
_NOTE_SIGNS, _NUMBER_SEPARATORS = to_ordinals("⁰¹²³⁴⁵⁶⁷⁸⁹†‡"), to_ordinals(",-–")
_OPENERS, _CLOSERS = to_ordinals("\"'«([_*"), to_ordinals("\"'»)]%")
_MAX_NUMBER_LENGTH, _MAX_LABEL_LENGTH = 3, 32
_MIN_WORD_LENGTH, _MIN_NAME_LENGTH = 2, 4  # Shorter words before ".12" are abbreviations.


@jit_inline
def match_trailing_marker(codes: Codes, start: int) -> int:
    """Match a dash or a sequence of footnote markers.

    Args:
        codes: The text's character codes.
        start: The offset after a stop and any closing quotes or brackets.

    Returns:
        The end offset, or 0 if there is no match.
    """
    end = start
    if is_dash(codes, start):
        while read_char(codes, end) in (HYPHEN, _EM_DASH):
            end += 1
        return 0 if read_kind(codes, end) == UNSPACED else end
    note_end = _match_note(codes, start)
    while note_end:
        end, note_end = note_end, _match_note(codes, note_end)
    if end > start:
        return 0 if read_char(codes, end) == LEFT_PAREN else end  # A Markdown link has "](".
    end = _match_numbers(codes, start)
    if end and precedes_sentence(codes, end) and _can_precede_number(codes, start - 1):
        return end
    return 0


@jit_inline
def is_dash(codes: Codes, start: int) -> bool:
    """Return whether an em dash or two hyphens are at offset `start`."""
    char = read_char(codes, start)
    return char == _EM_DASH or (char == HYPHEN and read_char(codes, start + 1) == HYPHEN)


@jit_inline
def precedes_sentence(codes: Codes, end: int) -> bool:
    """Return whether offset `end` ends a paragraph, or precedes whitespace and a capital."""
    next_start, gap = skip_space(codes, end)
    if gap in (NO_SPACE, PARAGRAPH):
        return gap == PARAGRAPH
    return read_kind(codes, next_start + (read_char(codes, next_start) in _OPENERS)) == UPPER


@jit_inline
def _match_note(codes: Codes, start: int) -> int:
    """Return the end of a superscript, dagger, "(7)", "[label]" or "[label]: 45", or else 0."""
    char = read_char(codes, start)
    if char in _NOTE_SIGNS:
        has_separator = read_char(codes, start + 1) in _NUMBER_SEPARATORS
        return start + 1 + (has_separator and read_char(codes, start + 2) in _NOTE_SIGNS)
    if char == LEFT_PAREN:
        end = _match_numbers(codes, start + 1)
        return end + 1 if end and read_char(codes, end) == RIGHT_PAREN else 0
    if char != LEFT_SQUARE_BRACKET:
        return 0
    end = start + 1
    while read_char(codes, end) != _RIGHT_SQUARE_BRACKET:
        kind = read_kind(codes, end)
        is_other_space = kind <= SPACE and read_char(codes, end) != ASCII_SPACE
        if is_other_space or kind == UNSPACED or end - start > _MAX_LABEL_LENGTH:
            return 0
        end += 1
    end += 1
    if read_char(codes, end) == COLON:
        page_end = _match_numbers(codes, end + 1 + (read_char(codes, end + 1) == ASCII_SPACE))
        return max(end, page_end)
    return end


@jit_inline
def _match_numbers(codes: Codes, start: int) -> int:
    """Return the end of a list of short numbers and ranges, such as "3,5-7", or else 0."""
    end = 0
    while read_kind(codes, start) == DIGIT and read_char(codes, start) != _ZERO:
        end = start
        while read_kind(codes, end) == DIGIT:
            end += 1
        if end - start > _MAX_NUMBER_LENGTH:
            return 0
        if read_char(codes, end) not in _NUMBER_SEPARATORS:
            break
        start = end + 1
    return end


@jit_inline
def _can_precede_number(codes: Codes, offset: int) -> bool:
    """Return False if the character at `offset` is the period of "3.14", ".45" or "Fig.3"."""
    if read_char(codes, offset) != DOT:
        return True
    if not is_letter(read_kind(codes, offset - 1)):
        return read_char(codes, offset - 1) in _CLOSERS
    start = offset - 1
    while is_letter(read_kind(codes, start - 1)):
        start -= 1
    is_name = read_kind(codes, start) == UPPER and read_kind(codes, start + 1) != UPPER
    if offset - start < (_MIN_NAME_LENGTH if is_name else _MIN_WORD_LENGTH):
        return False
    return extend_key(EMPTY_KEY, codes, start, offset) not in REFERENCE_KEYS
