"""Model files of format version 2 open, and give the output recorded by release 0.2.0."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

import tagger

FIXTURE_DIRECTORY = Path(__file__).with_name("data") / "version-2"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text("utf-8"))


@pytest.fixture(params=EXPECTED)
def name(request):
    return request.param


@pytest.fixture(params=["as released", "saved again"])
def model(request, name, tmp_path):
    model = tagger.load(FIXTURE_DIRECTORY / f"{name}.tagger")
    if request.param == "as released":
        return model
    model.save(tmp_path / "saved.tagger")
    return tagger.load(tmp_path / "saved.tagger")


def tokenize_text(model, text):
    return [[token.text for token in sentence] for sentence in model.tag_text(text)]


def test_version_2_tokenization_is_unchanged(name, model):
    sentences = tokenize_text(model, EXPECTED[name]["text"])
    assert ["|".join(words) for words in sentences] == EXPECTED[name]["words"]


def test_version_2_tags_are_unchanged(name, model):
    sentences = [line.split("|") for line in EXPECTED[name]["words"]]
    assert model.columns == tuple(EXPECTED[name]["tags"])
    for column, expected in EXPECTED[name]["tags"].items():
        assert ["\t".join(tags) for tags in model.predict(sentences, tags=column)] == expected


def test_version_2_posteriors_are_unchanged(name, model):
    actual = model.probabilities(EXPECTED[name]["words"][0].split("|"))
    assert actual == [pytest.approx(row, abs=1e-5) for row in EXPECTED[name]["probabilities"]]


def test_version_2_counts_are_complete(name, model):
    for stage in model.model.stages:
        counts = stage.load_counts()
        actual = [table.counts.sum() for table in (*counts.tagged, *counts.expected)]
        assert actual == pytest.approx(EXPECTED[name]["counts"][stage.name], rel=1e-6)


def test_version_2_card_and_settings_are_complete(name, model):
    assert json.loads(json.dumps(model.card)) == EXPECTED[name]["card"]
    assert len(model.rounds) == EXPECTED[name]["rounds"]
    assert asdict(model.settings).items() >= EXPECTED[name]["settings"].items()
