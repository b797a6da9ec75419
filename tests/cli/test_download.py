"""Tests of the treebank descriptions that `tagger download` prints for the real catalogue."""

import socket

import pytest

from tagger.cli import main
from tagger.corpora import http_client
from tagger.corpora.treebanks import load_catalogue

EXPECTED_PHRASES = {
    "el": ["Small: 14,860 words", "grammar examples", "UD_Greek-GDT", "non-commercial"],
    "gl": ["Small", "UD_Galician-CTG"],
    "it": ["Non-commercial", "it_markit (19,893 words, commercial use allowed)"],
    "it_markit": ["Small", "essays", "it_isdt (276,014 words, non-commercial)"],
    "la": ["no classical Latin", "UD_Latin-Perseus"],
    "pl_pdb": ["Non-commercial", "pl_lfg"],
    "te": ["Non-commercial", "Small", "grammar book"],
    "uk": ["parliamentary speech", "UD_Ukrainian-IU"],
}


@pytest.fixture
def notes(capsys):
    """The rows of the listing's second table, by name."""
    assert main(["download"]) == 0
    lines = capsys.readouterr().out.split("\n\n")[1].splitlines()
    return dict(line.split(maxsplit=1) for line in lines[1:])


@pytest.mark.parametrize("name", EXPECTED_PHRASES)
def test_listing_names_limitations_and_alternatives(notes, name):
    for phrase in EXPECTED_PHRASES[name]:
        assert phrase in notes[name]


def test_listing_marks_every_non_commercial_treebank(notes):
    for treebank in load_catalogue().values():
        if not treebank.commercial:
            assert "Non-commercial" in (notes.get(treebank.name) or notes[treebank.code])


def test_listing_large_commercial_treebank_has_no_note(notes):
    assert "de" not in notes


@pytest.mark.parametrize("name", EXPECTED_PHRASES)
def test_download_prints_limitations_before_fetching(name, capsys, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("TAGGER_MIRROR", f"http://127.0.0.1:{listener.getsockname()[1]}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TAGGER_CACHE", str(tmp_path))
    monkeypatch.delenv("TAGGER_CORPORA", raising=False)
    monkeypatch.setattr(http_client._RETRY, "total", 0)
    assert main(["download", name]) == 1
    preamble = capsys.readouterr().err.partition("Fetching")[0]
    for phrase in EXPECTED_PHRASES[name]:
        assert phrase in preamble
