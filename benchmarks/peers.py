"""Adapters for the taggers that this package is compared with.

A trainer takes sentences of (word, tag) and returns a predictor: a function like `Tagger.predict`,
from lists of words to lists of tags.
"""

import importlib
import random
import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from nltk.tag import PerceptronTagger, TnT
from nltk.tag.api import TaggerI
lazy from spacy.language import Language
lazy from spacy.tokens import Doc

from benchmarks.common import (
    MissingResourceError,
    Predictor,
    Sentences,
    TaggedSentences,
    load_corpus,
    strip_tags,
)
from benchmarks.texts import SENTENCES_PER_PARAGRAPH
from tagger.core.columns import Column

type Trainer = Callable[[TaggedSentences], Predictor]

SPACY_BATCH_SIZE = 16  # In paragraphs. On a CPU this is faster than the default of 256.


def import_peer(module: str) -> ModuleType:
    """Import `module`, or raise `MissingResourceError` if it is not installed."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingResourceError(f"{error.name} is not installed") from None


def wrap_nltk_tagger(nltk_tagger: TaggerI) -> Predictor:
    """Adapt `nltk_tagger` to the interface of `Tagger.predict`."""

    def predict(sentences: Sentences) -> list[list[str]]:
        return [[tag for _, tag in nltk_tagger.tag(words)] for words in sentences]

    return predict


def train_tnt(training_data: TaggedSentences) -> Predictor:
    """Train NLTK's TnT."""
    model = TnT(C=True)
    model.train(training_data)
    return wrap_nltk_tagger(model)


@cache
def train_ewt_perceptron(column: Column) -> PerceptronTagger:
    """Train NLTK's perceptron on one column of EWT. The result is cached, as training is slow."""
    random.seed(0)  # It shuffles its sentences.
    model = PerceptronTagger(load=False)
    model.train(load_corpus("ud:en_ewt", "train", column))
    return model


def train_rustling_model(training_data: TaggedSentences) -> tuple[Any, list[str]]:
    """Train rustling's HMM, and return it with the tag of each state index."""
    labels = [[tag for _, tag in sentence] for sentence in training_data]
    tags = sorted(set().union(*labels))
    model = import_peer("rustling.hmm").HiddenMarkovModel(n_states=len(tags), gamma=0.1)
    model.fit(strip_tags(training_data), labels)
    return model, tags


def train_rustling(training_data: TaggedSentences) -> Predictor:
    """Train rustling's HMM, and return a predictor that maps its states to tags."""
    model, tags = train_rustling_model(training_data)

    def predict(sentences: Sentences) -> list[list[str]]:
        return [[tags[state] for state in states] for states in model.predict(sentences)]

    return predict


def _compute_word_shape(word: str) -> str:
    """Return Xx for "London", and d.d for "3.14"."""
    shape = ""
    for character in word:
        if character.isupper():
            shape += "X"
        elif character.isalpha():
            shape += "x"
        elif character.isdigit():
            shape += "d"
        else:
            shape += character
    return re.sub(r"(.)\1+", r"\1", shape)


def _extract_crf_features(words: list[str]) -> list[list[str]]:
    padded = ["<s>", "<s>"] + [word.lower() for word in words] + ["</s>", "</s>"]
    rows = []
    for index, word in enumerate(words):
        previous2, previous, current, following, following2 = padded[index : index + 5]
        features = [
            f"word={word}",
            f"shape={_compute_word_shape(word)}",
            f"lower-2={previous2}",
            f"lower-1={previous}",
            f"lower={current}",
            f"lower+1={following}",
            f"lower+2={following2}",
            f"ending-1={previous[-3:]}",
            f"ending+1={following[-3:]}",
            f"bigram-1={previous} {current}",
            f"bigram+1={current} {following}",
        ]
        for length in (1, 2, 3, 4):
            features.append(f"suffix{length}={current[-length:]}")
        for length in (1, 2, 3):
            features.append(f"prefix{length}={current[:length]}")
        rows.append(features)
    return rows


def train_crfsuite(training_data: TaggedSentences) -> Predictor:
    """Train a linear-chain CRF with CRFsuite."""
    pycrfsuite = import_peer("pycrfsuite")
    settings = {"c1": 0.05, "c2": 0.05, "max_iterations": 100}
    trainer = pycrfsuite.Trainer("lbfgs", settings, verbose=False)
    for words, sentence in zip(strip_tags(training_data), training_data, strict=True):
        trainer.append(_extract_crf_features(words), [tag for _, tag in sentence])
    model = pycrfsuite.Tagger()
    with tempfile.TemporaryDirectory() as directory:
        path = str(Path(directory, "crf"))
        trainer.train(path)
        model.open(path)

    def predict(sentences: Sentences) -> list[list[str]]:
        return [model.tag(_extract_crf_features(words)) for words in sentences]

    return predict


@cache
def load_spacy_model(parser: bool = False, lemmas: bool = False) -> Language:
    """Load spaCy's small English model, with its parser and lemmatizer only if requested."""
    import_peer("spacy")
    excluded = ["senter", "ner"]
    if not parser:
        excluded.append("parser")
    if not lemmas:
        excluded.append("lemmatizer")
    return import_peer("en_core_web_sm").load(exclude=excluded)


def run_spacy(nlp: Language, sentences: Sentences, process_count: int = 1) -> Iterator[Doc]:
    """Run the pipeline `nlp` on pretokenized `sentences`."""
    docs = []
    for words in sentences:
        starts: list[int | None] = [True] + [False] * (len(words) - 1)
        docs.append(Doc(nlp.vocab, words=words, sent_starts=starts))
    # A batch has as many words as a batch of paragraphs does.
    return nlp.pipe(
        docs, batch_size=SPACY_BATCH_SIZE * SENTENCES_PER_PARAGRAPH, n_process=process_count
    )


def make_spacy_predictor(column: Column, parser: bool, process_count: int = 1) -> Predictor:
    """Return a predictor of `column` that uses spaCy's small English model."""
    nlp = load_spacy_model(parser=parser)
    attribute = {"upos": "pos_", "xpos": "tag_"}[column]

    def predict(sentences: Sentences) -> list[list[str]]:
        docs = run_spacy(nlp, sentences, process_count)
        return [[getattr(token, attribute) for token in doc] for doc in docs]

    return predict


@contextmanager
def open_jieba_tagger(process_count: int) -> Generator[ModuleType]:
    """Yield `jieba.posseg` with its dictionary loaded, and stop its worker processes on exit."""
    jieba = import_peer("jieba")
    posseg = import_peer("jieba.posseg")
    jieba.setLogLevel("ERROR")
    jieba.initialize()
    if process_count > 1:
        jieba.enable_parallel(process_count)
    try:
        yield posseg
    finally:
        jieba.disable_parallel()
