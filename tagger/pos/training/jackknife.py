"""Training of the rescorers by jackknifing: each sentence is tagged by an HMM that did not see it.

An HMM is nearly always right about its own training data, which would teach the rescorer nothing.
Counts are additive, so a held-out HMM is estimated from the model's counts minus those of a fold.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import takewhile

import numpy as np

from tagger.core.batch import Tags
from tagger.core.columns import Column
from tagger.core.parallel import get_thread_count, map_in_threads
from tagger.core.strings import StringArray
from tagger.pos.counts import Counts, subtract_counts
from tagger.pos.decoding.constraints import project_cooccurrences
from tagger.pos.estimation.rescorer_estimator import Examples, fit_rescorer
from tagger.pos.estimation.table_estimator import estimate_tables
from tagger.pos.model import Model
from tagger.pos.rescoring.rescorer import Rescorer
from tagger.pos.rescoring.tag_properties import describe_tags, get_component_column
from tagger.pos.rescoring.templates import FEATS_TEMPLATES, TAG_TEMPLATES, compile_templates
from tagger.pos.stage import Stage
from tagger.pos.training.model_builder import scale_added_counts
from tagger.pos.training.sentence_sample import SentenceSample
from tagger.pos.training.stage_layout import MIN_SUPPORT_RATIO, Columns, compute_support
from tagger.serialization.parts import load_part

_FOLD_COUNT = 3  # More folds take longer, and are no more accurate.
# The weights overfit slightly. In a later stage, the earlier stages' confidences offset that.
_FIRST_STAGE_TEMPERATURE = 1.15
_MIN_WORD_COUNT = 1500  # With fewer words, the gain is smaller than its noise.
_UNKNOWN_WORD_EPOCH_COUNT = 2  # Fewer than for the model itself, since they take most of the time.
_MAX_NEGLIGIBLE_FRACTION = 0.02  # So small a fold has no effect on the unknown-word model.
# A small corpus, or a new domain, gives errors that the HMM is fairly confident of.
_MIN_UNCERTAINTY = 0.05
_SENTENCES_PER_BATCH = 2000
_MAX_THREADS = 2  # Limits peak memory.


def add_rescorers(
    model: Model,
    sample: SentenceSample | None,
    base: Model | None,
    base_counts: Mapping[Columns, Counts],
) -> Model:
    """Fit a rescorer for each stage.

    Args:
        model: A newly estimated model, without lexicons.
        sample: Sentences that `model` has counted, or None if there are none.
        base: The model that those were added to. Its rescorers are the initial ones.
        base_counts: The counts of `base` for each stage, which determined the sentences' weight.

    Returns:
        `model` with the rescorers. A stage that has neither examples nor an initial one has none.
    """
    initial = {}
    for stage in model.stages:
        initial[stage] = create_rescorer(model, stage, _select_reliable_columns(model, stage), base)

    def collect_fold(task: tuple[Stage, SentenceSample]) -> tuple[Stage, list[Examples]]:
        stage, fold = task
        fold_counts = fold.count_ngrams(stage.columns, stage.tables.tags)
        weight = model.settings.added_weight if base else 1
        fold_counts = scale_added_counts(fold_counts, base_counts.get(stage.columns), weight)
        counts = subtract_counts(stage.load_counts(), fold_counts)
        if not counts.has_sentences:
            return stage, []
        held_out = _estimate_stage(stage, counts, len(fold.word_ids))
        return stage, list(collect_examples(model, held_out, fold, initial[stage]))

    def fit_stage(stage: Stage) -> Rescorer:
        if not examples[stage]:
            return initial[stage]
        return fit_rescorer(initial[stage], Examples.concatenate(examples.pop(stage)))

    tasks = (
        (stage, fold)
        for stage in model.stages
        for fold in _split_sample(stage, sample, initial[stage], bool(base))
    )
    examples: dict[Stage, list[Examples]] = {stage: [] for stage in model.stages}
    thread_count = min(get_thread_count(), _MAX_THREADS)
    for stage, fold_examples in map_in_threads(collect_fold, tasks, thread_count):
        examples[stage] += fold_examples
    rescorers = {}
    for stage, rescorer in zip(
        model.stages, map_in_threads(fit_stage, model.stages, thread_count), strict=True
    ):
        if rescorer.weights.any():
            rescorers[stage.name] = rescorer
    return model.replace_parts(rescorers=rescorers)


def create_rescorer(
    model: Model, stage: Stage, columns: Collection[Column], base: Model | None = None
) -> Rescorer:
    """Create the initial rescorer of a stage.

    Args:
        model: The model.
        stage: One of its stages.
        columns: The columns whose values may be components of the stage's tags.
        base: A model whose rescorer for the same stage, if it has one, supplies the weights. The
            columns that it uses are added to `columns`.

    Returns:
        A rescorer for the tags of `stage`. Its weights are zero unless `base` supplies them.
    """
    is_first = stage is model.stages[0]
    is_feats_stage = "feats" in stage.columns and not is_first
    fields, templates = compile_templates(FEATS_TEMPLATES if is_feats_stage else TAG_TEMPLATES)
    weights, component_names = np.zeros(1, np.int8), []
    temperature = _FIRST_STAGE_TEMPERATURE if is_first else 1.0
    if base and _can_inherit(model, stage, base):
        fields, templates, weights, names, _, temperature, _ = load_part(base.rescorers[stage.name])
        component_names = names.to_list()
        columns = {*columns, *map(get_component_column, component_names)}
    index = {name: component for component, name in enumerate(component_names)}
    cooccurrences = project_cooccurrences(load_part(model.cooccurrences), columns)
    properties = describe_tags(stage.columns, stage.tables.tags, cooccurrences, index)
    names = StringArray.pack_strings(list(index))
    return Rescorer(fields, templates, weights, names, properties, temperature, _MIN_UNCERTAINTY)


def collect_examples(
    model: Model, held_out: Stage, fold: SentenceSample, rescorer: Rescorer
) -> Iterator[Examples]:
    """Tag a fold with a held-out HMM, given the correct tags of the earlier stages.

    Args:
        model: The model that the rescorer is for.
        held_out: One of its stages, estimated without `fold`. It may lack some of the tags.
        fold: The sentences.
        rescorer: The stage's initial rescorer.

    Yields:
        The examples of each batch of distinct sentences.
    """
    stage_index = [stage.name for stage in model.stages].index(held_out.name)
    tags, earlier_stages = model.stages[stage_index].tables.tags, model.stages[:stage_index]
    fold_model = replace(model, stages=[*earlier_stages, held_out], rescorers={})
    tag_ids = Tags.from_strings(held_out.tables.tags).remap_ids(tags).ids
    input_columns = _get_input_columns(model, held_out.name)
    fold = fold.drop_duplicates([*input_columns, *held_out.columns])
    indices = np.arange(len(fold.hashes))
    for start in range(0, len(indices), _SENTENCES_PER_BATCH):
        part = fold.take_sentences(indices[start : start + _SENTENCES_PER_BATCH])
        input_tags = {}
        for column in input_columns:
            input_tags[column] = part.project_tags([column], model.get_tag_set(column))
        batch = part.to_batch()
        result = fold_model.decode_stage(held_out, batch, input_tags, needs_posteriors=True)
        assert result.posteriors is not None
        posteriors = result.posteriors._replace(tags=tag_ids[result.posteriors.tags])
        first_pass = held_out.build_first_pass(batch, result.lattice, posteriors, rescorer)
        gold_tags = part.project_tags(held_out.columns, tags).ids
        yield Examples.from_first_pass(first_pass, rescorer.fields, gold_tags)


def _can_inherit(model: Model, stage: Stage, base: Model) -> bool:
    """Whether `base` has a rescorer for `stage` that chooses among the same candidates."""
    if stage.name not in base.rescorers:
        return False
    return _get_input_columns(base, stage.name) == _get_input_columns(model, stage.name)


def _get_input_columns(model: Model, stage_name: str) -> list[Column]:
    """Return the columns of the stages before the one called `stage_name`."""
    earlier_stages = takewhile(lambda stage: stage.name != stage_name, model.stages)
    return sorted({column for stage in earlier_stages for column in stage.columns})


def _select_reliable_columns(model: Model, stage: Stage) -> set[Column]:
    """Return the columns that may describe the tags of `stage`: all but the later, weak ones."""
    columns = set(_get_input_columns(model, stage.name))
    min_support = MIN_SUPPORT_RATIO * compute_support(stage.load_counts())
    for other in model.stages:
        if compute_support(other.load_counts()) >= min_support:
            columns.update(other.columns)
    return columns


def _split_sample(
    stage: Stage, sample: SentenceSample | None, initial: Rescorer, has_base: bool
) -> list[SentenceSample]:
    """Split the sentences that have tags of `stage` into folds, or into none if they are too few.

    A fold has at most about 1 / `_FOLD_COUNT` of the stage's words, so a small sample of a large
    corpus is a single fold. Sentences that were added to a base need two, so that each held-out
    HMM is adapted to them, as the model is.
    """
    counts = stage.load_counts()
    if sample is None or counts.is_classic:  # Classic counts hardly depend on tagged sentences.
        return []
    sample = sample.select_tagged(stage.columns, stage.tables.tags)
    # Inherited weights are always updated, or they would undo the HMM's adaptation.
    if len(sample.word_ids) < _MIN_WORD_COUNT and not initial.weights.any():
        return []
    fraction = len(sample.word_ids) / counts.tagged.emissions.counts.sum()
    fold_count = min(max(math.ceil(_FOLD_COUNT * fraction), 2 if has_base else 1), _FOLD_COUNT)
    return [fold for fold in sample.split_into_folds(fold_count) if len(fold.word_ids)]


def _estimate_stage(stage: Stage, counts: Counts, fold_word_count: int) -> Stage:
    """Estimate `stage` again from `counts`, which lack a fold of `fold_word_count` words."""
    weights = None
    is_negligible = (
        fold_word_count < _MAX_NEGLIGIBLE_FRACTION * counts.tagged.emissions.counts.sum()
    )
    if is_negligible and counts.tags == stage.tables.tags:
        weights = stage.tables.emissions.weights
    tables = estimate_tables(counts, stage.settings, weights, _UNKNOWN_WORD_EPOCH_COUNT)
    return replace(stage, tables_part=tables, counts_part=counts)
