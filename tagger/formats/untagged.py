"""Reading the words of any input, with the same format detection as file tagging."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from tagger.core.batch import Batch
from tagger.core.errors import UsageError
from tagger.core.parallel import group_by_size
from tagger.corpora.sources import FileName, resolve_input_files
from tagger.formats import memory
from tagger.formats.options import DEFAULT_OPTIONS, ReadOptions
from tagger.formats.registry import LiteralText, open_input
from tagger.formats.shared.format import ReadContext, TextTokenizer
from tagger.io.streams import CHUNK_SIZE, ProgressCallback, Source


def read_untagged(
    source: Any,
    tokenizer: TextTokenizer,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: ProgressCallback | None = None,
) -> Iterator[Batch]:
    """Read the words of `source`, and ignore any tags.

    Args:
        source: A single string or `Path` is a name, as for `read_corpus`. In any iterable, a `Path`
            is a name, a string is a text, and a list is the words of a sentence.
        tokenizer: Splits running text into sentences and words.
        options: The user's options for reading the input.
        progress: Called with the number of bytes in each block that is read.

    Returns:
        An iterator over non-empty batches of sentences.

    Raises:
        UsageError: If the first string of an iterable is the name of a file.
        InputError: If an input is missing or malformed.
    """
    first, items = memory.peek_first(source)
    inputs: Iterable[Source]
    if isinstance(source, str) or isinstance(first, (os.PathLike, FileName)):
        inputs = [file for name in items for file in resolve_input_files(name, "train")]
    elif isinstance(first, str):
        if os.path.isfile(first):
            raise UsageError(
                f"strings in a list are texts, but {first!r} is a file's name: give it as a Path"
            )
        groups = group_by_size(
            map(memory.check_text, items), lambda text: len(text) + 1, CHUNK_SIZE
        )
        inputs = (LiteralText("\n\n".join(group)) for group in groups)
    else:
        return memory.iter_token_batches(items)
    context = ReadContext(options, tokenizer)
    tasks = (task for item in inputs for task in open_input(item, context, progress).tasks)
    batches = (task.parse_chunk(tokenizer).words.batch for task in tasks)
    return (batch for batch in batches if batch.word_count)
