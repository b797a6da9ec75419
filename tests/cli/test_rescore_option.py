"""`--no-rescore` gives the result of a model that was trained without a rescorer."""

import json
import shlex
from pathlib import Path

import pytest

import tagger
from tagger.cli import main

TEXT = "'She needs now here still work . He lets now here still work .'"


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys, long_range_corpus):
    """A function that runs a command beside a corpus and two models, and returns its stdout."""
    monkeypatch.chdir(tmp_path)
    with open("corpus.slash", "w", encoding="utf-8") as file:
        for sentence in long_range_corpus(0):
            print(*[f"{word}/{upos}" for word, upos, _ in sentence], file=file)
    tagger.train("corpus.slash").save("rescored.tagger")
    tagger.train("corpus.slash", rescore=False).save("hmm.tagger")

    def run_command(command):
        assert main(shlex.split(command)) == 0
        return capsys.readouterr().out

    return run_command


@pytest.mark.parametrize(("option", "expected"), [("", "rescored"), ("--no-rescore", "hmm")])
def test_train_option_equals_rescore_argument(run_command, option, expected):
    run_command(f"train corpus.slash -o my.tagger {option}")
    assert Path("my.tagger").read_bytes() == Path(f"{expected}.tagger").read_bytes()


@pytest.mark.parametrize(
    "command", [f"tag --text {TEXT}", f"tag --confidence --text {TEXT}", f"explain {TEXT}"]
)
def test_no_rescore_prints_output_of_hmm(run_command, command):
    expected = run_command(f"{command} -m hmm.tagger")
    assert run_command(f"{command} -m rescored.tagger --no-rescore") == expected
    assert run_command(f"{command} -m rescored.tagger") != expected


def test_evaluate_no_rescore_scores_hmm(run_command):
    def measure_accuracy(options):
        return json.loads(run_command(f"evaluate corpus.slash --json {options}"))["accuracy"]

    expected = measure_accuracy("-m hmm.tagger")
    assert measure_accuracy("-m rescored.tagger --no-rescore") == expected
    assert measure_accuracy("-m rescored.tagger") > expected + 0.03


def test_evaluate_no_rescore_applies_to_against(run_command):
    command = "evaluate corpus.slash --json -m hmm.tagger --against rescored.tagger --no-rescore"
    comparison = json.loads(run_command(command))["columns"]["upos"]["comparison"]
    assert (comparison["fixed"], comparison["broken"]) == (0, 0)


def test_cross_validate_no_rescore_trains_hmm(run_command):
    command = "cross-validate corpus.slash --folds 3 --json"
    expected = tagger.cross_validate("corpus.slash", 3, rescore=False).mean
    assert json.loads(run_command(f"{command} --no-rescore"))["mean"] == expected
    assert json.loads(run_command(command))["mean"] > expected + 0.03
