"""How many injected annotation errors rank at the top of cross-validation's suspects."""

import random
from statistics import fmean

import tagger
from benchmarks.common import get_treebank_files, handle_row_errors, print_header, print_row
from tagger.core.batch import Tagged, Tags
from tagger.core.columns import Column
from tagger.evaluation.corpus import Corpus
from tagger.formats.corpus import read_corpus

INJECTED_ERROR_COUNT = 60
RUN_COUNT = 3
# For each tag, the tags that an annotator might plausibly confuse it with.
PLAUSIBLE_CONFUSIONS = {
    "ADJ": ["ADV", "NOUN", "VERB"],
    "ADP": ["ADV", "SCONJ"],
    "ADV": ["ADJ", "ADP"],
    "AUX": ["VERB"],
    "DET": ["PRON"],
    "NOUN": ["ADJ", "PROPN", "VERB"],
    "PRON": ["DET"],
    "PROPN": ["NOUN"],
    "VERB": ["ADJ", "AUX", "NOUN"],
}


def count_detected_errors(
    gold: Corpus, columns: list[Column], confusions: dict[str, list[str]], seed: int
) -> int:
    """Inject UPOS errors, and count those among the top `INJECTED_ERROR_COUNT` suspects.

    Args:
        gold: The corpus.
        columns: The columns to keep for cross-validation.
        confusions: The possible replacements for each tag.
        seed: The random seed.

    Returns:
        The number of injected errors that were detected.
    """
    rng = random.Random(seed)
    upos = gold.tags["upos"].strings()
    candidates = [index for index, tag in enumerate(upos) if tag in confusions]
    injected = rng.sample(candidates, INJECTED_ERROR_COUNT)
    for index in injected:
        upos[index] = rng.choice(confusions[upos[index]])
    tags = {column: gold.tags[column] for column in columns}
    tags["upos"] = Tags.from_strings(upos)
    corrupted = Tagged(gold.batch, tags, documents=gold.documents)
    top_suspects = tagger.cross_validate([corrupted], tags="upos").suspects[:INJECTED_ERROR_COUNT]
    suspected = gold.batch.sentences[top_suspects.sentence] + top_suspects.position
    return len(set(injected).intersection(suspected))


def run() -> None:
    """Print this module's table."""
    print_header(
        f"Found, of {INJECTED_ERROR_COUNT} injected",
        "With UPOS alone",
        "With the other columns too",
    )
    gold = Corpus.from_batches(read_corpus(get_treebank_files("en_ewt", "dev")))
    tags = gold.tags["upos"].names
    all_confusions = {}
    for tag in tags:
        all_confusions[tag] = [other for other in tags if other != tag]
    for title, confusions in (
        ("Any other tag", all_confusions),
        ("A plausible error", PLAUSIBLE_CONFUSIONS),
    ):
        with handle_row_errors(title):
            means = []
            for columns in (["upos"], list(gold.tags)):
                mean = fmean(
                    count_detected_errors(gold, columns, confusions, seed)
                    for seed in range(RUN_COUNT)
                )
                means.append(f"{mean:.1f}")
            print_row(title, *means)
