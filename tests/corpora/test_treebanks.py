import gzip
import re

import pytest

from tagger.core.errors import InputError, UsageError
from tagger.corpora.downloads import fetch_treebank_file
from tagger.corpora.treebanks import get_treebank, load_catalogue, resolve_treebank_files


def test_catalogue_has_fifty_languages_and_valid_entries():
    entries = load_catalogue().values()
    assert len({entry.code for entry in entries}) >= 50
    for entry in entries:
        assert "test" in entry.splits
        assert ("train" in entry.splits) == (entry.train_words > 0)
        assert not (entry.commercial and "NC" in entry.license)
        for checksum in entry.blobs.values():
            assert re.fullmatch("[0-9a-f]{40}", checksum), entry.name


def test_catalogue_atis_and_gsdsimp_train_splits_have_upstream_blob_ids():
    assert get_treebank("en_atis").blobs["train"] == "4e4e804cd9a7e7ed879bde28982fb8b5e0034269"
    assert get_treebank("zh_gsdsimp").blobs["train"] == "67bf2de672e804625f9f062a50d96ee19cfa452c"


@pytest.mark.parametrize("name", ["it", "IT", "Italian", "it_isdt", "ud:it_isdt"])
def test_get_treebank_language_returns_default_treebank(name):
    assert get_treebank(name).name == "it_isdt"


def test_resolve_treebank_files_user_directory_precedes_catalogue(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGGER_CORPORA", str(tmp_path))
    (tmp_path / "xx_user").mkdir()
    (user_path := tmp_path / "xx_user/train.conllu.gz").write_bytes(gzip.compress(b""))
    assert resolve_treebank_files("xx_user", "train") == [user_path]
    assert resolve_treebank_files("xx_user:train", "test") == [user_path]
    with pytest.raises(UsageError, match="tagger corpora list"):
        resolve_treebank_files("xx_other", "train")
    with pytest.raises(InputError, match="try ud:en_pud:test"):
        resolve_treebank_files("en_pud", "train")


def test_resolve_treebank_files_missing_part_raises(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGGER_CORPORA", str(tmp_path))
    (tmp_path / "ru_taiga").mkdir()
    parts = [tmp_path / f"ru_taiga/ru_taiga-ud-train-{letter}.conllu" for letter in "abcde"]
    for part in parts:
        with pytest.raises(InputError, match="tagger corpora get ru_taiga"):
            resolve_treebank_files("ru_taiga", "train")
        part.touch()
    assert resolve_treebank_files("ru_taiga", "train") == parts


@pytest.mark.parametrize("name", ["en_ewt", "it_markit", "ta_ttb", "th_tud"])
def test_fetch_treebank_file_real_files_pass_checksums(treebanks, name):
    for part in get_treebank(name).blobs:
        actual = fetch_treebank_file(get_treebank(name), part)
        assert actual == treebanks / name / f"{part}.conllu.gz"
