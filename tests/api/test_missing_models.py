"""Every route to a missing model raises an error that is a ModelError and a LookupError."""

import pytest

import tagger
from tagger.models import locate_model

CALLS = {
    "path": lambda: tagger.load("missing.tagger"),
    "path below a file": lambda: tagger.load(f"{__file__}/missing.tagger"),
    "language": lambda: tagger.load("fi"),
    "locate": lambda: locate_model("Finnish"),
    "pos_tag": lambda: tagger.pos_tag(["Время"], lang="rus"),
    "pos_tag_sents": lambda: tagger.pos_tag_sents([["Zeit"]], lang="deu"),
    "word_tokenize": lambda: tagger.word_tokenize("Hei.", language="finnish"),
    "sent_tokenize": lambda: tagger.sent_tokenize("Hei.", language="finnish"),
}


@pytest.mark.parametrize("route", CALLS)
def test_missing_model_raises_lookup_error(route):
    with pytest.raises(LookupError, match=r"tagger\.load|tagger download") as exception_info:
        CALLS[route]()
    assert isinstance(exception_info.value, tagger.ModelError)


def test_invalid_model_file_raises_no_lookup_error():
    with pytest.raises(tagger.ModelError, match="not a model file") as exception_info:
        tagger.load(__file__)
    assert not isinstance(exception_info.value, LookupError)
