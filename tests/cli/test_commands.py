"""In-process tests of the tag, train, refine, explain and inspect commands."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest

import tagger
from tagger.cli import main


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys, samples, sample_tagger):
    """A function that runs a command beside the samples, and returns (status, stdout, stderr)."""
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    sample_tagger.save("my.tagger")
    return lambda command: (main(shlex.split(command)), *capsys.readouterr())


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_tag_text_prints_tags(run_command):
    assert run_command("tag --text 'The man knows.'")[:2] == (
        0,
        "The/DET man/NOUN knows/VERB ./PUNCT\n",
    )
    assert (
        run_command("tag --text 'The man' --tags XPOS --decode posterior")[1] == "The/DT man/NN\n"
    )
    assert (
        run_command("tag --text 'to Skerry Point' --lexicon lexicon.txt --to jsonl")[1].count("y P")
        > 0
    )


def test_tag_confidence_equals_posterior(run_command, sample_tagger):
    cells = run_command("tag -m my.tagger --text 'Blorf zorks' --confidence")[1].split()
    for cell, probabilities in zip(
        cells, sample_tagger.probabilities(["Blorf", "zorks"]), strict=True
    ):
        tag, confidence = cell.split("/")[1].split("|")
        assert float(confidence) == pytest.approx(probabilities[tag], abs=1e-3)


def test_tag_chinese_with_english_model_warns_once(run_command, caplog):
    run_command("tag -m zh --text 他说的确实在理。")
    run_command("tag --text 'We call it 茶 in the north.'")
    assert "-m zh" not in caplog.text
    assert run_command("tag --text 他说的确实在理。")[0] == 0
    assert caplog.text.count("-m zh") == 1
    run_command("tag --text Type-C接口涨价7.5%")
    assert caplog.text.count("-m zh") == 2


def test_tag_output_is_independent_of_jobs(run_command):
    Path("long.txt").write_text(Path("untagged.txt").read_text() * 6000)
    outputs = {run_command(f"tag long.txt --jobs {jobs} --confidence")[1] for jobs in (1, 3)}
    assert len(outputs) == 1
    assert outputs.pop().count("ferry/") == 6000


def test_tag_multiple_inputs_writes_one_output_each(run_command):
    Path("more.txt").write_text("The man")
    assert (
        run_command("tag untagged.txt more.txt -o out")[0]
        == run_command("tag more.txt -o a.jsonl")[0]
        == 0
    )
    assert [path.read_text()[:8] for path in Path("out").iterdir()] == ["The/DET "] * 2
    assert json.loads(Path("a.jsonl").read_text())["tokens"] == ["The", "man"]


def test_train_prints_corpus_summary(run_command):
    status, stdout, stderr = run_command("train english.conllu -o new.tagger")
    assert (status, stdout) == (0, "")
    assert "Read 24 sentences and 199 words.\nTags: 16 UPOS, 24 XPOS." in stderr
    assert Path("new.tagger").read_bytes() == Path("my.tagger").read_bytes()
    run_command("train english.slash --base my.tagger --order 1 --add-k 2 -o new.tagger")
    assert "order 1, word-aware states, add-2 smoothing" in run_command("inspect -m new.tagger")[1]


def test_refine_prints_one_line_per_round(run_command):
    run_command("train english.slash --preset textbook -o plain.tagger")
    command = "refine untagged.txt -m plain.tagger -o new.tagger --classic --iterations 2"
    status, _, stderr = run_command(f"{command} --dev english.slash")
    assert status == 0
    assert stderr.count("log-likelihood -") == stderr.count("dev accuracy") == 3
    assert "kept the starting model" in stderr


def test_refine_missing_file_fails(run_command):
    status, _, stderr = run_command("refine 'my notes' -m my.tagger -o new.tagger")
    assert (status, stderr) == (1, "tagger: my notes: no such file or directory\n")


def test_train_lexicon_only_suggests_refine(run_command):
    assert "tagger refine" in run_command("train --lexicon lexicon.txt -o start.tagger")[2]
    assert run_command("refine untagged.txt -m start.tagger -o new.tagger --iterations 2")[0] == 0
    assert "untagged.txt: 2 " in run_command("inspect -m new.tagger")[1]


def test_explain_and_inspect_describe_model(run_command):
    assert "blorf (guessed)" in run_command("explain -m my.tagger They blorf it")[1]
    stdout = run_command("inspect -m my.tagger --tags upos")[1]
    assert "english.conllu: 24 sentences" in stdout
    assert "common noun" in stdout
    assert "NNS" not in stdout


def test_commands_escape_control_characters(run_command):
    tagger.train([[("\x1b[2J", "\x1b[1m")]]).save("odd.tagger")
    for command in ("inspect -m odd.tagger", "explain -m odd.tagger hi", "tag no\x1b[2J"):
        output = "".join(run_command(command)[1:])
        assert "\\x1b[" in output
        assert "\x1b" not in output


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("tag missing.txt -o my.tagger", 1, "missing.txt: no such file"),
        ("tag -m untagged.txt --text a", 1, "not a model file"),
        ("tag untagged.txt --text a", 2, "not both"),
        ("tag untagged.txt -o ./untagged.txt", 2, "also an input"),
        ("tag link.txt -o untagged.txt", 2, "also an input"),
        ("tag --text a -m my.tagger -o my.tagger", 2, "also an input"),
        ("tag --text a --lexicon lexicon.txt -o lexicon.txt", 2, "also an input"),
        ("tag --text a -o no/such.txt", 2, "no directory"),
        ("train untagged.txt -o my.tagger", 1, "untagged.txt"),
        ("train english.slash -o english.slash", 2, "also an input"),
        ("train -o chinese.slash english.slash", 2, "and would be lost"),
        ("train english.slash -o en", 2, "reserved name"),
        ("train -o new.tagger", 2, "nothing to train on"),
        ("refine untagged.txt -m my.tagger -o my.tagger", 2, "also an input"),
        ("refine untagged.txt --dev english.slash -o english.slash", 2, "also an input"),
        ("explain ' '", 1, "no words"),
    ],
)
def test_command_error_prints_one_line_and_changes_no_file(run_command, command, status, message):
    os.symlink("untagged.txt", "link.txt")
    before = read_all_files()
    actual_status, stdout, stderr = run_command(command)
    assert (actual_status, stdout, stderr.count("\n")) == (status, "", 1)
    assert message in stderr
    assert read_all_files() == before
