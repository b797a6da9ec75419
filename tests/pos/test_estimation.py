"""The packed tables, compared with a naive implementation of the estimation formulas."""

import itertools
import math
from collections import Counter, defaultdict

import pytest

import tagger
from tagger.core.batch import Batch
from tagger.pos.estimation import transition_estimator
from tagger.pos.scores import NAT, SCORE_STEP, get_score, get_span_size, get_span_start, get_tag
from tagger.pos.transitions import score_transition

BOUNDARY_STATE = (None, None)  # A state is a (word class, tag) pair.


class ReferenceModel:
    """The formulas of `transition_estimator`, with the same variable names."""

    def __init__(self, corpus, settings):
        self.settings = settings
        self.frequencies = Counter(word.lower() for sentence in corpus for word, _ in sentence)
        self.tags = sorted({tag for sentence in corpus for _, tag in sentence})
        self.counts = defaultdict(Counter)
        for sentence in corpus:
            states = [BOUNDARY_STATE, BOUNDARY_STATE, *(self.get_state(*pair) for pair in sentence)]
            states += [BOUNDARY_STATE] * settings.is_witten_bell
            for (_, ta), b, (k, t) in zip(states, states[1:], states[2:], strict=False):
                for context in [(), ("tb", b[1]), ("b", b), ("tags", ta, b[1]), ("all", ta, b)]:
                    self.counts[context][t] += 1
                for context in [("k", t), ("k tb", t, b[1]), ("k b", t, b)]:
                    self.counts[context][k] += 1

    def get_state(self, word, tag):
        is_frequent = self.frequencies[word.lower()] >= (self.settings.word_state_count or math.inf)
        return word.lower() if is_frequent else word[0].isupper(), tag

    def smooth_probability(self, context, outcome, lower, weight=None):
        counts, settings = self.counts[context], self.settings
        if not counts:
            return lower
        type_mass = (weight or settings.backoff_weight) * len(counts)
        pseudocount = type_mass if settings.is_witten_bell else settings.add_k * len(self.tags)
        return (counts[outcome] + pseudocount * lower) / (counts.total() + pseudocount)

    def compute_prior(self, t):
        return (
            self.counts[()][t] / self.counts[()].total()
            if self.settings.is_witten_bell
            else 1 / len(self.tags)
        )

    def compute_bigram(self, tb, t):
        return self.smooth_probability(("tb", tb), t, self.compute_prior(t))

    def compute_trigram(self, ta, tb, t):
        return self.smooth_probability(("tags", ta, tb), t, self.compute_bigram(tb, t))

    def smooth_top_level(self, context, outcome, lower, weight=None):
        ratio = self.smooth_probability(context, outcome, lower, weight) / lower
        return lower * ratio**transition_estimator._TOP_LEVEL_EXPONENT

    def compute_transition(self, ta, b, t):
        tb = b[1]
        if self.settings.word_state_count is None:
            return (
                self.compute_bigram(tb, t)
                if self.settings.order == 1
                else self.compute_trigram(ta, tb, t)
            )
        by_state = self.smooth_probability(("b", b), t, self.compute_bigram(tb, t))
        if self.settings.order == 1:
            return by_state
        exponent = transition_estimator._TRIGRAM_EXPONENT
        lift = {
            u: (self.compute_trigram(ta, tb, u) / self.compute_bigram(tb, u)) ** exponent
            for u in self.counts[()]
        }
        norm = sum(self.compute_bigram(tb, u) * lift[u] for u in lift)
        return self.smooth_top_level(("all", ta, b), t, by_state * lift[t] / norm)

    def compute_class_factor(self, b, c):
        (k, t), weight = c, self.settings.class_backoff_weight
        if self.settings.word_state_count is None or c == BOUNDARY_STATE:
            return 1
        class_prior = self.counts["k", t][k] / self.counts["k", t].total()
        by_tag = self.smooth_probability(("k tb", t, b[1]), k, class_prior, weight)
        return self.smooth_top_level(("k b", t, b), k, by_tag, weight) / class_prior

    def compute_score(self, a, b, c):
        factor = (
            self.compute_class_factor(b, c) / self.compute_prior(c[1])
            if self.settings.is_witten_bell
            else 1
        )
        return math.log(self.compute_transition(a[1], b, c[1]) * factor)


def get_candidates(model, word):
    """Return the packed candidates of `word` by tag, at a position where case is significant."""
    lattice = model.model.stages[0].decoder.build_lattice(
        Batch.from_sentences([["somewhere", "Else", word]])
    )
    start, size = get_span_start(lattice.spans[2]), get_span_size(lattice.spans[2])
    candidates = lattice.pool[start : start + size].tolist()
    return {model.tag_set()[get_tag(candidate)]: candidate for candidate in candidates}


@pytest.mark.parametrize("word_state_count", [None, 30])
@pytest.mark.parametrize("smoothing", ["witten-bell", "add-k"])
@pytest.mark.parametrize("order", [1, 2])
def test_estimate_transitions_random_corpus_matches_reference(
    random_corpus, order, smoothing, word_state_count
):
    corpus = random_corpus(3, 120)
    model = tagger.train(
        corpus,
        order=order,
        smoothing=smoothing,
        word_state_count=word_state_count,
        smallest_score=1e-9,
    )
    reference, stage = ReferenceModel(corpus, model.settings), model.model.stages[0]
    tables = stage.tables.transitions
    packed = {BOUNDARY_STATE: int(stage.decoder.build_lattice(Batch.from_sentences([])).pool[0])}
    for word, tag in {pair for sentence in corpus for pair in sentence}:
        if tag in (candidates := get_candidates(model, word)):
            packed[reference.get_state(word, tag)] = candidates[tag]
    assert len(packed) > 6

    errors = [
        abs(
            score_transition(tables, packed[a], packed[b], packed[c]) / NAT
            - reference.compute_score(a, b, c)
        )
        for a, b, c in itertools.product(packed, repeat=3)
        if (b != BOUNDARY_STATE or a == BOUNDARY_STATE) and (c != BOUNDARY_STATE or tables.has_end)
    ]
    tolerance = 1e-6 if model.settings.is_textbook else SCORE_STEP / NAT
    assert max(errors) < 4 * tolerance
    assert sum(errors) / len(errors) < tolerance


@pytest.mark.parametrize("k", [0.1, 1, 2.5])
def test_estimate_emissions_add_k_reserves_one_unknown_symbol(random_corpus, k):
    corpus = random_corpus(4)
    pairs = Counter(pair for sentence in corpus for pair in sentence)
    words, tags = {word for word, _ in pairs}, Counter(tag for _, tag in pairs.elements())
    model = tagger.train(corpus, preset="textbook", add_k=k)
    for word in [*words, "unseen", "WORDA"]:
        actual = {
            tag: get_score(candidate) / NAT
            for tag, candidate in get_candidates(model, word).items()
        }
        expected = {
            tag: math.log((pairs[word, tag] + k) / (count + k * (len(words) + 1)))
            for tag, count in tags.items()
        }
        assert actual == pytest.approx(expected, abs=1e-6)


def test_estimate_emissions_frequent_word_matches_relative_frequencies():
    model = tagger.train([[("Bo", "N"), ("saw", "V")]] * 300 + [[("a", "D"), ("saw", "N")]] * 100)
    scores = {
        tag: get_score(candidate) / NAT for tag, candidate in get_candidates(model, "saw").items()
    }
    assert scores["V"] - scores["N"] == pytest.approx(math.log(3), abs=0.05)
