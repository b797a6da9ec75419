"""One HMM, λ = (A, B, π), as the arrays that decoding reads. See `estimation.table_estimator`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.characters import Chars
from tagger.core.hashing import Keys
from tagger.core.strings import StringArray
from tagger.pos.scores import Candidates
from tagger.pos.sparse_counts import Floats
from tagger.pos.states import States
from tagger.pos.transitions import Transitions
from tagger.pos.unknown_words import UnknownWordWeights

CASE_SENSITIVE, CASE_ADAPTIVE, CASE_INSENSITIVE = range(3)


class Emissions(NamedTuple):
    """B: the candidates of each known word, and the weights that score all other words.

    The entries are the cased words followed by the lowercased words, each part sorted by key.

    Attributes:
        keys: Each entry's hash key.
        sizes: Each entry's number of candidates.
        candidates: The candidates of all entries, concatenated.
        profiles: The `word_features.pack_profile` value of each lowercased word.
        most_frequent_tags: For each column and cased word, a tag that has the word's most frequent
            value in the tagged data, or `NO_TAG`.
        is_ambiguous: For each column and cased word, whether the word also had other values.
        weights: The unknown-word model.
        character_variants: For each Chinese character, its variant in the training data.
        case_mode: Whether lookups use letter case always (`CASE_SENSITIVE`), only where it is
            informative in the sentence (`CASE_ADAPTIVE`), or never (`CASE_INSENSITIVE`).
    """

    keys: Keys
    sizes: NDArray[np.uint16]
    candidates: Candidates
    profiles: NDArray[np.int64]
    most_frequent_tags: NDArray[np.int16]
    is_ambiguous: NDArray[np.bool_]
    weights: UnknownWordWeights
    character_variants: Chars
    case_mode: int

    @property
    def cased_count(self) -> int:
        """The number of cased entries."""
        return len(self.keys) - len(self.profiles)


class StageTables(NamedTuple):
    """The parameters of one stage's HMM.

    Attributes:
        tags: The tag names, without the sentence boundary.
        tag_priors: P(t), with the sentence boundary last.
        states: The states, grouped by word class.
        class_words: The word of each lexical class.
        transitions: A and π.
        emissions: B.
    """

    tags: list[str]
    tag_priors: Floats
    states: States
    class_words: StringArray
    transitions: Transitions
    emissions: Emissions
