import nltk
import pytest

from tagger.core.errors import InputError


def test_read_nltk_treebank_drops_traces_and_maps_universal_tags(nltk_data, read_pairs):
    native, universal = read_pairs("nltk:treebank"), read_pairs("nltk:treebank", universal=True)
    assert (len(native), sum(map(len, native))) == (3914, 94084)
    assert universal[0] == nltk.corpus.treebank.tagged_sents(tagset="universal")[0]


def test_read_nltk_corpus_reads_requested_split(nltk_data, read_pairs):
    assert len(read_pairs("nltk:conll2000", split="test")) == 2012


@pytest.mark.parametrize(
    ("name", "message"),
    [("nope", "no such corpus"), ("alpino", "python -m nltk.downloader alpino$")],
)
def test_read_nltk_missing_corpus_raises(read_pairs, monkeypatch, name, message):
    monkeypatch.setattr(nltk.data, "path", [])
    with pytest.raises(InputError, match=f"nltk:{name}: .*{message}"):
        read_pairs(f"nltk:{name}")
