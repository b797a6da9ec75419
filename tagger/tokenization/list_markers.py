"""List markers: "1.", "b)", "(iii)", a bullet, or a bullet followed by a label.

Treebanks omit line breaks and contain few lists, so markers are matched by rule, not learned.

A list item has one of these layouts, and starts a sentence in the first two:
    OWN_LINE: Each item is on a separate line.
    SHARED_LINE: The items share a line that contains nothing else.
    RUN_IN: The list is embedded in a sentence.
    NO_ITEM: The marker does not start an item.
"""

from typing import NamedTuple

from tagger.core.characters import LOWER, SPACE, UNSPACED, UPPER
from tagger.core.hashing import EMPTY_KEY
from tagger.core.jit import jit_inline
from tagger.tokenization.character_codes import (
    COLON,
    DOT,
    LEFT_PAREN,
    RIGHT_PAREN,
    Codes,
    extend_key,
    hash_literals,
    is_alphanumeric,
    read_char,
    read_kind,
    to_ordinals,
)
from tagger.tokenization.pretokenizer import MAX_WORD_SHAPE
from tagger.tokenization.token_boundaries import TokenArrays, get_gap, get_shape, is_compound
from tagger.tokenization.whitespace import NEWLINE, NO_SPACE, PARAGRAPH, skip_space

_BULLETS, _DASHES = to_ordinals("•‣⁃◦▪■□●○➤►✓✔"), to_ordinals("-*+–—·")
_ZERO, _NINE, _LETTER_A, _LETTER_Z, _LIST_COMMA = to_ordinals("09az、")
_LABEL_DELIMITERS = to_ordinals(".)、")
_ROMAN_KEYS = hash_literals("i ii iii iv v vi vii viii ix x")
_MAX_LABEL_LENGTH = 4
_LOOKAHEAD = 150  # The number of tokens that are searched for the next item.

_NO_SERIES, _NUMBERS, _LOWER_LETTERS, _UPPER_LETTERS, _ROMAN_NUMBERS = range(5)


class ListMarker(NamedTuple):
    """A candidate list marker.

    Attributes:
        series: The numbering scheme, such as `_NUMBERS`, or a bullet's code point.
        number: The position in the series, from 1, or 0 for a bullet.
        end: The offset at which the item's text starts.
    """

    series: int
    number: int
    end: int


NO_MARKER = ListMarker(_NO_SERIES, 0, 0)

OWN_LINE, SHARED_LINE, RUN_IN, NO_ITEM = range(4)


@jit_inline
def can_be_marker(tokens: TokenArrays, index: int) -> bool:
    """Return whether token `index` is a symbol or a short, delimited label: a fast prefilter."""
    if get_shape(tokens, index) > MAX_WORD_SHAPE:
        return True
    is_delimited = is_compound(tokens, index) or get_shape(tokens, index + 1) in _LABEL_DELIMITERS
    return is_delimited and tokens.ends[index] - tokens.starts[index] <= _MAX_LABEL_LENGTH + 2


@jit_inline
def match_marker(codes: Codes, tokens: TokenArrays, index: int) -> ListMarker:
    """Parse the list marker at a token, without checking that it belongs to a list.

    Args:
        codes: The text's character codes.
        tokens: The text's tokens.
        index: The index of the marker's first token.

    Returns:
        The marker, or `NO_MARKER`.
    """
    start, gap = tokens.starts[index], get_gap(tokens, index)
    if gap == NO_SPACE or not can_be_marker(tokens, index):
        return NO_MARKER
    char = read_char(codes, start)
    is_dash_bullet = gap >= NEWLINE and char in _DASHES and read_kind(codes, start + 1) == SPACE
    if char in _BULLETS or is_dash_bullet:
        text_start = skip_space(codes, start + 1)[0]
        label = _match_label(codes, text_start)
        return label if label.series else ListMarker(char, 0, text_start)
    label = _match_label(codes, start)
    # Within a line, a capital letter and a period are more often a person's initial.
    return NO_MARKER if label.series == _UPPER_LETTERS and gap < NEWLINE else label


@jit_inline
def _match_label(codes: Codes, start: int) -> ListMarker:
    start += read_char(codes, start) == LEFT_PAREN
    end = start
    while is_alphanumeric(read_kind(codes, end)) and end - start < _MAX_LABEL_LENGTH:
        end += 1
    after = end + (read_char(codes, end) in (DOT, _LIST_COMMA))
    after += read_char(codes, after) == RIGHT_PAREN
    if after == end or end == start or read_kind(codes, after) not in (SPACE, UNSPACED):
        return NO_MARKER
    text_start, first = skip_space(codes, after)[0], read_char(codes, start)
    if _ZERO <= first <= _NINE and end - start < _MAX_LABEL_LENGTH:
        number = 0
        for position in range(start, end):
            if not _ZERO <= read_char(codes, position) <= _NINE:
                return NO_MARKER
            number = 10 * number + read_char(codes, position) - _ZERO
        return ListMarker(_NUMBERS, number, text_start) if number else NO_MARKER
    key = extend_key(EMPTY_KEY, codes, start, end)
    is_upper = read_kind(codes, start) == UPPER
    for index in range(len(_ROMAN_KEYS)):
        if key == _ROMAN_KEYS[index] and not is_upper:
            return ListMarker(_ROMAN_NUMBERS, index + 1, text_start)
    if end == start + 1 and _LETTER_A <= first <= _LETTER_Z:
        series = _UPPER_LETTERS if is_upper else _LOWER_LETTERS
        return ListMarker(series, first - _LETTER_A + 1, text_start)
    return NO_MARKER


@jit_inline
def _is_successor(marker: ListMarker, previous: ListMarker) -> bool:
    next_number = previous.number + (previous.number > 0)
    return marker.series == previous.series and marker.number == next_number


@jit_inline
def _find_successor_gap(codes: Codes, tokens: TokenArrays, index: int, marker: ListMarker) -> int:
    """Return the largest gap before a successor of `marker` in the paragraph, or `NO_SPACE`."""
    gap = NO_SPACE
    for next_index in range(index + 1, index + _LOOKAHEAD):
        if get_gap(tokens, next_index) == PARAGRAPH:
            break
        is_in_text = tokens.starts[next_index] > marker.end
        if is_in_text and _is_successor(match_marker(codes, tokens, next_index), marker):
            gap = max(gap, get_gap(tokens, next_index))
    return gap


@jit_inline
def classify_item(
    codes: Codes,
    tokens: TokenArrays,
    index: int,
    marker: ListMarker,
    previous: ListMarker,
    previous_layout: int,
    starts_sentence: bool,
) -> int:
    """Determine whether a marker starts a list item, and with which layout.

    Args:
        codes: The text's character codes.
        tokens: The text's tokens.
        index: The index of the marker's first token.
        marker: The marker.
        previous: The marker of the paragraph's previous item, or `NO_MARKER`.
        previous_layout: That item's layout.
        starts_sentence: Whether a sentence starts at `index` regardless of the marker.

    Returns:
        `OWN_LINE`, `SHARED_LINE`, `RUN_IN` or `NO_ITEM`.
    """
    starts_line = get_gap(tokens, index) == NEWLINE
    if _is_successor(marker, previous) and (starts_line or previous_layout != OWN_LINE):
        return previous_layout
    if marker.number > 1 and not (starts_sentence or starts_line):
        return NO_ITEM
    successor_gap = _find_successor_gap(codes, tokens, index, marker)
    after_colon = not starts_sentence and get_shape(tokens, index - 1) == COLON
    if (starts_sentence or starts_line) and successor_gap == NEWLINE:
        return OWN_LINE
    if starts_line and (after_colon or marker.series in _BULLETS):
        return OWN_LINE if successor_gap == NO_SPACE else SHARED_LINE
    if successor_gap == NO_SPACE:
        return NO_ITEM
    if starts_sentence:
        return SHARED_LINE
    is_run_in = after_colon or (marker.number == 1 and read_kind(codes, marker.end) == LOWER)
    return RUN_IN if is_run_in else NO_ITEM
