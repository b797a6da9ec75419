import logging
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import tagger
from tagger.core.compilation.pool import WAIT_MESSAGE
from tagger.core.jit import Kernel

ROOT = Path(__file__).parents[1]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _no_downloads(tmp_path_factory):
    """Disable downloads, and isolate the tests from the user's cache."""
    os.environ["TAGGER_MIRROR"] = "nowhere"
    os.environ["TAGGER_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def _no_compilation_notice():
    """Drop the notice, which would reach whichever test first waits for the compiler."""
    logging.getLogger("tagger").addFilter(lambda record: record.msg != WAIT_MESSAGE)


def _require_directory(variable):
    directory = os.environ.get(variable)
    if directory and Path(directory).is_dir():
        return Path(directory)
    reason = f"needs real corpora: set {variable}"
    if os.environ.get("TAGGER_REQUIRE_CORPORA"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def treebanks():
    """The directory of UD treebanks, which has files such as `en_ewt/dev.conllu.gz`."""
    return _require_directory("TAGGER_CORPORA")


@pytest.fixture(scope="session")
def nltk_data():
    return _require_directory("NLTK_DATA")


@pytest.fixture(scope="session")
def samples():
    return ROOT / "corpora/samples"


@pytest.fixture(scope="session")
def sample_tagger(samples):
    """A tagger for UPOS and XPOS, trained on the small English sample."""
    return tagger.train(samples / "english.conllu")


@pytest.fixture(scope="session")
def en():
    return tagger.load("en")


@pytest.fixture(scope="session")
def zh():
    return tagger.load("zh")


@pytest.fixture(scope="session")
def random_corpus():
    """A function that samples a random HMM: frequent, rare, ambiguous and capitalized words."""

    def generate_corpus(seed, sentence_count=40, tags="ABC", vocabulary_size=30):
        rng = random.Random(seed)
        words = [
            f"{'wW'[n % 5 == 4]}ord{chr(97 + n % 26)}{n // 26 or ''}"
            for n in range(vocabulary_size)
        ]
        transitions = {tag: [rng.random() ** 2 + 0.05 for _ in tags] for tag in [*tags, None]}
        emissions = {
            tag: [rng.random() ** 2 / (n + 1) for n in range(vocabulary_size)] for tag in tags
        }

        def generate_sentence(tag=None):
            for _ in range(rng.randint(1, 8)):
                (tag,) = rng.choices(tags, transitions[tag])
                yield rng.choices(words, emissions[tag])[0], tag

        return [list(generate_sentence()) for _ in range(sentence_count)]

    return generate_corpus


@pytest.fixture(scope="session")
def long_range_corpus():
    """A function that samples sentences of (word, upos, xpos) that an HMM cannot tag.

    The last word but one is a noun or a verb, as determined by a verb 4 to 6 words to its left.
    """
    noun, verb = ("NOUN", "NN"), ("VERB", "VB")
    tags_by_verb = {"needs": noun, "likes": noun, "helps": verb, "lets": verb}
    adverbs = ["now", "here", "often", "still", "naïvely", "<again>"]

    def generate_corpus(seed, sentence_count=800):
        rng, corpus = random.Random(seed), []
        for _ in range(sentence_count):
            main_verb = rng.choice(list(tags_by_verb))
            sentence = [(rng.choice(["She", "He"]), "PRON", "PRP"), (main_verb, "VERB", "VBZ")]
            for adverb in rng.choices(adverbs, k=rng.randint(3, 5)):
                sentence.append((adverb, "ADV", "RB"))
            sentence.append((rng.choice(["work", "rest", "sauté"]), *tags_by_verb[main_verb]))
            corpus.append([*sentence, (".", "PUNCT", ".")])
        return corpus

    return generate_corpus


@pytest.fixture(scope="session")
def rescored_tagger(long_range_corpus):
    """A tagger for UPOS and XPOS whose rescorer has learned `long_range_corpus`."""
    return tagger.train(long_range_corpus(0))


@pytest.fixture
def serialize_model(tmp_path):
    """A function that returns the contents of a tagger's model file."""

    def serialize_model(model):
        model.save(tmp_path / "saved.tagger")
        return (tmp_path / "saved.tagger").read_bytes()

    return serialize_model


@pytest.fixture
def uncompiled(monkeypatch):
    """Interpret every kernel, so that an out-of-bounds index fails the test."""

    def select_implementation(self, item_count):
        def run(*args):
            try:
                return self.run_interpreted(*args)
            except IndexError as error:  # The package would report this as a corrupt model.
                raise AssertionError(f"{self.source.__name__} indexed out of bounds") from error

        return run

    monkeypatch.setattr(Kernel, "select_implementation", select_implementation)


@pytest.fixture(scope="session")
def python():
    """A function that runs Python in a subprocess, with this checkout on `PYTHONPATH`."""

    def run(*arguments, env=None, start=subprocess.run, **options):
        env = os.environ | {"PYTHONPATH": str(ROOT)} | (env or {})
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return start([sys.executable, *map(str, arguments)], env=env, **options)

    return run
