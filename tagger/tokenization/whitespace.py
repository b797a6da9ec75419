"""The types of gap between pretokens.

In increasing order, they are `NO_SPACE`, `ONE_SPACE` (U+0020), `OTHER_SPACE` (any other whitespace
within a line), `NEWLINE` and `PARAGRAPH`.
"""

from tagger.core.characters import SPACE
from tagger.core.jit import jit_inline
from tagger.tokenization.character_codes import Codes, read_char, read_kind, to_ordinals

NO_SPACE, ONE_SPACE, OTHER_SPACE, NEWLINE, PARAGRAPH = range(5)
ASCII_SPACE, _LINE_FEED, _RETURN = to_ordinals(" \n\r")


@jit_inline
def skip_space(codes: Codes, start: int) -> tuple[int, int]:
    """Skip whitespace.

    Args:
        codes: The text's character codes.
        start: The offset at which to start.

    Returns:
        The offset of the next pretoken and the gap before it, which is `PARAGRAPH` at the end of
        the text.
    """
    end, newline_count = start, 0
    while read_kind(codes, end) == SPACE:
        char = read_char(codes, end)
        end += 1
        if char == _LINE_FEED or (char == _RETURN and read_char(codes, end) != _LINE_FEED):
            newline_count += 1
    if newline_count > 1 or read_kind(codes, end) == 0:
        return end, PARAGRAPH
    if newline_count:
        return end, NEWLINE
    if end == start:
        return end, NO_SPACE
    is_one_space = end == start + 1 and read_char(codes, start) == ASCII_SPACE
    return end, ONE_SPACE if is_one_space else OTHER_SPACE
