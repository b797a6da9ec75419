"""`evaluate` and `cross_validate`: run a model on a gold corpus, and score its predictions."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tagger.api.cards import get_source_names
from tagger.api.lexicons import LexiconSource
from tagger.api.tagger import Decoding, Tagger, load
from tagger.api.training import train
from tagger.core.batch import Tagged, VocabularyCoverage
from tagger.core.columns import DEFAULT_COLUMNS, TAG_COLUMNS, Column, parse_columns
from tagger.core.errors import InputError, UsageError
from tagger.core.parallel import group_by_size, map_in_threads
from tagger.corpora.sources import resolve_input_files
from tagger.evaluation.corpus import Corpus, concatenate_tags
from tagger.evaluation.cross_validation import CrossValidation, build_folds
from tagger.evaluation.report import Prediction, Report, compare_reports, score_prediction
from tagger.formats.corpus import read_corpus
from tagger.formats.options import DEFAULT_OPTIONS, ReadOptions
from tagger.formats.registry import read_running_text
from tagger.formats.tag_warnings import find_tag_warnings
from tagger.io.streams import ProgressCallback, Source
from tagger.models import BUNDLED_MODELS
from tagger.tokenization.tokenizer import Tokenizer

_WORDS_PER_TASK = 1 << 16  # Bounds the decoder's memory.
_MIN_OVERLAP_FRACTION = 0.1  # A treebank's splits overlap in a few sentences, such as signatures.
_MAX_UNKNOWN_FRACTION, _MIN_SAMPLE_WORDS = 0.5, 1000  # More unknown words suggest a wrong model.

RawTexts = Sequence[tuple[str, str]]  # Each file's name and text.


def evaluate(
    system: Any,
    gold: Any,
    *,
    tags: str | Iterable[str] | None = None,
    decode: Decoding = "viterbi",
    lexicon: LexiconSource | None = None,
    raw: Source | None = None,
    against: Any = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    predicted_column: int | str | None = None,
    progress: ProgressCallback | None = None,
) -> Report:
    """Score a model, or another tagger's output, against a gold corpus.

    Args:
        system: A `Tagger`, or another tagger's output in any of the forms that `gold` accepts.
        gold: The gold corpus: a path, a name such as "ud:en_ewt" (for its test split), a list of
            those, or sentences of (word, tag) or (word, upos, xpos) tuples.
        tags: The columns to score, such as "upos,lemma" or ["upos", "lemma"]. The first is the
            report's default column. None scores every column that both sides have, except "chunk".
        decode: "viterbi" for the most probable tag sequence, or "posterior" for the most probable
            tag of each word. A model with a rescorer always uses "posterior".
        lexicon: Words with their tags or lemmas, as for `Tagger.with_lexicon`. It applies to
            `system`, which must be a `Tagger`, and not to `against`.
        raw: The path of the gold's running text. If set, a model tokenizes this text itself,
            another tagger's output may have different tokens, and segmentation is scored too.
        against: A reference system to compare with, in any of the forms that `system` accepts.
        options: How to read `gold`. The encoding also applies to `raw` and to a tagger's output.
        predicted_column: The 1-based number or the name of the tag column in a tagger's output.
        progress: Called with the number of bytes of each block that is read from `gold`.

    Returns:
        A `Report` with the scores of each column.

    Raises:
        InputError: If a corpus is unreadable or empty, a column in `tags` is missing, or the two
            sides have different words, texts or tag sets.
        UsageError: If an argument is invalid, such as a model's path in place of a `Tagger`, or
            `lexicon` without a model.
    """
    columns = None if tags is None else parse_columns(tags)
    name = _get_system_name(system)
    if lexicon is not None:
        if not isinstance(system, Tagger):
            raise UsageError("lexicon needs a model: it cannot change another tagger's output")
        system, name = system.with_lexicon(lexicon), f"{name} with the lexicon"
    is_raw = raw is not None
    texts = None if raw is None else _read_raw_texts(raw, options.encoding)
    read_batches = partial(read_corpus, split="test", columns=columns or DEFAULT_COLUMNS)
    corpus = Corpus.from_batches(read_batches(gold, options, progress=progress), is_raw)
    gold_name = ", ".join(get_source_names(gold)) or "the gold corpus"

    def score_system(system: Any, name: str) -> Report:
        if isinstance(system, Tagger):
            prediction = _run_model(system, name, corpus, columns, decode, texts)
        elif name.endswith(".tagger") or (name in BUNDLED_MODELS and not os.path.exists(system)):
            raise UsageError(f"{name} is a model, not its output: use -m, or tagger.load")
        else:
            output_options = ReadOptions(encoding=options.encoding, tag_column=predicted_column)
            output = Corpus.from_batches(read_batches(system, output_options), is_raw)
            prediction = Prediction(name, output, notes=_collect_tag_warnings(output, name))
        notes = [*prediction.notes, *_collect_tag_warnings(corpus, "the gold")]
        return score_prediction(corpus, gold_name, prediction._replace(notes=notes), columns)

    if against is None:
        return score_system(system, name)
    reference_name = _get_system_name(against)
    if reference_name == name:
        paths = _get_system_name(system, full_path=True), _get_system_name(against, full_path=True)
        suffixed_names = f"{name} (evaluated)", f"{name} (reference)"
        name, reference_name = paths if paths[0] != paths[1] else suffixed_names
    return compare_reports(score_system(system, name), score_system(against, reference_name))


def cross_validate(
    corpus: Any,
    folds: int = 10,
    *,
    tags: str | Iterable[str] | None = None,
    preset: str | None = None,
    base: Tagger | Source | None = None,
    lexicon: LexiconSource | None = None,
    decode: Decoding = "viterbi",
    options: ReadOptions = DEFAULT_OPTIONS,
    on_fold: Callable[[Report], object] | None = None,
    **settings: Any,
) -> CrossValidation:
    """Split a corpus into contiguous folds, and score each with a model trained on the others.

    Folds are never shuffled. Their boundaries are between documents if the corpus marks them,
    otherwise between files if there are enough, and otherwise between sentences.

    Args:
        corpus: The tagged corpus: a path, a name such as "ud:en_ewt" (for its train split), a list
            of those, or sentences of (word, tag) or (word, upos, xpos) tuples.
        folds: The number of folds, at least 2.
        tags: The columns to score, such as "upos,lemma" or ["upos", "lemma"]. The first is the
            result's default column. None scores every column that all folds have.
        preset: "default" or "textbook", as for `train`.
        base: A model, or its path or name, whose counts and settings each fold's model starts from.
        lexicon: Words with their tags or lemmas, as for `Tagger.with_lexicon`.
        decode: "viterbi" for the most probable tag sequence, or "posterior" for the most probable
            tag of each word. A model with a rescorer always uses "posterior".
        options: How to read `corpus`.
        on_fold: Called with each fold's `Report` as soon as the fold is scored.
        **settings: Fields of `Settings` that override the preset, such as `order=1`.

    Returns:
        A `CrossValidation` with each fold's report, the pooled report and the suspected
        annotation errors.

    Raises:
        InputError: If the corpus is unreadable, has fewer documents or sentences than `folds`, or
            has no column that is in every fold.
        UsageError: If `folds` is less than 2, or another argument is invalid.
    """
    base = base if base is None or isinstance(base, Tagger) else load(base)
    columns = training_columns = None if tags is None else parse_columns(tags)
    gold = Corpus.from_batches(
        read_corpus(corpus, options, "train", columns=(*DEFAULT_COLUMNS, *(columns or ())))
    )
    spans, unit = build_folds(gold, folds)
    batches = [gold.slice_sentences(start, stop) for start, stop in spans]
    if columns and set(columns).isdisjoint(TAG_COLUMNS):  # Training needs a part of speech.
        training_columns = (next(iter(gold.tags)), *columns)
    settings |= {"tags": training_columns, "preset": preset, "base": base, "lexicon": lexicon}
    predictions, reports = [], []
    for index, batch in enumerate(batches):
        model = train(batches[:index] + batches[index + 1 :], options=options, **settings)
        held_out, name = Corpus.from_batches([batch]), f"fold {index + 1}"
        predictions.append(_run_model(model, "the model", held_out, columns, decode))
        try:
            reports.append(score_prediction(held_out, name, predictions[-1], columns))
        except InputError as error:
            raise InputError(error.message, name) from None
        if on_fold:
            on_fold(reports[-1])
    common_columns = set.intersection(*(set(report.columns) for report in reports))
    if not common_columns:
        raise InputError("no column is in every fold: cross-validate each tag set separately")
    columns = tuple(column for column in reports[0].columns if column in common_columns)
    name = ", ".join(get_source_names(corpus)) or "The corpus"
    pooled = score_prediction(gold, name, _concatenate_predictions(gold, predictions), columns)
    return CrossValidation(reports, pooled, unit)


def _concatenate_predictions(gold: Corpus, folds: Sequence[Prediction]) -> Prediction:
    """Concatenate the predictions of all folds of `gold`."""
    outputs = [fold.corpus for fold in folds]
    chunks = [Tagged(output.batch, output.tags, confidence=output.confidence) for output in outputs]
    coverage = {}
    for column in set.intersection(*(set(fold.coverage) for fold in folds)):
        known, ambiguous, baseline = zip(*(fold.coverage[column] for fold in folds), strict=True)
        coverage[column] = VocabularyCoverage(
            np.concatenate(known), np.concatenate(ambiguous), concatenate_tags(baseline)
        )
    notes = _collect_tag_warnings(gold, "the gold")
    return Prediction("Held-out models", gold.with_tags(chunks), coverage, notes)


def _get_system_name(system: Any, full_path: bool = False) -> str:
    """Omit the directory by default, so that a published report does not reveal local paths."""
    name = system.name if isinstance(system, Tagger) else system
    if not isinstance(name, str | os.PathLike) or name == "-":
        return "the prediction"
    return os.fspath(name) if full_path else os.path.basename(os.path.normpath(name))


def _collect_tag_warnings(corpus: Corpus, name: str) -> list[str]:
    """Warn about probable typos in tags, which would be counted as tagging errors."""
    columns = [corpus.tags[column].count_tags() for column in TAG_COLUMNS if column in corpus.tags]
    return [f"In {name}: {warning}" for counts in columns for warning in find_tag_warnings(counts)]


def _read_raw_texts(path: Source, encoding: str | None) -> RawTexts:
    texts = [read_running_text(file, encoding) for file in resolve_input_files(path)]
    if not any(text.strip() for _, text in texts):
        raise InputError("the raw input contains no text", os.fspath(path))
    return texts


def _tokenize_texts(tokenizer: Tokenizer, texts: RawTexts) -> Iterator[Tagged]:
    for name, text in texts:
        tokenized = tokenizer.tokenize_text(text)
        assert tokenized.surface is not None
        line_ends = np.cumsum([len(line) + 1 for line in text.split("\n")])
        lines = np.searchsorted(line_ends, tokenized.surface.starts, "right") + 1
        yield replace(tokenized, source=name, lines=lines).with_tags({})


def _run_model(
    model: Tagger,
    name: str,
    gold: Corpus,
    requested_columns: Sequence[Column] | None,
    decode: Decoding,
    texts: RawTexts | None = None,
) -> Prediction:
    """Tag the words of `gold` or, if `texts` is set, the model's own tokenization of them."""
    columns = _select_model_columns(model, gold, requested_columns)
    corpus = gold
    if texts is not None:
        corpus = Corpus.from_batches(_tokenize_texts(model.tokenizer, texts), keep_tokens=True)
    notes = []
    if (overlap := model.estimate_training_overlap(gold.batch) or 0) >= _MIN_OVERLAP_FRACTION:
        notes.append(
            f"About {overlap:.0%} of these sentences are among those that {name} was trained on, "
            "so its scores are higher than they would be on new text."
        )
    coverage = {column: model.get_vocabulary_coverage(gold.batch, column) for column in columns}
    unknown_fraction = 1 - coverage[columns[0]].known.mean()
    if unknown_fraction > _MAX_UNKNOWN_FRACTION and gold.batch.word_count >= _MIN_SAMPLE_WORDS:
        notes.append(
            f"{unknown_fraction:.0%} of the words are new to {name}, so it is for another language "
            "or was trained on little text."
        )
    return Prediction(name, _tag_corpus(model, corpus, columns, decode), coverage, notes)


def _select_model_columns(
    model: Tagger, gold: Corpus, requested_columns: Sequence[Column] | None
) -> list[Column]:
    columns = set(requested_columns or gold.tags)
    for column in columns.intersection(TAG_COLUMNS, gold.tags):
        model_tags = model.tag_set(column) if column in model.columns else ()
        if not set(gold.tags[column].names).issubset(model_tags):
            columns.update(TAG_COLUMNS)  # The gold tags may match the model's other tag column.
    available_columns = model.model.available_columns
    return [column for column in available_columns if column in columns] or [model.columns[0]]


def _tag_corpus(model: Tagger, words: Corpus, columns: list[Column], decode: Decoding) -> Corpus:
    untagged = replace(words, tags={})
    lengths = np.diff(words.batch.sentences).tolist()

    def annotate_sentences(indices: list[int]) -> Tagged:
        batch = untagged.slice_sentences(indices[0], indices[-1] + 1).batch
        return model.annotate(batch, columns, decode, confidence=True)

    groups = group_by_size(range(len(lengths)), lengths.__getitem__, _WORDS_PER_TASK)
    return words.with_tags(list(map_in_threads(annotate_sentences, groups)))
