"""End-to-end accuracy on running text, scored by `udeval`, the CoNLL 2018 shared task's scorer."""

import io
import re
import tempfile
from pathlib import Path

from xopen import xopen

import tagger
from benchmarks.common import (
    BUNDLED_TESTS,
    TREEBANKS,
    get_training_split,
    get_treebank_files,
    handle_row_errors,
    print_header,
    print_row,
    train_on_treebank,
)
from benchmarks.peers import import_peer
from benchmarks.texts import SENTENCES_PER_PARAGRAPH
from tagger.api.file_tagging import FileTagger
from tagger.formats.registry import LiteralText

METRICS = ("Words", "Sentences", "UPOS")
PARAGRAPH_COMMENT = re.compile("^# new(par|doc).*\n", re.MULTILINE)


def read_conllu_sentences(name: str, split: str) -> list[str]:
    """Return the CoNLL-U lines of each sentence of a treebank's split, as one string."""
    sentences = []
    for path in get_treebank_files(name, split):
        with xopen(path, encoding="utf-8") as file:
            sentences += file.read().strip().split("\n\n")
    return sentences


def build_running_text(sentences: list[str]) -> str:
    """Join the `# text` comments of CoNLL-U `sentences` into paragraphs.

    The treebank's paragraph marks are used if their number is plausible. Otherwise a paragraph is
    `SENTENCES_PER_PARAGRAPH` sentences.
    """
    paragraph_starts = [bool(PARAGRAPH_COMMENT.search(sentence)) for sentence in sentences]
    if not 5 < sum(paragraph_starts) < 0.6 * len(sentences):
        paragraph_starts = [index % SENTENCES_PER_PARAGRAPH == 0 for index in range(len(sentences))]
    text = ""
    for sentence, is_start in zip(sentences, paragraph_starts, strict=True):
        text += "\n\n" if is_start else " "
        text += re.search("^# text = ?(.*)", sentence, re.MULTILINE)[1]
    return text


def tag_to_conllu(model: tagger.Tagger, text: str) -> str:
    """Return the output of `tagger tag --to conllu-tree` for `text`."""
    out = io.BytesIO()
    file_tagger = FileTagger(model, tagger.ReadOptions("text"), "conllu-tree")
    file_tagger.to_stream([LiteralText(text)], out)
    return out.getvalue().decode()


def compute_f1_scores(model: tagger.Tagger, name: str) -> list[float]:
    """Return `METRICS` on the treebank's test split, using the text in its test.txt if present."""
    udeval = import_peer("udtools.udeval")
    sentences = read_conllu_sentences(name, "test")
    text_file = get_treebank_files(name, "test")[0].with_name("test.txt")
    text = text_file.read_text("utf-8") if text_file.exists() else build_running_text(sentences)
    gold = udeval.load_conllu(io.StringIO("\n\n".join(sentences) + "\n\n"), name, {})
    predicted = udeval.load_conllu(io.StringIO(tag_to_conllu(model, text)), "the output", {})
    result = udeval.evaluate(gold, predicted)
    return [100 * result[metric].f1 for metric in METRICS]


def train_on_single_sentence_documents(name: str) -> tagger.Tagger:
    """Train on a treebank with `# newdoc` before each sentence, as some treebanks are published."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "train.conllu")
        with open(path, "w", encoding="utf-8") as file:
            for sentence in read_conllu_sentences(name, "train"):
                file.write("# newdoc\n" + PARAGRAPH_COMMENT.sub("", sentence) + "\n\n")
        return tagger.train(path)


def run() -> None:
    """Print this module's table."""
    print_header("Test", "Model", *(f"{metric} F1" for metric in METRICS))
    for language, name in BUNDLED_TESTS:
        with handle_row_errors(f"{name}, with `{language}`"):
            print_row(name, f"`{language}`", *compute_f1_scores(tagger.load(language), name))
    for name in TREEBANKS:
        with handle_row_errors(name):
            print_row(
                name,
                f"trained on {get_training_split(name)}",
                *compute_f1_scores(train_on_treebank(name), name),
            )
    name = "af_afribooms"
    with handle_row_errors(f"{name}, with `# newdoc`"):
        model = train_on_single_sentence_documents(name)
        print_row(
            name, "trained with `# newdoc` before each sentence", *compute_f1_scores(model, name)
        )
