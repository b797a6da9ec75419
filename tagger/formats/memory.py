"""Corpora that are Python objects: sentences of (word, tag) or of (word, upos, xpos)."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from tagger.core.batch import Batch, Offsets, Tagged, Tags, Tokenized, compute_offsets
from tagger.core.columns import TAG_COLUMNS, Column
from tagger.core.errors import InputError
from tagger.core.parallel import group_by_size
from tagger.core.strings import StringArray
from tagger.corpora.nltk_corpora import TRACE_TAG
from tagger.formats.shared.chunks import ParsedChunk
from tagger.formats.shared.format import ParseTask, ParseTasks, check_lengths
from tagger.formats.shared.string_columns import take_strings
from tagger.formats.shared.values import UNNAMED_COLUMN, parse_tag, quote_value
from tagger.io.streams import BOM

WORDS_PER_BATCH = 100_000
_TAGGED_HINT = "a corpus is sentences like [('Dogs', 'NOUN'), ('bark', 'VERB')]"
_UNTAGGED_HINT = "untagged text is either strings or lists of words, such as ['Dogs', 'bark']"


class ListChunk(ParsedChunk):
    """A chunk whose words and tags are already flat lists of Python strings.

    `lengths` has the number of words in each sentence, and `lines` each word's line in `source`.
    """

    def __init__(
        self,
        words: Sequence[str],
        lengths: Sequence[int],
        tags: dict[Column, Sequence[str | None]],
        has_named_columns: bool = False,
        source: str | None = None,
        lines: Offsets | None = None,
    ) -> None:
        cells = StringArray.from_strings(words)
        if (cells.chars == ord(BOM)).any():
            cells = StringArray.from_strings([word.replace(BOM, "") for word in words])
        self.tags, self.has_named_columns = tags, has_named_columns
        batch = Batch(*cells, compute_offsets(lengths))
        super().__init__(Tokenized(batch, source=source, lines=lines))

    def get_gold_tags(self, columns: Collection[Column]) -> Tagged:
        tags = {}
        for column, strings in self.tags.items():
            names, ids = Tags.from_strings(strings)
            check_lengths(self.words, take_strings([*names, ""], ids), column)
            parsed_names = [parse_tag(name.replace(BOM, "")) for name in names]
            parsed = Tags.from_strings([*parsed_names, None])
            tags[column] = Tags(parsed.names, parsed.ids[ids])
        return self.words.with_tags(tags)


def iter_tasks(sentences: Iterable[Any], source: str | None = None) -> ParseTasks:
    """Yield a task for each batch of tagged `sentences`. `source` names them in errors."""
    for group in group_by_size(filter(len, map(_to_sequence, sentences)), len, WORDS_PER_BATCH):
        yield ParseTask(sum(map(len, group)), partial(_parse_sentences, group, source))


def peek_first(source: Any) -> tuple[Any, Iterator[Any]]:
    """Look at the first item of `source` without consuming it.

    Args:
        source: An iterable, or a single name, which counts as a list of one.

    Returns:
        The first item, or `()` if there is none, and an iterator that starts with it.

    Raises:
        TypeError: If `source` is neither a name nor an iterable.
    """
    if isinstance(source, (str, os.PathLike)):
        source = [source]
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise TypeError(f"expected a path, a name or sentences, not {type(source).__name__}")
    items = iter(source)
    first = next(items, ())
    return first, chain([first], items)


def iter_token_batches(sentences: Iterable[Any]) -> Iterator[Batch]:
    """Yield `sentences`, which are lists of words, as batches. Any tags are dropped."""
    sequences = (_to_sequence(sentence, _UNTAGGED_HINT) for sentence in sentences)
    for group in group_by_size(filter(len, sequences), len, WORDS_PER_BATCH):
        if isinstance(group[0][0], (tuple, list)):
            yield _parse_sentences(group, None).words.batch
        else:
            words = _check_types(list(chain.from_iterable(group)), (str,), "a word", _UNTAGGED_HINT)
            yield ListChunk(words, [*map(len, group)], {}).words.batch


def check_text(item: Any) -> str:
    """Return `item` as a `str`. Raise an InputError if it is not one."""
    return str(_check_types([item], (str,), "a text", _UNTAGGED_HINT)[0])


def _to_sequence(sentence: Any, hint: str = _TAGGED_HINT) -> Sequence[Any]:
    if isinstance(sentence, (list, tuple)):
        return sentence
    if isinstance(sentence, (str, bytes, dict)) or not isinstance(sentence, Iterable):
        raise InputError(f"found {quote_value(sentence)} in place of a sentence; {hint}")
    return list(sentence)


def _parse_sentences(sentences: list[Sequence[Any]], source: str | None) -> ParsedChunk:
    tokens = list(chain.from_iterable(sentences))
    _check_types(tokens, (tuple, list, np.ndarray), "a word with its tag")
    width = len(tokens[0])
    if width not in (2, 3) or len(set(map(len, tokens))) > 1:
        invalid = next(token for token in tokens if len(token) != width or width not in (2, 3))
        expected = "all (word, tag) or all (word, upos, xpos)"
        raise InputError(f"found {quote_value(invalid)}, but the tokens must be {expected}")
    values = list(chain.from_iterable(tokens))
    columns = TAG_COLUMNS if width == 3 else (UNNAMED_COLUMN,)
    tags: dict[Column, Sequence[str | None]] = {
        column: _check_types(values[index::width], (str, type(None)), "a tag")
        for index, column in enumerate(columns, 1)
    }
    if TRACE_TAG in tags[columns[-1]]:
        sentences = [[token for token in words if token[-1] != TRACE_TAG] for words in sentences]
        sentences = [*filter(None, sentences)]
        return _parse_sentences(sentences, source) if sentences else ListChunk([], [], {})
    words = _check_types(values[::width], (str,), "a word")
    return ListChunk(words, [*map(len, sentences)], tags, width == 3, source)


def _check_types(
    values: list[Any], types: tuple[type, ...], description: str, hint: str = _TAGGED_HINT
) -> list[Any]:
    if not all(issubclass(value_type, types) for value_type in set(map(type, values))):
        invalid = next(value for value in values if not isinstance(value, types))
        raise InputError(f"found {quote_value(invalid)} in place of {description}; {hint}")
    return values
