"""A cache of lemmas that is read with array operations, so a hit touches no Python object."""

from itertools import islice

import numpy as np

from tagger.core.batch import Offsets, Tags
from tagger.core.hashing import MISSING, Keys, factorize_keys
from tagger.core.parallel import get_thread_count
from tagger.pos.counts import intern_strings

_SLOT_BITS = 18
_SLOT_SHIFT = 62 - _SLOT_BITS  # The high bits of a key are the well-mixed ones.
_MAX_BYTES = 16_000_000  # For the lemmas in the caches of all threads.
_BYTES_PER_LEMMA = 120  # Its string object and its dict entry, without its characters.


class LemmaCache:
    """A direct-mapped cache from a key to the id of its lemma. It is not thread-safe."""

    def __init__(self) -> None:
        self._keys, self._ids = np.zeros((2, 1 << _SLOT_BITS), np.int64)
        self._ids[0] = MISSING  # An empty slot has the key 0, which maps to this slot only.
        self._id_by_lemma: dict[str, int] = {}
        self._lemmas = np.empty(0, object)
        self._free_bytes = _MAX_BYTES // get_thread_count()

    @property
    def is_full(self) -> bool:
        """Whether the cache should be discarded, to bound its memory."""
        return self._free_bytes < 0

    def look_up_ids(self, keys: Keys) -> Offsets:
        """Return the id of each key's lemma, or `MISSING`."""
        slots = keys >> _SLOT_SHIFT
        return np.where(self._keys.take(slots) == keys, self._ids.take(slots), MISSING)

    def add_lemmas(self, keys: Keys, lemmas: list[str]) -> Offsets:
        """Store the lemma of each key, and return the lemmas' ids."""
        old_count = len(self._id_by_lemma)
        ids = intern_strings(self._id_by_lemma, lemmas).astype(np.int64)
        if len(self._id_by_lemma) > len(self._lemmas):
            self._lemmas = np.append(self._lemmas, np.empty(len(self._id_by_lemma), object))
        new_lemmas = list(islice(reversed(self._id_by_lemma), len(self._id_by_lemma) - old_count))
        self._lemmas[old_count : len(self._id_by_lemma)] = new_lemmas[::-1]
        self._free_bytes -= sum(map(len, new_lemmas)) + _BYTES_PER_LEMMA * len(new_lemmas)
        slots = keys >> _SLOT_SHIFT
        self._keys[slots], self._ids[slots] = keys, ids
        return ids

    def build_tags(self, ids: Offsets) -> Tags:
        """Return the lemmas that have `ids`, with their names in order of first occurrence."""
        first_indices, tag_ids = factorize_keys(ids)
        return Tags(tuple(self._lemmas.take(ids.take(first_indices)).tolist()), tag_ids)
