from pathlib import Path

import pytest

from tagger.core.errors import InputError, UsageError
from tagger.corpora.sources import FileName
from tagger.formats.options import ReadOptions
from tagger.formats.untagged import read_untagged

WORDS = [["Rain", "fell", "."], ["We", "left"]]


@pytest.fixture
def read_words(tokenizer):
    def read_sentences(source, input_format=None):
        batches = read_untagged(source, tokenizer, ReadOptions(input_format))
        return [sentence for batch in batches for sentence in batch.by_sentence(batch.words())]

    return read_sentences


def test_read_untagged_any_source_gives_same_words(read_words, save_file):
    assert read_words(save_file("Rain\nfell. We left")) == WORDS
    assert read_words([save_file("Rain fell.\nWe left")], "lines") == WORDS
    assert read_words(save_file("Rain/NN fell/VBD ./.\nWe/PRP left/VBD", "a.slash")) == WORDS
    assert read_words(iter(["Rain fell.", "", "We left"])) == WORDS
    assert read_words(iter([[], *WORDS])) == WORDS
    assert read_words([[(word, "X") for word in sentence] for sentence in WORDS]) == WORDS
    assert read_words([]) == []


@pytest.mark.parametrize("names", [[Path("absent")], [FileName("my notes")], "Rain fell."])
def test_read_untagged_missing_file_raises(read_words, names):
    with pytest.raises(InputError, match="no such file"):
        read_words(names)


def test_read_untagged_tokens_format_matches_str_split(read_words, save_file):
    line = "a\xa0b\u3000c\u200bd \x1b\t\x85e\u2028😀"
    assert read_words(save_file(f"\n{line}\n \n"), "tokens") == [line.split()]


@pytest.mark.parametrize("source", [["Rain fell.", None], [["a"], "b"], [[1]]])
def test_read_untagged_wrong_shape_raises(read_words, source):
    with pytest.raises(InputError, match="strings or lists of words"):
        read_words(source)


def test_read_untagged_strings_in_list_are_texts(read_words, save_file):
    assert read_words(["Node.js"]) == [["Node.js"]]
    with pytest.raises(UsageError, match="give it as a Path"):
        read_words([str(save_file("Rain fell. We left"))])
