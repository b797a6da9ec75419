"""What the rescorer adds to the HMM's accuracy, and to the time of training."""

from functools import partial

import tagger
from benchmarks.common import (
    TREEBANKS,
    compute_accuracy,
    get_training_split,
    get_treebank_files,
    handle_row_errors,
    load_corpus,
    print_header,
    print_row,
    time_call,
)
from benchmarks.refinement import SAMPLING_INTERVAL
from tagger.core.batch import Tagged
from tagger.evaluation.corpus import Corpus
from tagger.formats.corpus import read_corpus

COLUMNS = ("upos", "xpos", "feats")
ATIS_SENTENCE_COUNTS = (50, 300)


def measure_gains(corpus: object, name: str) -> tuple[list[str | None], float]:
    """Train with and without the rescorer.

    Args:
        corpus: The training data.
        name: The treebank whose test split is scored.

    Returns:
        The gain in points for each of `COLUMNS`, and the ratio of the training times.
    """
    reports, times = [], []
    for rescore in (False, True):
        seconds, model = time_call(partial(tagger.train, rescore=rescore), corpus)
        reports.append(tagger.evaluate(model, get_treebank_files(name, "test")))
        times.append(seconds)
    before, after = reports
    gains: list[str | None] = []
    for column in COLUMNS:
        if column in after.columns:
            gains.append(f"{100 * (after[column].accuracy - before[column].accuracy):+.2f}")
        else:
            gains.append(None)
    return gains, times[1] / times[0]


def sample_sentences(corpus: Corpus) -> list[Tagged]:
    """Return every 20th sentence of `corpus`."""
    indices = range(0, corpus.batch.sentence_count, SAMPLING_INTERVAL)
    return [corpus.slice_sentences(index, index + 1) for index in indices]


def benchmark_treebanks() -> None:
    """Print the gains on each treebank, with all of its data and with a sample."""
    headers = [column.upper() for column in COLUMNS]
    print_header("Treebank", *headers, "Training time", "A twentieth: UPOS", *headers[1:])
    tagger.train(get_treebank_files("it_markit", "train"))  # Loads the compiled kernels.
    for name in TREEBANKS:
        with handle_row_errors(name):
            files = get_treebank_files(name, get_training_split(name))
            gains, time_ratio = measure_gains(files, name)
            sample = sample_sentences(Corpus.from_batches(read_corpus(files)))
            print_row(name, *gains, f"{time_ratio:.1f}×", *measure_gains(sample, name)[0])


def benchmark_adaptation() -> None:
    """Print the accuracy on Atis of `en` with some of Atis's sentences added."""
    print_header("Sentences added to `en`", "The HMM alone", "With the rescorer")
    for count in ATIS_SENTENCE_COUNTS:
        with handle_row_errors(f"{count} of Atis"):
            sentences, accuracies = load_corpus("ud:en_atis", "dev")[:count], []
            for rescore in (False, True):
                model = tagger.train(sentences, base="en", rescore=rescore)
                accuracies.append(
                    compute_accuracy(model.predict, load_corpus("ud:en_atis", "test"))
                )
            print_row(f"{count} of Atis", *accuracies)


def run() -> None:
    """Print this module's tables."""
    benchmark_treebanks()
    benchmark_adaptation()
