"""Parsing and annotating the chunks of any number of inputs, on threads or on a cluster.

What happens to an annotated chunk is up to a `ChunkConsumer`. A `Writer` is one, and serializes it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from tagger.api.languages import detect_language_mismatch
from tagger.api.large_inputs import estimate_min_char_count, prepare_for_input
from tagger.api.tagger import Decoding, Tagger
from tagger.core.batch import Tagged, Tokenized
from tagger.core.columns import TAG_COLUMNS, Column
from tagger.core.logging import log_warning
from tagger.core.parallel import Mapper, map_in_threads
from tagger.formats.options import ReadOptions
from tagger.formats.registry import OpenedInput
from tagger.formats.shared.chunks import ParsedChunk
from tagger.formats.shared.format import ParseTask, ReadContext

# Receives one input's results, in order. Its context is exited after the last of them.
type ResultSink = AbstractContextManager[Callable[[Any], object]]
# The flag is True if the task's result must be delivered before any more input is read.
type _MapperItem = tuple[ParseTask, ChunkConsumer, bool]

_MIN_THREADED_CHARS = 20_000  # A smaller chunk does not amortize thread dispatch.


class ChunkConsumer(Protocol):
    """Turns each annotated chunk into a result, on a worker. Both must be picklable."""

    def select_words(
        self, chunk: ParsedChunk, model_columns: Sequence[Column]
    ) -> tuple[Tokenized, Sequence[Column]]:
        """Return the words to annotate, and the columns to predict if the user names none."""

    def consume_chunk(self, chunk: ParsedChunk, tagged: Tagged) -> object:
        """Return the result for `chunk`, given its annotated words."""


def build_read_context(tagger: Tagger, options: ReadOptions) -> ReadContext:
    """Return the context in which `open_input` reads an input that `tagger` will annotate."""
    columns = [column for column in tagger.columns if column in TAG_COLUMNS]
    tag_sets = {column: frozenset(tagger.tag_set(column)) for column in columns}
    return ReadContext(options, tagger.tokenizer, tag_sets)


@dataclass(frozen=True)
class ChunkTagger:
    """A model and the parsed options for annotating with it. It is sent to every worker.

    Attributes:
        tagger: The model.
        columns: The columns that the user named. If empty, the consumer selects them.
        decode: The decoding algorithm.
        confidence: Whether to compute each tag's probability.
        thread_count: The number of threads, or None for the default of `map_in_threads`.
    """

    tagger: Tagger
    columns: tuple[Column, ...] = ()
    decode: Decoding = "viterbi"
    confidence: bool = False
    thread_count: int | None = None

    def __call__(self, item: _MapperItem) -> tuple[Any, int, str | None]:
        """Process one chunk. Return the consumer's result, the word count and any warning."""
        task, consumer, _ = item
        chunk = task.parse_chunk(self.tagger.tokenizer)
        words, default_columns = consumer.select_words(chunk, self.tagger.columns)
        columns = self.columns or default_columns
        predicted = self.tagger.annotate(words.batch, columns, self.decode, self.confidence)
        uses_model = columns or task.needs_tokenizer
        warning = detect_language_mismatch(self.tagger, words.batch) if uses_model else None
        tagged = words.with_tags(predicted.tags, predicted.confidence)
        return consumer.consume_chunk(chunk, tagged), words.batch.word_count, warning

    def tag_inputs(
        self,
        inputs: Iterable[tuple[OpenedInput, ChunkConsumer, ResultSink]],
        mapper: Mapper | None = None,
    ) -> int:
        """Annotate every chunk of `inputs`, and pass the results to their sinks in order.

        All inputs share one call of `mapper`, so several files are processed at once. One sink is
        open at a time, and an error in an input does not reach the sinks of earlier inputs.

        Args:
            inputs: Each input, with the consumer of its chunks and the sink for their results.
            mapper: Replaces the thread pool. It must iterate over its items on the calling thread.

        Returns:
            The number of words annotated.
        """
        # For each chunk in flight, the calls that must wait until its result has been delivered.
        deferred_calls: deque[list[Callable[[], None]]] = deque()
        sink_stack = ExitStack()
        deliver_result: Callable[[Any], object]

        def open_sink(sink: ResultSink) -> None:
            nonlocal deliver_result
            deliver_result = sink_stack.enter_context(sink)

        def call_in_order(function: Callable[[], None]) -> None:
            if deferred_calls:
                deferred_calls[-1].append(function)
            else:
                function()

        def iter_items() -> Iterator[_MapperItem]:
            char_count = 0
            for opened, consumer, sink in inputs:
                stream, _, tasks = opened
                call_in_order(partial(open_sink, sink))
                min_char_count = estimate_min_char_count(opened)
                for task in tasks:
                    char_count += task.size
                    if is_local:
                        self._prepare_for_input(max(char_count, min_char_count), task)
                    deferred_calls.append([])
                    flush_after = stream.is_paused or task.size < _MIN_THREADED_CHARS
                    yield task, consumer, flush_after
                call_in_order(sink_stack.close)

        is_local = mapper is None
        mapper = mapper or partial(
            map_in_threads, thread_count=self.thread_count, should_flush_after=_should_flush
        )
        total_word_count, has_warned = 0, False
        with sink_stack:
            for result, word_count, warning in mapper(self, iter_items()):
                if warning and not has_warned:
                    log_warning(warning)
                    has_warned = True
                deliver_result(result)
                total_word_count += word_count
                for function in deferred_calls.popleft():
                    function()
        return total_word_count

    def _prepare_for_input(self, char_count: int, task: ParseTask) -> None:
        tokenizer = self.tagger.tokenizer if task.needs_tokenizer else None
        columns = self.columns or self.tagger.columns[:1]
        annotate = partial(self.tagger.annotate, columns=columns, decode=self.decode)
        prepare_for_input(char_count, annotate, tokenizer)


def _should_flush(item: _MapperItem) -> bool:
    return item[2]
