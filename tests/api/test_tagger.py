import gc
import multiprocessing
import pickle
import random
import unicodedata
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tagger
from tagger import UsageError
from tagger.core import parallel
from tagger.core.batch import Batch


@pytest.fixture(scope="module")
def sentences(samples):
    """About 70,000 known and unknown words in every casing, with some empty sentences."""
    rng = random.Random(0)
    words = (samples / "untagged.txt").read_text().split() * 20
    words += ["".join(rng.choices("aeblorfs-S1é", k=rng.randint(0, 9))) for _ in range(500)]
    casings = [str, str, str.lower, str.upper, str.title]
    return [
        list(map(rng.choice(casings), rng.choices(words, k=rng.randrange(15))))
        for _ in range(10_000)
    ]


def predict_text_tags(model, text, **options):
    return [token.tag for tokens in model.tag_text(text, **options) for token in tokens]


def test_tagging_methods_give_same_tags(en):
    words, tags = ["The", "man", "knows", "."], ["DET", "NOUN", "VERB", "PUNCT"]
    pairs = list(zip(words, tags, strict=True))
    assert en.tag(words) == en.tag(words, decode="posterior") == pairs
    assert en.tag_sents([words, []]) == [pairs, []]
    assert en.predict([words]) == [tags]
    assert en.predict([words], tags="xpos") == [["DT", "NN", "VBZ", "."]]
    assert [next(iter(probabilities)) for probabilities in en.probabilities(words)] == tags
    assert en.tag_text("The man knows.")[0][2] == ("knows", 8, 13, "VERB", "VERB", "VBZ")
    assert en.tag_text("The man knows.", tags="xpos")[0][2].tag == "VBZ"


@pytest.mark.parametrize(
    ("method", "argument"),
    [
        ("tag", "owls hunt"),
        ("tag", b"owls hunt"),
        ("probabilities", "owls hunt"),
        ("tag_sents", ["owls", "hunt"]),
        ("tag_sents", "owls hunt"),
        ("predict", ["owls", "hunt"]),
        ("predict", [["owls"], "hunt"]),
    ],
)
def test_tagging_string_for_words_raises(sample_tagger, method, argument):
    with pytest.raises(TypeError, match="tag_text"):
        getattr(sample_tagger, method)(argument)


def test_tagging_invalid_argument_raises(sample_tagger):
    with pytest.raises(TypeError, match="must be strings, but one is nan"):
        sample_tagger.tag(["a", float("nan")])
    with pytest.raises(TypeError, match="takes a string"):
        sample_tagger.tag_text(["a"])
    with pytest.raises(UsageError, match="not 'greedy'"):
        sample_tagger.tag(["a"], decode="greedy")
    with pytest.raises(UsageError, match="not 'penn'"):
        sample_tagger.tag(["a"], tags="penn")
    with pytest.raises(UsageError, match="has no xpos tags"):
        tagger.train([[("a", "DET")]]).tag(["a"], tags="xpos")


@pytest.mark.parametrize("decode", ["viterbi", "posterior"])
def test_tagging_empty_input_keeps_shape(en, decode):
    assert en.tag([], decode=decode) == en.predict([], decode=decode) == en.probabilities([]) == []
    assert en.predict([[], []], decode=decode) == [[], []]
    assert en.tag_text(" \n", decode=decode) == []
    assert [word for word, _ in en.tag(["we", "", "swim"], decode=decode)] == ["we", "", "swim"]


def test_tag_sents_accepts_any_iterable(en):
    word_lists = [["We", "swim"], ["Owls", "hunt"]]
    expected = en.tag_sents(word_lists)
    assert en.tag_sents(iter(words) for words in word_lists) == expected
    assert (
        en.tag_sents(tuple(map(tuple, word_lists)))
        == en.tag_sents(np.array(word_lists))
        == expected
    )
    assert en.tag(iter(word_lists[0])) == expected[0]


@given(st.lists(st.text(st.characters(exclude_categories=()), max_size=60), max_size=6))
def test_tag_arbitrary_words_gives_valid_probabilities(en, words):
    pairs = en.tag(words)
    assert [word for word, _ in pairs] == words
    for (_, tag), probabilities in zip(pairs, en.probabilities(words), strict=True):
        assert tag in probabilities
        assert sum(probabilities.values()) == pytest.approx(1, abs=1e-6)
        assert list(probabilities.values()) == sorted(probabilities.values(), reverse=True)


@pytest.mark.parametrize("decode", ["viterbi", "posterior"])
def test_predict_is_independent_of_batching_and_cpu_count(en, sentences, monkeypatch, decode):
    expected = en.predict(sentences, decode=decode)
    batch = Batch.from_sentences(sentences)
    assert (
        batch.by_sentence(en.annotate(batch, ["upos"], decode).tags["upos"].strings()) == expected
    )
    per_sentence = [[tag for _, tag in en.tag(words, decode=decode)] for words in sentences[:1000]]
    assert per_sentence == expected[:1000]
    monkeypatch.setattr(parallel.os, "process_cpu_count", lambda: 1)
    assert en.predict(sentences[::-1], decode=decode) == expected[::-1]


def test_tagger_first_use_is_thread_safe(en, sentences):
    unused_model, chunks = tagger.load("en"), [sentences[index::40] for index in range(40)]

    def tag_chunk(model, chunk):
        return (
            model.predict(chunk),
            model.probabilities(chunk[1]),
            model.tag_text(" ".join(chunk[2])),
        )

    with ThreadPoolExecutor(6) as pool:
        actual = list(pool.map(tag_chunk, [unused_model] * len(chunks), chunks))
    assert actual == [tag_chunk(en, chunk) for chunk in chunks]


@pytest.mark.parametrize("method", ["spawn", "fork"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_tagger_in_other_process_gives_same_tags(en, zh, sample_tagger, sentences, method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    expected = en.predict(sentences)  # Starts threads before the fork.
    text = "Ωmega left Skerry Point. 他说的确实在理。"
    models = [zh, sample_tagger, en.with_lexicon({"Skerry Point": "X", "Ωmega": "INTJ"})]
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for model in models:
            assert pool.submit(model.tag_text, text).result(timeout=120) == model.tag_text(text)
        assert pool.submit(en.predict, sentences).result(timeout=120) == expected


def test_load_deleted_file_still_pickles(sample_tagger, tmp_path):
    sample_tagger.save(tmp_path / "my.tagger")
    loaded = tagger.load(tmp_path / "my.tagger")
    (tmp_path / "my.tagger").unlink()
    text = "The gulls follow a blorf."
    assert pickle.loads(pickle.dumps(loaded)).tag_text(text) == sample_tagger.tag_text(text)


@pytest.mark.parametrize(
    "text", ["The bridge is narrow", "The woman wants a new car", "I flew to Paris"]
)
@pytest.mark.parametrize("casing", [str.upper, str.lower, str.title])
def test_tag_text_uniform_casing_keeps_tags(en, text, casing):
    assert predict_text_tags(en, casing(text)) == predict_text_tags(en, text)


def test_tag_text_upper_title_and_lower_case_gives_expected_tags(en):
    assert predict_text_tags(en, "THE BRIDGE IS CLOSED")[:3] == ["DET", "NOUN", "AUX"]
    assert predict_text_tags(en, "Council Approves New Bridge")[1:3] == ["VERB", "ADJ"]
    assert predict_text_tags(en, "i flew to lisbon") == ["PRON", "VERB", "ADP", "PROPN"]


def test_tag_mixed_case_distinguishes_words(en):
    tags = dict(en.tag(["They", "told", "us", "about", "the", "US", "."]))
    assert (tags["us"], tags["US"]) == ("PRON", "PROPN")


def test_tag_text_curly_quotes_match_straight_quotes(en):
    text = "“They’re late and we can’t wait.”"
    (tokens,) = en.tag_text(text, tags="xpos")
    assert " ".join(token.text for token in tokens) == "“ They ’re late and we ca n’t wait . ”"
    assert predict_text_tags(en, text) == predict_text_tags(
        en, "\"They're late and we can't wait.\""
    )


def test_tagging_nfd_matches_nfc():
    model = tagger.train([[("é", "AUX")], [("e", "CCONJ")], [("한", "NUM")], [("a", "DET")]] * 9)
    words = [unicodedata.normalize("NFD", word) for word in ("é", "e", "한")]
    assert model.predict([[word] for word in words]) == [["AUX"], ["CCONJ"], ["NUM"]]
    assert [token.text for token in model.tag_text(words[0])[0]] == words[:1]
    assert predict_text_tags(model, words[0]) == ["AUX"]


def test_tag_text_offsets_match_input(en):
    text = 'He said "go (now)" twice.\n\nThe cafe\u0301 👍🏽 can’t\u00a0close.'
    tokens = [token for sentence in en.tag_text(text) for token in sentence]
    assert [text[token.start : token.end] for token in tokens] == [token.text for token in tokens]
    assert "".join(token.text for token in tokens) == "".join(text.split())


def test_tag_text_lines_splits_at_newlines(en):
    text = "Notes\n\nThe ferry leaves the\nharbour at noon."
    assert (len(en.tag_text(text)), len(en.tag_text(text, lines=True))) == (2, 3)


@pytest.mark.parametrize("model", ["en", "sample_tagger"])
def test_tag_text_unknown_word_is_not_punctuation(request, model):
    model = request.getfixturevalue(model)
    assert predict_text_tags(model, "They blorf the map.") == [
        "PRON",
        "VERB",
        "DET",
        "NOUN",
        "PUNCT",
    ]
    for word in ["blorf", "Qx", "ж", "9z", "中"]:
        assert "PUNCT" not in model.probabilities(["They", "see", "the", "map", word])[-1]


def test_tag_text_chinese_ignores_width_and_script(zh):
    (tokens,) = zh.tag_text("这个国家的经济增长了7.5%。")
    assert {("国家", "NOUN"), ("经济", "NOUN"), ("7.5%", "NUM")} <= {
        (token.text, token.tag) for token in tokens
    }
    (variant_tokens,) = zh.tag_text("這個國家的經濟增長了７．５％。")
    assert [token[1:] for token in variant_tokens] == [token[1:] for token in tokens]


def test_get_vocabulary_coverage_uses_only_tagged_counts():
    model = tagger.train([[("it’s", "X"), ("a", "Y"), ("a", "Y"), ("a", "X"), ("b", "Y")]])
    model = model.refine([["new"]])
    actual = model.get_vocabulary_coverage(
        Batch.from_sentences([["it's", "a", "A", "new"]]), "xpos"
    )
    assert actual.known.tolist() == [True, True, False, False]
    assert actual.ambiguous.tolist() == [False, True, False, False]
    assert actual.baseline.strings()[:2] == ["X", "Y"]


@pytest.mark.parametrize("sentence_count", [60, 12_000])
def test_estimate_training_overlap_separates_seen_sentences(random_corpus, sentence_count):
    corpus = random_corpus(5, 2 * sentence_count, vocabulary_size=600)
    model, words = (
        tagger.train(corpus[:sentence_count]),
        [[word for word, _ in sentence] for sentence in corpus],
    )
    assert model.estimate_training_overlap(Batch.from_sentences(words[:sentence_count])) == 1
    assert model.estimate_training_overlap(Batch.from_sentences(words[sentence_count:])) < 0.1
    assert model.estimate_training_overlap(Batch.from_sentences([["too", "short"]])) is None


def test_predict_after_main_thread_exits_works(python):
    script = """
import threading, tagger
def tag_after_exit():
    threading.main_thread().join()
    print(tagger.load("en").predict([["Owls", "hunt", "mice"]] * 9000)[-1])
threading.Thread(target=tag_after_exit).start()
"""
    assert python("-c", script).stdout.split() == [b"['NOUN',", b"'VERB',", b"'NOUN']"]


@pytest.mark.parametrize("was_enabled", [True, False])
def test_predict_restores_garbage_collector_state(sample_tagger, sentences, was_enabled):
    chunks = [sentences[:300]] * 40
    (gc.enable if was_enabled else gc.disable)()
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(sample_tagger.predict, chunks))
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()


def test_annotate_accepts_strided_batch(en):
    batch = Batch.from_sentences([["Owls", "often", "hunt", "small", "mice"]])
    strided = Batch(batch.chars, batch.starts[::2], batch.ends[::2], np.array([0, 3], np.int32))
    assert en.annotate(strided, ["upos"]).tags["upos"].strings() == ["NOUN", "VERB", "NOUN"]
