"""Training, tagging and adapting models that have a rescorer."""

import html
import pickle
import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tagger
from tagger.api.inspection import describe_model
from tagger.core.batch import Batch, Tagged, Tags
from tagger.pos.training import jackknife

MODEL_DIRECTORY = Path(__file__).parents[1] / "pos/data"
# Of the ambiguous word in `long_range_corpus`. Guessing gives 0.5.
MAX_HMM_ACCURACY, MIN_RESCORED_ACCURACY = 0.7, 0.95


def extract_words(corpus):
    return [[token[0] for token in sentence] for sentence in corpus]


def select_upos(corpus):
    return [[token[:2] for token in sentence] for sentence in corpus]


def annotate_sentences(model, sentences):
    """Return a row of all tags and confidences for each word."""
    tagged = model.annotate(Batch.from_sentences(sentences), confidence=True)
    columns = [tags.strings() for tags in tagged.tags.values()]
    columns += [confidences.tolist() for confidences in tagged.confidence.values()]
    return list(zip(*columns, strict=True))


@pytest.fixture(scope="module")
def corpus(long_range_corpus):
    return long_range_corpus(0)


@pytest.fixture(scope="module")
def gold(long_range_corpus):
    return long_range_corpus(1, sentence_count=200)


@pytest.fixture(scope="module")
def sentences(gold):
    return extract_words(gold)


@pytest.fixture(scope="module")
def hmm_tagger(corpus):
    return tagger.train(corpus, rescore=False)


@pytest.fixture(scope="module")
def joint_tagger(corpus):
    return tagger.train(corpus, joint_tags=True)


@pytest.fixture(scope="module")
def measure_accuracy(gold, sentences):
    """A function that returns a model's accuracy on the ambiguous words."""

    def measure_accuracy(model, column="upos"):
        actual = [tags[-2] for tags in model.predict(sentences, column)]
        expected = [sentence[-2][1 if column == "upos" else 2] for sentence in gold]
        return np.mean(np.array(actual) == expected)

    return measure_accuracy


@pytest.mark.parametrize("column", ["upos", "xpos"])
def test_train_learns_dependency_that_hmm_cannot(
    rescored_tagger, joint_tagger, hmm_tagger, measure_accuracy, column
):
    assert measure_accuracy(hmm_tagger, column) < MAX_HMM_ACCURACY
    assert measure_accuracy(rescored_tagger, column) > MIN_RESCORED_ACCURACY
    assert measure_accuracy(joint_tagger, column) > MIN_RESCORED_ACCURACY


@pytest.mark.parametrize(
    ("arguments", "column"),
    [
        ({"tags": "upos"}, "upos"),
        ({"tags": "xpos"}, "xpos"),
        ({"order": 1}, "upos"),
        ({"word_state_count": None, "beam": None}, "upos"),
    ],
)
def test_train_other_arguments_fit_rescorer(corpus, measure_accuracy, arguments, column):
    assert measure_accuracy(tagger.train(corpus, **arguments), column) > MIN_RESCORED_ACCURACY


def test_train_feature_stage_fits_rescorer(corpus, gold, sentences):
    tokens = [token for sentence in corpus for token in sentence]
    upos = ["NOUN" if xpos == "VB" else upos for _, upos, xpos in tokens]
    feats = [{"NN": "Case=Acc", "VB": "Case=Dat"}.get(xpos) for _, _, xpos in tokens]
    tags = {"upos": Tags.from_strings(upos), "feats": Tags.from_strings(feats)}
    model = tagger.train([Tagged(Batch.from_sentences(extract_words(corpus)), tags)])
    actual = [tags[-2] == "Case=Acc" for tags in model.predict(sentences, "feats")]
    expected = [sentence[-2][2] == "NN" for sentence in gold]
    assert np.mean(np.equal(actual, expected)) > MIN_RESCORED_ACCURACY


def test_train_partly_tagged_corpus_fits_rescorer(corpus, measure_accuracy):
    rng, tags = random.Random(0), {}
    for index, column in enumerate(["upos", "xpos"], 1):
        values = [token[index] for sentence in corpus for token in sentence]
        tags[column] = Tags.from_strings([tag if rng.random() < 0.9 else None for tag in values])
    sentences = [[], *extract_words(corpus), [], []]
    model = tagger.train([Tagged(Batch.from_sentences(sentences), tags)])
    assert measure_accuracy(model) > MIN_RESCORED_ACCURACY


def test_train_tags_in_single_fold_fits_rescorer(corpus, measure_accuracy):
    rare_sentences = [[("Ah", "INTJ", "UH"), ("work", "X", "FW")], [("work", "ADJ", "JJ")]]
    model = tagger.train([*corpus, *rare_sentences])
    assert measure_accuracy(model) > MIN_RESCORED_ACCURACY
    assert model.predict([["Ah"]]) == [["INTJ"]]


@pytest.mark.parametrize("shape", ["tiny", "one sentence", "copies of one sentence"])
def test_train_corpus_without_folds_equals_hmm(corpus, sentences, shape):
    corpus = {
        "tiny": corpus[:3],
        "one sentence": [[token for sentence in corpus for token in sentence]],
        "copies of one sentence": corpus[:1] * 500,
    }[shape]
    expected = tagger.train(corpus, rescore=False).predict(sentences)
    assert tagger.train(corpus).predict(sentences) == expected


@pytest.mark.parametrize("arguments", [{"preset": "textbook"}, {"add_k": 0.1}, {"rescore": False}])
def test_train_without_rescoring_stores_no_rescorer(corpus, rescored_tagger, arguments):
    for base in (None, rescored_tagger):
        model = tagger.train(corpus, base=base, **arguments)
        assert not [name for name in model.model.contents if "rescorer" in name]
        assert "rescorer" not in dict(describe_model(model))["Kind"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rescore": True, "preset": "textbook"}, "needs smoothing='witten-bell'"),
        ({"rescore": True, "add_k": 0.1}, "needs smoothing='witten-bell'"),
        ({"rescore": "no"}, "rescore must be True or False"),
    ],
)
def test_train_invalid_rescore_raises(corpus, arguments, message):
    with pytest.raises(tagger.UsageError, match=message):
        tagger.train(corpus, **arguments)


def test_describe_model_names_rescorer(rescored_tagger):
    assert "with a rescorer" in dict(describe_model(rescored_tagger))["Kind"]


def test_train_sentence_order_does_not_change_tagging_sections(corpus, rescored_tagger):
    actual = tagger.train(random.Random(0).sample(corpus, len(corpus))).model.contents
    expected = rescored_tagger.model.contents
    assert actual.keys() == expected.keys()
    # The tokenizer's section is excluded, because it is trained on consecutive sentences.
    for name in expected.keys() - {"text"}:
        np.testing.assert_equal(actual[name], expected[name], err_msg=name)


def test_train_file_division_does_not_change_bytes(corpus, serialize_model, tmp_path):
    lines = [" ".join(map("/".join, sentence)) + "\n" for sentence in select_upos(corpus)]
    parts = {"all": lines, "first": lines[:20], "second": lines[20:500], "third": lines[500:]}
    for name, part in parts.items():
        (tmp_path / f"{name}.slash").write_text("".join(part), "utf-8")
    whole, *paths = [tmp_path / f"{name}.slash" for name in parts]
    # The card names the files.
    actual, expected = [tagger.train(path).with_card({"corpora": []}) for path in (paths, whole)]
    assert expected.model.rescorers
    assert serialize_model(actual) == serialize_model(expected)


def test_train_threads_and_batch_size_do_not_change_bytes(
    corpus, rescored_tagger, serialize_model, monkeypatch
):
    monkeypatch.setattr(jackknife, "_MAX_THREADS", 1)
    monkeypatch.setattr(jackknife, "_SENTENCES_PER_BATCH", 7)
    assert serialize_model(tagger.train(corpus, mapper=map)) == serialize_model(rescored_tagger)


def test_annotate_does_not_depend_on_batches_or_threads(rescored_tagger, sentences):
    sentences = [[], ["work"], *sentences, [], ["Zorb", "", "rest"]]
    model = pickle.loads(pickle.dumps(rescored_tagger))  # Its rescorers are not loaded yet.
    with ThreadPoolExecutor(4) as executor:
        results = executor.map(lambda sentence: annotate_sentences(model, [sentence]), sentences)
        actual = [row for rows in results for row in rows]
    assert actual == annotate_sentences(rescored_tagger, sentences)


def test_predict_long_sentence_is_rescored(rescored_tagger, gold):
    tokens = [token for sentence in gold for token in sentence] * 20
    (actual,) = rescored_tagger.predict(extract_words([tokens]))
    assert np.mean(np.array(actual) == [token[1] for token in tokens]) > 0.98


@pytest.mark.parametrize(
    "encode_word",
    [
        lambda word: unicodedata.normalize("NFD", word),
        html.escape,
        lambda word: "".join(f"&#{ord(char)};" for char in unicodedata.normalize("NFD", word)),
    ],
    ids=["nfd", "named references", "nfd references"],
)
class TestEquivalentSpellings:
    def test_annotate_gives_same_result(self, rescored_tagger, sentences, encode_word):
        encoded = [list(map(encode_word, sentence)) for sentence in sentences]
        assert encoded != sentences
        expected = annotate_sentences(rescored_tagger, sentences)
        assert annotate_sentences(rescored_tagger, encoded) == expected

    def test_train_gives_same_model(self, rescored_tagger, corpus, sentences, encode_word):
        encoded = [[(encode_word(word), *tags) for word, *tags in tokens] for tokens in corpus]
        expected = annotate_sentences(rescored_tagger, sentences)
        assert annotate_sentences(tagger.train(encoded), sentences) == expected


def test_annotate_compatibility_ideograph_does_not_depend_on_batch(zh):
    words = ["我", "\uf967", "喜欢", "他"]  # NFC maps U+F967 to 不, with no combining mark.
    expected = annotate_sentences(zh, [words, ["zorbe\u0301"]])[: len(words)]
    assert annotate_sentences(zh, [words]) == expected


def test_predict_columns_agree(rescored_tagger, corpus, sentences):
    rng = random.Random(0)
    sentences = [rng.sample([*words, "zorb"], len(words)) for words in sentences]
    actual = {row[:2] for row in annotate_sentences(rescored_tagger, sentences)}
    assert actual == {token[1:] for sentence in corpus for token in sentence}


def test_with_lexicon_restricts_tags_and_keeps_rescorer(rescored_tagger, gold, sentences):
    model = rescored_tagger.with_lexicon({"work": "NOUN", "rest": ["ADV", "VERB"]})
    allowed_tags = {"work": {("NOUN", "NN")}, "rest": {("ADV", "RB"), ("VERB", "VB")}}
    for words, tokens in zip(sentences, gold, strict=True):
        actual = annotate_sentences(model, [words])[-2][:2]
        assert actual in allowed_tags.get(words[-2], {tokens[-2][1:]})
    assert model.probabilities(["He", "work"])[1] == {"NOUN": pytest.approx(1)}


@pytest.mark.parametrize("model_name", ["rescored_tagger", "joint_tagger"])
def test_probabilities_sum_to_one_and_equal_confidences(request, sentences, model_name):
    model = request.getfixturevalue(model_name)
    for words in [*sentences[:20], ["work"], ["Zorb", "rest"]]:
        rows = annotate_sentences(model, [words])
        upos, xpos = model.probabilities(words, "upos"), model.probabilities(words, "xpos")
        assert [row[0] for row in rows] == model.predict([words])[0]
        for row, upos_probabilities, xpos_probabilities in zip(rows, upos, xpos, strict=True):
            assert sum(upos_probabilities.values()) == pytest.approx(1)
            assert sum(xpos_probabilities.values()) == pytest.approx(1)
            upos_tag, xpos_tag, upos_confidence, xpos_confidence = row
            assert upos_confidence == pytest.approx(upos_probabilities[upos_tag])
            factor = 1 if model.settings.joint_tags else upos_confidence
            assert xpos_confidence == pytest.approx(factor * xpos_probabilities[xpos_tag])


@pytest.mark.parametrize("joint_tags", [False, True])
def test_explain_rescorer_is_change_from_hmm_posterior(corpus, sentences, joint_tags):
    model = tagger.train(corpus, joint_tags=joint_tags)
    hmm = tagger.train(corpus, joint_tags=joint_tags, rescore=False)
    for words in sentences[:10]:
        before, after = hmm.probabilities(words), model.probabilities(words)
        tags, candidates = model.predict([words])[0], model.explain(words).candidates
        for row in candidates:
            assert row.posterior == pytest.approx(after[row.position].get(row.tag, 0))
            change = row.posterior - before[row.position].get(row.tag, 0)
            assert row.rescorer == pytest.approx(change, abs=1e-9)
            assert row.chosen == (row.tag == tags[row.position])
        assert max(row.rescorer for row in candidates) > 0.1
        assert not hmm.explain(words).to_frame()["rescorer"].any()


def test_save_and_pickle_keep_rescorer(rescored_tagger, sentences, tmp_path):
    rescored_tagger.save(tmp_path / "my.tagger")
    loaded = tagger.load(tmp_path / "my.tagger")
    for model in (loaded, pickle.loads(pickle.dumps(loaded.with_card({"title": "new"})))):
        assert annotate_sentences(model, sentences) == annotate_sentences(
            rescored_tagger, sentences
        )


@pytest.mark.parametrize("lexicon", [None, {"zorb": "NOUN"}])
def test_load_rescore_false_survives_save_and_pickle(
    rescored_tagger, hmm_tagger, sentences, tmp_path, lexicon
):
    rescored_tagger.save(tmp_path / "my.tagger")
    loaded = tagger.load(tmp_path / "my.tagger", lexicon, rescore=False)
    loaded.save(tmp_path / "hmm.tagger")
    for model in (loaded, tagger.load(tmp_path / "hmm.tagger"), pickle.loads(pickle.dumps(loaded))):
        assert model.settings == hmm_tagger.settings
        assert annotate_sentences(model, sentences) == annotate_sentences(hmm_tagger, sentences)


@pytest.mark.parametrize(
    "path", sorted(MODEL_DIRECTORY.glob("*/*.tagger")), ids=lambda path: "-".join(path.parts[-2:])
)
def test_load_rescore_false_released_model_is_unchanged(path, tmp_path):
    tagger.load(path, rescore=False).save(tmp_path / "my.tagger")
    text = "The dog barks. 我们都喜欢这本书。"
    assert tagger.load(tmp_path / "my.tagger").tag_text(text) == tagger.load(path).tag_text(text)


def test_cross_validate_accepts_rescore(corpus):
    assert tagger.cross_validate(corpus, 3).mean > 0.99
    assert tagger.cross_validate(corpus, 3, rescore=False).mean < 0.96


@pytest.mark.parametrize("classic", [False, True])
def test_refine_keeps_rescorer(rescored_tagger, sentences, measure_accuracy, tmp_path, classic):
    rescored_tagger.save(tmp_path / "my.tagger")
    refined = tagger.load(tmp_path / "my.tagger").refine(sentences, iterations=1, classic=classic)
    refined.save(tmp_path / "refined.tagger")
    for model in (refined, tagger.load(tmp_path / "refined.tagger")):
        assert measure_accuracy(model) > MIN_RESCORED_ACCURACY


@pytest.mark.parametrize("sentence_count", [0, 2, 400])
@pytest.mark.parametrize("refinement", [None, "anchored", "classic"])
def test_train_base_keeps_rescorer(
    rescored_tagger, long_range_corpus, sentences, measure_accuracy, sentence_count, refinement
):
    base = rescored_tagger
    if refinement:
        base = base.refine(sentences, iterations=1, classic=refinement == "classic")
    model = tagger.train(long_range_corpus(2, sentence_count) or None, base=base)
    assert measure_accuracy(model) > MIN_RESCORED_ACCURACY


@pytest.mark.parametrize("sentence_count", [0, 400])
def test_train_base_new_tags_keeps_rescorer(
    rescored_tagger, long_range_corpus, measure_accuracy, sentence_count
):
    # The new tags sort first, so every other tag's id changes.
    new_sentence = [("She", "PRON", "PRP"), ("needs", "VERB", "VBZ"), ("more", "ADJ", "JJR")]
    corpus = [new_sentence, *long_range_corpus(2, sentence_count)]
    model = tagger.train(corpus, base=rescored_tagger)
    assert measure_accuracy(model) > MIN_RESCORED_ACCURACY
    assert model.predict(extract_words([new_sentence])) == [["PRON", "VERB", "ADJ"]]


@pytest.mark.parametrize("added_weight", [0.5, 1, 20])
def test_train_base_without_rescorer_fits_one(corpus, measure_accuracy, added_weight):
    base = tagger.train(corpus[:10])
    assert not base.model.rescorers
    model = tagger.train(corpus[10:], base=base, added_weight=added_weight)
    assert measure_accuracy(model) > MIN_RESCORED_ACCURACY


def test_train_base_inherits_rescore_setting(corpus, hmm_tagger, measure_accuracy):
    assert not tagger.train(corpus, base=hmm_tagger).model.rescorers
    model = tagger.train(corpus, base=hmm_tagger, rescore=True)
    assert measure_accuracy(model) > MIN_RESCORED_ACCURACY


def test_train_base_corpus_with_one_column_keeps_rescorer(
    rescored_tagger, joint_tagger, long_range_corpus, measure_accuracy
):
    for base in (rescored_tagger, joint_tagger):
        model = tagger.train(select_upos(long_range_corpus(2, sentence_count=200)), base=base)
        assert measure_accuracy(model, "xpos") > MIN_RESCORED_ACCURACY


def test_train_base_first_stage_alone_keeps_rescorer(rescored_tagger, corpus, measure_accuracy):
    model = tagger.train(corpus[:5], base=rescored_tagger, tags="upos")
    assert measure_accuracy(model, "upos") > MIN_RESCORED_ACCURACY


@pytest.mark.parametrize(
    ("model_name", "column"),
    [("rescored_tagger", "xpos"), ("joint_tagger", "upos"), ("joint_tagger", "xpos")],
)
def test_train_base_stage_with_other_candidates_fits_new_rescorer(
    request, corpus, long_range_corpus, measure_accuracy, model_name, column
):
    base = request.getfixturevalue(model_name)
    assert not tagger.train(corpus[:5], base=base, tags=column).model.rescorers
    model = tagger.train(long_range_corpus(2), base=base, tags=column)
    assert measure_accuracy(model, column) > MIN_RESCORED_ACCURACY
