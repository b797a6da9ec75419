import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import word_tokenize

from tagger import load, pos_tag, pos_tag_sents
from tagger.integrations import penn

EDGE_CASE_TOKENS = [
    "",
    " ",
    "-",
    "--",
    "a-",
    "-a",
    "’",
    "t",
    "n",
    "s",
    "don",
    "``",
    "''",
    "x-ray",
    "\0",
    ":)",
]


def get_tags_by_word(text):
    return dict(pos_tag(word_tokenize(text, preserve_line=True)))


def test_tag_mapping_model_tags_cover_nltk_tag_set():
    mapped_tags = {penn._MODEL_TO_NLTK_TAG.get(tag, tag) for tag in load("en").tag_set("xpos")}
    assert mapped_tags | set(penn._FIXED_TAGS.values()) == set(penn.UNIVERSAL)


def test_universal_mapping_matches_nltk(nltk_data):
    from nltk.corpus import treebank
    from nltk.tag import map_tag

    corpus_tags = {tag for _, tag in treebank.tagged_words()} - {"-NONE-", "-LRB-", "-RRB-"}
    assert {
        tag: map_tag("en-ptb", "universal", tag) for tag in {*corpus_tags, "(", ")"}
    } == penn.UNIVERSAL


@given(
    st.lists(
        st.lists(st.sampled_from(EDGE_CASE_TOKENS) | st.text(max_size=4), max_size=8), max_size=4
    )
)
def test_pos_tag_sents_any_tokens_matches_pos_tag(sentences):
    actual = pos_tag_sents(iter(sentences))
    assert actual == [pos_tag(tuple(words)) for words in sentences]
    assert [[word for word, _ in pairs] for pairs in actual] == sentences
    universal = [[(word, penn.UNIVERSAL[tag]) for word, tag in pairs] for pairs in actual]
    assert pos_tag_sents(sentences, "universal") == universal


def test_pos_tag_punctuation_follows_nltk():
    tags = get_tags_by_word('He said, "We went to Rome (twice); it was good" -- and left.')
    expected = {"``": "``", "''": "''", "(": "(", ")": ")", ";": ":", "--": ":", ",": ",", ".": "."}
    assert tags.items() >= (expected | {"to": "TO", "We": "PRP", "went": "VBD"}).items()
    assert [tag for _, tag in pos_tag(["-LRB-", "“", "yes", "”", "-RRB-"])][::4] == ["(", ")"]


def test_pos_tag_hyphenated_modifiers_are_adjectives():
    tags = get_tags_by_word("The state-owned bank gave her a 30-day loan at a long-term rate.")
    assert [tags[word] for word in ("state-owned", "30-day", "long-term")] == ["JJ"] * 3


@pytest.mark.parametrize(
    ("text", "word", "expected_prefix"),
    [
        ("They have re-elected the mayor.", "re-elected", "VB"),
        ("She double-checked prices.", "double-checked", "VB"),
        ("We met Jean-Pierre Martin.", "Jean-Pierre", "NNP"),
        ("I sent an e-mail yesterday.", "e-mail", "NN"),
    ],
)
def test_pos_tag_hyphenated_non_modifiers_keep_tags(text, word, expected_prefix):
    assert get_tags_by_word(text)[word].startswith(expected_prefix)


@pytest.mark.parametrize(
    ("text", "model_tags", "expected"),
    [
        ("we met the Committee there", "PRP VBD DT NN RB", "PRP VBD DT NNP RB"),
        ("the Northern Line runs", "DT JJ NNP VBZ", "DT NNP NNP VBZ"),
        ("under Otto III it grew", "IN NNP CD PRP VBD", "IN NNP NNP PRP VBD"),
        ("Rain hit the Dutch coast", "NN VBD DT JJ NN", "NN VBD DT JJ NN"),
        ("she said : Rain fell", "PRP VBD : NN VBD", "PRP VBD : NN VBD"),
        ("THE BRIDGE IS SHUT", "DT NN VBZ JJ", "DT NN VBZ JJ"),
    ],
)
def test_to_nltk_pairs_mid_sentence_capital_is_proper_noun(text, model_tags, expected):
    pairs = penn._to_nltk_pairs(text.split(), None, model_tags.split(), None)
    assert [tag for _, tag in pairs] == expected.split()


def test_pos_tag_contraction_split_at_curly_apostrophe_is_rejoined():
    words = ["I", "can", "’", "t", "see", "John", "’", "s", "car"]
    expected = ["PRP", "MD", "RB", "RB", "VB", "NNP", "POS", "POS", "NN"]
    assert pos_tag(words) == list(zip(words, expected, strict=True))


def test_pos_tag_invalid_arguments_raise():
    for call in (lambda: pos_tag("Time flies"), lambda: pos_tag_sents(["Time", "flies"])):
        with pytest.raises(TypeError, match="tokens: expected a list of strings, got a string"):
            call()
    with pytest.raises(TypeError, match="words must be strings"):
        pos_tag(["a", None])
    with pytest.raises(NotImplementedError, match="only supports English"):
        pos_tag(["Zeit"], lang="deu")
    with pytest.raises(ValueError, match="None or 'universal'"):
        pos_tag_sents([["Time"]], tagset="brown")


def test_pos_tag_does_not_import_nltk():
    code = "import sys, tagger; tagger.pos_tag(['a'], 'universal'); print('nltk' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
