"""The HMM's states. A state is a pair of a tag and a word class.

Each frequent word, lowercased, has a lexical class. Every other word is in a generic class:

- `BARE` is the tag alone, used when the word's lexical class has no state for that tag.
- `UNCAPITALIZED` and `CAPITALIZED` depend on the word's first character.
- `CASELESS` is the union of those two, used where a word's case is ignored.

With N tags (the sentence boundary is the last), state `class * N + tag` exists for each generic
class. The states of the lexical classes follow, one for each tag observed with the word.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.characters import UPPER
from tagger.core.jit import jit_inline
from tagger.pos.counts import Counts
from tagger.pos.row_displacement import MAX_COLUMNS
from tagger.pos.settings import Settings
from tagger.pos.sparse_counts import Ints, SparseCounts, sum_by_index
from tagger.pos.vocabulary import Vocabulary

BARE, CASELESS, UNCAPITALIZED, CAPITALIZED = range(4)
GENERIC_CLASS_COUNT = 4


class States(NamedTuple):
    """The states, grouped by word class.

    Attributes:
        class_starts: Class k has the states from `class_starts[k]` to `class_starts[k + 1]`.
        tags: Each state's tag id.
    """

    class_starts: NDArray[np.int64]
    tags: NDArray[np.int64]

    @property
    def tag_count_with_boundary(self) -> int:
        """The number of tags, including the sentence boundary."""
        return int(self.class_starts[1])

    def compute_classes(self) -> NDArray[np.int64]:
        """Return each state's word class."""
        return np.repeat(np.arange(len(self.class_starts) - 1), np.diff(self.class_starts))


@jit_inline
def find_state(states: States, word_class: int, tag: int) -> int:
    """Return the state for `word_class` and `tag`, or the tag's `BARE` state if there is none."""
    start = states.class_starts[word_class]
    if word_class < GENERIC_CLASS_COUNT:
        return int(start + tag)
    for state in range(start, states.class_starts[word_class + 1]):
        if states.tags[state] == tag:
            return state
    return tag


class WordClasses(NamedTuple):
    """The states, and the mapping from a vocabulary to word classes.

    Attributes:
        states: The states of all classes.
        words: The word of each lexical class.
        by_lowercase_word: Each lowercased word's lexical class, or `BARE` if it has none.
        by_word: Each word's class, followed by the classes of the four sentinels in `counts.py`.
    """

    states: States
    words: list[str]
    by_lowercase_word: Ints
    by_word: Ints

    def find_states(self, words: Ints, tags: Ints) -> Ints:
        """Apply `find_state` to broadcastable arrays of word ids and tag ids."""
        states, class_count = self.states, GENERIC_CLASS_COUNT + len(self.words)
        ids = np.tile(np.arange(states.tag_count_with_boundary, dtype=np.uint16), (class_count, 1))
        ids[states.compute_classes(), states.tags] = np.arange(len(states.tags))
        return ids[self.by_word[words], tags].astype(np.int32)


def build_word_classes(counts: Counts, vocabulary: Vocabulary, settings: Settings) -> WordClasses:
    """Choose the lexical classes and enumerate the states.

    Args:
        counts: The training counts. Only the tagged emissions and the tag set are used.
        vocabulary: The vocabulary of `counts.words`.
        settings: Supplies `word_state_count` and `max_word_classes`.

    Returns:
        The classes, with the lexical ones in descending order of frequency.
    """
    class_size = len(counts.tags) + 1  # A generic class also has a state for the boundary.
    (words, tags), emission_counts = counts.tagged.emissions
    lowercase_ids = vocabulary.lowercase_ids[words]
    frequency = sum_by_index(lowercase_ids, emission_counts, vocabulary.lowercase_count)
    seen_words, seen_tags = SparseCounts.from_columns([lowercase_ids, tags]).keys

    # If the state ids would overflow, the most frequent words are kept.
    frequent = np.argsort(-frequency, kind="stable")[: settings.max_word_classes]
    frequent = frequent[frequency[frequent] >= (settings.word_state_count or np.inf)]
    sizes = np.bincount(seen_words, minlength=vocabulary.lowercase_count)[frequent]
    frequent = frequent[np.cumsum(sizes) < MAX_COLUMNS - (GENERIC_CLASS_COUNT + 1) * class_size]
    by_lowercase_word = np.full(vocabulary.lowercase_count, BARE)
    by_lowercase_word[frequent] = GENERIC_CLASS_COUNT + np.arange(len(frequent))

    pairs = SparseCounts.from_columns([by_lowercase_word[seen_words], seen_tags]).keys
    lexical_classes, lexical_tags = pairs[:, pairs[0] != BARE]
    classes = np.append(np.repeat(np.arange(GENERIC_CLASS_COUNT), class_size), lexical_classes)
    states = States(
        class_starts=np.searchsorted(classes, np.arange(GENERIC_CLASS_COUNT + len(frequent) + 1)),
        tags=np.append(np.tile(np.arange(class_size), GENERIC_CLASS_COUNT), lexical_tags),
    )

    is_capitalized = vocabulary.get_initial_kinds()[: vocabulary.word_count] == UPPER
    lexical_class = by_lowercase_word[vocabulary.lowercase_ids]
    generic_class = np.where(is_capitalized, CAPITALIZED, UNCAPITALIZED)
    by_word = np.where(lexical_class != BARE, lexical_class, generic_class)
    # The negative ids `ANY_CASELESS`, `ANY_UNCAPITALIZED`, `ANY_CAPITALIZED` and `BOUNDARY`.
    by_word = np.append(by_word, [CASELESS, UNCAPITALIZED, CAPITALIZED, BARE])
    class_words = vocabulary.entries.take(vocabulary.word_count + frequent).to_list()
    return WordClasses(states, class_words, by_lowercase_word, by_word)
