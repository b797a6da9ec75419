"""Shared benchmark utilities: corpus loading, timing and Markdown tables."""

import gc
import math
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Sequence, Sized
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import nltk

import tagger
from tagger.core.columns import Column
from tagger.corpora.treebanks import resolve_treebank_files
from tagger.formats.corpus import read_corpus
from tagger.formats.options import ReadOptions

type Sentences = list[list[str]]
type TaggedSentences = list[list[tuple[str, str]]]
type Predictor = Callable[[Sentences], list[list[str]]]  # From words to tags.

TAGGER_EXECUTABLE = Path(sys.executable).with_name("tagger")
TREEBANKS = [
    "en_ewt",
    "zh_gsdsimp",
    "pt_bosque",
    "sk_snk",
    "ko_gsd",
    "af_afribooms",
    "vi_vtb",
    "it_markit",
    "ta_ttb",
    "th_tud",
    "de_gsd",
    "he_iahltwiki",
]
TRAINED_ON_DEV = ["de_gsd", "he_iahltwiki"]
BUNDLED_TESTS = [("en", "en_ewt"), ("en", "en_pud"), ("zh", "zh_gsdsimp")]

SKIPPED_ROWS: list[str] = []  # The titles of the rows whose data or peer is missing.
FAILED_ROWS: list[str] = []  # The titles of the rows that raised an error.


class MissingResourceError(Exception):
    """A corpus or a peer library is not installed."""


@contextmanager
def handle_row_errors(title: str) -> Generator[None]:
    """Report an exception in the block as a skipped or failed row called `title`, and continue."""
    try:
        yield
    except MissingResourceError as error:
        SKIPPED_ROWS.append(title)
        print_row(title, f"not run: {error}")
    except Exception as error:
        FAILED_ROWS.append(title)
        print_row(title, f"**FAILED** with {type(error).__name__}")
        traceback.print_exc()


def get_treebank_files(name: str, split: str) -> list[Path]:
    """Return the files of one split of a treebank, or raise `MissingResourceError`."""
    try:
        return resolve_treebank_files(name, split)
    except tagger.InputError:
        raise MissingResourceError(f"the {split} split of {name} is missing") from None


def get_training_split(name: str) -> str:
    """Return the split of the treebank `name` that is used for training."""
    return "dev" if name in TRAINED_ON_DEV else "train"


@cache
def train_on_treebank(name: str) -> tagger.Tagger:
    """Train on all columns of the treebank `name`, with default settings."""
    return tagger.train(get_treebank_files(name, get_training_split(name)))


def require_nltk_corpus(name: str) -> None:
    """Raise `MissingResourceError` unless the NLTK corpus `name` is installed."""
    try:
        getattr(nltk.corpus, name).ensure_loaded()
    except LookupError:
        raise MissingResourceError(f"NLTK's corpus {name} is missing") from None


def get_env_directory(variable: str) -> Path:
    """Return the directory in the environment variable, or raise `MissingResourceError`."""
    name = os.environ.get(variable)
    if not name or not Path(name).is_dir():
        raise MissingResourceError(f"{variable} is not set to a directory")
    return Path(name)


@cache
def load_corpus(
    name: str, split: str = "train", column: Column | None = None, universal: bool = False
) -> TaggedSentences:
    """Read a corpus into memory.

    Args:
        name: "ud:NAME" or "nltk:NAME".
        split: "train", "dev" or "test".
        column: The tag column. Defaults to the first.
        universal: Whether to map the tags to the universal tagset.

    Returns:
        Sentences of (word, tag).

    Raises:
        MissingResourceError: If the corpus is not installed.
    """
    if name.startswith("ud:"):
        source = get_treebank_files(name.removeprefix("ud:"), split)
    else:
        require_nltk_corpus(name.removeprefix("nltk:"))
        source = name
    sentences = []
    for tagged in read_corpus(source, ReadOptions(universal=universal), split):
        tags = tagged.tags[column] if column else next(iter(tagged.tags.values()))
        pairs = list(zip(tagged.batch.words(), tags.strings(), strict=True))
        sentences += tagged.batch.by_sentence(pairs)
    return sentences


def strip_tags(sentences: Iterable[Iterable[tuple[str, object]]]) -> Sentences:
    """Return the words of each tagged sentence."""
    return [[word for word, _ in sentence] for sentence in sentences]


def count_words(sentences: Iterable[Sized]) -> int:
    """Return the total length of `sentences`."""
    return sum(len(sentence) for sentence in sentences)


def compute_accuracy(predict: Predictor, gold: TaggedSentences) -> float:
    """Return the percentage of the words in `gold` that `predict` tags correctly."""
    correct_count = 0
    for tags, sentence in zip(predict(strip_tags(gold)), gold, strict=True):
        for tag, (_, gold_tag) in zip(tags, sentence, strict=True):
            correct_count += tag == gold_tag
    return 100 * correct_count / count_words(gold)


def time_call[Result](
    call: Callable[..., Result], *arguments: Any, **keywords: Any
) -> tuple[float, Result]:
    """Return the wall-clock seconds that `call(*arguments, **keywords)` takes, and its result."""
    # Freezing keeps the loaded corpora from slowing down garbage collection during the call.
    gc.freeze()
    try:
        start = time.perf_counter()
        result = call(*arguments, **keywords)
        return time.perf_counter() - start, result
    finally:
        gc.unfreeze()


def run_command(command: Sequence[str | Path], **variables: str) -> bytes:
    """Run `command` with the extra environment `variables`, and return its standard output.

    Raises:
        RuntimeError: If its exit status is not 0.
    """
    environment = os.environ | variables
    # Without cached bytecode, Python would compile the package's source at every start.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    result = subprocess.run(command, capture_output=True, env=environment)
    if result.returncode:
        raise RuntimeError(f"{command} failed:\n{result.stderr.decode(errors='replace')}")
    return result.stdout


def format_figure(value: float, digit_count: int = 2) -> str:
    """Format a positive time or speed with `digit_count` significant digits, as in "3,500,000"."""
    rounded = float(f"{value:.{digit_count}g}")
    decimal_count = max(digit_count - 1 - math.floor(math.log10(rounded)), 0)
    return f"{rounded:,.{decimal_count}f}"


def print_header(*cells: str) -> None:
    """Start a Markdown table with the column headers `cells`."""
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_row(*cells: object) -> None:
    """Print a Markdown table row. Floats have two decimals, and None is an empty cell."""
    texts = []
    for cell in cells:
        if cell is None:
            texts.append("")
        elif isinstance(cell, float):
            texts.append(f"{cell:.2f}")
        else:
            texts.append(str(cell))
    print(f"| {' | '.join(texts)} |", flush=True)
