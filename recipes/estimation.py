"""Estimate a bundled model and its rescorers from pruned counts.

Pruned counts are not additive. So unlike in `train`, each fold is subtracted from the full counts,
which are then pruned again.
"""

from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from recipes.counting import TREEBANK_WEIGHT, Corpora
from tagger.core.columns import TAG_COLUMNS
from tagger.core.parallel import map_in_threads
from tagger.pos.counts import Counts, subtract_counts, sum_counts
from tagger.pos.estimation.rescorer_estimator import Examples, fit_rescorer
from tagger.pos.model import Model
from tagger.pos.rescoring.rescorer import DEFAULT_MIN_UNCERTAINTY, Rescorer
from tagger.pos.rescoring.tag_properties import MAIN_VERB, NOMINAL
from tagger.pos.settings import Settings
from tagger.pos.stage import Stage
from tagger.pos.training.jackknife import collect_examples, create_rescorer
from tagger.pos.training.model_builder import build_model
from tagger.pos.training.sentence_sample import SentenceSample
from tagger.pos.training.stage_layout import Columns
from tagger.tokenization.tokenizer import Tokenizer

FOLD_COUNT = 4
# The teacher's tags are more predictable than an annotator's, so the weights are scaled down.
_WEIGHT_SCALE = 0.8
_PARAPHRASE_WEIGHT = 2
_WEIGHT_MULTIPLE = 3  # Rounding to this halves the compressed weights, at no cost in accuracy.


class Recipe(NamedTuple):
    """How a bundled model is estimated.

    Attributes:
        settings: The model's settings.
        card: The model's card.
        transform_counts: Converts a stage's columns and full counts to the counts to store.
        temperature: The temperature of the first stage's rescorer.
        make_paraphrases: Derives more examples for the rescorer from model-labelled sentences.
        verb_margin: The lead in nats that a verb must have over a noun in the rescorer's training.
    """

    settings: Settings
    card: Mapping[str, Any]
    transform_counts: Callable[[Columns, Counts], Counts]
    temperature: float = 1.0
    make_paraphrases: Callable[[Model, SentenceSample], SentenceSample | None] | None = None
    verb_margin: float = 0.0


def estimate_model(recipe: Recipe, corpora: Corpora, tokenizer: Tokenizer) -> Model:
    """Estimate a model from `corpora` by `recipe`, with `tokenizer` and a rescorer per stage."""
    counts = {}
    for columns, stage_counts in corpora.statistics.counts.items():
        counts[columns] = recipe.transform_counts(columns, stage_counts)
    statistics = corpora.statistics._replace(counts=counts)
    model = build_model(statistics, recipe.settings, recipe.card, tokenizer)
    rescorers = {}
    for stage in model.stages:
        initial = create_rescorer(model, stage, model.columns)
        examples = _collect_all_examples(recipe, corpora, model, stage, initial)
        examples = _penalize_verbs(examples, initial, recipe.verb_margin)
        rescorer, scale = fit_rescorer(initial, examples), 1.0
        if stage.columns == TAG_COLUMNS:
            rescorer, scale = rescorer._replace(temperature=recipe.temperature), _WEIGHT_SCALE
        weights = np.rint(rescorer.weights * scale / _WEIGHT_MULTIPLE) * _WEIGHT_MULTIPLE
        rescorers[stage.name] = rescorer._replace(
            weights=weights.astype(np.int8), min_uncertainty=DEFAULT_MIN_UNCERTAINTY
        )
    return model.replace_parts(rescorers=rescorers)


def _collect_all_examples(
    recipe: Recipe, corpora: Corpora, model: Model, stage: Stage, rescorer: Rescorer
) -> Examples:
    """Collect the examples of every fold. Each is repeated to match the weight of its corpus."""
    columns, tags = stage.columns, stage.tables.tags
    gold_weight = TREEBANK_WEIGHT if columns == TAG_COLUMNS else 1

    def collect_fold(folds: tuple[SentenceSample, SentenceSample]) -> list[Examples]:
        gold, labeled = (fold.select_tagged(columns, tags) for fold in folds)
        terms = [gold.count_ngrams(columns, tags)] * gold_weight
        fold_counts = sum_counts([*terms, labeled.count_ngrams(columns, tags)])
        counts = subtract_counts(corpora.statistics.counts[columns], fold_counts)
        counts = recipe.transform_counts(columns, counts)
        held_out = Stage.from_counts(columns, counts, stage.settings)
        weighted_samples = [(gold, gold_weight), (labeled, 1)]
        if recipe.make_paraphrases and (paraphrases := recipe.make_paraphrases(model, labeled)):
            weighted_samples.append((paraphrases, _PARAPHRASE_WEIGHT))
        examples = []
        for sample, weight in weighted_samples:
            examples += list(collect_examples(model, held_out, sample, rescorer)) * weight
        return examples

    folds = [sample.split_into_folds(FOLD_COUNT) for sample in (corpora.gold, corpora.labeled)]
    parts = map_in_threads(collect_fold, zip(*folds, strict=True))
    return Examples.concatenate(list(chain.from_iterable(parts)))


def _penalize_verbs(examples: Examples, rescorer: Rescorer, margin: float) -> Examples:
    """Lower the verbs that compete with a noun by `margin`, which the weights learn to make up."""
    roles = rescorer.properties.roles[examples.tags]
    word_roles = np.bitwise_or.reduceat(roles, examples.bounds[:-1])
    has_nominal = np.repeat(word_roles & NOMINAL > 0, np.diff(examples.bounds))
    penalties = np.float32(margin) * (has_nominal & (roles & MAIN_VERB > 0))
    return examples._replace(log_posteriors=examples.log_posteriors - penalties)
