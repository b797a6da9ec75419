"""Starting the compiler at once for an input that is known to be large."""

import os
from collections.abc import Callable

from tagger.core.batch import Batch
from tagger.core.jit import expect_work, is_compiling
from tagger.formats.plain_text import LINES, TEXT, TOKENS
from tagger.formats.registry import OpenedInput
from tagger.tokenization.tokenizer import Tokenizer

SAMPLE_TEXT = "We can't warm up the cafe\u0301's zorbles. That still works well."
_SECONDS_PER_CHAR = 40e-6  # The sum of the kernels' costs, from running text to tags and lemmas.
_MAX_BYTES_PER_CHAR = 3  # In UTF-8, except for rare characters.


def estimate_min_char_count(opened: OpenedInput) -> int:
    """Return a lower bound on the characters of a plain text file, or 0 for any other input."""
    path = opened.stream.path
    if opened.format not in (TEXT, LINES, TOKENS) or path is None or not os.path.isfile(path):
        return 0
    return os.path.getsize(path) // _MAX_BYTES_PER_CHAR


def prepare_for_input(
    char_count: int, annotate: Callable[[Batch], object], tokenizer: Tokenizer | None = None
) -> None:
    """If the input is worth compiling for, queue its kernels so that they compile in parallel.

    A kernel is queued by its first call. The input's own first call would wait for one kernel
    before it reached the next, so a sample that is too small to wait is tagged first.

    Args:
        char_count: A lower bound on the input's size, in characters of running text.
        annotate: Tags a batch as the input will be tagged.
        tokenizer: The tokenizer that will split the input, or None if it is tokenized.
    """
    if not expect_work(char_count * _SECONDS_PER_CHAR):
        return
    if tokenizer:
        batch = tokenizer.tokenize_text(SAMPLE_TEXT).batch
    else:
        batch = Batch.from_sentences([SAMPLE_TEXT.split()])
    if is_compiling():  # With a warm cache, this would only unpack stages that may be unused.
        annotate(batch)
