"""Accuracy of `pos_tag` on NLTK's sample of the Penn Treebank, which no model here has trained on.

Traces (-NONE-) are not words, and are left out. The sample's first 40 files were used to choose the
mapping to NLTK's conventions, so the rest are the test.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from nltk import word_tokenize
from nltk.corpus import treebank
from nltk.tokenize.treebank import TreebankWordDetokenizer

import tagger
from benchmarks.common import (
    TaggedSentences,
    print_header,
    print_row,
    require_nltk_corpus,
    strip_tags,
)
from tagger.integrations.penn import UNIVERSAL

DEV_FILE_COUNT = 40
BRACKET_TAGS = {"-LRB-": "(", "-RRB-": ")"}
BRACKET_WORDS = BRACKET_TAGS | {"-LCB-": "{", "-RCB-": "}"}


def read_sentences(files: list[str]) -> TaggedSentences:
    """Return the tagged sentences of `files`, without traces."""
    sentences = []
    for sentence in treebank.tagged_sents(files):
        sentences.append(
            [(word, BRACKET_TAGS.get(tag, tag)) for word, tag in sentence if tag != "-NONE-"]
        )
    return sentences


def compute_spans(words: list[str]) -> Iterator[tuple[int, int]]:
    """Return each word's character span, ignoring spaces. Every double quote has length 2."""
    lengths = [len(word.replace('"', "''")) for word in words]
    return pairwise(accumulate(lengths, initial=0))


def retokenize_sentence(sentence: list[tuple[str, str]]) -> list[tuple[str, str | None]]:
    """Retokenize `sentence` with `word_tokenize`. A token with no gold match has the tag None."""
    words = [BRACKET_WORDS.get(word, word) for word, _ in sentence]
    gold = dict(zip(compute_spans(words), (tag for _, tag in sentence), strict=True))
    tokens = word_tokenize(TreebankWordDetokenizer().detokenize(words), preserve_line=True)
    return list(zip(tokens, map(gold.get, compute_spans(tokens)), strict=True))


def print_accuracy(title: str, gold: Sequence[Sequence[tuple[str, str | None]]]) -> None:
    """Print the accuracy of `pos_tag` on the tagged tokens of `gold`."""
    predicted = tagger.pos_tag_sents(strip_tags(gold))
    scored_count = correct_count = universal_correct_count = 0
    for sentence, tagged in zip(gold, predicted, strict=True):
        for (_, gold_tag), (_, tag) in zip(sentence, tagged, strict=True):
            if gold_tag is not None:
                scored_count += 1
                correct_count += tag == gold_tag
                universal_correct_count += UNIVERSAL[tag] == UNIVERSAL[gold_tag]
    percentages = 100 * correct_count / scored_count, 100 * universal_correct_count / scored_count
    print_row(title, f"{scored_count:,}", *percentages)


def run() -> None:
    """Print this module's table."""
    print_header("Tokens", "Words", "`pos_tag`", "In universal tags")
    require_nltk_corpus("treebank")
    files = treebank.fileids()
    test = read_sentences(files[DEV_FILE_COUNT:])
    print_accuracy("The treebank's, dev files", read_sentences(files[:DEV_FILE_COUNT]))
    print_accuracy("The treebank's, test files", test)
    print_accuracy(
        "NLTK's tokenizer's, test files", [retokenize_sentence(sentence) for sentence in test]
    )
