import pickle

import nltk
import pytest
from nltk import RegexpParser
from nltk.tag import TaggerI

import tagger
from tagger.integrations.nltk import NLTKTagger

GOLD = [[("The", "DT"), ("dog", "NN"), ("went", "VBD"), ("to", "TO"), ("London", "WRONG")]]
WORDS = [word for word, _ in GOLD[0]]


def test_nltk_tagger_supports_nltk_metrics():
    nltk_tagger = NLTKTagger()
    assert isinstance(nltk_tagger, TaggerI)
    assert nltk_tagger.accuracy(GOLD) == pytest.approx(0.8)
    assert nltk_tagger.confusion(GOLD)["WRONG", "NNP"] == 1
    assert "VBD | 1.0000 | 1.0000" in nltk_tagger.evaluate_per_tag(GOLD)


@pytest.mark.parametrize("nltk_tagger", [NLTKTagger(), NLTKTagger(tags="xpos")])
def test_nltk_tagger_output_can_be_chunked(nltk_tagger):
    tree = RegexpParser("NP: {<DT><NN>}").parse(nltk_tagger.tag(WORDS))
    assert tree[0].leaves() == GOLD[0][:2]


def test_nltk_tagger_explicit_model_keeps_its_tags(tmp_path):
    model = tagger.train(GOLD * 5)
    model.save(tmp_path / "my.tagger")
    assert NLTKTagger(model).accuracy(GOLD) == 1
    assert NLTKTagger(tmp_path / "my.tagger").accuracy(GOLD) == 1
    assert NLTKTagger("en").tag(WORDS)[3] == ("to", "ADP")
    with pytest.raises(tagger.UsageError, match="no upos tags"):
        NLTKTagger(model, "upos")


TRAIN = [[("London", "CITY")]]
BACKOFF_FACTORIES = {
    "unigram": lambda backoff: nltk.UnigramTagger(TRAIN, backoff=backoff),
    "bigram": lambda backoff: nltk.BigramTagger(TRAIN, backoff=backoff),
    "trigram": lambda backoff: nltk.TrigramTagger(TRAIN, backoff=backoff),
    "ngram": lambda backoff: nltk.NgramTagger(4, TRAIN, backoff=backoff),
    "affix": lambda backoff: nltk.AffixTagger(TRAIN, backoff=backoff),
    "regexp": lambda backoff: nltk.RegexpTagger([("London", "CITY")], backoff=backoff),
    "chain": lambda backoff: nltk.BigramTagger(
        TRAIN, backoff=nltk.UnigramTagger(TRAIN, backoff=backoff)
    ),
}


@pytest.mark.parametrize("name", BACKOFF_FACTORIES)
@pytest.mark.parametrize("model", [None, "en"])
def test_backoff_tags_remaining_tokens_in_context(name, model):
    backoff = NLTKTagger(model)
    words = ["London", "wants", "to", "book", "a", "book"]
    expected = [("London", "CITY"), *backoff.tag(words)[1:]]
    assert expected[3] != expected[5]
    assert BACKOFF_FACTORIES[name](backoff).tag(words) == expected


def test_backoff_of_classifier_tags_tokens_below_cutoff():
    classifier = nltk.ClassifierBasedPOSTagger(train=GOLD, backoff=NLTKTagger(), cutoff_prob=1.1)
    assert classifier.tag(WORDS) == tagger.pos_tag(WORDS)


def test_backoff_modified_list_is_tagged_again():
    unigram = nltk.UnigramTagger(TRAIN, backoff=NLTKTagger())
    words = ["The", "dog"]
    unigram.tag(words)
    words[:] = ["London", "is"]
    assert unigram.tag(words) == [("London", "CITY"), ("is", "VBZ")]


def test_backoff_decodes_each_sentence_once(monkeypatch):
    calls = []

    def record_call(tokens):
        calls.append(tokens)
        return tagger.pos_tag(tokens)

    monkeypatch.setattr("tagger.integrations.nltk.pos_tag", record_call)
    nltk.UnigramTagger(GOLD, backoff=NLTKTagger()).tag(["We", "can", "swim"])
    assert calls == [tuple(WORDS), ("We", "can", "swim")]


def test_backoff_chain_survives_pickling():
    unigram = nltk.UnigramTagger(TRAIN, backoff=NLTKTagger("en"))
    expected = unigram.tag(WORDS)
    assert pickle.loads(pickle.dumps(unigram)).tag(WORDS) == expected
