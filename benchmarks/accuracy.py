"""Accuracy on gold tokens: the bundled models, and models trained on one treebank."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from xopen import xopen

import tagger
from benchmarks import peers
from benchmarks.common import (
    BUNDLED_TESTS,
    TREEBANKS,
    MissingResourceError,
    Predictor,
    Sentences,
    TaggedSentences,
    compute_accuracy,
    get_env_directory,
    get_training_split,
    get_treebank_files,
    handle_row_errors,
    load_corpus,
    print_header,
    print_row,
    strip_tags,
    train_on_treebank,
)
from tagger.core.columns import CHUNK, DEFAULT_COLUMNS, TAG_COLUMNS
from tagger.evaluation.report import Report
from tagger.models import BUNDLED_MODELS, locate_model

COLUMN_HEADERS = [*(column.upper() for column in DEFAULT_COLUMNS), "Noun chunk F1"]


def score_model(model: tagger.Tagger, name: str) -> tuple[Report, list[float | None]]:
    """Evaluate `model` on the test split of the treebank `name`.

    Returns:
        The report, and a percentage for each of `COLUMN_HEADERS`, or None if it does not apply.
    """
    files = get_treebank_files(name, "test")
    report, results = tagger.evaluate(model, files), []
    for column in DEFAULT_COLUMNS:
        results.append(100 * report[column].accuracy if column in report.columns else None)
    spans = model.model.chunker and tagger.evaluate(model, files, tags=CHUNK)[CHUNK].spans
    return report, [*results, spans and 100 * spans.f1]


def benchmark_bundled_models() -> None:
    """Print the accuracy and calibration error of the bundled models."""
    print_header(
        "Model and test", *COLUMN_HEADERS, "Calibration error, UPOS", "Calibration error, XPOS"
    )
    for language, name in BUNDLED_TESTS:
        title = f"`{language}` on {name}"
        with handle_row_errors(title):
            report, results = score_model(tagger.load(language), name)
            errors = [f"{report[column].calibration.error:.4f}" for column in TAG_COLUMNS]
            print_row(title, *results, *errors)


def transform_words(sentences: TaggedSentences, transform: Callable[[str], str]) -> TaggedSentences:
    """Apply `transform` to each word of `sentences`."""
    return [[(transform(word), tag) for word, tag in sentence] for sentence in sentences]


def benchmark_letter_case() -> None:
    """Print the accuracy of `en` on lowercased and on uppercased text."""
    print_header("`en` without case information", "UPOS", "XPOS")
    model = tagger.load("en")
    for name in ("en_ewt", "en_pud"):
        for case, transform in (("lower case", str.lower), ("capitals", str.upper)):
            title = f"{name} in {case}"
            with handle_row_errors(title):
                results = []
                for column in TAG_COLUMNS:
                    gold = transform_words(load_corpus(f"ud:{name}", "test", column), transform)
                    results.append(compute_accuracy(partial(model.predict, tags=column), gold))
                print_row(title, *results)


def read_noun_verb_corpus(split: str) -> TaggedSentences:
    """Return sentences of (word, label). One word is VERB or NON-VERB, and the others are "_"."""
    paths = sorted(get_env_directory("TAGGER_NOUN_VERB").glob(f"{split}.conll*"))
    if not paths:
        raise MissingResourceError(f"TAGGER_NOUN_VERB has no {split}.conll")
    sentences = [[]]
    with xopen(paths[0], encoding="utf-8") as lines:
        for line in lines:
            if not line.strip():
                sentences.append([])
            elif not line.startswith("#"):
                fields = line.split("\t")
                sentences[-1].append((fields[1], fields[3]))
    return [sentence for sentence in sentences if sentence]


def compute_noun_verb_accuracy(predict: Predictor, gold: TaggedSentences) -> float:
    """Return the percentage of labeled words that `predict` classifies correctly as verb or not."""
    correct_count = labeled_count = 0
    predicted = predict(strip_tags(gold))
    for tags, sentence in zip(predicted, gold, strict=True):
        for tag, (_, label) in zip(tags, sentence, strict=True):
            if label != "_":
                labeled_count += 1
                correct_count += (tag in ("VERB", "AUX")) == (label == "VERB")
    return 100 * correct_count / labeled_count


def predict_all_verbs(sentences: Sentences) -> list[list[str]]:
    """Tag every word as VERB, as a baseline."""
    return [["VERB"] * len(words) for words in sentences]


def benchmark_noun_verb() -> None:
    """Print the accuracy on the noun-verb ambiguity data set."""
    taggers = {
        "`en`": lambda: tagger.load("en").predict,
        "spaCy's small model": lambda: peers.make_spacy_predictor("upos", parser=True),
        "Always a verb": lambda: predict_all_verbs,
    }
    print_header("Noun or verb", "Accuracy")
    for split in ("dev", "test"):
        with handle_row_errors(f"Noun or verb, {split} split"):
            gold = read_noun_verb_corpus(split)
            for name, make_predict in taggers.items():
                title = f"{name}, {split} split"
                with handle_row_errors(title):
                    print_row(title, compute_noun_verb_accuracy(make_predict(), gold))


def print_model_sizes() -> None:
    """Print the installed and compressed size of each bundled model."""
    print_header("Bundled model", "MB installed", "MB in the wheel")
    for language in BUNDLED_MODELS:
        data = Path(locate_model(language)).read_bytes()
        print_row(
            f"`{language}`", f"{len(data) / 1e6:.1f}", f"{len(zlib.compress(data)) / 1e6:.1f}"
        )


def benchmark_treebanks() -> None:
    """Print the accuracy of a model trained on each treebank, and that of NLTK's TnT."""
    print_header("Treebank", "Trained on", *COLUMN_HEADERS, "UPOS by NLTK's TnT")
    for name in TREEBANKS:
        with handle_row_errors(name):
            split = get_training_split(name)
            _, results = score_model(train_on_treebank(name), name)
            tnt = peers.train_tnt(load_corpus(f"ud:{name}", split))
            print_row(
                name,
                split,
                *results,
                compute_accuracy(tnt, load_corpus(f"ud:{name}", "test")),
            )


def run() -> None:
    """Print this module's tables."""
    benchmark_bundled_models()
    benchmark_letter_case()
    benchmark_noun_verb()
    print_model_sizes()
    benchmark_treebanks()
