"""Estimation of the weights that choose a homograph's lemma: logistic regression, by AdaGrad."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tagger.core.batch import NO_TAG, Batch, Tags
from tagger.core.characters import normalize_text
from tagger.pos.estimation.lemma_rules import may_be_name
from tagger.pos.lemmatization.contexts import (
    BIAS_FEATURE,
    ContextReader,
    ContextWeights,
    HomographIndex,
    LemmaWeights,
    score_lemmas,
)
from tagger.pos.lemmatization.lemmatizer import Lemmatizer

type _Example = tuple[list[str], str]  # The features of a token, and its gold lemma.

# A rarer second lemma is taken for an annotation error.
_MIN_ERROR_COUNT, _MIN_ERROR_FRACTION = 3, 0.02
_EPOCH_COUNT = 3
_LEARNING_RATE = 0.7
_INITIAL_SQUARED_GRADIENT = 0.5
_MIN_WEIGHT = 0.15  # Smaller weights are not stored.


def estimate_context_weights(
    lemmatizer: Lemmatizer,
    batch: Batch,
    columns: Sequence[Tags],
    lemmas: Tags,
    base_weights: ContextWeights,
) -> ContextWeights:
    """Fit weights for the words that `lemmatizer` gets wrong although it was trained on them.

    Args:
        lemmatizer: Gives each word's default lemma.
        batch: Sentences of the training data, in random order.
        columns: Their tags, in the lemmatizer's columns.
        lemmas: Their gold lemmas.
        base_weights: A base model's weights, from which fitting starts.

    Returns:
        The weights of each homograph.
    """
    defaults, reader = lemmatizer.predict_lemmas(batch, columns), ContextReader(batch, columns)
    # A homograph is normalized, so lemmas that differ only in their quotes or hyphens are equal.
    lemmas, defaults = _normalize_lemmas(lemmas), _normalize_lemmas(defaults)
    is_wrong = (lemmas.ids != NO_TAG) & (lemmas.ids != defaults.remap_ids(lemmas.names).ids)
    homographs = {*base_weights, *map(reader.get_homograph, np.flatnonzero(is_wrong).tolist())}
    if not homographs:
        return {}
    indices_by_homograph = defaultdict(list)
    for index in HomographIndex(list(homographs)).find_candidates(batch, columns):
        if lemmas.ids[index] != NO_TAG and (homograph := reader.get_homograph(index)) in homographs:
            indices_by_homograph[homograph].append(index)
    weights = dict(base_weights)
    for homograph, indices in indices_by_homograph.items():
        gold = [lemmas.names[lemma_id] for lemma_id in lemmas.ids[indices].tolist()]
        default = defaults.names[defaults.ids[indices[0]]]
        is_name = any(may_be_name(default, lemma) for lemma in set(gold))
        min_count = max(_MIN_ERROR_COUNT, _MIN_ERROR_FRACTION * len(indices))
        if not any(map(str.isalpha, default)):
            continue  # The lemma of a symbol depends on how it is typeset, and not on its context.
        if is_name or homograph in weights or is_wrong[indices].sum() >= min_count:
            examples = list(zip(map(reader.extract_features, indices), gold, strict=True))
            if is_name:  # In any other context, the word is a name.
                examples += [([BIAS_FEATURE], default)] * len(indices)
            weights[homograph] = _fit_weights(examples, default, weights.get(homograph, {}))
    return {homograph: weights[homograph] for homograph in sorted(weights) if weights[homograph]}


def _normalize_lemmas(lemmas: Tags) -> Tags:
    names = tuple(map(normalize_text, lemmas.names))
    return Tags(names, lemmas.ids).remap_ids(sorted(set(names)))


def _fit_weights(examples: list[_Example], default: str, initial: LemmaWeights) -> LemmaWeights:
    """Minimize the softmax loss of `examples`, in which the lemma `default` always scores 0."""
    lemmas = sorted({*initial, *(lemma for _, lemma in examples)} - {default})
    weights = {lemma: defaultdict(float, initial.get(lemma, {})) for lemma in lemmas}
    squared_gradients: dict[tuple[str, str], float] = defaultdict(lambda: _INITIAL_SQUARED_GRADIENT)
    for features, gold_lemma in examples * _EPOCH_COUNT:
        scores = score_lemmas(weights, features)
        log_total = float(np.logaddexp.reduce([0.0, *scores.values()]))
        for lemma, score in scores.items():
            gradient = math.exp(score - log_total) - (lemma == gold_lemma)
            for feature in features:
                squared_gradients[lemma, feature] += gradient**2
                step = _LEARNING_RATE / math.sqrt(squared_gradients[lemma, feature])
                weights[lemma][feature] -= step * gradient
    stored: dict[str, dict[str, float]] = {}
    for lemma in lemmas:
        for feature, weight in sorted(weights[lemma].items()):
            if abs(weight) >= _MIN_WEIGHT:
                stored.setdefault(lemma, {})[feature] = round(weight, 1)
    return stored
