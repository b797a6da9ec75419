"""The `language` argument of the NLTK-compatible tokenizers, and missing models."""

from pathlib import Path

import pytest

import tagger
from tagger.corpora.treebanks import get_treebank
from tagger.integrations import tokenizers
from tagger.integrations.nltk import NLTKTagger
from tagger.models import get_model_path

# Every language of NLTK's Punkt except English, which is bundled, and Malayalam.
PUNKT_LANGUAGES = {
    "czech": "cs", "danish": "da", "dutch": "nl", "estonian": "et", "finnish": "fi",
    "french": "fr", "german": "de", "greek": "el", "italian": "it", "norwegian": "no",
    "polish": "pl", "portuguese": "pt", "russian": "ru", "slovene": "sl", "spanish": "es",
    "swedish": "sv", "turkish": "tr",
}  # fmt: skip


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGGER_CACHE", str(tmp_path))
    yield
    tokenizers._load_tokenizer.cache_clear()


@pytest.mark.parametrize(("language", "code"), PUNKT_LANGUAGES.items())
def test_word_tokenize_punkt_language_uses_downloaded_model(sample_tagger, language, code):
    path = Path(get_model_path(get_treebank(code).name))
    path.parent.mkdir()
    sample_tagger.save(path)
    assert tagger.word_tokenize("Dober dan.", language=language) == ["Dober", "dan", "."]


@pytest.mark.parametrize(
    "call",
    [
        lambda: tagger.sent_tokenize("Dober dan.", language="slovene"),
        lambda: tagger.word_tokenize("Dober dan.", language="slovene"),
        lambda: NLTKTagger("slovene"),
    ],
)
def test_missing_model_error_propagates_unchanged(call):
    with pytest.raises(tagger.ModelError, match="tagger download slovene") as expected:
        tagger.load("slovene")
    with pytest.raises(tagger.ModelError, match="tagger download slovene") as actual:
        call()
    assert actual.type is expected.type
    assert actual.value.args == expected.value.args
