"""N-gram counting, and the limit on the number of tags."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tagger
from tagger.core.batch import Batch, Tags
from tagger.pos.counts import (
    KEY_TYPES,
    MAX_TAGS,
    count_ngrams,
    factorize_words,
    subtract_counts,
    sum_counts,
)
from tagger.pos.stage import Stage

TOKENS = st.tuples(st.sampled_from(["a", "A", "b", "", "’", "'"]), st.sampled_from([*"XYZ", None]))
CORPORA = st.lists(st.lists(TOKENS, max_size=5), max_size=6)
BOUNDARY_NAME = "(boundary)"


def count_corpus(corpus):
    batch = Batch.from_sentences([[word for word, _ in sentence] for sentence in corpus])
    tags = Tags.from_strings([tag for sentence in corpus for _, tag in sentence])
    return count_ngrams(*factorize_words(batch), tags, batch.sentences)


def decode_tables(counts):
    """Return each table of `counts.tagged` as a dict keyed by words and tags instead of ids."""
    names = {"w": [*counts.words, BOUNDARY_NAME], "t": [*counts.tags, BOUNDARY_NAME]}
    return [
        {
            tuple(names[kind][index] for kind, index in zip(key_types, key, strict=True)): count
            for key, count in zip(table.keys.T.tolist(), table.counts, strict=True)
        }
        for table, key_types in zip(counts.tagged, KEY_TYPES, strict=True)
    ]


@given(CORPORA, st.integers(0, 6))
def test_sum_counts_split_corpus_matches_naive_counts(corpus, split_index):
    emissions, trigrams, bigrams = Counter(), Counter(), Counter()
    boundary = BOUNDARY_NAME, BOUNDARY_NAME
    for sentence in filter(None, corpus):
        normalized = [(word.replace("’", "'"), tag) for word, tag in sentence]
        padded = [boundary, boundary, *normalized, boundary]
        emissions.update(normalized)
        for a, b, c in zip(padded, padded[1:], padded[2:], strict=False):
            trigrams[a[1], *b, c[1]] += 1
            bigrams[*b, *c] += 1
    expected = [
        {key: count for key, count in table.items() if None not in key}
        for table in (emissions, trigrams, bigrams)
    ]
    actual = sum_counts([count_corpus(corpus[split_index:]), count_corpus(corpus[:split_index])])
    assert decode_tables(actual) == expected


@given(CORPORA, st.integers(0, 6), st.sampled_from([1, 0.1, 20]))
def test_subtract_counts_equals_counts_of_remaining_sentences(corpus, split_index, weight):
    part = count_corpus(corpus[:split_index])
    expected = sum_counts([count_corpus(corpus[split_index:])])
    part = part._replace(tagged=part.tagged.scale_counts(weight))
    actual = subtract_counts(sum_counts([part, expected]), part)
    assert list(actual.tags) == expected.tags
    for table, expected_table in zip(decode_tables(actual), decode_tables(expected), strict=True):
        assert table == pytest.approx(expected_table)


def test_subtract_counts_keeps_expected_counts_of_remaining_tags():
    part, rest = count_corpus([[("a", "X")]]), count_corpus([[("b", "Y"), ("a", "Z")]])
    total = sum_counts([part, rest])
    actual = subtract_counts(total._replace(expected=total.tagged), part)
    assert decode_tables(actual._replace(tagged=actual.expected)) == decode_tables(rest)


@pytest.mark.parametrize("seed", range(3))
def test_subtract_counts_gives_same_hmm_as_remaining_sentences(random_corpus, seed):
    corpus = random_corpus(seed, sentence_count=80, vocabulary_size=200)
    part, rest = count_corpus(corpus[:30]), sum_counts([count_corpus(corpus[30:])])
    assert set(part.words) - set(rest.words)
    batch = Batch.from_sentences([[word for word, _ in sentence] for sentence in corpus])
    probabilities = []
    for counts in (subtract_counts(sum_counts([part, rest]), part), rest):
        decoder = Stage.from_counts(("upos",), counts, tagger.Settings()).decoder
        probabilities.append(decoder.compute_posteriors(decoder.build_lattice(batch)).probabilities)
    np.testing.assert_allclose(*probabilities, atol=1e-6)


def test_train_too_many_tags_suggests_swapped_columns():
    corpus = [[("NOUN", f"word{index}")] for index in range(MAX_TAGS + 1)]
    with pytest.raises(tagger.InputError, match="right way round"):
        tagger.train(corpus)
