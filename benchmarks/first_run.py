"""The first run: text to tags and lemmas, each time in a new process with an empty cache."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import tagger
from benchmarks import texts
from benchmarks.common import (
    TAGGER_EXECUTABLE,
    handle_row_errors,
    print_header,
    print_row,
    run_command,
    time_call,
)

SMALL_WORD_COUNT, LARGE_WORD_COUNT = 25_000, 1_000_000
LOOP_TIMEOUT_SECONDS = 90

TAG_TEXT_SCRIPT = """
import sys, tagger
with open(sys.argv[1], encoding="utf-8") as file:
    sentences = tagger.load().tag_text(file.read())
lemmas = [token.lemma for sentence in sentences for token in sentence]
"""

# It prints the seconds of the slowest call, and those until no call was interpreted any more.
LOOP_SCRIPT = """
import itertools, sys, time, tagger
from tagger.core.jit import Kernel

def run_interpreted(kernel, *arguments, run=Kernel.run_interpreted):
    global last_interpreted
    last_interpreted = time.perf_counter()
    return run(kernel, *arguments)

Kernel.run_interpreted = run_interpreted
with open(sys.argv[1], encoding="utf-8") as file:
    lines = file.read().splitlines()
model, slowest = tagger.load(), 0
loop_start = last_interpreted = time.perf_counter()
for line in itertools.cycle(lines):
    start = time.perf_counter()
    lemmas = [token.lemma for sentence in model.tag_text(line) for token in sentence]
    slowest = max(slowest, time.perf_counter() - start)
    if start - last_interpreted > 3:
        break
    if start - loop_start > float(sys.argv[2]):
        sys.exit("the loop is still interpreted")
print(slowest, last_interpreted - loop_start)
"""


def build_commands(path: Path) -> list[list[str | Path]]:
    """Return the two ways to tag the text file at `path`: the command, and `tag_text`."""
    return [
        [TAGGER_EXECUTABLE, "tag", path, "--tags", "upos,lemma", "-o", path.with_suffix(".tsv")],
        [sys.executable, "-c", TAG_TEXT_SCRIPT, path],
    ]


def time_first_runs(path: Path) -> list[str]:
    """Return the seconds that each of `build_commands(path)` takes with an empty cache."""
    cells = []
    for command in build_commands(path):
        with tempfile.TemporaryDirectory() as cache_directory:
            seconds, _ = time_call(run_command, command, NUMBA_CACHE_DIR=cache_directory)
        cells.append(f"{seconds:.1f} s")
    return cells


def time_sentence_loop(directory: Path) -> str:
    """Describe the slowest call of a loop over sentences, and when the loop is fully compiled."""
    path = directory / "sentences.txt"
    path.write_text("\n".join(texts.detokenize_sentences(texts.load_brown()[:10_000])), "utf-8")
    command = [sys.executable, "-c", LOOP_SCRIPT, path, str(LOOP_TIMEOUT_SECONDS)]
    with tempfile.TemporaryDirectory() as cache_directory:
        output = run_command(command, NUMBA_CACHE_DIR=cache_directory)
    slowest, compiled_after = map(float, output.split())
    return f"{slowest:.2f} s; all compiled after {compiled_after:.0f} s"


def time_read_only_runs(path: Path, directory: Path) -> list[str]:
    """Warm up a copy of the package, make it read-only, and time `build_commands(path)` with it."""
    root = directory / "image"
    shutil.copytree(tagger.__path__[0], root / "tagger", ignore=shutil.ignore_patterns("*.kernel"))
    cache_directory = root / "cache"
    variables = {"PYTHONPATH": str(root), "PYTHONSAFEPATH": "1"}
    variables["NUMBA_CACHE_DIR"] = str(cache_directory)
    run_command([TAGGER_EXECUTABLE, "warm-up"], **variables)
    for item in root.rglob("*"):
        item.chmod(0o555)
        os.utime(item, (0, 0))
    # Root may write regardless of permissions, so a compilation could add a file.
    cached_paths = set(cache_directory.rglob("*"))
    cells = []
    for command in build_commands(path):
        cells.append(f"{time_call(run_command, command, **variables)[0]:.1f} s")
    if set(cache_directory.rglob("*")) != cached_paths:
        raise RuntimeError("a kernel was compiled after `tagger warm-up`")
    return cells


def run() -> None:
    """Print this module's table."""
    print_header("With an empty cache, text to tags and lemmas", "`tagger tag`", "`tag_text`")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        small_path, large_path = directory / "small.txt", directory / "large.txt"
        for title, path, word_count in [
            ("25,000 words", small_path, SMALL_WORD_COUNT),
            ("A million words", large_path, LARGE_WORD_COUNT),
        ]:
            with handle_row_errors(title):
                texts.write_input_file(path, "text", word_count)
                print_row(title, *time_first_runs(path))
        title = "The slowest call in a long loop of single sentences"
        with handle_row_errors(title):
            print_row(title, None, time_sentence_loop(directory))
        title = "A million words after `tagger warm-up`, with a read-only install and cache"
        with handle_row_errors(title):
            texts.write_input_file(large_path, "text", LARGE_WORD_COUNT)
            print_row(title, *time_read_only_runs(large_path, directory))
