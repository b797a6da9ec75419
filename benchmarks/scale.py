"""Time and peak memory of whole commands, most of them on very large inputs."""

import random
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks import texts
from benchmarks.common import (
    TAGGER_EXECUTABLE,
    format_figure,
    get_treebank_files,
    handle_row_errors,
    load_corpus,
    print_header,
    print_row,
    run_command,
)

TEXT_BYTES = 1_000_000_000
LINE_BYTES = 100_000_000
CORPUS_WORDS = 10_000_000
REFINEMENT_WORDS = 1_000_000
SAMPLE_CORPUS = Path(__file__).parent.parent / "corpora" / "samples" / "english.conllu"

# A child's peak includes its parent's size at the fork, so a small process starts the command.
MEASUREMENT_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure_command(title: str, *arguments: str | Path) -> None:
    """Run `tagger` with `arguments`, and print a row with its time and peak memory."""
    seconds, peak = run_command(
        [sys.executable, "-c", MEASUREMENT_SCRIPT, TAGGER_EXECUTABLE, *arguments]
    ).split()
    unit = 1 if sys.platform == "darwin" else 1024  # Bytes.
    print_row(title, format_figure(float(seconds)), format_figure(int(peak) * unit / 1e6))


def compile_kernels(model_path: Path) -> None:
    """Run each command once on a small input, so that no row includes compilation."""
    for arguments in (
        ["tag", "--text", "We can't wait. The zorbles quonked."],
        ["train", SAMPLE_CORPUS, "-o", model_path],
        ["refine", SAMPLE_CORPUS, "-m", model_path, "-o", model_path.with_name("refined.tagger")],
        ["evaluate", SAMPLE_CORPUS],
    ):
        run_command([TAGGER_EXECUTABLE, *arguments], TAGGER_COMPILE_AFTER="0")


def write_repeated_text(path: Path, text: str, byte_count: int) -> None:
    """Write `text` repeatedly, until the file has at least `byte_count` bytes."""
    chunk = text.encode()
    with open(path, "wb") as file:
        while file.tell() < byte_count:
            file.write(chunk)


def write_corpus(path: Path, word_count: int) -> None:
    """Write `word_count` tagged words by repeating Brown.

    In each copy, one word in 30 gets a new prefix, so that the vocabulary grows.
    """
    rng = random.Random(0)
    brown = load_corpus("nltk:brown", universal=True)
    with open(path, "w", encoding="utf-8") as file:
        for index, sentence in enumerate(cycle(brown)):
            copy_letter = chr(ord("a") + index // len(brown))
            tokens = []
            for word, tag in sentence:
                prefix = copy_letter if rng.random() < 1 / 30 else ""
                tokens.append(f"{prefix}{word}/{tag}")
            file.write(" ".join(tokens) + "\n")
            word_count -= len(sentence)
            if word_count <= 0:
                return


def benchmark_tagging(data_path: Path) -> None:
    """Print the rows for `tagger tag`, using `data_path` as a scratch file."""
    title = f"`tag`, {TEXT_BYTES / 1e9:g} GB of raw text"
    with handle_row_errors(title):
        write_repeated_text(
            data_path, texts.format_text(texts.load_english_sentences()) + "\n\n", TEXT_BYTES
        )
        measure_command(title, "tag", data_path)
    title = f"`tag`, {LINE_BYTES / 1e6:g} MB with no line break"
    with handle_row_errors(title):
        write_repeated_text(
            data_path,
            " ".join(texts.detokenize_sentences(texts.load_english_sentences())) + " ",
            LINE_BYTES,
        )
        measure_command(title, "tag", data_path)


def benchmark_training(data_path: Path, model_path: Path) -> None:
    """Print the rows for `tagger train` and `tagger refine`, using both paths as scratch files."""
    for name in ("en_ewt", "sk_snk", "ru_taiga"):
        title = f"`train`, four columns of {name}"
        with handle_row_errors(title):
            measure_command(title, "train", *get_treebank_files(name, "train"), "-o", model_path)
    title = f"`train`, one column of {CORPUS_WORDS:,} words"
    with handle_row_errors(title):
        write_corpus(data_path, CORPUS_WORDS)
        measure_command(title, "train", data_path, "-o", model_path)
    title = f"`refine`, `en` on {REFINEMENT_WORDS:,} words"
    with handle_row_errors(title):
        texts.write_input_file(data_path, "text", REFINEMENT_WORDS)
        measure_command(title, "refine", data_path, "-m", "en", "-o", model_path)


def run() -> None:
    """Print this module's table."""
    print_header("Command", "Seconds", "Peak MB")
    with tempfile.TemporaryDirectory() as directory:
        data_path, model_path = Path(directory, "data"), Path(directory, "model.tagger")
        compile_kernels(model_path)
        benchmark_tagging(data_path)
        benchmark_training(data_path, model_path)
        title = "`evaluate`, `en` on en_ewt's test split"
        with handle_row_errors(title):
            measure_command(title, "evaluate", *get_treebank_files("en_ewt", "test"))
