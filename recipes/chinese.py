"""Build `zh` from GSDSimp, model-labelled text and jieba's dictionary."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from importlib import resources
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recipes import cards
from recipes.counting import compress_counts, count_corpora, make_upos_filter, select_words
from recipes.estimation import Recipe, estimate_model
from tagger.core.batch import Batch, Surface, Tagged, Tags
from tagger.core.characters import to_code_points
from tagger.core.columns import TAG_COLUMNS
from tagger.formats.corpus import read_corpus
from tagger.formats.lexicon import map_jieba_tag
from tagger.pos.counts import (
    BOUNDARY,
    EMPTY_NGRAM_COUNTS,
    Counts,
    NgramCounts,
    split_tags,
    sum_counts,
)
from tagger.pos.model import Model
from tagger.pos.settings import Settings
from tagger.pos.sparse_counts import SparseCounts
from tagger.pos.stage import Stage
from tagger.tokenization import segmenter
from tagger.tokenization.character_codes import encode_characters
from tagger.tokenization.gap_model import WordCounts
from tagger.tokenization.scanner import scan_text
from tagger.tokenization.tokenizer import Tokenizer
from tagger.tokenization.trainer import TokenizerTrainer

TREEBANK = "ud:zh_gsdsimp:train"

# Tuned on the dev split, subject to the size of the wheel.
SETTINGS = Settings(
    joint_tags=True,
    max_candidates=8,
    candidate_ratio=0.005,
    smallest_score=0.25,
    temperature=1.5,
    added_weight=8,
)
RESCORER_TEMPERATURE = 1.25
DICTIONARY_COUNT = 0.25  # The emission count of an entry. An occurrence in the text counts 1.
MIN_TAGGED_FREQUENCY = 30  # The tags of rarer entries are often wrong.
SINGLETON_SAMPLING_INTERVAL = 2

SEGMENTER_SETTINGS = replace(
    segmenter.SETTINGS, order=1, class_backoff_weight=6, max_word_classes=3000, smallest_score=0.45
)
MAX_ENTRY_LENGTH = 4  # Longer dictionary entries are mostly phrases.
MIN_LONG_ENTRY_FREQUENCY = 8  # For an entry of more than two characters.
MIN_BIGRAM_COUNT = 2
MIN_ASCII_UNIT_COUNT = 4  # Rarer numbers and Latin words would be half of the HMM's vocabulary.
GAP_WEIGHT = 1.5  # Scales the gap model's scores up, to compensate for pruning the HMM.

# The treebank keeps idioms (i) and transliterations (nrt) whole more often than set phrases (l) and
# other names, so the segmenter's categories are finer than UPOS.
_CATEGORY_TAGS = ("i", "l", "nr", "nrt", "ns", "nt", "nz", "n", "v", "m", "a")
_FREQUENCY_BINS = (10, 100)


class DictionaryEntry(NamedTuple):
    """A word's frequency and tag in jieba's dictionary."""

    frequency: int
    tag: str


def build_chinese_model(labeled_directory: Path) -> Model:
    """Build `zh` from GSDSimp and the model-labelled CoNLL-U files in `labeled_directory`."""
    corpora = count_corpora(TREEBANK, labeled_directory, SETTINGS, make_relabeler())
    recipe = Recipe(
        SETTINGS, cards.CHINESE, lambda _, counts: finalize_counts(counts), RESCORER_TEMPERATURE
    )
    return estimate_model(recipe, corpora, build_tokenizer(labeled_directory))


@cache
def load_dictionary() -> dict[str, DictionaryEntry]:
    """Return jieba's entries that have from two to `MAX_ENTRY_LENGTH` Han characters."""
    dictionary = {}
    for line in (resources.files("jieba") / "dict.txt").read_text("utf-8").splitlines():
        word, frequency, tag = line.split()
        if re.fullmatch(f"[\u4e00-\u9fff]{{2,{MAX_ENTRY_LENGTH}}}", word):
            dictionary[word] = DictionaryEntry(int(frequency), tag)
    return dictionary


def make_relabeler() -> Callable[[Tagged], Tagged]:
    """Make the function that corrects the words and tags of a batch, gold or model-labelled."""
    suffixes = set()
    for tagged in read_corpus(TREEBANK, columns=()):
        for word, tag in zip(tagged.batch.words(), tagged.tags["upos"].strings(), strict=True):
            if tag == "PART":
                suffixes.add(word)
    remove_unattested_tags = make_upos_filter(TREEBANK)
    return lambda tagged: correct_tags(remove_unattested_tags(join_names(tagged, suffixes)))


def correct_tags(tagged: Tagged) -> Tagged:
    """Tag main verbs as VERB, and remove the UPOS of a mark that is tagged as a word.

    The treebank analyzes a verb before its complement, as in 做得好, as a copula. That gives it the
    UPOS AUX, although its XPOS is VV. The teacher has seen few marks, and tags many as X.
    """
    words = tagged.batch.words()
    upos, xpos = tagged.tags["upos"].strings(""), tagged.tags["xpos"].strings()
    for index, word in enumerate(words):
        if upos[index] == "AUX" and xpos[index] == "VV":
            upos[index] = "VERB"
        elif upos[index] not in ("PUNCT", "SYM") and _is_mark(word):
            upos[index] = ""
    corrected = Tags.from_strings([tag or None for tag in upos])
    return replace(tagged, tags={**tagged.tags, "upos": corrected})


@cache
def _is_mark(word: str) -> bool:
    """Whether `word` has no letter or digit, even as part of a unit's sign such as ℃."""
    return not any(map(str.isalnum, unicodedata.normalize("NFKC", word)))


def join_names(tagged: Tagged, suffixes: set[str]) -> Tagged:
    """Join the dictionary's names that the teacher split into a stem and a spurious suffix.

    The treebank makes a suffix a word, and the teacher extends that to the last character of names
    such as 陆家嘴. A noun stem is left alone, because jieba also tags compounds such as 西瓜汁 as
    names.

    Args:
        tagged: Sentences with UPOS and XPOS tags.
        suffixes: The words that the treebank tags PART.

    Returns:
        The sentences, with each such name as one proper noun.
    """
    dictionary, words = load_dictionary(), tagged.batch.words()
    upos, xpos = tagged.tags["upos"].strings(), tagged.tags["xpos"].strings()
    keep = np.ones(len(words), np.bool_)
    for start, end in pairwise(tagged.batch.sentences.tolist()):
        for stem, suffix in pairwise(range(start, end)):
            if upos[suffix] != "PART" or words[suffix] in suffixes or upos[stem] == "NOUN":
                continue
            name = words[stem] + words[suffix]
            is_name = name in dictionary and map_jieba_tag(dictionary[name].tag) == ("PROPN",)
            if is_name and keep[stem]:
                words[stem], upos[stem], xpos[stem], keep[suffix] = name, "PROPN", "NNP", False
    first_words = np.flatnonzero(keep)
    batch = Batch.from_sentences([[words[index] for index in first_words]])
    batch = batch._replace(sentences=first_words.searchsorted(tagged.batch.sentences))
    tags = dict(tagged.tags)
    for column, values in zip(TAG_COLUMNS, (upos, xpos), strict=True):
        tags[column] = Tags.from_strings([value or None for value in values])
    tags = {column: Tags(names, ids[keep]) for column, (names, ids) in tags.items()}
    if surface := tagged.surface:
        last_words = np.append(first_words[1:], len(words)) - 1
        starts, ends = surface.starts[first_words], surface.ends[last_words]
        surface = Surface(surface.text, starts, ends, surface.continues[first_words])
    return replace(tagged, batch=batch, tags=tags, surface=surface, lines=None)


def finalize_counts(counts: Counts) -> Counts:
    """Add the dictionary's tags to the `counts` from `count_corpora`, and prune the result."""
    counts = sum_counts([counts, _count_dictionary(counts)])
    return _drop_singletons(compress_counts(counts, SETTINGS))


def _count_dictionary(counts: Counts) -> Counts:
    """Divide `DICTIONARY_COUNT` among the UPOS tags of each entry that may be one word.

    Each UPOS is paired with its most frequent XPOS in `counts`.
    """
    upos = split_tags(counts.tags)[0].strings()
    frequencies = counts.tagged.emissions.sum_by_field(1, len(counts.tags))
    tag_by_upos = {upos[tag]: tag for tag in np.argsort(frequencies, kind="stable").tolist()}
    corpus_words = set(counts.words)
    words: list[str] = []
    word_ids, tag_ids, weights = [], [], []
    for word, (frequency, jieba_tag) in load_dictionary().items():
        tags = [tag_by_upos[name] for name in map_jieba_tag(jieba_tag) if name in tag_by_upos]
        # The treebank splits most longer entries, other than transliterations.
        is_word = word in corpus_words or len(word) == 2 or jieba_tag == "nrt"
        if tags and is_word and frequency >= MIN_TAGGED_FREQUENCY:
            word_ids += [len(words)] * len(tags)
            tag_ids += tags
            weights += [DICTIONARY_COUNT / len(tags)] * len(tags)
            words.append(word)
    keys = [np.array(word_ids), np.array(tag_ids)]
    emissions = SparseCounts.from_columns(keys, np.array(weights))
    return Counts(words, counts.tags, EMPTY_NGRAM_COUNTS._replace(emissions=emissions))


def _drop_singletons(counts: Counts) -> Counts:
    """Drop half of the words that occur once and are neither dictionary entries nor symbols.

    They are a third of the vocabulary. The other half trains the unknown-word model on names.
    """
    dictionary = load_dictionary()
    keep = counts.tagged.emissions.sum_by_field(0, len(counts.words)) > 1
    keep |= [word in dictionary or _is_mark(word) for word in counts.words]
    keep[np.flatnonzero(~keep)[::SINGLETON_SAMPLING_INTERVAL]] = True
    for table, word_fields in ((counts.tagged.trigrams, [1]), (counts.tagged.bigrams, [0, 2])):
        word_ids = table.keys[word_fields]
        keep[word_ids[word_ids >= 0]] = True
    return select_words(counts, np.flatnonzero(keep))


def build_tokenizer(labeled_directory: Path) -> Tokenizer:
    """Train the Chinese tokenizer.

    Sentence boundaries and Latin-script tokens are learned from the treebank alone, and word
    segmentation from all the corpora.

    Args:
        labeled_directory: A directory of model-labelled CoNLL-U files.

    Returns:
        The tokenizer, with a pruned segmenter.
    """
    treebank_tokenizer = _train_tokenizer(read_corpus(TREEBANK, columns=()), base=None)
    assert treebank_tokenizer.segmenter is not None
    # Training uses leave-one-out word counts, which requires that each occurrence is counted once.
    # So the treebank's counts and weights are discarded here, and relearned with the other corpora.
    dictionary_segmenter = replace(
        treebank_tokenizer.segmenter,
        word_counts=_build_vocabulary(treebank_tokenizer),
        weights=np.zeros_like(treebank_tokenizer.segmenter.weights),
    )
    corpora = [TREEBANK, *sorted(labeled_directory.glob("*.conllu*"))]
    batches = map(make_relabeler(), read_corpus(corpora, columns=()))
    base = replace(treebank_tokenizer, segmenter=dictionary_segmenter)
    trained = _train_tokenizer(batches, base).segmenter
    assert trained is not None
    weights = (GAP_WEIGHT * trained.weights).round().astype(np.int16)
    pruned = replace(trained, weights=weights, stage=_prune_stage(trained.stage))
    return replace(treebank_tokenizer, segmenter=pruned)


def _train_tokenizer(batches: Iterable[Tagged], base: Tokenizer | None) -> Tokenizer:
    trainer = TokenizerTrainer(base, max_words=10_000_000)
    for tagged in batches:
        trainer.add(tagged)
    return trainer.build_tokenizer()


def _build_vocabulary(tokenizer: Tokenizer) -> WordCounts:
    """Return the dictionary's words, each with a category for its tag and binned frequency."""
    words, categories = [], []
    for word, (frequency, tag) in load_dictionary().items():
        if len(word) == 2 or frequency >= MIN_LONG_ENTRY_FREQUENCY:
            tag_index = _CATEGORY_TAGS.index(tag) if tag in _CATEGORY_TAGS else len(_CATEGORY_TAGS)
            frequency_bin = bisect_right(_FREQUENCY_BINS, frequency)
            categories.append(1 + tag_index + frequency_bin * (len(_CATEGORY_TAGS) + 1))
            words.append(word)
    chars = to_code_points("\n".join(words))
    units, _ = scan_text(
        chars, encode_characters(chars, tokenizer.variants), tokenizer.tables, lines=True
    )
    return WordCounts.from_dictionary(units, np.array(categories, np.uint8))


def _prune_stage(stage: Stage) -> Stage:
    """Reduce `stage` to a first-order HMM without rare character bigrams and rare ASCII units.

    With this much training text it is nearly as accurate as a second-order HMM, and much faster.
    """
    counts = stage.load_counts()
    emissions, trigrams, bigrams = counts.tagged
    keep = emissions.sum_by_field(0, len(counts.words)) >= MIN_ASCII_UNIT_COUNT
    keep |= [not word.isascii() for word in counts.words]
    dropped_ids = np.flatnonzero(~keep)
    trigrams = trigrams.select_rows(~np.isin(trigrams.keys[1], dropped_ids))
    bigrams = bigrams.select_rows(~np.isin(bigrams.keys[[0, 2]], dropped_ids).any(axis=0))
    tag_a, word_b, tag_b, tag_c = trigrams.keys
    transition_counts = SparseCounts.from_columns(
        [np.full_like(tag_a, BOUNDARY), word_b, tag_b, tag_c], trigrams.counts
    )
    ngrams = NgramCounts(
        emissions, transition_counts, bigrams.select_rows(bigrams.counts >= MIN_BIGRAM_COUNT)
    )
    pruned = select_words(counts._replace(tagged=ngrams), np.flatnonzero(keep))
    return Stage.from_counts(stage.columns, pruned, SEGMENTER_SETTINGS)
