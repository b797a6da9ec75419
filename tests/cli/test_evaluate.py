import json
import shutil
from pathlib import Path

import pytest

import tagger
from tagger.cli import main

SAMPLES = Path(__file__).parents[2] / "corpora/samples"


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """A function that runs a command beside a model, and returns (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLES / "english.conllu", "train.conllu")
    tagger.train("train.conllu").save("my.tagger")
    Path("gold.txt").write_text("The/DET ferry/NOUN leaves/NOUN ./PUNCT\n")
    Path("out.tsv").write_text("The\tDET\tX\nferry\tADJ\tNOUN\nleaves\tVERB\tNOUN\n.\tX\tPUNCT\n")
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_evaluate_prints_table_to_stdout_and_notes_to_stderr(run_command):
    status, stdout, stderr = run_command("evaluate train.conllu -m my.tagger")
    assert status == 0
    assert stdout.startswith("my.tagger on train.conllu: ")
    assert stdout.splitlines()[2].split()[2:4] == ["UPOS", "XPOS"]
    assert "Unknown words" in stdout
    assert stderr.startswith("Note: About 100%")
    assert "XPOS" not in run_command("evaluate train.conllu -m my.tagger --tags upos")[1]


def test_evaluate_json_with_html_writes_both(run_command):
    status, stdout, _ = run_command("evaluate gold.txt -m my.tagger --json --html report.html")
    assert (status, json.loads(stdout)["accuracy"]) == (0, 0.75)
    assert "The ferry <mark>leaves</mark> ." in Path("report.html").read_text("utf-8")


def test_evaluate_predicted_against_model_compares_them(run_command):
    line = "evaluate gold.txt --predicted out.tsv --predicted-column 3 --against my.tagger --json"
    comparison = json.loads(run_command(line)[1])["columns"]["upos"]["comparison"]
    assert (comparison["fixed"], comparison["broken"], comparison["p_value"]) == (1, 1, 1)


def test_evaluate_raw_scores_segmentation_and_tags(run_command):
    Path("text").write_text("The ferry\nleaves.")
    rows = [
        line.split()
        for line in run_command("evaluate gold.txt -m my.tagger --raw text")[1].split("\n")
    ]
    assert ["Words", "100.00", "100.00", "100.00"] in rows
    assert ["UPOS", "75.00", "75.00", "75.00"] in rows


def test_evaluate_tag_output_scores_same_as_model(run_command):
    run_command("train gold.txt -o small.tagger")
    run_command("tag train.conllu -m small.tagger -o tagged.conllu")
    lines = [
        "evaluate train.conllu -m small.tagger",
        "evaluate train.conllu --predicted tagged.conllu",
    ]
    model, file = (json.loads(run_command(f"{line} --json")[1]) for line in lines)
    assert model["columns"]["upos"]["per_tag"] == file["columns"]["upos"]["per_tag"]


@pytest.mark.parametrize("input_path", ["gold.txt", "./out.tsv", "my.tagger"])
def test_evaluate_html_path_equal_to_input_fails(run_command, input_path):
    before = Path(input_path).read_bytes()
    status, _, stderr = run_command(
        f"evaluate gold.txt --predicted out.tsv --against my.tagger --html {input_path}"
    )
    assert (status, Path(input_path).read_bytes()) == (2, before)
    assert "also an input" in stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("evaluate gold.txt --predicted train.conllu", 1, "train.conllu, line 7 has 'the', but"),
        ("evaluate gold.txt --predicted out.tsv -m my.tagger", 2, "not both"),
        ("evaluate gold.txt --predicted out.tsv --lexicon gold.txt", 2, "needs a model"),
        ("evaluate gold.txt -m my.tagger --tags xpos", 1, "Try --tags upos"),
        ("evaluate gold.txt -m my.tagger --raw missing", 1, "missing: no such file"),
        ("evaluate gold.txt --predicted my.tagger", 2, "is a model, not its output"),
        ("cross-validate train.conllu --html train.conllu", 2, "also an input"),
        ("cross-validate gold.txt", 1, "1 sentence, too few for 10 folds"),
        ("cross-validate train.conllu --folds 1", 2, "at least 2 folds"),
    ],
)
def test_evaluate_error_prints_one_line(run_command, line, status, message):
    actual_status, stdout, stderr = run_command(line)
    assert (actual_status, stdout, stderr.count("\n")) == (status, "", 1)
    assert message in stderr


def test_cross_validate_accepts_training_options(run_command):
    line = "cross-validate train.conllu --folds 3 --preset textbook --tags xpos"
    expected = tagger.cross_validate("train.conllu", 3, preset="textbook", tags="xpos")
    data = json.loads(run_command(f"{line} --json")[1])
    assert (data["column"], data["unit"], data["mean"]) == ("xpos", "document", expected.mean)
    rows = [row.split()[:2] for row in run_command(f"{line} --html folds.html")[1].splitlines()]
    assert ["Mean", f"{100 * expected.mean:.2f}"] in rows
    assert "Gold tags to check" in Path("folds.html").read_text("utf-8")
