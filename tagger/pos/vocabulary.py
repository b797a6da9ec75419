"""A model's vocabulary. Each word has two entries: cased (as written) and lowercased."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagger.core.batch import compute_offsets
from tagger.core.characters import get_kinds, to_code_points, to_lowercase, to_text
from tagger.core.hashing import Keys, extend_hash, factorize_keys, hash_strings
from tagger.core.jit import jit_inline
from tagger.core.strings import StringArray, make_read_only
from tagger.pos.sparse_counts import Ints, gather_item_indices

_LOWERCASE_MARKER = 0x110000  # One past the last Unicode code point.


@jit_inline
def to_lowercase_key[Key: (int, Keys)](key: Key) -> Key:
    """Derive a lowercased entry's key from its string hash, to differ from the cased entry's."""
    return extend_hash(key, _LOWERCASE_MARKER)


class Vocabulary(NamedTuple):
    """The cased and lowercased words of a corpus.

    Attributes:
        entries: The cased words and then the distinct lowercased ones, with no separators.
        lowercase_ids: Each cased word's index among the lowercased words.
    """

    entries: StringArray
    lowercase_ids: Ints

    @classmethod
    def from_words(cls, words: Sequence[str]) -> Vocabulary:
        """Build the vocabulary whose cased entries are `words`, in the same order."""
        cased = StringArray.pack_strings(words)
        lowercase_chars = to_code_points(to_lowercase(to_text(cased.chars)))
        keys = hash_strings(lowercase_chars, cased.starts, cased.ends)
        first_indices, lowercase_ids = factorize_keys(keys)
        offsets = gather_item_indices(compute_offsets(cased.lengths), first_indices)
        chars = make_read_only(np.append(cased.chars, lowercase_chars[offsets]))
        lengths = np.append(cased.lengths, cased.lengths[first_indices])
        return cls(StringArray.from_lengths(chars, lengths), lowercase_ids.astype(int))

    @property
    def word_count(self) -> int:
        """The number of cased words."""
        return len(self.lowercase_ids)

    @property
    def lowercase_count(self) -> int:
        """The number of distinct lowercased words."""
        return len(self.entries.starts) - self.word_count

    def compute_keys(self) -> Keys:
        """Return each entry's hash key."""
        keys = hash_strings(*self.entries)
        keys[self.word_count :] = to_lowercase_key(keys[self.word_count :])
        return keys

    def get_initial_kinds(self) -> Ints:
        """Return the kind of each entry's first character, or 0 for an empty entry."""
        return np.where(self.entries.lengths > 0, get_kinds(self.entries.get_chars_at(0)), 0)
