"""An array of strings, stored as spans of one buffer of code points."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Batch, Offsets, Tags
from tagger.core.characters import Chars, to_code_points, to_text
from tagger.core.hashing import factorize_keys, hash_strings
from tagger.core.jit import kernel

Mask = NDArray[np.bool_]


class StringArray(NamedTuple):
    """An array of strings, in which string i is `chars[starts[i]:ends[i]]`.

    Attributes:
        chars: A read-only buffer of code points.
        starts: The offset in `chars` of each string.
        ends: The exclusive end offset of each string.
    """

    chars: Chars
    starts: Offsets
    ends: Offsets

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> Self:
        """Copy `strings` into a new buffer."""
        return cls(*Batch.from_sentences([strings])[:3])

    @classmethod
    def pack_strings(cls, strings: Sequence[str]) -> Self:
        """Copy `strings` into a buffer without separators. It is slower than `from_strings`."""
        lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        return cls.from_lengths(to_code_points("".join(strings)), lengths)

    @classmethod
    def from_lengths(cls, chars: Chars, lengths: Offsets) -> Self:
        """Split `chars` into consecutive strings of these `lengths`."""
        ends = np.cumsum(lengths)
        return cls(chars, ends - lengths, ends)

    @classmethod
    def from_batch(cls, batch: Batch) -> Self:
        """Return a view of the words of `batch`."""
        return cls(*batch[:3])

    @property
    def lengths(self) -> Offsets:
        """The length of each string."""
        return self.ends - self.starts

    def take(self, indices: NDArray[Any]) -> StringArray:
        """Return the strings at `indices`, sharing this buffer."""
        return StringArray(self.chars, self.starts.take(indices), self.ends.take(indices))

    def keep_where(self, mask: Mask) -> StringArray:
        """Return an array of the same length, with empty strings where `mask` is False."""
        return self._replace(ends=np.where(mask, self.ends, self.starts))

    def to_list(self) -> list[str]:
        """Return the strings as a list."""
        return Batch(*self, np.zeros(1, np.int64)).words()

    def get_string(self, index: int) -> str:
        """Return the string at `index`."""
        return to_text(self.chars[self.starts[index] : self.ends[index]])

    def get_chars_at(self, index: int) -> Chars:
        """Return each string's code point at `index`, or an arbitrary one if it is too short."""
        if not len(self.chars):
            return np.zeros(len(self.starts), np.uint32)
        return self.chars.take(self.starts + index, mode="clip")

    def contains_any(self, characters: str) -> Mask:
        """Return whether each string contains at least one of `characters`."""
        counts = np.zeros(len(self.chars) + 1, np.int32)
        char_mask = build_char_mask(characters)
        _count_matches.select_implementation(len(counts))(self.chars, char_mask, counts)
        return counts.take(self.ends) > counts.take(self.starts)

    def transform_where(self, mask: Mask, transform: Callable[[str], str]) -> StringArray:
        """Return the strings, with `transform` applied to those for which `mask` is True."""
        indices = np.flatnonzero(mask)
        if not len(indices):
            return self
        replacements = list(map(transform, self.take(indices).to_list()))
        return self.replace_at(indices, StringArray.from_strings(replacements))

    def replace_at(self, indices: NDArray[np.intp], replacements: StringArray) -> StringArray:
        """Return a copy in which string `indices[i]` is string i of `replacements`."""
        chars, shift = self.chars, 0
        if replacements.chars is not chars:
            chars, shift = make_read_only(np.concatenate([chars, replacements.chars])), len(chars)
        starts, ends = self.starts.copy(), self.ends.copy()
        starts[indices], ends[indices] = replacements.starts + shift, replacements.ends + shift
        return StringArray(chars, starts, ends)

    def map_to_integers(self, to_integer: Callable[[str], int]) -> Offsets:
        """Return `to_integer(string)` for each string, with one call per distinct string."""
        first_indices, ids = factorize_keys(hash_strings(*self))
        return np.array([*map(to_integer, self.take(first_indices).to_list())], np.int64)[ids]

    def to_tags(self, to_tag: Callable[[str], str | None]) -> Tags:
        """Return `to_tag(string)` for each string as `Tags`, with one call per distinct string."""
        first_indices, ids = factorize_keys(hash_strings(*self))
        unique_tags = Tags.from_strings([*map(to_tag, self.take(first_indices).to_list())])
        return Tags(unique_tags.names, unique_tags.ids[ids])


@functools.cache
def build_char_mask(characters: str) -> Mask:
    """Build a mask of `characters`, by code point. Its last item covers all higher code points."""
    char_mask = np.zeros(ord(max(characters)) + 2, np.bool_)
    char_mask[to_code_points(characters)] = True
    return char_mask


def make_read_only(chars: Chars) -> Chars:
    """Clear the writeable flag of `chars`, and return it."""
    chars.flags.writeable = False
    return chars


@kernel(cost=0.2)
def _count_matches(chars: Chars, char_mask: Mask, counts: NDArray[np.int32]) -> None:
    """Set `counts[i]` to the number of code points in `chars[:i]` that `char_mask` selects."""
    total = 0
    for offset in range(len(chars)):
        total += char_mask[min(chars[offset], len(char_mask) - 1)]
        counts[offset + 1] = total
