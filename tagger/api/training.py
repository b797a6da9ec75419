"""Supervised training: counting a corpus, and estimating a model from the counts."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from tagger.api.cards import build_corpus_entry, derive_card
from tagger.api.lexicons import LexiconSource, apply_lexicon, load_lexicon
from tagger.api.tagger import Tagger, load
from tagger.core.batch import NO_TAG, Batch, Tagged, Tags
from tagger.core.columns import CHUNK, COLUMNS, LEMMA, TAG_COLUMNS, UD_TAGS, Column, parse_columns
from tagger.core.errors import InputError, UsageError
from tagger.core.parallel import Mapper, map_in_threads, run_concurrently
from tagger.core.tagsets import is_same_tag_set
from tagger.formats.corpus import read_corpus
from tagger.formats.lexicon_entries import LexiconEntry, format_lemma_hint
from tagger.formats.options import DEFAULT_OPTIONS, ReadOptions
from tagger.formats.shared.values import quote_value
from tagger.io.streams import ProgressCallback
from tagger.pos.counts import EMPTY_NGRAM_COUNTS, Counts, factorize_words, sum_counts
from tagger.pos.estimation.lemma_counts import discard_typos
from tagger.pos.model import Model
from tagger.pos.settings import PRESETS, Settings
from tagger.pos.sparse_counts import SparseCounts
from tagger.pos.training.chunker_builder import add_chunker
from tagger.pos.training.corpus_statistics import CorpusStatistics, StatisticsAccumulator
from tagger.pos.training.jackknife import add_rescorers
from tagger.pos.training.model_builder import (
    add_lemma_contexts,
    add_to_classic_counts,
    build_model,
    extract_statistics,
    scale_statistics,
    select_reusable_stages,
)
from tagger.pos.training.projection import project_statistics
from tagger.pos.training.sentence_sample import SentenceSampler
from tagger.pos.training.stage_layout import Columns, find_primary_column
from tagger.serialization.parts import load_part
from tagger.tokenization.trainer import TokenizerTrainer


def train(
    corpus: Any = None,
    *,
    tags: str | Iterable[str] | None = None,
    preset: str | None = None,
    base: Tagger | str | os.PathLike[str] | None = None,
    lexicon: LexiconSource | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: ProgressCallback | None = None,
    mapper: Mapper = map_in_threads,
    **settings: Any,
) -> Tagger:
    """Train a tagger and its tokenizer on a tagged corpus.

    Args:
        corpus: An iterable of sentences of (word, tag) or (word, upos, xpos), a corpus's path, or
            a name such as "ud:en_ewt". It may be None if `base` or `lexicon` is given.
        tags: The columns to learn, such as "upos,lemma". They must include UPOS or XPOS. The
            default is every column of the corpus.
        preset: "default" or "textbook": the settings that `settings` overrides. With None, they
            are those of `base`, or else the defaults.
        base: A tagger, or a model for `load`, whose counts the corpus is added to.
        lexicon: Words with their tags or lemmas, or headwords, as for `Tagger.with_lexicon`. With
            no `corpus` or `base`, its tags give an initial model for `Tagger.refine`.
        options: How to read the corpus's files.
        progress: Called with the number of bytes of the corpus's files read since its last call.
        mapper: A `map`-like function that distributes the counting. The default uses threads.
        **settings: Fields of `Settings`. `add_k` implies `smoothing="add-k"`, and
            `max_candidates` implies `tags_per_candidate=None`.

    Returns:
        The trained tagger.

    Raises:
        InputError: The corpus or the lexicon is invalid, or does not match `tags` or `base`.
        UsageError: `tags`, `preset` or a setting is invalid, or there is nothing to train on.
        ModelError: `base` cannot be loaded.
        TypeError: A keyword is not a field of `Settings`.
    """
    columns = tuple(COLUMNS) if tags is None else parse_columns(tags)
    if set(columns).isdisjoint(TAG_COLUMNS):
        raise UsageError(f"{columns[0]} needs a part of speech: try --tags upos,{columns[0]}")
    base = base if base is None or isinstance(base, Tagger) else load(base)
    config = _resolve_settings(preset, base, settings)
    entries = [] if lexicon is None else load_lexicon(lexicon)
    tokenizer_trainer = TokenizerTrainer(base.tokenizer if base else None)
    corpus_columns: set[Column] = set()
    sampler = SentenceSampler()

    def read_batches() -> Iterator[Tagged]:
        read_columns = (*columns, "feats") if LEMMA in columns else columns  # Features mark typos.
        for tagged in read_corpus(corpus, options, "train", progress, columns=read_columns):
            tagged = discard_typos(tagged)
            gold = _impute_tags(tagged, base, columns) if base else tagged.tags
            corpus_columns.update(gold)
            selected = Tagged(tagged.batch, {name: gold[name] for name in columns if name in gold})
            yield selected  # First, so that a worker counts it during the steps below.
            tokenizer_trainer.add(tagged)
            if config.uses_rescorer or LEMMA in selected.tags or CHUNK in selected.tags:
                sampler.add(selected)

    accumulator = StatisticsAccumulator()
    if corpus is not None:
        for batch_statistics in mapper(CorpusStatistics.from_tagged, read_batches()):
            accumulator.add(batch_statistics)
        required_columns = () if tags is None else columns
        if any(entry.lemma for entry in entries):
            required_columns = tuple(column for column in required_columns if column != LEMMA)
        _check_columns(corpus_columns, required_columns, base)

    def build_hmms() -> tuple[Model, Mapping[Columns, Counts]]:
        base_layout = [stage.columns for stage in base.model.stages] if base else []
        primary_column = find_primary_column(base_layout)
        statistics = project_statistics(accumulator.get_total(), config, primary_column)
        card = derive_card(base.card) if base else {"corpora": []}
        if corpus is not None:
            card["corpora"] = [*card.get("corpora", []), build_corpus_entry(corpus, statistics)]
        elif not base:
            statistics = statistics._replace(counts=_count_lexicon(entries, columns))
        return _estimate_model(statistics, base, columns, config, card)

    estimated, tokenizer = run_concurrently(build_hmms, tokenizer_trainer.build_tokenizer)
    model, base_counts = estimated
    sample, base_model = sampler.get_sample(), base.model if base else None
    if config.uses_rescorer:
        model = add_rescorers(model, sample, base_model, base_counts)
    model = add_lemma_contexts(model, sample, base_model)
    if CHUNK in columns:
        model = add_chunker(model, sample, base_model)
    lexicons = None
    if base:
        base_lexicons = base.model.lexicons or {}
        lexicons = {column: base_lexicons[column] for column in columns if column in base_lexicons}
    model = model.replace_parts(tokenizer=tokenizer, lexicons=lexicons)
    if base and LEMMA in columns:
        overrides, headwords = base.model.lemma_overrides, base.model.headwords
        model = model.replace_parts(
            lemma_overrides=overrides and load_part(overrides),
            headwords=headwords and load_part(headwords),
        )
    if entries:
        model = apply_lexicon(model, tokenizer, entries)
    return Tagger(model, "the trained model")


def _estimate_model(
    statistics: CorpusStatistics,
    base: Tagger | None,
    columns: Columns,
    settings: Settings,
    card: Mapping[str, Any],
) -> tuple[Model, Mapping[Columns, Counts]]:
    """Return the model of `statistics` plus the counts of `base`, and those counts."""
    if not base:
        return build_model(statistics, settings, card), {}
    reusable_stages = select_reusable_stages(base.model, statistics, settings)
    base_statistics = _extract_base_statistics(base, statistics, columns, settings)
    statistics = _add_statistics(base_statistics, statistics, settings.added_weight)
    model = build_model(statistics, settings, card, reusable_stages=reusable_stages)
    return model, base_statistics.counts


def _resolve_settings(
    preset: str | None, base: Tagger | None, overrides: Mapping[str, Any]
) -> Settings:
    if preset not in (None, *PRESETS):
        raise UsageError(f"preset must be {' or '.join(map(repr, PRESETS))}, not {preset!r}")
    defaults = base.settings if base and not preset else PRESETS[preset or "default"]
    if unknown := overrides.keys() - vars(defaults).keys():
        raise TypeError(f"there is no setting {min(unknown)!r}, only {', '.join(vars(defaults))}")
    if "add_k" in overrides:
        defaults = replace(defaults, smoothing="add-k")
    if "max_candidates" in overrides:
        defaults = replace(defaults, tags_per_candidate=None)
    settings = replace(defaults, **overrides)
    if overrides.get("rescore") and not settings.uses_rescorer:
        raise UsageError("rescore=True needs smoothing='witten-bell', not 'add-k'")
    return settings


def _check_columns(corpus_columns: set[Column], required: Columns, base: Tagger | None) -> None:
    """Reject a corpus that shares no part of speech with `base`, or lacks a `required` column."""
    if base:
        corpus_tag_columns = [column for column in TAG_COLUMNS if column in corpus_columns]
        base_tag_columns = [column for column in TAG_COLUMNS if column in base.columns]
        if corpus_tag_columns and corpus_columns.isdisjoint(base_tag_columns):
            raise InputError(
                f"the corpus has {' and '.join(corpus_tag_columns)} tags, and {base.name} only "
                f"{' and '.join(base_tag_columns)}: train without --base"
            )
    for column in required:
        if column not in corpus_columns and not (base and column in base.model.available_columns):
            available = ",".join(name for name in COLUMNS if name in corpus_columns)
            missing = "dependency trees, for chunks" if column == CHUNK else f"{column} tags"
            raise InputError(f"the corpus has no {missing}: try --tags {available}")


def _impute_tags(tagged: Tagged, base: Tagger, columns: Columns) -> dict[Column, Tags]:
    """Complete the tags with each part of speech of `base`, so that the columns stay consistent.

    For example, a word with only UPOS gets the most probable XPOS that agrees with it.
    """
    tags = dict(tagged.tags)
    corpus_columns = [column for column in TAG_COLUMNS if column in tags]
    base_columns = [column for column in TAG_COLUMNS if column in base.columns]
    if len(corpus_columns) == 1:
        # The reader infers a single column's name from its tags. The base's tag sets correct it.
        (inferred,) = corpus_columns
        for column in (inferred, *base_columns):
            if set(tags[inferred].names) & set(base.model.get_tag_set(column)):
                tags[column] = tags.pop(inferred)
                break
    untagged = Tags.create_untagged(tagged.batch.word_count)
    completed = dict(tags)
    for source, target in permutations([name for name in base_columns if name in columns], 2):
        source_tags, target_tags = tags.get(source, untagged), tags.get(target, untagged)
        is_missing = (source_tags.ids != NO_TAG) & (target_tags.ids == NO_TAG)
        if is_missing.any():
            input_tags = {source: source_tags.remap_ids(base.tag_set(source))}
            annotated = base.model.annotate(tagged.batch, [target], input_tags=input_tags)
            predicted = annotated.tags[target]
            names = sorted({*target_tags.names, *predicted.names})
            ids = target_tags.remap_ids(names).ids
            ids[is_missing] = predicted.remap_ids(names).ids[is_missing]
            completed[target] = Tags(tuple(names), ids).drop_unused_names()
    return completed


def _extract_base_statistics(
    base: Tagger, new: CorpusStatistics, columns: Columns, settings: Settings
) -> CorpusStatistics:
    """Return the statistics of `base`, after checking that `new` has the same tag sets."""
    base_columns = [column for column in base.columns if column in columns]
    if not new.counts and set(base_columns).isdisjoint(TAG_COLUMNS):
        base.select_columns(columns)  # Raises an error that names the missing column.
    old = extract_statistics(base.model, base_columns, settings)
    old_tags, new_tags = old.count_tags(), new.count_tags()
    for column in TAG_COLUMNS:
        is_shared = column in old_tags and column in new_tags
        if is_shared and not is_same_tag_set(new_tags[column], old_tags[column]):
            raise InputError(
                f"the corpus's tags ({_format_examples(new_tags[column])}) are not those of "
                f"{base.name} ({_format_examples(old_tags[column])}): convert them, or train "
                "without --base"
            )
    return old


def _add_statistics(
    old: CorpusStatistics, new: CorpusStatistics, weight: float
) -> CorpusStatistics:
    accumulator = StatisticsAccumulator()
    accumulator.add(old)
    accumulator.add(add_to_classic_counts(scale_statistics(new, old, weight), old))
    return accumulator.get_total()


def _format_examples(tags: Iterable[str]) -> str:
    return ", ".join([tag for tag in tags if tag[0].isalpha()][:4]) + ", ..."


def _check_unnamed_tags(entries: list[LexiconEntry]) -> None:
    """Reject lemmas in place of tags, for which there is no model's tag set to check against."""
    suspects = []
    for entry in entries:
        for tag in () if entry.has_column_names or entry.lenient else entry.tags:
            is_word = len(tag) > 2 and tag[1:].islower() and tag.upper() not in UD_TAGS
            if is_word and tag[0].lower() == entry.word[0].lower():
                suspects.append((entry, tag))
                break
    if 2 * len(suspects) >= len(entries):
        entry, tag = suspects[0]
        problem = f"{quote_value(tag)} looks like the lemma of {quote_value(entry.word)}, not a tag"
        hint = f"{format_lemma_hint(entry, tag)}. If it is a tag, name its column xpos"
        raise InputError(f"{problem}. {hint}", entry.source, entry.line)


def _count_lexicon(entries: list[LexiconEntry], columns: Columns) -> dict[Columns, Counts]:
    """Count each word once, divided equally among its tags. There are no transition counts."""
    pairs = sorted({(entry.word, tag) for entry in entries for tag in entry.tags})
    if entries and not pairs:
        problem = "the lexicon has no tags, so there is nothing to train on"
        raise UsageError(f"{problem}: also give a corpus or a base model, such as --base en")
    if not pairs:
        raise UsageError("there is nothing to train on: give a corpus, a lexicon or a base model")
    _check_unnamed_tags(entries)
    tag_set = {tag for _, tag in pairs}
    if tag_set & UD_TAGS and UD_TAGS.issuperset(map(str.upper, tag_set)):
        pairs = sorted({(word, tag.upper()) for word, tag in pairs})
    words, word_ids = factorize_words(Batch.from_sentences([[word for word, _ in pairs]]))
    tags = Tags.from_strings([tag for _, tag in pairs])
    emissions = SparseCounts.from_columns([word_ids, tags.ids], 1 / np.bincount(word_ids)[word_ids])
    tag_columns = [column for column in TAG_COLUMNS if column in columns]
    column = tag_columns[0] if UD_TAGS.issuperset(tags.names) else tag_columns[-1]
    counts = Counts(words, tags.names, EMPTY_NGRAM_COUNTS._replace(emissions=emissions))
    return {(column,): sum_counts([counts])}
