"""The E-step of Baum-Welch: forward-backward over untagged text, giving additive statistics.

An anchored E-step omits expected counts up to `_MIN_EXPECTED_COUNT`. It also sharpens the
posteriors with `_TEMPERATURE`, because each round would otherwise flatten the tag distributions.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Batch, Offsets, compute_offsets
from tagger.core.parallel import group_by_size
from tagger.pos.counts import expand_words, factorize_words, intern_strings
from tagger.pos.decoding.forward_backward import LatticePosteriors
from tagger.pos.decoding.lattice import Lattice
from tagger.pos.scores import get_span_start, get_state
from tagger.pos.sparse_counts import Floats, SparseCounts, SparseCountsAccumulator
from tagger.pos.stage import Stage
from tagger.pos.training.redaction import redact_word

LEFT, RIGHT = 0, 1
_MIN_EXPECTED_COUNT, _TEMPERATURE = 2e-3, 0.7
_MAX_AFFIX_LENGTH = 500
_MAX_SENTENCE_LENGTH, _WORDS_PER_BATCH = 1000, 50_000


class EncodedBatch(NamedTuple):
    """Dictionary-encoded sentences, which are compact enough to keep for every round.

    Attributes:
        words: The word of each word id.
        word_ids: The word id of each token.
        sentences: The token offset of each sentence, followed by the token count.
    """

    words: list[str]
    word_ids: NDArray[np.int32]
    sentences: Offsets

    def to_batch(self) -> Batch:
        """Return the sentences as a `Batch`."""
        return expand_words(self.words, self.word_ids, self.sentences)


def encode_batch(batch: Batch) -> Iterator[EncodedBatch]:
    """Divide a batch into dictionary-encoded batches of about `_WORDS_PER_BATCH` tokens.

    A sentence longer than `_MAX_SENTENCE_LENGTH` is split. The two limits bound the memory of the
    transition counts and the trellis.

    Args:
        batch: Untagged sentences.

    Yields:
        The non-empty sentences in order, with very long words truncated.
    """
    token_ranges = (
        range(offset, min(offset + _MAX_SENTENCE_LENGTH, end))
        for start, end in pairwise(batch.sentences.tolist())
        for offset in range(start, end, _MAX_SENTENCE_LENGTH)
    )
    for sentences in group_by_size(token_ranges, len, _WORDS_PER_BATCH):
        tokens = slice(sentences[0].start, sentences[-1].stop)
        sub_batch = batch._replace(starts=batch.starts[tokens], ends=batch.ends[tokens])
        words, word_ids = factorize_words(sub_batch)
        offsets = compute_offsets(list(map(len, sentences)))
        yield EncodedBatch(list(map(_truncate_word, words)), word_ids, offsets)


def _truncate_word(word: str) -> str:
    """Keep at most `_MAX_AFFIX_LENGTH` characters from each end of `word`."""
    if len(word) <= 2 * _MAX_AFFIX_LENGTH:
        return word
    return word[:_MAX_AFFIX_LENGTH] + word[-_MAX_AFFIX_LENGTH:]


class ExpectedStatistics(NamedTuple):
    """The expected sufficient statistics of a text under a model.

    Attributes:
        words: The word of each word id, after `redact_word`. In the statistics of a single batch,
            the placeholder may occur more than once.
        emissions: Σ γ, keyed by (word, tag).
        transition_counts: Σ ξ, keyed by (tag of a, state b, state c).
        neighbors: Counts keyed by (word, `LEFT` or `RIGHT`, the neighbor's most probable state).
        log_likelihood: The log-likelihood of the text.
        word_count: The number of tokens.
    """

    words: list[str]
    emissions: SparseCounts
    transition_counts: SparseCounts
    neighbors: SparseCounts
    log_likelihood: float
    word_count: int

    def count_words(self) -> Floats:
        """Return the frequency of each word, as the sum of its expected emission counts."""
        return self.emissions.sum_by_field(0, len(self.words))


@dataclass(frozen=True)
class EStep:
    """The E-step of one round, as a picklable function of a batch.

    Attributes:
        stage: The HMM of this round.
        classic: If True, the counts are exact, and neighbors are not counted.
        frequent_words: Words so frequent in the tagged data that their neighbors are not counted.
    """

    stage: Stage
    classic: bool
    frequent_words: frozenset[str] = frozenset()

    def __call__(self, batch: EncodedBatch) -> ExpectedStatistics:
        """Return the expected statistics of `batch`.

        The lattice is built from the unredacted words, since the unknown-word model needs their
        spelling. Add-k smoothing ignores spelling, and must score the same words that it counts.
        """
        decoder = self.stage.decoder
        min_count, temperature = (0.0, 1.0) if self.classic else (_MIN_EXPECTED_COUNT, _TEMPERATURE)
        redacted = batch._replace(words=list(map(redact_word, batch.words)))
        scored = batch if self.stage.settings.is_witten_bell else redacted
        lattice = decoder.build_lattice(scored.to_batch())
        posteriors, transitions = decoder.forward_backward(lattice, temperature, min_count)

        indices = np.flatnonzero(posteriors.probabilities > min_count)
        word_ids = np.repeat(batch.word_ids, np.diff(posteriors.bounds))
        keys = [word_ids[indices], posteriors.tags[indices]]
        return ExpectedStatistics(
            words=redacted.words,
            emissions=SparseCounts.from_columns(keys, posteriors.probabilities[indices]),
            transition_counts=transitions.to_sparse_counts(),
            neighbors=self._count_neighbors(batch, lattice, posteriors),
            log_likelihood=float(posteriors.log_likelihoods.sum()),
            word_count=len(batch.word_ids),
        )

    def _count_neighbors(
        self, batch: EncodedBatch, lattice: Lattice, posteriors: LatticePosteriors
    ) -> SparseCounts:
        """Count the states beside each infrequent word. A sentence boundary counts as a state."""
        if self.classic:
            return SparseCounts.create_empty(3)
        word_ids = batch.word_ids
        mask = np.array([word not in self.frequent_words for word in batch.words], bool)[word_ids]
        ranks = posteriors.argmax_indices - posteriors.bounds[:-1]
        candidates, boundary = lattice.pool[get_span_start(lattice.spans) + ranks], lattice.pool[0]
        states = get_state(np.insert(candidates, batch.sentences, boundary))
        indices = np.flatnonzero(np.insert(mask, batch.sentences, False))
        sides = np.repeat([LEFT, RIGHT], len(indices))
        neighbor_states = states[np.append(indices - 1, indices + 1)]
        return SparseCounts.from_columns([np.tile(word_ids[mask], 2), sides, neighbor_states])


def sum_expected_statistics(terms: Iterable[ExpectedStatistics]) -> ExpectedStatistics:
    """Sum the statistics of several batches, merging their words by name.

    Args:
        terms: Statistics computed with the same model.

    Returns:
        The sum. Its size depends on the vocabulary and the states, not on the length of the text.
    """
    word_index: dict[str, int] = {}
    emissions = SparseCountsAccumulator(2)
    transitions, neighbors = SparseCountsAccumulator(3), SparseCountsAccumulator(3)
    log_likelihood, word_count = 0.0, 0
    for term in terms:
        word_ids = intern_strings(word_index, term.words)
        for total, (keys, counts) in ((emissions, term.emissions), (neighbors, term.neighbors)):
            total.add(SparseCounts(np.vstack([word_ids[keys[0]], keys[1:]]), counts))
        transitions.add(term.transition_counts)
        log_likelihood += term.log_likelihood
        word_count += term.word_count
    return ExpectedStatistics(
        words=list(word_index),
        emissions=SparseCounts.from_columns(*emissions.get_rows()),
        transition_counts=SparseCounts.from_columns(*transitions.get_rows()),
        neighbors=SparseCounts.from_columns(*neighbors.get_rows()),
        log_likelihood=log_likelihood,
        word_count=word_count,
    )
