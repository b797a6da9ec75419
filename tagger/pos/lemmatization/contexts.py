"""Choice among the lemmas of a homograph, such as "be" and "have" for "'s", by its neighbors.

Each lemma other than the lemmatizer's has a weight for each feature of the context. The lemma with
the largest sum replaces the lemmatizer's, if that sum is positive.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress

import numpy as np

from tagger.core.batch import Batch, Tags
from tagger.core.characters import normalize_text, to_text
from tagger.core.strings import Mask
from tagger.pos.lemmatization.keys import hash_lowercase_words
from tagger.pos.lemmatization.replacement import replace_lemmas_at

type LemmaWeights = Mapping[str, Mapping[str, float]]  # For each lemma, each feature's weight.
type ContextWeights = Mapping[str, LemmaWeights]  # By `ContextReader.get_homograph`.

BIAS_FEATURE = "bias"
_SKIPPED_TAGS = ("ADV", "PART")  # As in "She's not yet seen it".
_MAX_SKIPPED_WORDS = 3


class ContextReader:
    """Reads the words and tags around single tokens of a batch.

    Args:
        batch: The words.
        columns: Their tags, in the lemmatizer's columns.
    """

    def __init__(self, batch: Batch, columns: Sequence[Tags]) -> None:
        self._batch = batch
        self._columns = [((*names, ""), ids) for names, ids in columns]  # NO_TAG indexes the "".

    def get_homograph(self, index: int) -> str:
        """Return the normalized word at `index` and its tags, separated by tabs."""
        return "\t".join([self._get_word(index), *self._get_tags(index)])

    def extract_features(self, index: int) -> list[str]:
        """Return the features of the word at `index`, which model files store.

        In their names, w is a word, t its tags, and u its first tag.
        """
        sentence = int(self._batch.sentences.searchsorted(index, "right"))
        start, end = self._batch.sentences[sentence - 1 : sentence + 1].tolist()
        next_index, last_index = index + 1, min(end - 1, index + 1 + _MAX_SKIPPED_WORDS)
        while next_index < last_index and self._get_tags(next_index)[0] in _SKIPPED_TAGS:
            next_index += 1
        previous_word = self._get_word(index - 1).lower() if index > start else ""
        words, tags = ["", ""], [[""], [""]]
        for offset in range(min(2, end - next_index)):
            words[offset] = self._get_word(next_index + offset).lower()
            tags[offset] = self._get_tags(next_index + offset)
        next_tags = " ".join(tags[0])
        return [
            BIAS_FEATURE,
            f"w+1={words[0]}",
            f"w+1={words[0]} u+2={tags[1][0]}",
            f"t+1={next_tags}",
            f"t+1={next_tags} w-1={previous_word}",
            f"t+1={next_tags} w+2={words[1]}",
            f"t+1={next_tags} t+2={' '.join(tags[1])}",
        ]

    def _get_word(self, index: int) -> str:
        chars, starts, ends, _ = self._batch
        return normalize_text(to_text(chars[starts[index] : ends[index]]))

    def _get_tags(self, index: int) -> list[str]:
        return [names[ids[index]] for names, ids in self._columns]


def score_lemmas(weights: LemmaWeights, features: Sequence[str]) -> dict[str, float]:
    """Return the sum of the weights of `features` for each lemma."""
    scores = {}
    for lemma, lemma_weights in weights.items():
        scores[lemma] = sum(lemma_weights.get(feature, 0.0) for feature in features)
    return scores


class HomographIndex:
    """Finds homographs in batches.

    Args:
        homographs: At least one result of `ContextReader.get_homograph`.
    """

    def __init__(self, homographs: Sequence[str]) -> None:
        words = [homograph.partition("\t")[0] for homograph in homographs]
        self._keys = frozenset(hash_lowercase_words(Batch.from_sentences([words])).tolist())
        self._last_tags = frozenset(homograph.rpartition("\t")[2] for homograph in homographs)

    def find_candidates(self, batch: Batch, columns: Sequence[Tags]) -> list[int]:
        """Find the words that have a homograph's spelling, ignoring case, and one's last tag.

        Args:
            batch: The words.
            columns: Their tags, in the lemmatizer's columns.

        Returns:
            The indices of those words, in ascending order.
        """
        names, ids = columns[-1]
        (indices,) = _mark_tags(names, self._last_tags).take(ids).nonzero()
        if not len(indices):
            return []
        words = Batch(batch.chars, batch.starts[indices], batch.ends[indices], batch.sentences)
        keys = hash_lowercase_words(words).tolist()
        return list(compress(indices.tolist(), map(self._keys.__contains__, keys)))


@lru_cache(maxsize=16)
def _mark_tags(names: tuple[str, ...], tags: frozenset[str]) -> Mask:
    """Return whether each of `names` is in `tags`. The last item is for `NO_TAG`."""
    return np.array([name in tags for name in (*names, "")])


class ContextLemmatizer:
    """Corrects the lemmas of homographs.

    Args:
        weights: The weights of one or more homographs.
    """

    def __init__(self, weights: ContextWeights) -> None:
        self._weights, self._index = weights, HomographIndex(list(weights))

    def replace_lemmas(self, batch: Batch, columns: Sequence[Tags], lemmas: Tags) -> Tags:
        """Choose the lemma of each homograph.

        Args:
            batch: The words.
            columns: Their tags, in the lemmatizer's columns.
            lemmas: Their lemmas, from the lemmatizer.

        Returns:
            Each word's lemma in its context.
        """
        if not (candidates := self._index.find_candidates(batch, columns)):
            return lemmas
        reader, lemma_by_index = ContextReader(batch, columns), {}
        for index in candidates:
            if weights := self._weights.get(reader.get_homograph(index)):
                scores = score_lemmas(weights, reader.extract_features(index))
                best_lemma = max(scores, key=scores.__getitem__)
                if scores[best_lemma] > 0:
                    lemma_by_index[index] = best_lemma
        return replace_lemmas_at(lemmas, list(lemma_by_index), list(lemma_by_index.values()))
