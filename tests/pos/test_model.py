"""A model's stages: agreement between columns, joint tags, features and lazy loading."""

import random

import numpy as np
import pytest

import tagger
from tagger.core.batch import Batch, Tagged, Tags
from tagger.pos.model import Model
from tagger.pos.training import model_builder

UPOS = {"NN": "NOUN", "NNS": "NOUN", "VB": "VERB", "VBZ": "VERB", "JJ": "ADJ"}
FEATS = {"NN": "Number=Sing", "NNS": "Number=Plur", "VB": None, "VBZ": "Person=3", "JJ": None}


def build_corpus(sentences):
    xpos = [tag for sentence in sentences for _, tag in sentence]
    columns = {"upos": [*map(UPOS.get, xpos)], "xpos": xpos, "feats": [*map(FEATS.get, xpos)]}
    batch = Batch.from_sentences([[word for word, _ in sentence] for sentence in sentences])
    return [Tagged(batch, {name: Tags.from_strings(values) for name, values in columns.items()})]


@pytest.mark.parametrize("decode", ["viterbi", "posterior"])
@pytest.mark.parametrize("settings", [{}, {"joint_tags": True}, {"preset": "textbook"}])
def test_annotate_columns_always_agree(random_corpus, settings, decode):
    model = tagger.train(build_corpus(random_corpus(0, 60, list(UPOS))), **settings)
    text = [
        [word for word, _ in sentence]
        for sentence in random_corpus(1, 200, list(UPOS), vocabulary_size=60)
    ]
    actual = model.annotate(Batch.from_sentences(text), decode=decode, confidence=True)
    rows = set(zip(*(tags.strings() for tags in actual.tags.values()), strict=True))
    assert rows == {(UPOS[xpos], xpos, FEATS[xpos] or "_") for xpos in UPOS}
    for column, tags in actual.tags.items():
        assert model.predict(text, column, decode) == actual.batch.by_sentence(tags.strings())
        assert ((actual.confidence[column] > 0) & (actual.confidence[column] <= 1 + 1e-6)).all()


def test_probabilities_joint_tags_are_marginals(random_corpus):
    model = tagger.train(build_corpus(random_corpus(0, 60, list(UPOS))), joint_tags=True)
    words = ["worda", "unseen", "wordb"]
    distributions = model.probabilities(words), model.probabilities(words, "xpos")
    for upos, xpos in zip(*distributions, strict=True):
        expected = {
            part: sum(probability for tag, probability in xpos.items() if UPOS[tag] == part)
            for part in upos
        }
        assert upos == pytest.approx(expected, abs=1e-9)


def test_train_joint_tags_missing_column_raises():
    corpora = [
        *build_corpus([[("a", "NN")]]),
        Tagged(Batch.from_sentences([["b"]]), {"upos": Tags.from_strings(["X"])}),
    ]
    with pytest.raises(tagger.InputError, match="learned together"):
        tagger.train(corpora, joint_tags=True)


def test_tag_text_does_not_load_later_stages(random_corpus, tmp_path):
    tagger.train(build_corpus(random_corpus(0, 60, list(UPOS)))).save(tmp_path / "m")
    model = tagger.load(tmp_path / "m")
    token = model.tag_text("worda wordb")[0][0]
    assert "tables" not in vars(model.model.stage_by_column["feats"])
    assert token.feats == (FEATS[token.xpos] or "_")
    assert token.lemma is None


def test_train_many_feature_sets_merges_rare_ones(monkeypatch):
    monkeypatch.setattr(model_builder, "_MAX_FEATURE_SETS", 3)
    rng = random.Random(0)
    feature_sets = ["Case=Nom|Number=Sing", "Case=Acc|Number=Plur", "Case=Gen|Number=Dual"]
    rows = [(f"w{index}", features) for index, features in enumerate(feature_sets)] * 20
    rows += [(f"rare{index}", f"{feature_sets[index % 3]}|Style={index}") for index in range(4100)]
    rng.shuffle(rows)
    words, feats = zip(*rows, strict=True)
    tags = {
        "upos": Tags(("NOUN",), np.zeros(len(rows), np.int32)),
        "feats": Tags.from_strings(feats),
    }
    model = tagger.train([Tagged(Batch.from_sentences([[word] for word in words]), tags)])
    assert set(model.tag_set("feats")) == set(feature_sets)
    assert model.predict([["w0"], ["rare4"]], "feats") == [[feature_sets[0]], [feature_sets[1]]]


def test_with_lexicon_and_card_encode_nothing(en, monkeypatch):
    monkeypatch.delattr(Model, "contents")
    monkeypatch.delattr(type(en.tokenizer), "to_sections")
    monkeypatch.delattr("json.dumps")
    model = en.with_lexicon({"blorf": "VERB"}).with_card({"title": "new"})
    monkeypatch.undo()
    assert model.tag(["blorf"]) == [("blorf", "VERB")]


def test_decode_stage_change_reaches_every_method(sample_tagger, monkeypatch):
    decode_stage = Model.decode_stage

    def decode_reversed(self, stage, batch, *args, **kwargs):
        reversed_batch = Batch.from_sentences([batch.words()[::-1]])
        calls.append(stage.name)
        return decode_stage(self, stage, reversed_batch, *args, **kwargs)

    calls, words = [], ["the", "ferry"]
    monkeypatch.setattr(Model, "decode_stage", decode_reversed)
    (tags,) = sample_tagger.predict([words])
    assert tags == ["NOUN", "DET"]
    assert [next(iter(row)) for row in sample_tagger.probabilities(words)] == tags
    assert [row.tag for row in sample_tagger.explain(words).candidates if row.chosen] == tags
    calls.clear()
    sample_tagger.refine([words], iterations=1)
    assert calls == ["upos", "upos", "xpos", "xpos"]
