"""The scanner: three kernels that find a text's tokens, sentences and multiword tokens."""

from typing import NamedTuple

import numpy as np

from tagger.core.batch import Offsets
from tagger.core.characters import Chars
from tagger.core.hashing import HashTable
from tagger.core.jit import kernel
from tagger.tokenization import multiword, period_exceptions, sentence_boundaries, token_boundaries
from tagger.tokenization.character_codes import Codes
from tagger.tokenization.classifier import WEIGHT_COUNT, BoundaryClassifier, Weights
from tagger.tokenization.multiword import RuleArrays, find_multiwords
from tagger.tokenization.protected_tokens import ProtectedTokens
from tagger.tokenization.sentence_boundaries import find_sentences
from tagger.tokenization.token_boundaries import TokenArrays, find_tokens

# Separate kernels compile in parallel. The first cost is per character, the others per token.
_find_tokens = kernel(cost=1.5)(find_tokens)
_find_sentences = kernel(cost=4.0)(find_sentences)
_find_multiwords = kernel(cost=1.5)(find_multiwords)


class ScanTables(NamedTuple):
    """A tokenizer's parameters in the form that the kernels read.

    Attributes:
        weights: The classifier's weights.
        sentence_starters: The table of sentence starters and frequent words.
        rules: The multiword rules.
        protected: The protected tokens.
        unspaced: Whether each character of an unspaced script is a unit for a segmenter to join.
    """

    weights: Weights
    sentence_starters: HashTable
    rules: RuleArrays
    protected: ProtectedTokens
    unspaced: bool


def build_prior_weights() -> Weights:
    """Return the weights of an untrained classifier: the general rules' priors, otherwise zero."""
    weights = np.zeros(WEIGHT_COUNT, np.int16)
    priors = token_boundaries.PRIORS | sentence_boundaries.PRIORS | multiword.PRIORS
    priors |= period_exceptions.PRIORS
    weights[list(priors)] = list(priors.values())
    return weights


def scan_text(
    chars: Chars,
    codes: Codes,
    tables: ScanTables,
    lines: bool = False,
    classifier: BoundaryClassifier | None = None,
) -> tuple[TokenArrays, int]:
    """Find the tokens and sentences of a text, and select the rules for its multiword tokens.

    Args:
        chars: The text's code points, in NFC.
        codes: Its character codes.
        tables: The tokenizer's parameters.
        lines: If True, each non-blank line is one sentence.
        classifier: A classifier with gold labels to train. By default, predict with `tables`.

    Returns:
        The tokens, and the number of them that are multiword tokens.
    """
    buffers = TokenArrays(*np.empty((6, len(chars) + 2), np.int64))
    if classifier is None:
        classifier = BoundaryClassifier.from_weights(tables.weights, tables.sentence_starters)
    _, _, rules, protected, unspaced = tables
    run_kernel = _find_tokens.select_implementation(len(chars))
    count = run_kernel(codes, classifier, protected, unspaced, buffers)
    sentence_count = _find_sentences.select_implementation(count)(
        chars, codes, classifier, lines, buffers, count
    )
    multiword_count = 0
    if not len(classifier.gold_labels):  # Multiword rules are trained in a separate pass.
        multiword_count = _find_multiwords.select_implementation(count)(
            codes, classifier, rules, protected, buffers, count
        )
    columns = [buffer[:count] for buffer in buffers[:5]] + [buffers.sentences[: sentence_count + 1]]
    return TokenArrays(*columns), multiword_count


def remap_offsets(offsets: Offsets, old_anchors: Offsets, new_anchors: Offsets) -> Offsets:
    """Convert offsets between two Unicode normalization forms of a text.

    Args:
        offsets: Offsets into the source form.
        old_anchors: The sorted offsets of the source form's base characters.
        new_anchors: The corresponding offsets in the target form.

    Returns:
        Offsets into the target form, each rounded up to an anchor.
    """
    return new_anchors[np.minimum(np.searchsorted(old_anchors, offsets), len(new_anchors) - 1)]
