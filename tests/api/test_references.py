"""HTML character references keep their text, and are tagged as their characters are."""

import html

import numpy as np
import pytest

import tagger
from tagger.core.batch import Batch

TEXTS = [
    "&#34;great&#34; is what Tom &amp; Ann said.",
    "He said &quot;stop.&quot; We did.",
    "&ldquo;Why?&rdquo; she asked. Nobody knew.",
    "I don&#39;t like Ann&#x27;s dogs, and they won&rsquo;t come.",
    "The caf&eacute;s near AT&amp;T are shut.",
    "&Eacute;mile paid &pound;5 &mdash; far too much&hellip;",
    "If x &lt; 3 and y &GT; 4, stop&#33; Then wait.",
    "The cafe&#769; was lovely &#128077;&#127997;",
    "See &quot;https://example.org/?a=1&amp;b=2&quot; for more.",
    "&#72;&#101; left the boys&apos; room.",
]


@pytest.fixture(scope="module")
def english():
    return tagger.load("en")


def list_rows(sentences):
    return [
        [
            (html.unescape(token.text), token.upos, token.xpos, token.feats, token.lemma)
            for token in sentence
        ]
        for sentence in sentences
    ]


@pytest.mark.parametrize("text", TEXTS)
def test_tag_text_references_match_decoded_text_in_every_column(english, text):
    assert list_rows(english.tag_text(text)) == list_rows(english.tag_text(html.unescape(text)))


@pytest.mark.parametrize("text", TEXTS)
def test_tag_text_references_keep_text_and_offsets(english, text):
    tokens = [token for sentence in english.tag_text(text) for token in sentence]
    assert [token.text for token in tokens] == [text[token.start : token.end] for token in tokens]
    assert "".join(token.text for token in tokens) == text.replace(" ", "")


@pytest.mark.parametrize("reference", ["&nbsp;", "&#160;", "&#10;", "&Tab;", "&#1;", "&thinsp;"])
def test_tag_text_whitespace_reference_is_symbol_with_itself_as_lemma(english, reference):
    (sentence,) = english.tag_text(f"We drove 10{reference}km today.")
    expected_tag = english.tag(["We", "drove", "10", "\xa0", "km", "today", "."])[3][1]
    assert (sentence[3].text, sentence[3].lemma) == (reference, reference)
    assert sentence[3].upos == expected_tag
    assert expected_tag in ("SYM", "PUNCT")


def test_train_references_are_counted_as_their_characters():
    corpus = [
        [("Tom", "NAME"), ("&amp;", "AND"), ("Ann", "NAME"), ("&#38;", "AND"), ("left", "GO")]
    ]
    model = tagger.train(corpus + [[("Tom", "NAME"), ("left", "GO"), (".", "STOP")]] * 5)
    for word in ("&", "&amp;", "&#x26;"):
        assert model.tag(["Tom", word, "Ann"])[1] == (word, "AND")


def test_compute_keys_references_match_decoded_words(english):
    decoder = english.model.stages[0].decoder
    actual = decoder.compute_keys(Batch.from_sentences([["&quot;", "a", "cafe&#769;", "R&D;"]]))
    expected = decoder.compute_keys(Batch.from_sentences([['"', "a", "café", "R&D;"]]))
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "word", ["AT&T", "R&D;", "&notable;", "&copy=1", "&amp", "&#;", "&#" + "9" * 5000 + ";"]
)
def test_decode_references_other_ampersands_are_unchanged(word):
    assert Batch.from_sentences([["a", word]]).decode_references().words() == ["a", word]
