"""Tests that unseen punctuation and symbols get the tags of seen ones in the same group."""

import sys
from pathlib import Path

import pytest

import tagger
from tagger.core.batch import Batch
from tagger.core.hashing import decode_single_characters, hash_strings
from tagger.formats.corpus import read_corpus

FIXTURE_DIRECTORY = Path(__file__).with_name("data")
SEEN_SYMBOLS = {
    "«": ("PUNCT", "OPEN-QUOTE"),
    "»": ("PUNCT", "CLOSE-QUOTE"),
    "(": ("PUNCT", "OPEN"),
    ")": ("PUNCT", "CLOSE"),
    "-": ("PUNCT", "HYPHEN"),
    "--": ("PUNCT", "DASH"),
    "...": ("PUNCT", "ELLIPSIS"),
    ",": ("PUNCT", "COMMA"),
    ";": ("PUNCT", "OTHER"),
    "&": ("CCONJ", "CC"),
    "$": ("SYM", "CURRENCY"),
    "+": ("SYM", "MATH"),
    "☺": ("SYM", "EMOJI"),
}
UNSEEN_SYMBOLS = {
    "OPEN-QUOTE": ["‹", "「", "``"],
    "CLOSE-QUOTE": ["›", "」", "''"],
    "OPEN": ["[", "【", "⟨"],
    "CLOSE": ["]", "】", "⟩"],
    "DASH": ["—", "–", "——"],
    "ELLIPSIS": ["…", "……", "....."],
    "COMMA": ["、", "،"],
    "STOP": ["。", "؟", "?!", "!!!"],
    "OTHER": ["•", "¿", "_"],
    "CURRENCY": ["€", "₹", "￥"],
    "MATH": ["≤", "×"],
    "EMOJI": ["😀", "❤️", "👍🏽", "👨‍👩‍👧", "🇧🇷", "Ⓐ"],
}


@pytest.fixture(scope="module")
def corpus():
    sentences = []
    for index in range(10):
        noun, stop = (f"noun{index}", "NOUN", "NN"), (".", "PUNCT", "STOP")
        verb = (f"verb{index}", "VERB", "VB")
        for symbol, tags in SEEN_SYMBOLS.items():
            sentences.append([noun, (symbol, *tags), verb, stop])
        left_quote, right_quote = (("«", *SEEN_SYMBOLS["«"]), ("»", *SEEN_SYMBOLS["»"]))
        sentences += [[left_quote, noun, verb, right_quote, stop]] * 5
    return sentences


@pytest.fixture(scope="module", params=[{}, {"joint_tags": True}, {"preset": "textbook"}], ids=str)
def model(request, corpus):
    return tagger.train(corpus, **request.param)


@pytest.mark.parametrize("expected", UNSEEN_SYMBOLS)
def test_unseen_symbol_gets_tag_of_its_group(model, expected):
    for symbol in UNSEEN_SYMBOLS[expected]:
        assert model.tag(["noun1", symbol, "verb1", "."], "xpos")[1] == (symbol, expected)


@pytest.mark.parametrize(("left_quote", "right_quote"), ['""', "“”", "„“", "''", "‘’"])
def test_undirected_quote_gets_direction_from_context(model, left_quote, right_quote):
    (actual,) = model.predict([[left_quote, "noun1", "verb1", right_quote, "."]], "xpos")
    assert actual == ["OPEN-QUOTE", "NN", "VB", "CLOSE-QUOTE", "STOP"]


def test_unseen_symbols_in_one_batch_match_separate_calls(corpus):
    # There are enough symbols for some to collide in the decoder's cache.
    symbols = [chr(code) + "\ufe0f" * (code % 3) for code in range(0x2190, 0x2C00)]
    sentences = [["noun1", symbol, "blorf", symbol] for symbol in symbols]
    separate_model = tagger.train(corpus)
    expected = [separate_model.predict([sentence], "xpos")[0] for sentence in sentences]
    batch_model = tagger.train(corpus)
    for _ in range(2):
        assert batch_model.predict(sentences, "xpos") == expected


def test_symbol_only_in_untagged_text_keeps_group_tag(corpus):
    refined = tagger.train(corpus).refine([["noun1", "€", "verb1", "."]] * 50, iterations=1)
    # A sentence with no capital is looked up by its lowercased entries.
    for first_word in ("Noun1", "noun1"):
        assert refined.probabilities([first_word, "verb1", "€"])[2] == {"SYM": pytest.approx(1)}


def test_symbol_seen_once_gets_no_word_tag(corpus):
    model = tagger.train([*corpus, [("noun1", "NOUN", "NN"), ("†", "PUNCT", "OTHER")]])
    assert list(model.probabilities(["†", "verb1", "."])[0]) == ["PUNCT"]


def test_lexicon_overrides_symbol_group(model):
    lexicon_model = model.with_lexicon({"€": "NOUN"})
    assert lexicon_model.predict([["€", "₹"]]) == [["NOUN", "SYM"]]


def test_model_without_symbols_uses_unknown_word_model():
    assert tagger.train([[("a", "X")]]).predict([["€", ":-)"]]) == [["X", "X"]]


def test_symbol_with_open_class_tag_is_not_generalized():
    sentences = [[(f"noun{index}", "NOUN"), (".", "PUNCT")] for index in range(200)]
    model = tagger.train([*sentences, [("%", "NOUN"), (".", "PUNCT")]])
    assert model.predict([["😀", "."]]) == [["PUNCT", "PUNCT"]]


@pytest.mark.parametrize(
    "name",
    ["version-1/both-columns", "version-1/refined", "version-2/four-columns", "version-2/textbook"],
)
def test_released_model_tags_unseen_punctuation(name):
    model = tagger.load(FIXTURE_DIRECTORY / f"{name}.tagger")
    sentences = [["The", symbol, "leaves", "."] for symbol in "«»“…—⟨⟩"]
    assert {tags[1] for tags in model.predict(sentences)} == {"PUNCT"}


def test_bundled_models_tag_unseen_symbols(en, zh):
    words = ["It", "costs", "₹", "5", "⟨", "roughly", "⟩", "🫠"]
    (actual,) = en.predict([words], "xpos")
    assert actual[2:] == ["$", "CD", "-LRB-", "RB", "-RRB-", "NFP"]
    assert zh.predict([["他", "说", "⟨", "OK", "⟩"]])[0][2::2] == ["PUNCT", "PUNCT"]


def test_unseen_symbol_lemma_is_as_written(en):
    symbols = ["‹", "⟩", "Ⓐ", "——", "👍🏽", "₹"]
    assert en.predict([symbols], "lemma") == [symbols]


def test_unknown_word_gets_no_punctuation_tag(en):
    assert en.predict([["they", "blorf", "the", "lid"]]) == [["PRON", "VERB", "DET", "NOUN"]]


def test_portuguese_model_tags_other_quote_styles(treebanks):
    model = tagger.train(treebanks / "pt_bosque/train.conllu.gz", tags="upos")
    sentences = []
    for chunk in read_corpus(treebanks / "pt_bosque/dev.conllu.gz"):
        sentences += chunk.batch.by_sentence(chunk.batch.words())
    for left_quote, right_quote in ('""', "“”"):
        quotes = {"«": left_quote, "»": right_quote}
        replaced = [[quotes.get(word, word) for word in words] for words in sentences]
        actual = set()
        for pairs in model.tag_sents(replaced):
            actual.update(tag for word, tag in pairs if word in (left_quote, right_quote))
        assert actual == {"PUNCT"}
    assert model.predict([["Custa", "€", "5", "😀"]])[0][1::2] == ["SYM", "SYM"]


def test_decode_single_characters_skips_longer_strings():
    batch = Batch.from_sentences([["a", "ab", "€", "", chr(sys.maxunicode)]])
    actual = decode_single_characters(hash_strings(batch.chars, batch.starts, batch.ends))
    assert actual == {0: "a", 2: "€", 4: chr(sys.maxunicode)}
