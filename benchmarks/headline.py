"""A comparison of English taggers: accuracy on gold tokens, and speed on Brown."""

from functools import partial
from statistics import median

import tagger
from benchmarks import peers, texts
from benchmarks.common import (
    Predictor,
    TaggedSentences,
    compute_accuracy,
    count_words,
    format_figure,
    handle_row_errors,
    load_corpus,
    print_header,
    print_row,
    strip_tags,
    time_call,
)
from tagger.core.columns import Column

PART_COUNT = 3
SENTENCES_PER_PART = 1500


def compute_accuracies(upos: Predictor, xpos: Predictor | None) -> list[float | None]:
    """Return the accuracy of `upos` and `xpos` on EWT, then on PUD."""
    accuracies = []
    for name in ("ud:en_ewt", "ud:en_pud"):
        accuracies.append(compute_accuracy(upos, load_corpus(name, "test", "upos")))
        if xpos is None:
            accuracies.append(None)
        else:
            accuracies.append(compute_accuracy(xpos, load_corpus(name, "test", "xpos")))
    return accuracies


def measure_speed(predict: Predictor) -> float:
    """Return the median words per second over parts of Brown, after warming up on other text."""
    predict(strip_tags(load_corpus("ud:en_ewt", "dev")[:500]))
    speeds = []
    for part in texts.split_brown(PART_COUNT, SENTENCES_PER_PART):
        speeds.append(count_words(part) / time_call(predict, part)[0])
    return median(speeds)


def print_results(title: str, training_data: str, upos: Predictor, xpos: Predictor | None) -> None:
    """Print one tagger's row."""
    print_row(
        title, training_data, *compute_accuracies(upos, xpos), format_figure(measure_speed(upos))
    )


def train_on_ewt(trainer: peers.Trainer, column: Column) -> Predictor:
    """Run `trainer` on one column of EWT's train split."""
    return trainer(load_corpus("ud:en_ewt", "train", column))


def train_hmm_tagger(sentences: TaggedSentences, rescore: bool = True) -> Predictor:
    """Train this package's tagger with default settings."""
    return tagger.train(sentences, rescore=rescore).predict


def benchmark_bundled_model(title: str, rescore: bool = True) -> None:
    """Print the row for `en`."""
    model = tagger.load("en", rescore=rescore)
    xpos = partial(model.predict, tags="xpos")
    print_results(title, "EWT and model-labelled text", model.predict, xpos)


def benchmark_spacy(title: str, parser: bool) -> None:
    """Print the row for spaCy, with the better speed of one process and two."""
    upos = peers.make_spacy_predictor("upos", parser)
    xpos = peers.make_spacy_predictor("xpos", parser)
    parallel_upos = peers.make_spacy_predictor("upos", parser, process_count=2)
    fastest = max(measure_speed(upos), measure_speed(parallel_upos))
    print_row(title, "OntoNotes", *compute_accuracies(upos, xpos), format_figure(fastest))


def benchmark_perceptron(title: str) -> None:
    """Print the row for NLTK's perceptron."""
    upos = peers.wrap_nltk_tagger(peers.train_ewt_perceptron("upos"))
    xpos = peers.wrap_nltk_tagger(peers.train_ewt_perceptron("xpos"))
    print_results(title, "EWT", upos, xpos)


def benchmark_crfsuite(title: str) -> None:
    """Print the row for CRFsuite."""
    # Training it on XPOS would take several minutes.
    print_results(title, "EWT", train_on_ewt(peers.train_crfsuite, "upos"), xpos=None)


def benchmark_trainer(title: str, trainer: peers.Trainer) -> None:
    """Print the row for a tagger that `trainer` trains on UPOS and on XPOS separately."""
    print_results(title, "EWT", train_on_ewt(trainer, "upos"), train_on_ewt(trainer, "xpos"))


def run() -> None:
    """Print this module's table."""
    tagger.warm_up()
    rows = {
        "hmm-tagger, `en`": benchmark_bundled_model,
        "hmm-tagger, `en`, the HMM alone": partial(benchmark_bundled_model, rescore=False),
        "spaCy's small model": partial(benchmark_spacy, parser=False),
        "spaCy's small model, with its parser": partial(benchmark_spacy, parser=True),
        "hmm-tagger": partial(benchmark_trainer, trainer=train_hmm_tagger),
        "hmm-tagger, the HMM alone": partial(
            benchmark_trainer, trainer=partial(train_hmm_tagger, rescore=False)
        ),
        "CRFsuite": benchmark_crfsuite,
        "NLTK's perceptron": benchmark_perceptron,
        "NLTK's TnT": partial(benchmark_trainer, trainer=peers.train_tnt),
        "rustling's HMM": partial(benchmark_trainer, trainer=peers.train_rustling),
    }
    print_header("Tagger", "Trained on", "EWT UPOS", "EWT XPOS", "PUD UPOS", "PUD XPOS", "Words/s")
    for title, measure in rows.items():
        with handle_row_errors(title):
            measure(title)
