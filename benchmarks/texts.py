"""Inputs for the speed benchmarks, in several formats. No model was trained on them."""

import csv
import io
from functools import cache
from itertools import batched, cycle
from pathlib import Path

from nltk.tokenize.treebank import TreebankWordDetokenizer

from benchmarks.common import Sentences, count_words, load_corpus, strip_tags

SENTENCES_PER_PARAGRAPH = 5
_HEADERS = frozendict(csv="id,review,stars\n", token_csv="sentence_id,token_id,word\n")


@cache
def load_brown() -> Sentences:
    """Return the untagged sentences of the Brown corpus."""
    return strip_tags(load_corpus("nltk:brown"))


def split_brown(part_count: int, sentence_count: int | None = None) -> list[Sentences]:
    """Split Brown into `part_count` equal parts, each truncated to `sentence_count` sentences."""
    step = len(load_brown()) // part_count
    parts = []
    for index in range(part_count):
        part = load_brown()[index * step : (index + 1) * step]
        parts.append(part[:sentence_count])
    return parts


def load_english_sentences() -> Sentences:
    """Return 1.4 million words: Brown and CoNLL-2000."""
    conll = load_corpus("nltk:conll2000") + load_corpus("nltk:conll2000", "test")
    return load_brown() + strip_tags(conll)


def group_sentences[Item](
    sentences: list[Item], sentence_count: int = SENTENCES_PER_PARAGRAPH
) -> list[list[Item]]:
    """Split `sentences` into consecutive groups of `sentence_count`."""
    return [list(batch) for batch in batched(sentences, sentence_count, strict=False)]


@cache
def _detokenize_words(words: tuple[str, ...]) -> str:
    return TreebankWordDetokenizer().detokenize(list(words))


def detokenize_sentences(sentences: Sentences) -> list[str]:
    """Return each sentence as ordinary text, with no space before punctuation."""
    return [_detokenize_words(tuple(words)) for words in sentences]


def format_tokens(sentences: Sentences) -> str:
    """Return one line of space-separated words per sentence."""
    return "".join(" ".join(words) + "\n" for words in sentences)


def format_text(sentences: Sentences) -> str:
    """Return running text, with a blank line between paragraphs."""
    return "\n\n".join(
        " ".join(group) for group in group_sentences(detokenize_sentences(sentences))
    )


def format_csv(sentences: Sentences) -> str:
    """Return CSV rows with the columns id, review and stars. Each review is a paragraph."""
    lines = []
    for index, group in enumerate(group_sentences(detokenize_sentences(sentences))):
        review = " ".join(group).replace('"', '""')
        lines.append(f'{index},"{review}",{index % 4 + 1}\n')
    return "".join(lines)


def format_token_rows(sentences: Sentences, first_id: int) -> str:
    """Return a CSV row for each word: a sentence id from `first_id`, a token id and the word."""
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    for sentence_id, words in enumerate(sentences, first_id):
        writer.writerows((sentence_id, token_id, word) for token_id, word in enumerate(words, 1))
    return file.getvalue()


def format_conllu(sentences: Sentences) -> str:
    """Return CoNLL-U with comments and dummy annotations, so that it is as long as a treebank."""
    other_fields = "_\t_\tNumber=Sing|Person=3\t1\tnsubj\t1:nsubj\t_"
    lines = []
    for index, words in enumerate(sentences):
        lines.append(f"# sent_id = benchmark-{index}\n# text = {' '.join(words)}\n")
        for position, word in enumerate(words, 1):
            lines.append(f"{position}\t{word}\t{word.lower()}\t{other_fields}\n")
        lines.append("\n")
    return "".join(lines)


def write_input_file(path: Path, file_format: str, word_count: int) -> int:
    """Write English text to `path`, repeating it as needed.

    Args:
        path: The output file.
        file_format: "tokens", "text", "conllu", "csv" for a text in each row, or "token_csv" for a
            token in each row.
        word_count: The minimum number of words.

    Returns:
        The number of words written.
    """
    formatters = {
        "tokens": format_tokens,
        "text": format_text,
        "csv": format_csv,
        "conllu": format_conllu,
    }
    blocks = group_sentences(load_english_sentences(), 10 * SENTENCES_PER_PARAGRAPH)
    rendered = {}
    written_count = sentence_count = 0
    with open(path, "w", encoding="utf-8") as file:
        file.write(_HEADERS.get(file_format, ""))
        for index in cycle(range(len(blocks))):
            if file_format == "token_csv":  # Its sentence ids differ in each repetition.
                rendered[index] = format_token_rows(blocks[index], sentence_count + 1)
            elif index not in rendered:
                rendered[index] = formatters[file_format](blocks[index])
            file.write(rendered[index])
            sentence_count += len(blocks[index])
            if file_format == "text":
                file.write("\n\n")
            written_count += count_words(blocks[index])
            if written_count >= word_count:
                break
    return written_count


def load_chinese_text(split: str) -> str:
    """Return one split of GSDSimp as running text."""
    sentences = ["".join(words) for words in strip_tags(load_corpus("ud:zh_gsdsimp", split))]
    return "\n\n".join("".join(group) for group in group_sentences(sentences))
