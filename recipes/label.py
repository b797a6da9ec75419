"""Label a directory of text with a neural teacher, as input for `recipes.models`.

    python -m recipes.label en texts/en build/labelled

Each .txt file under texts/en becomes a .conllu.xz file in build/labelled/en. Duplicate sentences
are dropped, as are those that overlap a dev or test set, to prevent leakage into the scores.
"""

import argparse
import lzma
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import tagger
from tagger.formats.corpus import read_corpus
from tagger.io.atomic import replace_atomically
from tagger.tokenization.tokenizer import Tokenizer
lazy from recipes.teacher import ChineseTeacher, EnglishTeacher, Word


class Language(NamedTuple):
    """The corpora and the sentence filter's parameters for one language.

    Attributes:
        treebank: The corpus on which the teacher is fine-tuned.
        held_out: The corpora that the labeled text must not overlap.
        unit_pattern: A regular expression for one unit: a word or a character. It excludes
            whitespace and punctuation.
        ngram_size: The number of consecutive units in common that counts as an overlap.
        max_length: The maximum sentence length in units. Longer ones are tables and lists.
    """

    treebank: str
    held_out: list[str]
    unit_pattern: str
    ngram_size: int
    max_length: int


LANGUAGES = {
    "en": Language(
        treebank="ud:en_ewt:train",
        held_out=[
            "ud:en_ewt:dev",
            "ud:en_ewt:test",
            "ud:en_pud:test",
            "ud:en_atis:dev",
            "ud:en_atis:test",
        ],
        unit_pattern=r"\w+",
        ngram_size=8,
        max_length=100,
    ),
    "zh": Language(
        treebank="ud:zh_gsdsimp:train",
        held_out=["ud:zh_gsdsimp:dev", "ud:zh_gsdsimp:test"],
        unit_pattern=r"\w",
        ngram_size=12,
        max_length=200,
    ),
}


class SentenceFilter:
    """Rejects sentences that are duplicates, are too long, or overlap held-out data.

    Args:
        language: The filter's parameters.
        held_out: The held-out sentences.
    """

    def __init__(self, language: Language, held_out: Iterable[str]) -> None:
        self._language = language
        self._held_out_ngrams = {
            ngram for sentence in held_out for ngram in self._extract_ngrams(sentence)
        }
        self._seen: set[str] = set()

    def should_keep(self, sentence: str) -> bool:
        """Return whether `sentence` passes the filter, and record it as seen."""
        if sentence in self._seen or len(self._split_units(sentence)) > self._language.max_length:
            return False
        self._seen.add(sentence)
        return self._held_out_ngrams.isdisjoint(self._extract_ngrams(sentence))

    def _split_units(self, sentence: str) -> list[str]:
        return re.findall(self._language.unit_pattern, sentence.lower())

    def _extract_ngrams(self, sentence: str) -> set[tuple[str, ...]]:
        """Return the n-grams of units. A sentence shorter than `ngram_size` is a single n-gram."""
        units, size = self._split_units(sentence), self._language.ngram_size
        return {
            tuple(units[start : start + size]) for start in range(max(len(units) - size, 0) + 1)
        }


def read_tagged_sentences(corpus: str) -> Iterator[list[tuple[str, str, str]]]:
    """Yield each sentence of `corpus` as a list of (word, UPOS, XPOS)."""
    for tagged in read_corpus(corpus):
        upos, xpos = tagged.tags["upos"].strings(), tagged.tags["xpos"].strings()
        yield from tagged.batch.by_sentence(
            list(zip(tagged.batch.words(), upos, xpos, strict=True))
        )


def read_sentences(corpora: Iterable[str]) -> Iterator[str]:
    """Yield each sentence of `corpora` as space-separated words."""
    for corpus in corpora:
        for tagged in read_corpus(corpus):
            yield from map(" ".join, tagged.batch.by_sentence(tagged.batch.words()))


def split_sentences(text: str, tokenizer: Tokenizer, language: str, lines: bool) -> list[str]:
    """Split `text` into sentences for the teacher.

    Args:
        text: Running text.
        tokenizer: The tokenizer of `language`.
        language: "en" or "zh".
        lines: Whether each line is one sentence.

    Returns:
        For English, space-separated words. For Chinese, the original text without line breaks.
    """
    tokenized = tokenizer.tokenize_text(text, lines)
    if language == "en":
        return [" ".join(words) for words in tokenized.batch.by_sentence(tokenized.batch.words())]
    surface = tokenized.surface
    assert surface is not None
    offsets = tokenized.batch.sentences
    spans = zip(surface.starts[offsets[:-1]], surface.ends[offsets[1:] - 1], strict=True)
    # Chinese lines wrap at any character, so a line break is not a space.
    return ["".join(text[start:end].splitlines()) for start, end in spans]


def map_output_paths(text_directory: Path, output_directory: Path) -> dict[Path, Path]:
    """Choose an output path for each .txt file under `text_directory`.

    Args:
        text_directory: The directory to search, recursively.
        output_directory: The directory for the labeled files.

    Returns:
        A mapping from output path to input path.

    Raises:
        SystemExit: If there is no .txt file, one is not UTF-8, or two have the same output path.
    """
    outputs: dict[Path, Path] = {}
    for path in sorted(path for path in text_directory.rglob("*") if path.is_file()):
        if path.suffix.lower() != ".txt":
            print(f"skipping {path}, which is not a .txt file", file=sys.stderr)
            continue
        name = "-".join(path.relative_to(text_directory).with_suffix("").parts)
        output = output_directory / f"{name}.conllu.xz"
        if output in outputs:
            sys.exit(f"{outputs[output]} and {path} have the same output path {output}; rename one")
        try:
            path.read_text("utf-8")  # Fail before fine-tuning, which takes about 15 minutes.
        except UnicodeDecodeError as error:
            sys.exit(f"{path} is not UTF-8: {error}")
        outputs[output] = path
    if not outputs:
        sys.exit(f"{text_directory} is not a directory that contains .txt files")
    return outputs


def write_conllu(sentences: Iterable[Iterable[tuple[str, str, str, str]]], path: Path) -> None:
    """Write `sentences` of (word, UPOS, XPOS, MISC) to `path` as xz-compressed CoNLL-U."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        replace_atomically(path) as temporary_path,
        lzma.open(temporary_path, "wt", encoding="utf-8") as out,
    ):
        for words in sentences:
            for number, (word, upos, xpos, misc) in enumerate(words, 1):
                out.write(f"{number}\t{word}\t_\t{upos}\t{xpos}\t_\t_\t_\t_\t{misc}\n")
            out.write("\n")


def parse_arguments() -> argparse.Namespace:
    """Parse the command line."""
    parser = argparse.ArgumentParser("python -m recipes.label", description=__doc__.split("\n")[0])
    parser.add_argument("language", choices=LANGUAGES)
    parser.add_argument("texts", type=Path, help="a directory of UTF-8 .txt files")
    parser.add_argument("labelled", type=Path, help="the directory in which to write en/ or zh/")
    parser.add_argument("--lines", action="store_true", help="each line is one sentence")
    parser.add_argument("--treebank", help="fine-tune on this corpus instead of the default")
    parser.add_argument("--encoder", help="another Hugging Face model, by name or directory")
    parser.add_argument(
        "--held-out",
        action="append",
        default=[],
        metavar="CORPUS",
        help="an additional tagged corpus whose sentences are excluded",
    )
    return parser.parse_args()


def main() -> None:
    """Fine-tune a teacher, and label the files that the command line names."""
    args = parse_arguments()
    language = LANGUAGES[args.language]
    outputs = map_output_paths(args.texts, args.labelled / args.language)
    sentence_filter = SentenceFilter(language, read_sentences(language.held_out + args.held_out))
    tokenizer = tagger.load(args.language).tokenizer

    treebank = read_tagged_sentences(args.treebank or language.treebank)
    corpus = [[Word(*row) for row in rows] for rows in treebank]
    teacher = (EnglishTeacher if args.language == "en" else ChineseTeacher)(corpus, args.encoder)
    for output, path in outputs.items():
        sentences = split_sentences(
            path.read_text("utf-8-sig"), tokenizer, args.language, args.lines
        )
        labeled = teacher.label_sentences(list(filter(sentence_filter.should_keep, sentences)))
        if labeled:
            write_conllu(labeled, output)
        print(f"{output}: {len(labeled):,} of {len(sentences):,} sentences")


if __name__ == "__main__":
    try:
        main()
    except tagger.InputError as error:
        sys.exit(str(error))
