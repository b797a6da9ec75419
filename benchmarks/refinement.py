"""The effect of Baum-Welch on UPOS test accuracy, with default settings and no dev corpus."""

from collections import defaultdict
from functools import cache

import tagger
from benchmarks.common import (
    TREEBANKS,
    Sentences,
    compute_accuracy,
    get_env_directory,
    get_training_split,
    get_treebank_files,
    handle_row_errors,
    load_corpus,
    print_header,
    print_row,
    strip_tags,
)
from tagger import Tagger

SAMPLING_INTERVAL = 20  # A small corpus is every 20th sentence of a treebank.


def compute_test_accuracy(model: Tagger, name: str) -> float:
    """Return the UPOS accuracy of `model` on the test split of the treebank `name`."""
    return compute_accuracy(model.predict, load_corpus(f"ud:{name}", "test"))


def train_on_sample(name: str) -> tuple[Tagger, Sentences]:
    """Train on every 20th sentence, and return the model and the words of the other sentences."""
    tagged, untagged = [], []
    for index, sentence in enumerate(load_corpus(f"ud:{name}", get_training_split(name))):
        if index % SAMPLING_INTERVAL == 0:
            tagged.append(sentence)
        else:
            untagged.append(sentence)
    return tagger.train(tagged), strip_tags(untagged)


def measure_refinement(model: Tagger, name: str, other_text: Sentences | None) -> list[object]:
    """Return the accuracy, and its change after refining on `other_text` and on the test words."""
    before = compute_test_accuracy(model, name)
    cells = [before]
    for text in (other_text, strip_tags(load_corpus(f"ud:{name}", "test"))):
        if text is None:
            cells.append(None)
        else:
            cells.append(f"{compute_test_accuracy(model.refine(text), name) - before:+.2f}")
    return cells


def benchmark_treebanks() -> None:
    """Print the effect of refinement on each treebank, with all of its data and with a sample."""
    print_header(
        "Treebank",
        "All its data",
        "Refined on dev's words",
        "On test's words",
        "A twentieth",
        "Refined on the rest's words",
        "On test's words",
    )
    for name in TREEBANKS:
        with handle_row_errors(name):
            split = get_training_split(name)
            full_model = tagger.train(load_corpus(f"ud:{name}", split))
            dev = None if split == "dev" else strip_tags(load_corpus(f"ud:{name}", "dev"))
            small_model, untagged = train_on_sample(name)
            print_row(
                name,
                *measure_refinement(full_model, name, dev),
                *measure_refinement(small_model, name, untagged),
            )


@cache
def refine_on_large_text() -> tuple[Tagger, Tagger]:
    """Return a model of a sample of EWT, before and after refining on `TAGGER_LARGE_TEXT`."""
    directory = get_env_directory("TAGGER_LARGE_TEXT")
    model, _ = train_on_sample("en_ewt")
    return model, model.refine(directory)


def refine_in_domain() -> tuple[Tagger, Tagger]:
    """Return a model of a sample of Bosque, before and after refining on the other sentences."""
    model, untagged = train_on_sample("pt_bosque")
    return model, model.refine(untagged)


def refine_out_of_domain() -> tuple[Tagger, Tagger]:
    """Return a model of EWT, before and after refining on Atis."""
    # The words of Atis's train split may be available without their tags.
    untagged = get_treebank_files("en_atis", "test")[0].with_name("untagged.txt")
    if untagged.exists():
        text = [line.split() for line in untagged.read_text("utf-8").splitlines()]
    else:
        text = strip_tags(load_corpus("ud:en_atis"))
    model = tagger.train(load_corpus("ud:en_ewt"))
    return model, model.refine(text)


def refine_lexicon_model() -> tuple[Tagger, Tagger]:
    """Return a model of EWT's tag dictionary, before and after refining on EWT's words."""
    ewt = load_corpus("ud:en_ewt")
    dictionary = defaultdict(set)
    for sentence in ewt:
        for word, tag in sentence:
            dictionary[word].add(tag)
    model = tagger.train(lexicon=dictionary)
    return model, model.refine(strip_tags(ewt))


def refine_textbook_model() -> tuple[Tagger, Tagger]:
    """Return a textbook model of EWT, before and after classic Baum-Welch on EWT's words."""
    ewt = load_corpus("ud:en_ewt")
    model = tagger.train(ewt, preset="textbook")
    return model, model.refine(strip_tags(ewt), classic=True)


def benchmark_scenarios() -> None:
    """Print the accuracy before and after refinement in each scenario."""
    print_header("Tagged data; untagged text", "Test", "Before", "After", "Errors")
    for title, name, make_models in [
        ("A twentieth of EWT; a large text", "en_ewt", refine_on_large_text),
        ("A twentieth of EWT; a large text", "en_pud", refine_on_large_text),
        ("A twentieth of Bosque; the rest's words", "pt_bosque", refine_in_domain),
        ("EWT; Atis's words", "en_atis", refine_out_of_domain),
        ("Only a dictionary of EWT; its words", "en_ewt", refine_lexicon_model),
        ("EWT, textbook model, classic Baum-Welch; its words", "en_ewt", refine_textbook_model),
    ]:
        with handle_row_errors(f"{title}; tested on {name}"):
            model, refined = make_models()
            before, after = compute_test_accuracy(model, name), compute_test_accuracy(refined, name)
            error_change = 100 * (before - after) / (100 - before)
            print_row(title, name, before, after, f"{error_change:+.1f}%")


def run() -> None:
    """Print this module's tables."""
    benchmark_treebanks()
    benchmark_scenarios()
