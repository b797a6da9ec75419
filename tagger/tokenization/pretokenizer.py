"""Pretokenization: the spans that the classifier cannot split.

A pretoken is a run of letters, a run of digits, any other grapheme, a URL or email address, markup,
a date or a protected token.

The shape of a pretoken is a constant from `LOWERCASE` to `PROTECTED` or, for punctuation and
symbols, its code point, which exceeds `MAX_WORD_SHAPE`. `INITIAL` is one uppercase letter.
`STARTER` occurs only in features, where it replaces the shape of a capitalized sentence starter.
`IDEOGRAPH` is any unspaced script, including Thai.

Kernels test ranges of shapes, so the order matters:
    shape < NUMBER: A run of letters.
    shape <= NUMBER: A run of letters or digits.
    TITLECASE <= shape <= INITIAL: A run that starts with a capital.
    shape > MAX_WORD_SHAPE: Punctuation or a symbol.
"""

from typing import NamedTuple

from tagger.core.characters import DIGIT, LOWER, MARK, PUNCTUATION, SPACE, UNSPACED, UPPER
from tagger.core.hashing import EMPTY_KEY, extend_hash
from tagger.core.jit import as_unsigned, jit_inline
from tagger.tokenization.character_codes import (
    APOSTROPHE,
    ASCII_END,
    AT_SIGN,
    COLON,
    DOT,
    HYPHEN,
    LEFT_BRACKETS,
    SLASH,
    Codes,
    extend_key,
    hash_literals,
    is_alphanumeric,
    is_letter,
    read_char,
    read_kind,
    to_ordinals,
)
from tagger.tokenization.protected_tokens import is_inside_word
from tagger.tokenization.whitespace import ASCII_SPACE

NO_SHAPE, LOWERCASE, TITLECASE, UPPERCASE, INITIAL, CASELESS, NUMBER = range(7)
IDEOGRAPH, ADDRESS, PROTECTED = range(7, 10)
STARTER = 10
MAX_WORD_SHAPE = 32

UNDERSCORE, _EQUALS = to_ordinals("_=")
_NAME_PUNCTUATION = to_ordinals(".-_+")
AMPERSAND, HASH, _SEMICOLON, _LESS, _GREATER = to_ordinals("&#;<>")
MARKUP_SIGNS = to_ordinals("#@&<_")
_HTML_TAGS = hash_literals("a b br code div em h1 h2 h3 hr i li ol p pre span strong td tr u ul")
_DATE_SEPARATORS, _ISO_DATE_LENGTH = to_ordinals("-/."), len("2021-03-18")
_RIGHT_BRACKETS = to_ordinals(")]")
_URL_TERMINATORS, _TRAILING_PUNCTUATION = to_ordinals('"<>'), to_ordinals(".,:';!?([*")
_MAX_NAME_LENGTH = 64  # Applies to host names, mailbox names, markup and dates.
_WWW, _MAILTO = hash_literals("www mailto")
# A file name is treated as an address, so file extensions are listed with the top-level domains.
_DOMAINS = hash_literals(
    "com org net edu gov pdf doc docx xls xlsx txt csv htm html jpg png gif exe py"
)


class Pretoken(NamedTuple):
    """A span of the text.

    Attributes:
        start: The start offset.
        end: The end offset.
        key: The hash of its normalized lowercase characters.
        shape: Its shape, as defined in `pretokenizer`.
    """

    start: int
    end: int
    key: int
    shape: int


@jit_inline
def read_pretoken(codes: Codes, start: int, unspaced: bool) -> tuple[int, int, int]:
    """Read one run of letters, run of digits or other grapheme.

    Args:
        codes: The text's character codes.
        start: The pretoken's offset.
        unspaced: If True, each grapheme of an unspaced script is a separate pretoken.

    Returns:
        The pretoken's end offset, key and shape.
    """
    first_kind, end = read_kind(codes, start), start + 1
    key = extend_hash(EMPTY_KEY, read_char(codes, start))
    if is_letter(first_kind):
        while is_letter(read_kind(codes, as_unsigned(end))):
            key = extend_hash(key, read_char(codes, as_unsigned(end)))
            end += 1
        shape = LOWERCASE if first_kind == LOWER else CASELESS
        if first_kind == UPPER:
            shape = UPPERCASE if read_kind(codes, start + 1) == UPPER else TITLECASE
            if end == start + 1:
                shape = INITIAL
        return end, key, shape
    is_run = first_kind == DIGIT or (first_kind == UNSPACED and not unspaced)
    run_kind = first_kind if is_run else MARK
    while read_kind(codes, end) == run_kind or read_kind(codes, end) == MARK:
        key = extend_hash(key, read_char(codes, end))
        end += 1
    if first_kind == DIGIT:
        return end, key, NUMBER
    return end, key, IDEOGRAPH if first_kind == UNSPACED else read_char(codes, start)


@jit_inline
def match_address(codes: Codes, start: int, unspaced: bool) -> int:
    """Match a URL, email address or file name.

    Args:
        codes: The text's character codes.
        start: The offset at which the match must start.
        unspaced: If True, an unspaced script ends a URL, except as a path segment or query value.

    Returns:
        The end offset, or 0 if there is no match.
    """
    # `key` hashes the name's current component, and `is_after_dot` is whether a dot precedes it.
    end, key, is_after_dot, is_url = start, EMPTY_KEY, False, False
    while end - start <= _MAX_NAME_LENGTH:
        char = read_char(codes, end)
        if is_alphanumeric(read_kind(codes, end)):
            key = extend_hash(key, char)
        elif char == DOT and read_char(codes, end + 1) == DOT == read_char(codes, end + 2):
            end += 3 * (read_char(codes, end + 3) == AT_SIGN)  # An elided name: "a...@".
            break
        elif (char in _NAME_PUNCTUATION or char == APOSTROPHE) and _is_name_char(codes, end + 1):
            is_url = is_url or (key == _WWW and char == DOT)
            key, is_after_dot = EMPTY_KEY, char == DOT
        else:
            break
        end += 1
    char, next_kind = read_char(codes, end), read_kind(codes, end + 1)
    if char == COLON and read_char(codes, end + 1) == SLASH:
        is_url = read_char(codes, end + 2) == SLASH
    elif char == AT_SIGN and is_alphanumeric(next_kind):
        return _find_host_end(codes, end + 1)
    elif char == COLON and key == _MAILTO:
        is_url = is_alphanumeric(next_kind)
    elif is_after_dot and char == SLASH and read_char(codes, end - 3) == DOT:  # "example.de/page"
        is_url = is_url or (end - start > 5 and read_kind(codes, end - 1) == LOWER)
    has_domain = is_after_dot and key in _DOMAINS
    if is_url or (has_domain and char == SLASH):
        return _find_url_end(codes, end, unspaced)
    return end if has_domain and char != COLON and not is_alphanumeric(read_kind(codes, end)) else 0


@jit_inline
def is_extension(key: int) -> bool:
    """Return whether `key` is that of a well-known file extension or top-level domain."""
    return key in _DOMAINS


@jit_inline
def _is_name_char(codes: Codes, position: int) -> bool:
    char = read_char(codes, position)
    return is_alphanumeric(read_kind(codes, position)) or char in (AT_SIGN, UNDERSCORE)


@jit_inline
def _find_host_end(codes: Codes, end: int) -> int:
    while is_alphanumeric(read_kind(codes, end)) or (
        read_char(codes, end) in _NAME_PUNCTUATION and is_alphanumeric(read_kind(codes, end + 1))
    ):
        end += 1
    return end


@jit_inline
def _find_url_end(codes: Codes, position: int, unspaced: bool) -> int:
    """Return the end of a URL: whitespace or an unmatched bracket, less trailing punctuation."""
    end, depth, in_path = position, 0, False
    while read_kind(codes, position) > SPACE:
        char, kind = read_char(codes, position), read_kind(codes, position)
        depth += (char in LEFT_BRACKETS) - (char in _RIGHT_BRACKETS)
        if depth < 0 or char in _URL_TERMINATORS or (kind == PUNCTUATION and char >= ASCII_END):
            break
        if kind == UNSPACED and unspaced and not in_path:
            break
        in_path = kind == UNSPACED or char in (SLASH, _EQUALS)
        position += 1
        if char not in _TRAILING_PUNCTUATION:
            end = position
    return end


@jit_inline
def match_markup(codes: Codes, start: int) -> int:
    """Match a #hashtag, @mention, &entity;, <tag> or __name__.

    Args:
        codes: The text's character codes.
        start: The offset of one of `MARKUP_SIGNS`.

    Returns:
        The end offset, or 0 if there is no match.
    """
    sign = read_char(codes, start)
    first = start + 1 + ((sign, read_char(codes, start + 1)) in ((AMPERSAND, HASH), (_LESS, SLASH)))
    end, letter_count = first, 0
    while end - first < _MAX_NAME_LENGTH and (
        is_alphanumeric(read_kind(codes, end)) or read_char(codes, end) == UNDERSCORE
    ):
        letter_count += is_letter(read_kind(codes, end))
        end += 1
    if end == first or is_alphanumeric(read_kind(codes, end)):
        return 0
    if sign == AMPERSAND:
        is_entity = read_char(codes, end) == _SEMICOLON and end - first > 1
        return end + 1 if is_entity else 0
    if sign == _LESS:
        if extend_key(EMPTY_KEY, codes, first, end) not in _HTML_TAGS:
            return 0
        end += read_char(codes, end) == ASCII_SPACE
        end += read_char(codes, end) == SLASH
        return end + 1 if read_char(codes, end) == _GREATER else 0
    if sign == UNDERSCORE:
        ends_dunder = read_char(codes, end - 2) == read_char(codes, end - 1) == UNDERSCORE
        return end if ends_dunder and read_char(codes, first) == UNDERSCORE and letter_count else 0
    # "#1" and "@5pm" are a sign and a number.
    return end if letter_count > (2 if read_kind(codes, first) == DIGIT else 0) else 0


@jit_inline
def match_date(codes: Codes, start: int, unspaced: bool) -> int:
    """Match an ISO date such as 2021-03-18. Treebanks disagree on how to split other formats.

    Args:
        codes: The text's character codes.
        start: The offset of the first digit.
        unspaced: If True, also match any three numbers joined by one type of separator.

    Returns:
        The end offset, or 0 if there is no match.
    """
    end, separator_count, separator = start, 0, 0
    while end - start < _MAX_NAME_LENGTH:
        if read_kind(codes, end) != DIGIT:
            char = read_char(codes, end)
            is_separator = char in _DATE_SEPARATORS and separator in (0, char)
            if not is_separator or read_kind(codes, end + 1) != DIGIT:
                break
            separator_count, separator = separator_count + 1, char
        end += 1
    is_iso = end - start == _ISO_DATE_LENGTH and read_char(codes, start + 4) == HYPHEN
    is_date = separator_count == 2 and (unspaced or is_iso)
    return end if is_date and not is_inside_word(codes, end) else 0
