"""Model files of format version 1 load without loss."""

import json
from pathlib import Path

import numpy as np
import pytest

import tagger
from tagger.core.batch import Batch
from tagger.pos.counts import CLASSIC_WEIGHT
from tagger.serialization import archive

FIXTURE_DIRECTORY = Path(__file__).with_name("data") / "version-1"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text("utf-8"))


@pytest.fixture(params=EXPECTED)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    return tagger.load(FIXTURE_DIRECTORY / f"{name}.tagger")


def test_version_1_words_and_tags_are_unchanged(name, model):
    expected = EXPECTED[name]
    sentences = model.tag_text(expected["text"])
    assert [" ".join(token.text for token in tokens) for tokens in sentences] == expected["words"]
    assert model.columns == tuple(expected["tags"])
    batch = Batch.from_sentences([[token.text for token in tokens] for tokens in sentences])
    for column, lines in expected["tags"].items():
        # Decode each stage alone, because version 1 did not constrain XPOS by UPOS.
        stage = model.model.stage_by_column[column]
        actual = stage.project_tags(
            stage.decoder.viterbi(stage.decoder.build_lattice(batch)), column
        )
        is_equal = np.equal(actual.strings(), " ".join(lines).split())
        if name == "hints":  # Its unknown-word model is refitted, so compare only known words.
            is_equal = is_equal[model.get_vocabulary_coverage(batch, column).known]
        if name == "segmenter":  # The recorded tag of its one unseen comma is "u", a particle.
            comma_index = batch.words().index("，")
            is_equal[comma_index] = actual.strings()[comma_index] == "w"
        assert is_equal.all()


def test_version_1_counts_and_rounds_are_complete(name, model):
    for column, sums in EXPECTED[name]["counts"].items():
        counts = model.model.stage_by_column[column].load_counts()
        expected = counts.expected.scale_counts(CLASSIC_WEIGHT if counts.is_classic else 1)
        actual = [table.counts.sum() for table in (*counts.tagged, *expected)]
        assert actual == pytest.approx(sums, rel=1e-6)
        assert counts.is_classic == (name == "classic")
    assert len(model.rounds) == EXPECTED[name]["rounds"]


def test_version_1_save_writes_current_version(name, model, tmp_path):
    model.save(tmp_path / "new.tagger")
    old, new = (archive.Archive.from_file(path) for path in (model.name, tmp_path / "new.tagger"))
    assert new.version == archive.VERSION
    assert set(new) >= set(old) - {"tag pairs"}
    assert new.header["card"] == old.header["card"]
    text = EXPECTED[name]["text"]
    assert tagger.load(tmp_path / "new.tagger").tag_text(text) == model.tag_text(text)


def test_version_1_lexicon_survives_training():
    model = tagger.load(FIXTURE_DIRECTORY / "lexicon.tagger")
    retrained = tagger.train([[("Ahoy", "INTJ", "UH")]] * 3, base=model.refine([["The", "ferry"]]))
    assert retrained.tag(["Ahoy"]) == [("Ahoy", "INTJ")]
    assert retrained.tag_text("We left Skerry Point.")[0][2] == (
        "Skerry Point",
        8,
        20,
        *["PROPN"] * 2,
        "NNP",
    )
