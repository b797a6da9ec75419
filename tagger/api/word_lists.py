"""Converting the caller's lists of words to batches, and tagging them on threads."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from tagger.core.batch import Batch
from tagger.core.parallel import map_in_threads, pause_garbage_collector, split_by_size

Words = Iterable[str]

_WORDS_PER_TASK = 10_000  # Amortizes thread dispatch and fits in the L2 cache.
CHARS_PER_GROUP = 5 * _WORDS_PER_TASK  # The approximate size of a full group, as raw text.


def convert_to_list[Item](items: Iterable[Item]) -> list[Item]:
    """Return `items` as a list, or raise `TypeError` if it is a string."""
    if type(items) is list:
        return items
    if isinstance(items, str | bytes):
        raise TypeError("expected a list of words, but got a string: use tag_text for running text")
    return list(items)


def group_sentences(sentences: Iterable[Words]) -> list[list[Sequence[str]]]:
    """Split `sentences` into groups that are each one task for a thread."""
    sequences: list[Any] = convert_to_list(sentences)
    if not set(map(type, sequences)) <= {list, tuple}:
        sequences = list(map(convert_to_list, sequences))
    return split_by_size(sequences, map(len, sequences), _WORDS_PER_TASK)


def build_batch(sentences: Sequence[Sequence[str]]) -> Batch:
    """Return the batch of `sentences`, or raise `TypeError` if a word is not a string."""
    try:
        return Batch.from_sentences(sentences)
    except TypeError:
        for word in chain.from_iterable(sentences):
            if not isinstance(word, str):
                raise TypeError(f"words must be strings, but one is {word!r:.60}") from None
        raise


def map_chunks[Chunk, Item](task: Callable[[Chunk], list[Item]], chunks: list[Chunk]) -> list[Item]:
    """Run `task` on `chunks` in threads, and concatenate the results in order."""
    with pause_garbage_collector():
        if len(chunks) == 1:
            return task(chunks[0])
        return list(chain.from_iterable(map_in_threads(task, chunks)))
