"""Protected tokens: strings, usually from a lexicon, that are never split."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tagger.core.characters import DIGIT, MARK, SPACE, UPPER, Chars, to_code_points
from tagger.core.hashing import (
    EMPTY_KEY,
    MISSING,
    HashTable,
    build_hash_table,
    extend_hash,
    factorize_keys,
    lookup_key,
)
from tagger.core.jit import jit_inline
from tagger.tokenization.character_codes import (
    COMMA,
    DOT,
    Codes,
    encode_characters,
    is_alphanumeric,
    read_char,
    read_kind,
    unpack_chars,
    unpack_kinds,
)


class ProtectedTokens(NamedTuple):
    """A lookup table of protected tokens.

    Attributes:
        table: The row of each entry and each prefix of an entry, by case-sensitive key.
        entry_count: The number of entries. Rows from this index on are prefixes.
    """

    table: HashTable
    entry_count: int


def build_protected_tokens(entries: Sequence[str], variants: Chars) -> ProtectedTokens:
    """Build the lookup table for protected tokens.

    Args:
        entries: The tokens, in NFC and with single spaces.
        variants: The character variant table that the text will be encoded with.

    Returns:
        The table for `match_protected`.
    """
    codes = encode_characters(to_code_points("".join(entries)), variants)
    symbols = _pack_case(unpack_chars(codes).astype(np.int64), unpack_kinds(codes))
    lengths = np.fromiter(map(len, entries), np.int64, len(entries))
    starts = np.cumsum(lengths) - lengths
    keys = np.full(len(entries), EMPTY_KEY)
    prefix_keys, active = [], np.arange(len(entries))
    for offset in range(lengths.max(initial=0)):
        keys[active] = extend_hash(keys[active], symbols[starts[active] + offset])
        active = active[lengths[active] > offset + 1]
        prefix_keys.append(keys[active])
    # The keys of whole entries come first, so a prefix that is also an entry counts as an entry.
    keys = np.concatenate([keys, *prefix_keys])
    first_indices, _ = factorize_keys(keys)
    entry_count = int(np.searchsorted(first_indices, len(entries)))
    return ProtectedTokens(build_hash_table(keys[first_indices]), entry_count)


@jit_inline
def _pack_case(char: Any, kind: Any) -> Any:
    """Combine lowercase `char` with the case in `kind`, because entries are case-sensitive."""
    return 2 * char + (kind == UPPER)


@jit_inline
def match_protected(codes: Codes, start: int, protected: ProtectedTokens) -> int:
    """Match the longest protected token that does not end inside a word or number.

    Args:
        codes: The text's character codes.
        start: The offset at which the match must start.
        protected: The protected tokens.

    Returns:
        The end offset, or 0 if there is no match.
    """
    end, position, key = 0, start, EMPTY_KEY
    while read_kind(codes, position):
        kind = read_kind(codes, position)
        key = extend_hash(key, _pack_case(read_char(codes, position), kind))
        row = lookup_key(protected.table, key)
        if row == MISSING:
            break
        position += 1
        if row < protected.entry_count and not is_inside_word(codes, position):
            end = position
    return end


@jit_inline
def is_inside_word(codes: Codes, position: int) -> bool:
    """Return whether a boundary at `position` would split a grapheme, a word or a number."""
    previous_kind, kind = read_kind(codes, position - 1), read_kind(codes, position)
    if kind == MARK or (is_alphanumeric(previous_kind) and is_alphanumeric(kind)):
        return previous_kind > SPACE
    if previous_kind == DIGIT and read_char(codes, position) in (DOT, COMMA):
        return read_kind(codes, position + 1) == DIGIT
    if read_char(codes, position - 1) in (DOT, COMMA) and is_alphanumeric(kind):
        return read_kind(codes, position - 2) == kind
    return False
