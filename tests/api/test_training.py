import pickle
import random

import numpy as np
import pytest

import tagger
from tagger import InputError, UsageError
from tagger.core.jit import Kernel
from tagger.formats.corpus import read_corpus

WORDS = ["a", "B", "", "!", "unseen"]


def encode_stage(model, column=None):
    """Return the bytes of each array in the tables and the counts of `column`."""
    column, sections = model.resolve_column(column), model.model.contents
    return {
        (name, key): np.asarray(array).tobytes()
        for name in (column, f"{column} counts")
        for key, array in sections[name].items()
    }


@pytest.mark.parametrize("settings", [{}, {"preset": "textbook"}, {"smoothing": "add-k"}])
@pytest.mark.parametrize(
    "corpus",
    [
        [[("a", "X")]],
        [[("a", "X")] * 20],
        [[("a", "X"), ("b", "Y")]],
        [[("A", "X"), ("B", "Y")]],
        [[("", "X")]],
        [[("", "X"), ("a", "Y")]],
        [[("!", "X")]],
        [[("中", "X")]],
        [[("a", None), ("b", "X"), ("c", "_")]],
        [[("a\0b", "X"), ("\ud800", "Y"), (" ", "X")]],
    ],
    ids=ascii,
)
@pytest.mark.filterwarnings("error")
def test_train_tiny_corpus_gives_working_model(corpus, settings, tmp_path):
    tags = {tag for sentence in corpus for _, tag in sentence} - {None, "_"}
    first = tagger.train(corpus, **settings)
    first.refine([WORDS]).refine([WORDS], classic=True, iterations=1).save(tmp_path / "m")
    for model in (first, tagger.load(tmp_path / "m")):
        assert set(model.tag_set()) == tags >= set(model.predict([WORDS])[0])
        totals = [sum(probabilities.values()) for probabilities in model.probabilities(WORDS)]
        assert totals == pytest.approx([1] * len(WORDS), abs=1e-6)


def test_train_one_sentence_reproduces_tags():
    sentence = [("Owls", "NOUN"), ("hunt", "VERB"), ("at", "ADP"), ("night", "NOUN")]
    assert tagger.train([sentence]).tag([word for word, _ in sentence]) == sentence


@pytest.mark.parametrize("casing", [str.lower, str.upper])
def test_train_single_case_corpus_tags_mixed_case(casing):
    pairs = [("we", "PRON"), ("visit", "VERB"), ("lisbon", "PROPN"), ("today", "ADV")]
    model = tagger.train([[(casing(word), tag) for word, tag in pairs]] * 3)
    assert model.predict([["Today", "we", "visit", "Lisbon"]]) == [["ADV", "PRON", "VERB", "PROPN"]]


@pytest.mark.parametrize(
    ("corpus", "options", "error", "message"),
    [
        ([], {}, InputError, "no sentences"),
        ([[], []], {}, InputError, "no sentences"),
        ([[("a", None)]], {}, InputError, "no tags"),
        ([("a", "X")], {}, InputError, "a corpus is sentences like"),
        ([[("a", "DET")]], {"tags": "xpos"}, InputError, "try --tags upos"),
        (None, {}, UsageError, "nothing to train on"),
        ([[("a", "X")]], {"tags": "penn"}, UsageError, "not 'penn'"),
        ([[("a", "X")]], {"preset": "fast"}, UsageError, "not 'fast'"),
        ([[("a", "X")]], {"oder": 1}, TypeError, "no setting 'oder', only order"),
    ],
)
def test_train_invalid_argument_raises(corpus, options, error, message):
    with pytest.raises(error, match=message):
        tagger.train(corpus, **options)


def test_train_add_k_implies_smoothing(random_corpus):
    settings = tagger.train(random_corpus(0), add_k=0.5).settings
    assert (settings.smoothing, settings.add_k) == ("add-k", 0.5)


def test_train_shuffled_corpus_gives_same_tables(random_corpus):
    corpus = random_corpus(0, 200)
    shuffled = random.Random(0).sample(corpus, len(corpus))
    assert encode_stage(tagger.train(shuffled)) == encode_stage(tagger.train(corpus))


def test_train_empty_sentences_and_iterators_give_same_bytes(random_corpus, serialize_model):
    corpus = random_corpus(0, 200)
    expected = serialize_model(tagger.train(corpus))
    assert serialize_model(tagger.train([[], *corpus[:9], [], *corpus[9:], []])) == expected
    assert serialize_model(tagger.train(iter(sentence) for sentence in corpus)) == expected


def test_train_nltk_lazy_corpus_matches_list(samples, serialize_model, tmp_path, monkeypatch):
    import nltk

    (tmp_path / "a.pos").write_bytes((samples / "english.slash").read_bytes())
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    reader = nltk.corpus.reader.TaggedCorpusReader(str(tmp_path), ["a.pos"])
    gold, words = reader.tagged_sents(), reader.sents()
    model = tagger.train(gold)
    assert serialize_model(model) == serialize_model(tagger.train(list(gold)))
    assert serialize_model(model.refine(words, gold)) == serialize_model(
        model.refine(list(words), list(gold))
    )
    assert tagger.evaluate(model, gold).accuracy == tagger.evaluate(model, list(gold)).accuracy


@pytest.mark.parametrize("name", ["english.conllu", "chinese.slash"])
def test_train_in_other_process_gives_same_bytes(samples, python, serialize_model, tmp_path, name):
    copy = tmp_path / name
    copy.write_bytes((samples / name).read_bytes())
    env = {"PYTHONHASHSEED": "123", "TZ": "Asia/Tokyo"}
    python("-m", "tagger", "train", copy, "-o", tmp_path / "other", env=env, check=True)
    assert (tmp_path / "other").read_bytes() == serialize_model(tagger.train(samples / name))


@pytest.mark.parametrize(
    ("name", "preset"),
    [("english.conllu", "default"), ("english.slash", "textbook"), ("chinese.slash", "default")],
)
def test_train_compiled_kernels_match_interpreted(
    samples, serialize_model, monkeypatch, name, preset
):
    text = "The BLORFS can't re-moor, 3.5 cafés. ALL ABOARD NOW! 她在港口买了新地图。"

    def compute_outputs(select_implementation):
        monkeypatch.setattr(Kernel, "select_implementation", select_implementation)
        model = tagger.train(samples / name, preset=preset)
        tags = [model.tag_text(text, decode=decode) for decode in ("viterbi", "posterior")]
        return tags, serialize_model(model), serialize_model(model.refine([text], iterations=1))

    assert compute_outputs(lambda self, _: self.run_interpreted) == compute_outputs(
        lambda self, _: self.get_compiled()
    )


def test_train_first_column_is_independent_of_others(samples, sample_tagger):
    upos_model = tagger.train(samples / "english.conllu", tags="upos")
    assert upos_model.columns == ("upos",)
    assert encode_stage(upos_model) == encode_stage(sample_tagger)


def test_train_pickling_mapper_gives_same_tables(random_corpus):
    def map_with_pickling(task, items):
        return (
            pickle.loads(pickle.dumps(task))(pickle.loads(pickle.dumps(item))) for item in items
        )

    corpus = random_corpus(1)
    halves = [*read_corpus(corpus[:25]), *read_corpus(corpus[25:])]
    assert encode_stage(tagger.train(halves, mapper=map_with_pickling)) == encode_stage(
        tagger.train(corpus)
    )


@pytest.mark.parametrize("preset", ["default", "textbook"])
def test_train_with_base_matches_combined_corpus(random_corpus, tmp_path, preset):
    first, second = random_corpus(1), random_corpus(2, tags="ABCD", vocabulary_size=60)
    tagger.train(first, preset=preset).save(tmp_path / "base")
    actual = tagger.train(second, base=tmp_path / "base")
    assert encode_stage(actual) == encode_stage(tagger.train(first + second, preset=preset))
    assert [entry["sentences"] for entry in actual.card["corpora"]] == [40, 40]


def test_train_base_only_applies_new_settings(random_corpus):
    corpus = random_corpus(1)
    actual = tagger.train(base=tagger.train(corpus), preset="textbook")
    assert encode_stage(actual) == encode_stage(tagger.train(corpus, preset="textbook"))


def test_train_higher_order_drops_expected_trigrams(random_corpus):
    refined = tagger.train(random_corpus(1), order=1).refine([["worda", "wordb", "new"]] * 50)
    expected = tagger.train(base=refined, order=2).model.stages[0].load_counts().expected
    assert (len(expected.trigrams.counts), len(expected.emissions.counts) > 0) == (0, True)


@pytest.mark.parametrize("joint_tags", [False, True])
@pytest.mark.parametrize("tag", ["ADV", "RB"])
def test_train_single_column_with_base_updates_both(samples, tag, joint_tags):
    base = tagger.train(samples / "english.conllu", joint_tags=joint_tags)
    model = tagger.train([[("the", tag)]] * 500, base=base)
    assert model.tag_text("the")[0][0][-2:] == ("ADV", "RB")


def test_train_base_with_other_tag_set_raises(samples, sample_tagger):
    with pytest.raises(InputError, match=r"are not those of .* train without --base"):
        tagger.train(samples / "chinese.slash", base=sample_tagger)


@pytest.mark.parametrize("tags", [("DET", "INTJ"), ("DT", "DT", "UH", "UH", "UH")])
def test_train_small_base_accepts_new_tags(tags):
    base = tagger.train([[("a", tags[0])]])
    model = tagger.train([[("oh", tag) for tag in tags[1:]]], base=base)
    assert set(model.tag_set()) == set(tags)


def test_train_dropped_column_discards_its_lexicon(sample_tagger):
    base = tagger.train(base=sample_tagger.with_lexicon({"map": "VERB"}), tags="upos")
    model = tagger.train([[("a", "DET", "DT")]], base=base, lexicon={"fog": "ADJ"})
    actual = [(token.upos, token.xpos) for token in model.tag_text("map fog")[0]]
    assert actual == [("VERB", "DT"), ("ADJ", "DT")]


def test_train_card_omits_directories(sample_tagger):
    (entry,) = sample_tagger.card["corpora"]
    assert entry["sources"] == ["english.conllu"]
    assert sum(entry["tags"]["upos"].values()) == entry["words"]


def test_save_word_with_space_keeps_tag(tmp_path):
    tagger.train([[("40 000", "NUM"), ("40", "X"), ("000", "X")]] * 9).save(tmp_path / "m")
    assert tagger.load(tmp_path / "m").predict([["40 000"], ["40\u00a0000"]]) == [["NUM"]] * 2
