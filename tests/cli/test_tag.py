"""The inputs and outputs of `tagger tag`, and its protection of existing files."""

import gzip
import io
import os
import pickle
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tagger.api import chunk_tagging
from tagger.api.file_tagging import FileTagger
from tagger.cli import main
from tagger.core import parallel
from tagger.io import streams

ALL_TEXTS = "texts/cats.txt texts/contents.txt texts/dogs.txt texts/license.txt"


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys, caplog, sample_tagger, samples):
    """A function that runs a command in a directory of samples: (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    sample_tagger.save("my.tagger")
    Path("texts").mkdir()
    for name in ("cats", "contents", "dogs", "license"):
        Path(f"texts/{name}.txt").write_text(f"The {name} left.")
    for name in "ab":
        shutil.copy(samples / "english.conllu", f"{name}.conllu")

    def run_in_process(line):
        caplog.clear()
        status = main([*shlex.split(line), "-m", "my.tagger"])
        out, err = capsys.readouterr()
        return status, out, err + caplog.text

    return run_in_process


def snapshot_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"tag -o {ALL_TEXTS}", "would be lost"),
        (f"tag --to columns -o {ALL_TEXTS}", "would be lost"),
        ("tag -o texts/cats.txt texts/dogs.txt", "would be lost"),  # From ????.txt.
        ("tag --to columns -o texts/cats.txt texts/dogs.txt", "would be lost"),
        ("tag -o a.conllu b.conllu --tags xpos", "would be lost"),
        ("tag texts -o texts/cats.txt", "also an input"),
        ("evaluate --html a.conllu b.conllu", "would be lost"),
        ("refine -o texts/cats.txt texts/dogs.txt", "would be lost"),
        ("tag texts -o out.xlsx --to csv", "not written"),
        ("tag texts -o out.json", "not written"),
        ("tag texts -o out.XML.gz", "not written"),
        ("tag 'Hello world.'", "--text"),
    ],
)
def test_rejected_command_changes_no_files(run_command, line, message):
    before = snapshot_files()
    status, out, err = run_command(line)
    assert (status > 0, out, snapshot_files()) == (True, "", before)
    assert message in err


@pytest.mark.parametrize(
    "line",
    [
        "tag texts/cats.txt -o out.txt",
        "tag a.conllu -o out.conllu",
        "tag a.conllu b.conllu -o out.conllu.gz --confidence",
        "tag -o out.conllu texts/cats.txt",
        "tag -o out.txt --text Go",
        "tag -o out/ texts",
        "tag texts -o texts/out",
        "refine -o new.tagger texts/cats.txt",
        "refine texts/cats.txt -o new.model",
        "evaluate --html report.html a.conllu",
    ],
)
def test_repeated_command_replaces_its_output(run_command, line):
    assert run_command(line)[0] == 0
    expected = snapshot_files()
    assert run_command(line)[0] == 0
    assert snapshot_files().keys() == expected.keys()
    assert ".gz" in line or snapshot_files() == expected


def test_tag_wildcard_after_output_option_changes_no_files(run_command, monkeypatch):
    Path("texts/a.md").write_text("Go")
    Path("a.txt").write_text("Go/VERB")
    Path("b.txt").write_text("Go/VERB")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    before = snapshot_files()
    all_names = " ".join(sorted(map(str, Path("texts").iterdir())))
    for names in (all_names, "a.txt b.txt", "a.txt"):
        assert run_command(f"tag -o {names}")[0] > 0
    assert snapshot_files() == before


@pytest.mark.parametrize(
    ("command", "output", "input_name"),
    [
        ("tag -o", "one/story.txt", "two/story.txt"),  # */story.txt
        ("tag -o", "a.md", "b.txt"),  # *.md *.txt
        ("tag -o", "notes", "b.txt"),
        ("tag -o", "z.TSV", "b.tsv"),
        ("tag -o", "z.tsv.gz", "b.tsv"),
        ("refine -o", "z.conllu", "b.txt"),
        ("evaluate --html", "z.csv", "b.tsv"),
    ],
)
def test_output_before_input_is_refused_unless_empty(run_command, command, output, input_name):
    for name in (output, input_name):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("Go\tVERB\n" if name.endswith("tsv") else "Go")
    before = snapshot_files()
    status, _, err = run_command(f"{command} {output} {input_name}")
    assert (status, snapshot_files()) == (2, before)
    assert f"put {command.split()[1]} last" in err
    Path(output).write_text("")
    assert run_command(f"{command} {output} {input_name}")[0] == 0


def test_output_directory_before_input_does_not_overwrite_same_format(run_command):
    for directory in ("one", "two"):
        Path(directory).mkdir()
        Path(directory, "a.tsv").write_text(f"{directory}\n")
    before = snapshot_files()
    assert "put -o last" in run_command("tag -o one/ two/")[2]  # -o */
    assert snapshot_files() == before


@pytest.mark.parametrize("output", ["texts", "texts/all.csv"])
def test_existing_output_in_input_directory_is_refused(run_command, output):
    assert run_command(f"tag texts -o {output}")[0] == 0
    before = snapshot_files()
    assert "also an input" in run_command(f"tag texts -o {output}")[2]
    assert snapshot_files() == before


def test_tag_directory_reads_texts_and_reports_skipped_files(run_command):
    skipped_names = ["z.pdf", "z.docx", "desktop.ini", ".hidden", "README.md"]
    for name in skipped_names:
        Path("texts", name).write_bytes(b"\xff\xd8")
    status, out, err = run_command("tag texts")
    assert (status, out.count("\n")) == (0, 4)
    assert all(repr(name) in err for name in skipped_names)


def test_tag_binary_file_fails_before_any_output(run_command):
    Path("texts/z.bin").write_bytes(b"\xff\xd8")
    status, out, err = run_command("tag texts")
    assert (status, out, "z.bin" in err) == (1, "", True)


def test_tag_uppercase_gz_extension_compresses(run_command):
    run_command("tag --text Go -o x.slash.GZ")
    assert gzip.decompress(Path("x.slash.GZ").read_bytes()).startswith(b"Go/")


def test_tag_encoding_option_does_not_apply_to_lexicon(run_command):
    Path("in.txt").write_bytes("The café".encode("cp1252"))
    Path("words.txt").write_bytes("café ADV".encode())
    assert "café/ADV" in run_command("tag in.txt --encoding cp1252 --lexicon words.txt")[1]


def test_refine_text_table_requires_text_column(run_command):
    Path("a.csv").write_text("id,review\n1,The gulls left.\n2,We left.\n")
    assert "--text-column" in run_command("refine a.csv -o new.tagger")[2]
    assert run_command("refine a.csv --text-column review -o new.tagger")[0] == 0


def test_tag_seekable_pipe_is_read_as_pipe(run_command, monkeypatch):
    class WindowsPipe(io.BufferedReader):
        def seekable(self):
            return True

    reader, writer = os.pipe()
    os.write(writer, b"The gulls")
    os.close(writer)
    with io.TextIOWrapper(WindowsPipe(io.FileIO(reader))) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert run_command("tag")[1].startswith("The/DET gulls/")


@pytest.mark.parametrize("to", [None, "conllu", "csv"])
def test_file_tagger_pickling_mapper_gives_same_output(sample_tagger, samples, to):
    def map_with_pickling(function, items):
        def pickle_round_trip(value):
            return pickle.loads(pickle.dumps(value))

        function = pickle_round_trip(function)
        return (pickle_round_trip(function(pickle_round_trip(item))) for item in items)

    for source in [*samples.glob("english.*"), samples / "untagged.txt"]:
        expected, actual = io.BytesIO(), io.BytesIO()
        FileTagger(sample_tagger, to=to).to_stream([source], expected)
        FileTagger(sample_tagger, to=to, mapper=map_with_pickling).to_stream([source], actual)
        assert actual.getvalue() == expected.getvalue() != b""


def test_tag_many_cores_limits_thread_count(run_command, monkeypatch):
    thread_counts = []

    def create_executor(thread_count):
        thread_counts.append(thread_count)
        return ThreadPoolExecutor(thread_count)

    monkeypatch.setattr(parallel.os, "process_cpu_count", lambda: 8)
    monkeypatch.setattr(parallel, "ThreadPoolExecutor", create_executor)
    monkeypatch.setattr(streams, "CHUNK_SIZE", 50)
    monkeypatch.setattr(chunk_tagging, "_MIN_THREADED_CHARS", 0)
    assert run_command("tag a.conllu")[0] == 0
    assert thread_counts == [parallel.MAX_THREADS]
