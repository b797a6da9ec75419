"""Selection of the words to rescore, and of their candidates.

A word is uncertain if its best tag has a low posterior. In a sentence with no main verb, so is any
word that could be one: the HMM cannot see that a verb is missing, and is often sure of a noun.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Offsets
from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.pos.decoding.forward_backward import LatticePosteriors
from tagger.pos.rescoring.tag_properties import MAIN_VERB, VERB

# A less probable candidate is dropped, unless it could be the missing verb. It is also added to
# each posterior, because beam search gives some candidates 0.
_MIN_POSTERIOR = 0.002


class UncertainWords(NamedTuple):
    """The words to rescore, with their candidates.

    Attributes:
        indices: Each word's index in the batch, in ascending order.
        bounds: Word i has the candidates from `bounds[i]` to `bounds[i + 1]`.
        posterior_indices: Each candidate's index in the arrays of `LatticePosteriors`.
        tags: Each candidate's tag id.
        log_posteriors: Each candidate's ln γ from the HMM.
    """

    indices: Offsets
    bounds: Offsets
    posterior_indices: Offsets
    tags: NDArray[np.int32]
    log_posteriors: NDArray[np.float32]


def find_uncertain_words(
    sentences: Offsets,
    posteriors: LatticePosteriors,
    roles: NDArray[np.int64],
    word_roles: NDArray[np.int64],
    min_uncertainty: float,
) -> UncertainWords:
    """Select the words to rescore.

    Args:
        sentences: The token offset of each sentence, followed by the token count.
        posteriors: The first pass.
        roles: `TagProperties.roles`.
        word_roles: `FirstPass.roles`.
        min_uncertainty: A word is uncertain if its best tag has a posterior below 1 minus this.

    Returns:
        The uncertain words.
    """
    word_count, capacity = len(posteriors.argmax_indices), len(posteriors.tags)
    out = UncertainWords(
        indices=np.empty(word_count, np.int64),
        bounds=np.empty(word_count + 1, np.int64),
        posterior_indices=np.empty(capacity, np.int64),
        tags=np.empty(capacity, np.int32),
        log_posteriors=np.empty(capacity, np.float32),
    )
    run_kernel = _select_words.select_implementation(word_count)
    count = run_kernel(sentences, posteriors, roles, word_roles, 1 - min_uncertainty, out)
    size = out.bounds.item(count)
    return UncertainWords(
        out.indices[:count],
        out.bounds[: count + 1],
        out.posterior_indices[:size],
        out.tags[:size],
        out.log_posteriors[:size],
    )


@kernel(cost=2.0)
def _select_words(
    sentences: Offsets,
    posteriors: LatticePosteriors,
    roles: NDArray[np.int64],
    word_roles: NDArray[np.int64],
    max_posterior: float,
    out: UncertainWords,
) -> int:
    """Write the uncertain words to the start of the arrays in `out`, and return their number."""
    count = size = out.bounds[0] = 0
    for sentence in range(len(sentences) - 1):
        start, end = as_unsigned(sentences[sentence]), sentences[sentence + 1]
        sentence_roles = 0
        for word in range(start, end):
            sentence_roles |= word_roles[word]
        for word in range(start, end):
            best = as_unsigned(posteriors.argmax_indices[word])
            may_be_missing_verb = (
                sentence_roles & MAIN_VERB == 0
                and word_roles[word] & VERB == 0
                and has_main_verb_candidate(posteriors, roles, word)
            )
            if posteriors.probabilities[best] >= max_posterior and not may_be_missing_verb:
                continue
            for index in range(posteriors.bounds[word], posteriors.bounds[word + 1]):
                tag, posterior = posteriors.tags[index], posteriors.probabilities[index]
                is_possible_verb = may_be_missing_verb and roles[tag] & MAIN_VERB != 0
                if index == best or posterior >= _MIN_POSTERIOR or is_possible_verb:
                    out.posterior_indices[size], out.tags[size] = index, tag
                    out.log_posteriors[size] = math.log(posterior + _MIN_POSTERIOR)
                    size += 1
            out.indices[count], out.bounds[count + 1] = word, size
            count += 1
    return count


@jit_inline
def has_main_verb_candidate(
    posteriors: LatticePosteriors, roles: NDArray[np.int64], word: int
) -> bool:
    """Whether a candidate of `word` has `MAIN_VERB` in `roles`."""
    candidate_roles = 0
    for index in range(as_unsigned(posteriors.bounds[word]), posteriors.bounds[word + 1]):
        candidate_roles |= roles[posteriors.tags[index]]
    return candidate_roles & MAIN_VERB != 0
