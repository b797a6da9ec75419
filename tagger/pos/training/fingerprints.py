"""A bottom-k sample of sentence hashes, to detect evaluation on a model's training data."""

import numpy as np

from tagger.core.batch import Batch, compute_offsets
from tagger.core.hashing import Keys, extend_hash, hash_strings

_SAMPLE_SIZE = 2048
_DROPPED_BITS = 22  # Leaves 40 bits of a key, so that the sum of many cannot overflow.
_MIN_SENTENCE_LENGTH = 6  # Shorter sentences recur by chance.


def compute_fingerprints(batch: Batch) -> Keys:
    """Return a 40-bit hash of each sentence in `batch` of `_MIN_SENTENCE_LENGTH` or more tokens."""
    lengths = np.diff(batch.sentences)
    positions = np.arange(batch.word_count) - np.repeat(batch.sentences[:-1], lengths)
    word_keys = extend_hash(hash_strings(batch.chars, batch.starts, batch.ends), positions)
    totals = np.diff(compute_offsets(word_keys >> _DROPPED_BITS)[batch.sentences])
    keys: Keys = extend_hash(totals[lengths >= _MIN_SENTENCE_LENGTH], 0)
    return keys >> _DROPPED_BITS


def sample_fingerprints(*arrays: Keys) -> Keys:
    """Select the `_SAMPLE_SIZE` smallest distinct fingerprints.

    Args:
        *arrays: Fingerprints, or samples of them: a sample of samples is the sample of the union.

    Returns:
        The sample, sorted.
    """
    return np.unique(np.concatenate(arrays))[:_SAMPLE_SIZE]


def estimate_overlap(sample: Keys, batch: Batch) -> float | None:
    """Estimate the fraction of a batch's sentences that are in the training data.

    Args:
        sample: The result of `sample_fingerprints` for the training data.
        batch: The sentences to check.

    Returns:
        Among the sentences whose fingerprints are small enough to be sampled, the fraction that
        is in `sample`, or None if there are no such sentences.
    """
    keys = compute_fingerprints(batch)
    if len(sample) == _SAMPLE_SIZE:
        keys = keys[keys <= sample[-1]]
    return float(np.isin(keys, sample).mean()) if len(keys) else None
