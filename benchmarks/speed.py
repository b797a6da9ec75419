"""Speed of each interface and of a baseline for the same task, in wall-clock time on all cores."""

import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import nltk
lazy from spacy.tokens import Doc

import tagger
from benchmarks import peers, texts
from benchmarks.common import (
    TAGGER_EXECUTABLE,
    count_words,
    format_figure,
    get_treebank_files,
    handle_row_errors,
    load_corpus,
    print_header,
    print_row,
    run_command,
    strip_tags,
    time_call,
    train_on_treebank,
)

type Call = Callable[[Any], object]
type Speeds = tuple[float, float]  # The tagger's speed and the baseline's.

PART_COUNT = 5  # The number of parts of Brown on which each call is timed.
SENTENCES_PER_PART = 1500  # Limits the input for the slower peers.
SENTENCES_PER_SMALL_PART = 300
FILE_WORDS = 10_000_000
UNREPEATED_WORDS = 1_000_000
COMMAND_REPEATS = 2
START_REPEATS = 21


def compare_speeds(
    make_call: Callable[[], Call], baseline: Call, inputs: Sequence[object], sizes: Sequence[int]
) -> Speeds:
    """Time the tagger and a baseline alternately, on the same inputs.

    Args:
        make_call: Returns the tagger's call. It runs for each input, so that the model's
            unknown-word cache is not carried over.
        baseline: The call to compare with.
        inputs: The argument of each run.
        sizes: The number of words or characters in each input.

    Returns:
        The median speeds of the tagger and of the baseline.
    """
    speeds, baseline_speeds = [], []
    for item, item_size in zip(inputs, sizes, strict=True):
        speeds.append(item_size / time_call(make_call(), item)[0])
        baseline_speeds.append(item_size / time_call(baseline, item)[0])
    return median(speeds), median(baseline_speeds)


def compare_on_brown(
    make_call: Callable[[], Call],
    baseline: Call,
    sentence_count: int | None = None,
    convert: Call = list,
) -> Speeds:
    """Run `compare_speeds` on parts of Brown, after warming up both calls on EWT's words.

    Args:
        make_call: Returns the tagger's call.
        baseline: The call to compare with.
        sentence_count: The maximum number of sentences in each part.
        convert: Converts a list of sentences to the argument of both calls.

    Returns:
        The median words per second of the tagger and of the baseline.
    """
    warm_up_input = strip_tags(load_corpus("ud:en_ewt")[:4000])

    def make_warm_call() -> Call:
        call = make_call()
        call(convert(warm_up_input))
        return call

    baseline(convert(warm_up_input[:sentence_count]))
    parts = texts.split_brown(PART_COUNT, sentence_count)
    return compare_speeds(
        make_warm_call,
        baseline,
        [convert(part) for part in parts],
        [count_words(part) for part in parts],
    )


def map_items(call: Call) -> Call:
    """Return a function that applies `call` to each item of a list."""

    def apply_call(items: Iterable[object]) -> list[object]:
        return [call(item) for item in items]

    return apply_call


@cache
def save_ewt_model(directory: Path) -> Path:
    """Train the HMM alone on EWT's UPOS, save it in `directory`, and return its path."""
    path = directory / "ewt.tagger"
    tagger.train(load_corpus("ud:en_ewt"), rescore=False).save(path)
    return path


def measure_predict(model: str | Path, rescore: bool = True) -> Speeds:
    """Compare `predict` with rustling's HMM."""
    peer, _ = peers.train_rustling_model(load_corpus("ud:en_ewt"))
    return compare_on_brown(lambda: tagger.load(model, rescore=rescore).predict, peer.predict)


def measure_predict_small_batches(model: str | Path) -> Speeds:
    """Compare `predict` with rustling's HMM, with one paragraph per call."""
    peer, _ = peers.train_rustling_model(load_corpus("ud:en_ewt"))
    return compare_on_brown(
        lambda: map_items(tagger.load(model).predict),
        map_items(peer.predict),
        SENTENCES_PER_PART,
        texts.group_sentences,
    )


def measure_unused_column_cost() -> Speeds:
    """Compare `predict` for UPOS between models with and without features and lemmas."""
    full_model = train_on_treebank("en_ewt")
    tags_only = tagger.train(get_treebank_files("en_ewt", "train"), tags="upos,xpos")
    # Both models are reused across the parts of Brown.
    return compare_on_brown(lambda: full_model.predict, tags_only.predict)


def measure_tag() -> Speeds:
    """Compare `tag` with NLTK's perceptron, with one sentence per call."""
    return compare_on_brown(
        lambda: map_items(partial(tagger.load("en").tag, tags="xpos")),
        map_items(peers.train_ewt_perceptron("xpos").tag),
        SENTENCES_PER_PART,
    )


def measure_pos_tag() -> Speeds:
    """Compare `word_tokenize` and `pos_tag` with NLTK's, with one sentence per call."""
    perceptron = peers.train_ewt_perceptron("xpos")

    def tag_with_tagger(sentence: str) -> object:
        return tagger.pos_tag(tagger.word_tokenize(sentence))

    def tag_with_nltk(sentence: str) -> object:
        # `preserve_line` skips NLTK's sentence tokenizer, which needs a download.
        return perceptron.tag(nltk.word_tokenize(sentence, preserve_line=True))

    # These two functions share a cached model, so it is reused across the parts of Brown.
    return compare_on_brown(
        lambda: map_items(tag_with_tagger),
        map_items(tag_with_nltk),
        SENTENCES_PER_PART,
        texts.detokenize_sentences,
    )


def collect_annotations(model: tagger.Tagger, text: str) -> list[tuple[str | None, str | None]]:
    """Tag `text`, and read the tag and lemma of every token."""
    annotations = []
    for sentence in model.tag_text(text):
        for token in sentence:
            annotations.append((token.tag, token.lemma))
    return annotations


def collect_spacy_annotations(docs: Iterable[Doc]) -> list[tuple[str, str]]:
    """Read the tag and lemma of every token in `docs`."""
    annotations = []
    for doc in docs:
        for token in doc:
            annotations.append((token.pos_, token.lemma_))
    return annotations


def measure_tag_text(process_count: int) -> Speeds:
    """Compare `tag_text` with spaCy running in `process_count` processes."""
    nlp = peers.load_spacy_model(lemmas=True)

    def tag_paragraphs(text: str) -> object:
        docs = nlp.pipe(
            text.split("\n\n"), batch_size=peers.SPACY_BATCH_SIZE, n_process=process_count
        )
        return collect_spacy_annotations(docs)

    def make_call() -> Call:
        return partial(collect_annotations, tagger.load("en"))

    return compare_on_brown(make_call, tag_paragraphs, SENTENCES_PER_PART, texts.format_text)


def measure_tag_text_per_sentence() -> Speeds:
    """Compare `tag_text` with spaCy, with one sentence per call."""
    nlp = peers.load_spacy_model(lemmas=True)

    def tag_sentence(sentence: str) -> object:
        return collect_spacy_annotations([nlp(sentence)])

    def make_call() -> Call:
        return map_items(partial(collect_annotations, tagger.load("en")))

    return compare_on_brown(
        make_call, map_items(tag_sentence), SENTENCES_PER_SMALL_PART, texts.detokenize_sentences
    )


def measure_chinese(process_count: int, with_hmm: bool) -> Speeds:
    """Compare `zh` with jieba on the dev and test splits, after warming up on the train split."""
    text = texts.load_chinese_text("dev") + "\n\n" + texts.load_chinese_text("test")
    warm_up_input = texts.load_chinese_text("train")

    def make_call() -> Call:
        model = tagger.load("zh")
        model.tag_text(warm_up_input)
        return model.tag_text

    with peers.open_jieba_tagger(process_count) as posseg:
        baseline = partial(posseg.lcut, HMM=with_hmm)
        baseline(warm_up_input[: len(text)])
        return compare_speeds(make_call, baseline, [text] * PART_COUNT, [len(text)] * PART_COUNT)


def measure_training(rescore: bool) -> Speeds:
    """Compare `train` with NLTK's TnT on EWT's UPOS."""
    ewt = load_corpus("ud:en_ewt")
    tagger.train(load_corpus("ud:en_ewt", "dev"))  # Loads the compiled kernels.
    return compare_speeds(
        lambda: partial(tagger.train, rescore=rescore),
        peers.train_tnt,
        [ewt] * PART_COUNT,
        [count_words(ewt)] * PART_COUNT,
    )


def print_comparison(task: str, baseline_name: str, measure: Callable[[], Speeds]) -> None:
    """Print a row with the two speeds that `measure` returns, and their ratio."""
    with handle_row_errors(f"{task}, beside {baseline_name}"):
        speed, baseline = measure()
        ratio = format_figure(speed / baseline)
        print_row(task, format_figure(speed), baseline_name, format_figure(baseline), ratio)


def benchmark_api(directory: Path) -> None:
    """Print the tables for the Python API, using `directory` for scratch files."""
    print_header("In Python", "Words/s", "Beside", "Its words/s", "Ratio")
    rustling, spacy = "rustling's HMM", "spaCy's small model"
    print_comparison(
        "`predict`, the HMM alone, trained on EWT's UPOS",
        rustling,
        lambda: measure_predict(save_ewt_model(directory)),
    )
    print_comparison(
        "The same, five sentences a call",
        rustling,
        lambda: measure_predict_small_batches(save_ewt_model(directory)),
    )
    print_comparison("`predict` with `en`", rustling, partial(measure_predict, "en"))
    print_comparison(
        "`predict` with `en`, the HMM alone",
        rustling,
        partial(measure_predict, "en", rescore=False),
    )
    print_comparison(
        "`predict` with `en`, five sentences a call",
        rustling,
        partial(measure_predict_small_batches, "en"),
    )
    print_comparison(
        "`predict`, trained on EWT's four columns",
        "the same with no features or lemmas",
        measure_unused_column_cost,
    )
    print_comparison("`tag`, a sentence a call", "NLTK's perceptron", measure_tag)
    print_comparison(
        "`word_tokenize` and `pos_tag`, a sentence a call",
        "NLTK's tokenizer and perceptron",
        measure_pos_tag,
    )
    task = "`tag_text`, reading tags and lemmas"
    print_comparison(task, spacy, partial(measure_tag_text, process_count=1))
    print_comparison(task, f"{spacy}, two processes", partial(measure_tag_text, process_count=2))
    print_comparison(f"{task}, a sentence a call", spacy, measure_tag_text_per_sentence)
    task, tnt = "`train` on EWT's UPOS", "NLTK's TnT"
    print_comparison(task, tnt, partial(measure_training, rescore=True))
    print_comparison(f"{task}, the HMM alone", tnt, partial(measure_training, rescore=False))

    print_header("Chinese", "Characters/s", "Beside", "Its characters/s", "Ratio")
    task, jieba = "`tag_text` with `zh`", "jieba.posseg"
    print_comparison(task, jieba, partial(measure_chinese, process_count=1, with_hmm=True))
    print_comparison(
        task, f"{jieba}, two processes", partial(measure_chinese, process_count=2, with_hmm=True)
    )
    print_comparison(
        task, f"{jieba}, `HMM=False`", partial(measure_chinese, process_count=1, with_hmm=False)
    )


@cache
def create_input_file(directory: Path, input_format: str, word_count: int) -> tuple[Path, int]:
    """Write a file of about `word_count` words, and return its path and exact word count."""
    path = directory / f"{input_format}-{word_count}"
    return path, texts.write_input_file(path, input_format, word_count)


def measure_command(command: list[str | Path], word_count: int, output: Path) -> float:
    """Return the words per second of the fastest run, since the first may include compilation."""
    speeds = []
    for _ in range(COMMAND_REPEATS):
        speeds.append(word_count / time_call(run_command, command)[0])
        output.unlink()
    return max(speeds)


@cache
def measure_tag_command(
    directory: Path, word_count: int, input_format: str, output_format: str, *options: str | Path
) -> float:
    """Return the words per second of `tagger tag` with the given formats and `options`."""
    path, word_count = create_input_file(directory, input_format, word_count)
    output = directory / "output"
    command = [
        TAGGER_EXECUTABLE,
        "tag",
        path,
        "--from",
        input_format.removeprefix("token_"),
        "--to",
        output_format,
        "-o",
        output,
        *options,
    ]
    return measure_command(command, word_count, output)


@cache
def measure_rustling_script(directory: Path, word_count: int) -> float:
    """Return the words per second of rustling_script.py."""
    model, tags = peers.train_rustling_model(load_corpus("ud:en_ewt"))
    model_path, output = directory / "rustling.fb.zst", directory / "output"
    model.save(str(model_path))
    path, word_count = create_input_file(directory, "tokens", word_count)
    script = Path(__file__).with_name("rustling_script.py")
    command = [sys.executable, script, model_path, " ".join(tags), path, output]
    return measure_command(command, word_count, output)


def benchmark_commands(directory: Path) -> None:
    """Print the table for `tagger tag`, using `directory` for scratch files."""

    def compare_with_rustling(word_count: int, *options: str | Path) -> Speeds:
        baseline = measure_rustling_script(directory, word_count)
        return measure_tag_command(directory, word_count, "tokens", "slash", *options), baseline

    def compare_with_tokens(input_format: str, output_format: str, *options: str) -> Speeds:
        speed = measure_tag_command(directory, FILE_WORDS, input_format, output_format, *options)
        return speed, measure_tag_command(directory, FILE_WORDS, "tokens", "slash")

    def compare_thread_counts() -> Speeds:
        two = measure_tag_command(directory, FILE_WORDS, "tokens", "slash", "--jobs", "2")
        one = measure_tag_command(directory, FILE_WORDS, "tokens", "slash", "--jobs", "1")
        return two, one

    print_header(f"`tagger tag`, {FILE_WORDS:,} words", "Words/s", "Beside", "Its words/s", "Ratio")
    script, plain = "a script with rustling's HMM", "tokens to slash"
    print_comparison("Tokens to slash", script, partial(compare_with_rustling, FILE_WORDS))
    print_comparison(
        "Tokens to slash, the HMM alone, trained on EWT's UPOS",
        script,
        lambda: compare_with_rustling(FILE_WORDS, "-m", save_ewt_model(directory)),
    )
    print_comparison(
        f"Tokens to slash, only {UNREPEATED_WORDS:,} words",
        script,
        partial(compare_with_rustling, UNREPEATED_WORDS),
    )
    print_comparison("Raw text to slash", plain, partial(compare_with_tokens, "text", "slash"))
    print_comparison(
        "Raw text to vertical, with lemmas",
        plain,
        partial(compare_with_tokens, "text", "vertical"),
    )
    print_comparison("CoNLL-U to CoNLL-U", plain, partial(compare_with_tokens, "conllu", "conllu"))
    print_comparison(
        "A CSV of texts to CSV",
        plain,
        partial(compare_with_tokens, "csv", "csv", "--text-column", "review"),
    )
    print_comparison(
        "A CSV with a token in each row, to CSV",
        plain,
        partial(compare_with_tokens, "token_csv", "csv"),
    )
    print_comparison("Tokens to slash, `--jobs 2`", "`--jobs 1`", compare_thread_counts)


def benchmark_queries(directory: Path) -> None:
    """Print the table for `tagger search` and `tagger count`, with scratch files in `directory`."""

    def compare_with_tag(columns: str, *arguments: str) -> Speeds:
        path, word_count = create_input_file(directory, "text", FILE_WORDS)
        output = directory / "output.csv"
        command = [TAGGER_EXECUTABLE, *arguments, path, "--from", "text", "-o", output]
        output_format = "columns" if "," in columns else "slash"
        return (
            measure_command(command, word_count, output),
            measure_tag_command(directory, FILE_WORDS, "text", output_format, "--tags", columns),
        )

    print_header(f"Queries, {FILE_WORDS:,} words", "Words/s", "Beside", "Its words/s", "Ratio")
    rows = [
        ("lemma,upos", "search", '[lemma="take"] []{0,3} [upos="NOUN"]'),
        ("upos", "search", '[upos="NOUN"]'),
        ("lemma,upos", "count", "--by", "lemma,upos"),
        ("upos", "count", "--pattern", '[upos="ADJ"] [upos="NOUN"]'),
    ]
    for columns, *arguments in rows:
        measure = partial(compare_with_tag, columns, *arguments)
        print_comparison(f"`{shlex.join(arguments)}`", f"`tag --tags {columns}`", measure)


def benchmark_startup(directory: Path) -> None:
    """Print the startup time with an empty Numba cache in `directory`."""
    print_header("Start-up, with nothing compiled", "Seconds", "`import numpy`, seconds", "Ratio")
    empty_cache = str(directory / "numba")
    title = '`tagger tag --text "Time flies."`'
    with handle_row_errors(title):
        command = [TAGGER_EXECUTABLE, "tag", "--text", "Time flies."]
        tagger_times, numpy_times = [], []
        for _ in range(START_REPEATS):
            tagger_times.append(time_call(run_command, command, NUMBA_CACHE_DIR=empty_cache)[0])
            numpy_times.append(time_call(run_command, [sys.executable, "-c", "import numpy"])[0])
        tagger_time, numpy_time = median(tagger_times), median(numpy_times)
        print_row(title, *map(format_figure, [tagger_time, numpy_time, tagger_time / numpy_time]))


def run() -> None:
    """Print this module's tables."""
    tagger.warm_up()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        benchmark_api(directory)
        benchmark_commands(directory)
        benchmark_queries(directory)
        benchmark_startup(directory)
