import random
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

import tagger
from tagger import InputError, UsageError
from tagger.core import parallel
from tagger.core.batch import Batch


def strip_tags(corpus):
    return [[word for word, _ in sentence] for sentence in corpus]


def encode_sentences(parameters, sentences):
    return parameters.symbols([word for words in sentences for word in words]), [
        *map(len, sentences)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_refine_classic_likelihood_is_exact_and_monotonic(random_corpus, seed):
    initial_model = tagger.train(random_corpus(seed), preset="textbook")
    text = strip_tags(random_corpus(seed + 5, 60, vocabulary_size=45))  # Has unknown words.
    refined = initial_model.refine(text, classic=True, iterations=8)
    history = [result.log_likelihood for result in refined.rounds]
    assert len(history) == 9
    assert all(later >= earlier - 1e-4 for earlier, later in pairwise(history))
    assert history[-1] > history[0] + 1
    parameters = refined.parameters()
    expected = parameters.hmm.log_likelihood(*encode_sentences(parameters, text))
    assert history[-1] == pytest.approx(expected, abs=1e-3)


def test_refine_classic_matches_dense_baum_welch(random_corpus):
    corpus = random_corpus(1)
    initial_model, text = tagger.train(corpus, preset="textbook"), strip_tags(corpus[10:])
    parameters = initial_model.parameters()
    symbols, lengths = encode_sentences(parameters, text)
    expected = parameters.hmm.baum_welch(symbols, lengths, iterations=3, tolerance=None)
    refined = initial_model.refine(text, classic=True, iterations=3)
    history = [result.log_likelihood for result in refined.rounds]
    np.testing.assert_allclose(history, expected.history, atol=1e-3)
    for name in ("initial", "transition", "emission"):
        actual = getattr(refined.parameters().hmm, name)
        np.testing.assert_allclose(actual, getattr(expected.model, name), atol=1e-5)


@pytest.mark.parametrize("classic", [False, True])
def test_refine_is_deterministic_and_keeps_original(
    samples, sample_tagger, serialize_model, classic
):
    before, text = serialize_model(sample_tagger), samples / "untagged.txt"
    probabilities = sample_tagger.probabilities(["Visitors", "often", "waves"])
    refined = sample_tagger.refine(text, iterations=2, classic=classic)
    assert serialize_model(sample_tagger) == before
    assert sample_tagger.probabilities(["Visitors", "often", "waves"]) == probabilities
    assert sample_tagger.rounds == []
    assert refined.probabilities(["Visitors", "often", "waves"]) != probabilities
    assert serialize_model(
        sample_tagger.refine(text, iterations=2, classic=classic)
    ) == serialize_model(refined)


def test_refine_iterators_and_texts_match_lists(sample_tagger, serialize_model):
    lists = [["The", "tower", "is", "old", "."], ["Visitors", "climb", "it", "."]]
    expected = serialize_model(sample_tagger.refine(lists))
    assert serialize_model(sample_tagger.refine(iter(words) for words in [[], *lists])) == expected
    assert (
        serialize_model(sample_tagger.refine(["The tower is old.", "Visitors climb it."]))
        == expected
    )


def test_refine_is_independent_of_cpu_count(random_corpus, serialize_model, monkeypatch):
    initial_model, text = (
        tagger.train(random_corpus(0)),
        strip_tags(random_corpus(1, 2000, vocabulary_size=90)) * 30,
    )
    actual = set()
    for cpu_count in (1, 3):
        monkeypatch.setattr(parallel.os, "process_cpu_count", lambda count=cpu_count: count)
        actual.add(serialize_model(initial_model.refine(text, iterations=1)))
    assert len(actual) == 1


def test_refine_unknown_word_learns_from_context(sample_tagger):
    text = [["We", "see", "the", "blorf", "."], ["A", "blorf", "is", "steep", "."]] * 20
    ambiguous_words = ["Mara", "blorf"]
    before = sample_tagger.probabilities(ambiguous_words)[1].get("NOUN", 0)
    after = sample_tagger.refine(text).probabilities(ambiguous_words)[1]["NOUN"]
    assert after > before + 0.03


@pytest.mark.parametrize("preset", ["default", "textbook"])
@pytest.mark.parametrize("classic", [False, True])
def test_refine_unused_tag_keeps_its_words(preset, classic):
    corpus = [[("dogs", "NOUN"), ("bark", "VERB")]] * 30 + [[("wow", "INTJ"), ("dogs", "NOUN")]] * 9
    refined = tagger.train(corpus, preset=preset).refine([["dogs", "bark"]] * 50, classic=classic)
    assert refined.tag(["wow"]) == [("wow", "INTJ")]
    assert np.isfinite(refined.explain(["wow", "dogs", "new"]).to_frame().total).all()
    if preset == "textbook":
        for table in refined.parameters()[1:3]:
            np.testing.assert_allclose(table.sum(axis=1), 1, atol=1e-9)


@pytest.mark.parametrize("classic", [False, True])
def test_refine_result_can_be_trained_further(sample_tagger, tmp_path, classic):
    sample_tagger.refine([["the", "zork"]], classic=classic, iterations=2).save(tmp_path / "m")
    refined = tagger.load(tmp_path / "m")
    retrained = tagger.train([[("the", "DET"), ("zork", "ADV")]] * 50, base=refined)
    assert retrained.tag(["the", "zork"])[1] == ("zork", "ADV")
    refined_twice = refined.refine([["We", "see", "the", "tower"]])
    assert refined_twice.predict([["We", "see", "the", "tower"]]) == [
        ["PRON", "VERB", "DET", "NOUN"]
    ]
    assert len(refined_twice.card["refinements"]) == 2


def test_refine_with_dev_keeps_best_round(random_corpus):
    corpus, reported_rounds = random_corpus(2, 900), []
    initial_model, text, dev = tagger.train(corpus[:15]), strip_tags(corpus[15:600]), corpus[600:]
    refined = initial_model.refine(text, iter(dev), on_round=reported_rounds.append)
    scores = [result.accuracy for result in refined.rounds]
    assert reported_rounds == refined.rounds
    assert len(set(scores)) > 1
    assert scores[0] == pytest.approx(tagger.evaluate(initial_model, dev).accuracy, abs=1e-9)
    assert max(scores) == pytest.approx(tagger.evaluate(refined, dev).accuracy, abs=1e-9)


def test_refine_with_dev_without_gain_keeps_round_zero(samples, sample_tagger):
    refined = sample_tagger.refine(
        samples / "untagged.txt", samples / "english.slash", classic=True
    )
    text = (samples / "untagged.txt").read_text()
    assert refined.card["refinements"][-1]["kept"] == {"upos": 0, "xpos": 0}
    assert refined.tag_text(text) == sample_tagger.tag_text(text)


@pytest.mark.parametrize("preset", ["default", "textbook"])
def test_refine_lexicon_only_model_learns_transitions(preset):
    lexicon = {"the": "DET", "dog": "NOUN", "cat": "NOUN", "sees": "VERB", "saw": "NOUN VERB"}
    rng, nouns = random.Random(0), ["dog", "cat", "saw"]
    text = [
        ["the", rng.choice(nouns), rng.choice(["sees", "saw"]), "the", rng.choice(nouns)]
        for _ in range(100)
    ]
    model = tagger.train(lexicon=lexicon, preset=preset).refine(text)
    actual = model.predict([["the", "saw", "saw", "the", "saw"]])
    assert actual == [["DET", "NOUN", "VERB", "DET", "NOUN"]]


def test_refine_very_long_token_gives_loadable_model(sample_tagger, tmp_path):
    sample_tagger.refine([f"The {'ha' * 50_000} is old."]).save(tmp_path / "m")
    assert tagger.load(tmp_path / "m").tag(["The", "map"]) == [("The", "DET"), ("map", "NOUN")]


def test_refine_memory_is_independent_of_text_length(random_corpus, monkeypatch):
    monkeypatch.setattr(parallel.os, "process_cpu_count", lambda: 1)
    initial_model, text = tagger.train(random_corpus(0)), strip_tags(random_corpus(1, 1000))
    text = [
        [word for words in text[index : index + 20] for word in words]
        for index in range(0, 1000, 20)
    ]

    def measure_peak_memory(repeats):
        tracemalloc.start()
        try:
            initial_model.refine((words for _ in range(repeats) for words in text), iterations=2)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    initial_model.refine(text * 10, iterations=1)  # Excludes one-time allocations.
    assert measure_peak_memory(400) < 1.25 * measure_peak_memory(120)


@pytest.mark.parametrize(
    ("text", "options", "error", "message"),
    [
        ([], {}, InputError, "no words"),
        ([[], []], {"classic": True}, InputError, "no words"),
        ("missing.txt", {}, InputError, r"missing\.txt: no such file"),
        ([["a"]], {"iterations": 0}, UsageError, "above 0, not 0"),
        ([["a"]], {"iterations": 1.5}, UsageError, r"an integer .* not 1\.5"),
        ([["a"]], {"dev": [[("a", "q")]]}, InputError, "tags are not those of"),
    ],
)
def test_refine_invalid_argument_raises(sample_tagger, text, options, error, message):
    with pytest.raises(error, match=message):
        sample_tagger.refine(text, **options)


def test_refine_mostly_unknown_words_defaults_to_one_round():
    initial_model = tagger.train([[("owls", "NOUN"), ("hunt", "VERB")]])
    unknown_text, known_text = [["foxes", "dig", "hunt"]], [["foxes", "hunt", "owls"]]
    assert initial_model.refine(unknown_text).rounds[-1].number == 1
    assert initial_model.refine(unknown_text, iterations=2).rounds[-1].number == 2
    assert initial_model.refine(known_text).rounds[-1].number == 2


def test_refine_memory_is_independent_of_sentence_length(random_corpus, monkeypatch):
    monkeypatch.setattr(parallel.os, "process_cpu_count", lambda: 1)
    initial_model = tagger.train(random_corpus(0))
    words = [word for words in strip_tags(random_corpus(1, 1000)) for word in words]

    def measure_peak_memory(text):
        tracemalloc.start()
        try:
            initial_model.refine(text, iterations=1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    initial_model.refine([words] * 60, iterations=1)  # Excludes one-time allocations.
    assert measure_peak_memory([words * 60]) < 2 * measure_peak_memory([words] * 60)


def test_refine_round_reports_changed_fraction(random_corpus):
    corpus = random_corpus(2, 400)
    initial_model, text = tagger.train(corpus[:15]), strip_tags(corpus[15:])
    refined = initial_model.refine(text, iterations=1)
    changed = np.concatenate(initial_model.predict(text)) != np.concatenate(refined.predict(text))
    assert changed.any()
    assert [result.changed for result in refined.rounds] == [None, pytest.approx(changed.mean())]


@pytest.fixture(params=["default", "textbook"])
def classic_model(request, random_corpus):
    initial_model = tagger.train(random_corpus(1, 400), preset=request.param)
    return initial_model.refine(strip_tags(random_corpus(2, 400)), classic=True, iterations=5)


def compute_agreement(model, other_model, sentences):
    return np.mean(
        np.concatenate(model.predict(sentences)) == np.concatenate(other_model.predict(sentences))
    )


def test_train_classic_base_without_corpus_keeps_probabilities(classic_model):
    words = ["worda", "wordb", "unseen", "wordc"]
    expected = classic_model.probabilities(words)
    assert tagger.train(base=classic_model).probabilities(words) == expected


def test_train_classic_base_with_one_sentence_keeps_tags(classic_model, random_corpus):
    actual = tagger.train([[("new", "A")]], base=classic_model)
    assert actual.tag(["new"]) == [("new", "A")]
    assert compute_agreement(actual, classic_model, strip_tags(random_corpus(2, 400))) > 0.98


def test_refine_classic_start_with_short_text_keeps_tags(classic_model, random_corpus):
    text = strip_tags(random_corpus(2, 400))
    assert compute_agreement(classic_model.refine(text[:3]), classic_model, text) > 0.98


def test_refine_classic_twice_keeps_counts_of_absent_words():
    corpus = [[("the", "DET"), ("dog", "NOUN"), ("ran", "VERB")]] * 30 + [[("saw", "VERB")]] * 2
    corpus += [[("the", "DET"), ("saw", "NOUN"), ("ran", "VERB")]]
    first = tagger.train(corpus).refine([["the", "saw", "ran"]] * 50, classic=True)
    second = first.refine([["the", "dog", "ran"]], classic=True).model.stages[0].load_counts()
    emissions = second.combine_counts().emissions
    (_, tag_ids), counts = emissions.select_rows(emissions.keys[0] == second.words.index("saw"))
    assert second.tags[tag_ids[counts.argmax()]] == "NOUN"


def test_train_classic_base_with_higher_order_raises(random_corpus):
    base = tagger.train(random_corpus(1), order=1).refine([["worda", "wordb"]], classic=True)
    with pytest.raises(InputError, match="classic counts of order 1"):
        tagger.train(base=base, order=2)


PRIVATE_WORDS = [
    "jo.doe@example.org",
    "root@localhost",
    "https://example.org/reset?key=abc",
    "www.example.net",
    "example.com/hidden",
    "4000123412341234",
    "555-010-9988",
    "7391",
    "192.0.2.44",
    "AB1234567C",
]


def read_saved_text(model):
    """The header and every array of a model, decoded as UTF-8 and as UTF-32."""
    texts = [repr(model.model.source.header)]
    for section in model.model.source.values():
        for array in section.values():
            for encoding in ("utf-8", "utf-32-le"):
                texts.append(np.asarray(array).tobytes().decode(encoding, "ignore"))
    return "".join(texts)


@pytest.mark.parametrize("preset", ["default", "textbook"])
@pytest.mark.parametrize("classic", [False, True])
def test_refine_addresses_and_long_numbers_are_not_saved(samples, tmp_path, preset, classic):
    initial_model = tagger.train(samples / "english.conllu", preset=preset)
    texts = [f"The blorf sent {word} to the ferry." for word in PRIVATE_WORDS] * 20
    initial_model.refine(texts, classic=classic, iterations=2).save(tmp_path / "model")
    model = tagger.load(tmp_path / "model")
    saved_text = read_saved_text(model)
    assert "blorf" in saved_text
    assert [word for word in PRIVATE_WORDS if word in saved_text] == []
    for stage in model.model.stages:
        word_keys = stage.decoder.compute_keys(Batch.from_sentences([["blorf", *PRIVATE_WORDS]]))
        assert np.flatnonzero(np.isin(word_keys, stage.tables.emissions.keys)).tolist() == [0]


def test_refine_classic_with_redacted_words_increases_likelihood(random_corpus):
    initial_model = tagger.train(random_corpus(0), preset="textbook")
    sentences = strip_tags(random_corpus(5, 60))
    text = [[*words, f"user{index}@example.org"] for index, words in enumerate(sentences)]
    history = [result.log_likelihood for result in initial_model.refine(text, classic=True).rounds]
    assert all(later > earlier for earlier, later in pairwise(history))
