"""Detokenization: running text with conventional spacing, for a corpus that records none."""

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Batch, Offsets, Surface
from tagger.core.characters import (
    DIGIT,
    NORMALIZED_FORMS,
    PROPERTIES,
    UNSPACED,
    Chars,
    get_kind,
    get_lowercase,
    to_text,
)
from tagger.core.jit import jit_inline, kernel
from tagger.tokenization.character_codes import (
    APOSTROPHE,
    DOT,
    HYPHEN,
    QUOTE,
    SLASH,
    is_alphanumeric,
    is_letter,
    to_ordinals,
)
from tagger.tokenization.whitespace import ASCII_SPACE

_ATTACHES_LEFT = to_ordinals(".,;:!?)]}%…»'")
_ATTACHES_RIGHT = to_ordinals("([{$£#«`¿¡")
_FIRST_CJK_MARK, _LAST_CJK_MARK, _LETTER_N, _LETTER_S = to_ordinals("、〟ns")


def detokenize_batch(batch: Batch) -> Surface:
    """Join words into text, attaching punctuation and clitics to their neighbors.

    Args:
        batch: The sentences.

    Returns:
        The text and each word's span. An attached clitic such as "n't" continues a multiword token.
    """
    text = np.empty(int(batch.ends.sum() - batch.starts.sum()) + batch.word_count, np.uint32)
    starts, ends = np.empty((2, batch.word_count), np.int64)
    continues = np.zeros(batch.word_count, np.bool_)
    write = _write_text.select_implementation(batch.word_count)
    length = write(batch, NORMALIZED_FORMS, PROPERTIES, text, starts, ends, continues)
    return Surface(to_text(text[:length]), starts, ends, continues)


@kernel(cost=3.0)
def _write_text(
    batch: Batch,
    normalized: Chars,
    properties: Chars,
    text: Chars,
    starts: Offsets,
    ends: Offsets,
    continues: NDArray[np.bool_],
) -> int:
    """Fill `text`, `starts`, `ends` and `continues`, and return the length of the text."""
    length = 0
    for sentence in range(len(batch.sentences) - 1):
        in_quote = attach_next = False
        last_kind, first_word = 0, batch.sentences[sentence]
        for index in range(first_word, batch.sentences[sentence + 1]):
            start, end = batch.starts[index], batch.ends[index]
            attached, attach_next, word_index = attach_next, False, index - first_word
            if start < end:
                first, last = normalized[batch.chars[start]], normalized[batch.chars[end - 1]]
                kind = get_kind(properties, first)
                if _is_clitic(batch.chars, normalized, properties, start, end):
                    # Detach at every fourth word, so that training also sees words such as 'em.
                    attached = continues[index] = is_alphanumeric(last_kind) and word_index % 4 != 0
                elif UNSPACED in (kind, last_kind) or _FIRST_CJK_MARK <= first <= _LAST_CJK_MARK:
                    attached = last_kind != 0
                elif is_alphanumeric(get_kind(properties, last)):
                    pass
                elif is_alphanumeric(kind):  # Attach French l' to its noun, but not English boys'.
                    attach_next = last == APOSTROPHE and batch.chars[end - 2] != _LETTER_S
                elif first == QUOTE:
                    in_quote = not in_quote and index + 1 < batch.sentences[sentence + 1]
                    attached = attached or not in_quote
                    attach_next = in_quote
                elif first in (HYPHEN, SLASH) and end - start == 1:
                    attached = attach_next = is_alphanumeric(last_kind)
                else:
                    attached = attached or (first in _ATTACHES_LEFT and last_kind != 0)
                    attach_next = first in _ATTACHES_RIGHT
                    # At every third word, omit both spaces, so that training sees such boundaries.
                    is_period = first == DOT and end - start == 1
                    if word_index % 3 == 1 and last_kind != DIGIT and not is_period:
                        attached = attach_next = True
                last_kind = get_kind(properties, last)
            if length and not attached:
                text[length] = ASCII_SPACE
                length += 1
            starts[index] = length
            for position in range(start, end):
                text[length] = batch.chars[position]
                length += 1
            ends[index] = length
    return length


@jit_inline
def _is_clitic(chars: Chars, normalized: Chars, properties: Chars, start: int, end: int) -> bool:
    first, second = normalized[chars[start]], normalized[chars[min(start + 1, end - 1)]]
    if first == APOSTROPHE:
        return end - start <= 3 and is_letter(get_kind(properties, second))
    has_apostrophe = second == APOSTROPHE and end - start == 3
    return has_apostrophe and get_lowercase(properties, first) == _LETTER_N
