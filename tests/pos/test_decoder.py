"""Tests of Viterbi, forward-backward and expected counts against exhaustive path enumeration."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest

import tagger
from tagger.core.batch import Batch
from tagger.pos.decoding.decoder import Decoder
from tagger.pos.scores import NAT, get_score, get_span_range, get_state, get_tag
from tagger.pos.stage import Stage
from tagger.pos.training.e_step import EStep, encode_batch, sum_expected_statistics
from tagger.pos.transitions import score_transition

type Cases = list[tuple[Stage, list[list[str]]]]

CONFIGURATIONS = list(itertools.product([1, 2], ["witten-bell", "add-k"], [None, 4]))


@pytest.fixture(scope="module", params=CONFIGURATIONS, ids=lambda param: "-".join(map(str, param)))
def enumerable_cases(request, random_corpus) -> Cases:
    """Small stages without a beam, each with sentences short enough to enumerate."""
    settings = dict(zip(("order", "smoothing", "word_state_count"), request.param, strict=True))
    cases = []
    for seed, tags in enumerate(["AB", "ABC", "ABCD"]):
        corpus, rng = random_corpus(seed, tags=tags), random.Random(seed)
        words = [word for sentence in corpus for word, _ in sentence[:1]] + ["new", "New", "", "?"]
        sentences = [rng.choices(words, k=length) for length in (1, 2, 3, 4, 5, 1, 4)]
        cases.append((tagger.train(corpus, beam=None, **settings).model.stages[0], sentences))
    return cases


def get_decoder(model) -> Decoder:
    return model.model.stages[0].decoder


def enumerate_paths(decoder: Decoder, words):
    """Yield each path's candidates, padded with sentence boundaries, and its score in nats."""
    lattice = decoder.build_lattice(Batch.from_sentences([words]))
    tables, boundary = decoder.tables.transitions, int(lattice.pool[0])
    word_candidates = [lattice.pool[get_span_range(span)].tolist() for span in lattice.spans]
    for candidates in itertools.product(*word_candidates):
        path = [boundary, boundary, *candidates, *[boundary] * tables.has_end]
        score = sum(score_transition(tables, *path[i : i + 3]) for i in range(len(path) - 2))
        yield path, (score + sum(map(get_score, candidates))) / NAT


def compute_path_posteriors(decoder: Decoder, words, temperature):
    """Return the (path, posterior) pairs, and the sentence's log likelihood."""
    paths, scores = zip(*enumerate_paths(decoder, words), strict=True)
    scores = np.array(scores) / temperature
    log_likelihood = np.logaddexp.reduce(scores)
    return list(zip(paths, np.exp(scores - log_likelihood), strict=True)), log_likelihood


def test_viterbi_without_beam_finds_best_path(enumerable_cases: Cases):
    for stage, sentences in enumerable_cases:
        decoder = stage.decoder
        batch = Batch.from_sentences(sentences)
        actual = batch.by_sentence(decoder.viterbi(decoder.build_lattice(batch)).tolist())
        for words, tags in zip(sentences, actual, strict=True):
            scores = {
                tuple(map(get_tag, path[2 : 2 + len(words)])): score
                for path, score in enumerate_paths(decoder, words)
            }
            assert scores[tuple(tags)] == max(scores.values())


@pytest.mark.parametrize("temperature", [1.0, 1.7])
def test_forward_backward_without_beam_matches_enumeration(enumerable_cases: Cases, temperature):
    for stage, sentences in enumerable_cases:
        decoder = stage.decoder
        lattice = decoder.build_lattice(Batch.from_sentences(sentences))
        result, _ = decoder.forward_backward(lattice, temperature, math.inf)
        word_index = 0
        for sentence_index, words in enumerate(sentences):
            paths, log_likelihood = compute_path_posteriors(decoder, words, temperature)
            assert result.log_likelihoods[sentence_index] == pytest.approx(log_likelihood, abs=1e-6)
            for position in range(len(words)):
                expected = Counter()
                for path, probability in paths:
                    expected[get_tag(path[position + 2])] += probability
                indices = slice(result.bounds[word_index], result.bounds[word_index + 1])
                tags = result.tags[indices].tolist()
                actual = dict(zip(tags, result.probabilities[indices], strict=True))
                assert actual == pytest.approx(dict(expected), abs=1e-6)
                best_tag = result.tags[result.argmax_indices[word_index]]
                assert expected[best_tag] == pytest.approx(max(expected.values()), abs=1e-6)
                word_index += 1


def test_e_step_without_beam_matches_enumeration(enumerable_cases: Cases):
    for stage, sentences in enumerable_cases:
        decoder = stage.decoder
        expected_emissions, expected_transitions, expected_log_likelihood = Counter(), Counter(), 0
        for words in sentences:
            paths, log_likelihood = compute_path_posteriors(decoder, words, 1.0)
            expected_log_likelihood += log_likelihood
            for path, probability in paths:
                for word, candidate in zip(words, path[2:], strict=False):
                    expected_emissions[word, get_tag(candidate)] += probability
                for a, b, c in zip(path, path[1:], path[2:], strict=False):
                    tag_a = get_tag(a) if decoder.settings.order == 2 else 0
                    expected_transitions[tag_a, get_state(b), get_state(c)] += probability

        batches = []
        for half in (sentences[:3], sentences[3:]):
            batches.extend(encode_batch(Batch.from_sentences(half)))
        statistics = sum_expected_statistics(map(EStep(stage, classic=True), batches))
        keys = [(statistics.words[word], tag) for word, tag in statistics.emissions.keys.T.tolist()]
        actual_emissions = dict(zip(keys, statistics.emissions.counts, strict=True))
        assert actual_emissions == pytest.approx(dict(expected_emissions), abs=1e-6)
        keys, counts = statistics.transition_counts
        actual_transitions = dict(zip(map(tuple, keys.T.tolist()), counts, strict=True))
        assert actual_transitions == pytest.approx(dict(expected_transitions), abs=1e-6)
        assert statistics.log_likelihood == pytest.approx(expected_log_likelihood, abs=1e-5)
        assert statistics.word_count == sum(map(len, sentences))


def test_posteriors_with_empty_sentences_include_viterbi_path(enumerable_cases: Cases):
    for stage, sentences in enumerable_cases:
        decoder = stage.decoder
        batch = Batch.from_sentences([[], *sentences, []])
        posteriors = decoder.compute_posteriors(decoder.build_lattice(batch))
        actual = posteriors.tags[posteriors.viterbi_indices].tolist()
        assert actual == decoder.viterbi(decoder.build_lattice(batch)).tolist()


def test_posteriors_without_likelihoods_equal_those_with_them(enumerable_cases: Cases):
    for stage, sentences in enumerable_cases:
        lattice = stage.decoder.build_lattice(Batch.from_sentences(sentences))
        actual, _ = stage.decoder.forward_backward(lattice, 1.3)
        expected, _ = stage.decoder.forward_backward(lattice, 1.3, math.inf)
        np.testing.assert_allclose(actual.probabilities, expected.probabilities, atol=1e-12)


@pytest.mark.parametrize("preset", ["default", "textbook"])
def test_posteriors_100_000_word_sentence_does_not_underflow(random_corpus, preset):
    corpus = random_corpus(1, 300)
    words = [word for sentence in corpus for word, _ in sentence]
    batch = Batch.from_sentences([random.Random(1).choices([*words, "unseen"], k=100_000)])
    decoder = get_decoder(tagger.train(corpus, preset=preset))
    actual, _ = decoder.forward_backward(decoder.build_lattice(batch), 1.0, math.inf)
    totals = np.add.reduceat(actual.probabilities, actual.bounds[:-1])
    np.testing.assert_allclose(totals, 1, atol=1e-6)
    assert math.isfinite(actual.log_likelihoods[0])
    expected_tags = decoder.viterbi(decoder.build_lattice(batch))
    assert np.array_equal(actual.tags[actual.viterbi_indices], expected_tags)


def test_posteriors_equiprobable_paths_do_not_overflow():
    """The sum over paths is 3 ** 5000 times the best path, which exceeds the float range."""
    model = tagger.train([[("a", x), ("a", y)] for x in "XYZ" for y in "XYZ"], preset="textbook")
    decoder = get_decoder(model)
    lattice = decoder.build_lattice(Batch.from_sentences([["a"] * 5000]))
    actual, _ = decoder.forward_backward(lattice, 1.0, math.inf)
    np.testing.assert_allclose(actual.probabilities, 1 / 3, atol=1e-6)
    assert actual.log_likelihoods[0] == pytest.approx(5000 * math.log(6.1 / 6.2), abs=0.01)


def test_unknown_word_cache_reversed_batch_order_gives_same_tags(sample_tagger):
    """There are enough unknown words to evict cache entries and to reallocate the pool."""
    rng, decoder = random.Random(2), get_decoder(sample_tagger)
    words = ["".join(rng.choices("abcdefgsY", k=8)) for _ in range(300_000)]
    batches = [Batch.from_sentences([words[i : i + 20_000]]) for i in range(0, len(words), 20_000)]
    expected = [decoder.viterbi(decoder.build_lattice(batch)).tolist() for batch in batches]
    actual = [decoder.viterbi(decoder.build_lattice(batch)).tolist() for batch in reversed(batches)]
    assert actual == expected[::-1]
