"""The interfaces between a format and the tagging pipeline.

A format's `read_chunks` splits a `TextStream` into `ParseTask`s. Any worker parses one into a
`ParsedChunk`, which has the words and any gold tags. After annotation, a `Writer` either has the
chunk rewrite the tags in its own text, or serializes the words in another format.

A column is a kind of annotation, such as `upos`. A metadata field is any other value of the input,
such as an id. A reader that has metadata provides it twice: `ParseTask` has the names, which a
table's header needs before any chunk is parsed, and `ParsedChunk.get_metadata` has the values.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tagger.core.batch import Offsets, Tagged, Tags, Tokenized
from tagger.core.columns import BLANK, TAG_COLUMNS, Column
from tagger.core.strings import StringArray
from tagger.formats.options import ReadOptions
from tagger.formats.shared.chunks import ParsedChunk, Writer
from tagger.formats.shared.metadata import FieldNames
from tagger.formats.shared.values import build_word_error, quote_value
from tagger.io.streams import EncodingFinder, TextStream

MAX_WORD_CHARS = 1000
MAX_TAG_CHARS = 200


class TextTokenizer(Protocol):
    """The methods of `Tokenizer` that readers use, without importing that higher layer."""

    def tokenize_text(self, text: str, lines: bool = False) -> Tokenized: ...

    def tokenize_texts(self, texts: Sequence[str]) -> tuple[Tokenized, Offsets]: ...

    def find_chunk_end(self, text: str) -> int: ...


class ReadContext(NamedTuple):
    """What a reader needs besides the text.

    Attributes:
        options: The user's options.
        tokenizer: The model's tokenizer. It also selects the mode: with a tokenizer the input is
            read for tagging, and with None as a tagged corpus. A reader sets it to None in the copy
            that it gives a `ParseTask`, so a `ParsedChunk` cannot infer the mode from it.
        tag_sets: The model's tags in each part-of-speech column.
        prefers_corpus: Whether `open_input` drops `tokenizer` if the input is a tagged corpus.
    """

    options: ReadOptions
    tokenizer: TextTokenizer | None = None
    tag_sets: Mapping[Column, frozenset[str]] = frozendict()
    prefers_corpus: bool = False

    def are_model_tags(self, values: Collection[str | None]) -> bool:
        """Whether all non-blank `values` are in one of the model's tag sets."""
        tags = set(values) - {None, "", BLANK}
        return any(tags <= tag_set for tag_set in self.tag_sets.values())


class ParseTask(NamedTuple):
    """A chunk that any thread or process can parse. It is picklable, and holds no model.

    Attributes:
        size: The amount of work, in characters of running text. It decides whether the chunk gets
            a worker thread.
        parser: Parses the chunk.
        needs_tokenizer: Whether `parser` takes the tokenizer as its argument.
        field_names: The metadata fields that every chunk of this input has.
        scan_fields: Returns this chunk's other metadata fields. If None, the input has no others,
            and only its first task is read for the output's header.
        field_types: The Arrow field of each metadata field that has a type other than text.
    """

    size: int
    parser: Callable[..., ParsedChunk]
    needs_tokenizer: bool = False
    field_names: FieldNames = frozendict()
    scan_fields: Callable[[], FieldNames] | None = None
    field_types: Mapping[str, Any] = frozendict()

    def get_field_names(self) -> FieldNames:
        """Return the names of the chunk's metadata fields, without parsing its words."""
        return {**self.field_names, **(self.scan_fields() if self.scan_fields else {})}

    def parse_chunk(self, tokenizer: TextTokenizer | None = None) -> ParsedChunk:
        """Parse the chunk. `tokenizer` is required if `needs_tokenizer` is set."""
        return self.parser(tokenizer) if self.needs_tokenizer else self.parser()


ParseTasks = Iterator[ParseTask]


class Format(NamedTuple):
    """An entry of `registry.FORMATS`.

    Attributes:
        name: The value of `--from` or `--to` that selects it.
        extensions: The file extensions that select it. The first is used to name outputs.
        read_chunks: Splits an input into tasks, if the format can be read.
        writer_class: Serializes tagged words, if the format can be written.
        matches_format: Tests the first lines of a tagged corpus, and is not used to detect an
            input to tag. If None, the format cannot be read as a corpus.
        column_options: The keys of `ReadOptions.columns` that its reader supports.
        is_default_output: Whether an input in this format is written in it by default.
        find_encoding: Returns the encoding that an input's first bytes declare, if any.
        is_binary: Whether it is read through `open_seekable`, and written through `TableStream`.
    """

    name: str
    extensions: tuple[str, ...]
    read_chunks: Callable[[TextStream, ReadContext], ParseTasks] | None = None
    writer_class: type[Writer] | None = None
    matches_format: Callable[[list[str], ReadOptions], bool] | None = None
    column_options: Collection[str] = ()
    is_default_output: bool = False
    find_encoding: EncodingFinder | None = None
    is_binary: bool = False


def check_lengths(words: Tokenized, cells: StringArray, column: str) -> None:
    """Check the length of each word's cell.

    Args:
        words: The words, which give the error its source and line.
        cells: One cell for each word.
        column: The column that `cells` belong to, or "word".

    Raises:
        InputError: If a tag exceeds `MAX_TAG_CHARS`, or another value `MAX_WORD_CHARS`.
    """
    kind, limit = ("tag", MAX_TAG_CHARS) if column in TAG_COLUMNS else (column, MAX_WORD_CHARS)
    long_indices = np.flatnonzero(cells.lengths > limit)
    if len(long_indices):
        text = cells.get_string(long_indices[0])
        problem = f"the {kind} {quote_value(text)} has {len(text):,} characters"
        raise build_word_error(words, long_indices[0], f"{problem}; the limit is {limit:,}")


def attach_tags(
    words: Tokenized, cells: Mapping[Column, StringArray], parse_cell: Callable[[str], str | None]
) -> Tagged:
    """Attach the gold tags in `cells` to `words`.

    Args:
        words: The words of a chunk.
        cells: For each column, one cell per word.
        parse_cell: Returns the tag in a cell, or None. It is called once per distinct cell.

    Returns:
        The tagged words.

    Raises:
        InputError: If a cell is too long.
    """
    tags: dict[Column, Tags] = {}
    for column, column_cells in cells.items():
        check_lengths(words, column_cells, column)
        tags[column] = column_cells.to_tags(parse_cell)
    return words.with_tags(tags)
