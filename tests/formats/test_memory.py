import pytest

from tagger.core.errors import InputError
from tagger.formats import memory
from tagger.formats.corpus import read_corpus

SENTENCE = [("Dogs", "NOUN"), ("bark", "VERB")]


def test_read_corpus_lists_and_generators_skips_empty_sentences(read_pairs, monkeypatch):
    monkeypatch.setattr(memory, "WORDS_PER_BATCH", 3)
    sentences = [[], SENTENCE, [], iter(SENTENCE), [list(pair) for pair in SENTENCE]]
    assert read_pairs(iter(sentences), "upos") == [SENTENCE] * 3


def test_read_corpus_triples_gives_upos_and_xpos(read_pairs):
    corpus = [[("\ufeffa", "DET", "DT"), ("b", None, "_")]]
    assert read_pairs(corpus, "upos") == [[("a", "DET"), ("b", "_")]]
    (tagged,) = read_corpus(corpus)
    assert tagged.tags["xpos"].names == ("DT",)
    assert next(read_corpus([tagged])) is tagged


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ([], "empty"),
        ([[], []], "empty"),
        (SENTENCE, "'Dogs' in place of a word with its tag"),
        ([["ab", "cd"]], "'ab' in place of a word with its tag"),
        ([SENTENCE, "Dogs bark"], "in place of a sentence"),
        ([{"tokens": []}], "in place of a sentence"),
        ([[("a", "X"), ("b",)]], r"found \('b',\)"),
        ([[(1, "X")]], "1 in place of a word"),
        ([[("a", 1.5)]], "1.5 in place of a tag"),
        ([[("a", "X" * 201)]], "the limit is 200"),
    ],
)
def test_read_corpus_wrong_shape_raises(read_pairs, corpus, message):
    with pytest.raises(InputError, match=message):
        read_pairs(corpus)


def test_read_corpus_drops_penn_traces(read_pairs, monkeypatch):
    monkeypatch.setattr(memory, "WORDS_PER_BATCH", 2)
    trace = ("*T*-1", "-NONE-")
    assert read_pairs([[trace, trace], [trace], [SENTENCE[0], trace, *SENTENCE[1:]]]) == [SENTENCE]
