"""Alignment of a system's words with the gold words.

On running text this is the method of the CoNLL 2017 and 2018 shared tasks (Zeman et al., 2018).
Without whitespace, both sides have the same characters, so two tokens or sentences match if they
have the same character span. So do words, except around multiword tokens, whose words have no spans
of their own: there, the longest common subsequence of the lowercased words is aligned.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tagger.core.batch import Offsets, compute_offsets
from tagger.core.characters import SPACE, Chars, get_kinds, to_text
from tagger.core.errors import InputError
from tagger.core.jit import jit_inline, kernel
from tagger.core.strings import Mask
from tagger.evaluation.corpus import Corpus
from tagger.evaluation.statistics import MatchCounts
from tagger.evaluation.text_report import format_location

UNALIGNED = -1
_MAX_EXCERPT_LENGTH = 30  # Characters of a word or a text in an error message.


class Alignment(NamedTuple):
    """The alignment of a system's words with the gold words. Arrays have an item per gold word.

    Attributes:
        system: The system's output.
        system_indices: The index of the aligned system word, or `UNALIGNED`.
        overlap_starts: The index of the first system word that overlaps the gold word.
        overlap_stops: The index after the last system word that overlaps the gold word.
        segmentation: The match counts of "tokens", "sentences" and "words".
    """

    system: Corpus
    system_indices: Offsets
    overlap_starts: Offsets
    overlap_stops: Offsets
    segmentation: dict[str, MatchCounts]

    def get_system_split(self, index: int) -> str | None:
        """Return the system words that overlap gold word `index`, or None if it is aligned."""
        if self.system_indices[index] != UNALIGNED:
            return None
        indices = np.arange(self.overlap_starts[index], self.overlap_stops[index])
        return " ".join(self.system.get_words(indices))


class _SegmentedText(NamedTuple):
    """One side of an alignment, as offsets into its non-whitespace characters.

    Attributes:
        chars: The text without whitespace.
        token_offsets: The boundaries of the tokens.
        sentence_offsets: The boundaries of the sentences.
        starts: For each word, the start of its token.
        ends: For each word, the end of its token.
        is_multiword: For each word, whether it is part of a multiword token.
    """

    chars: Chars
    token_offsets: Offsets
    sentence_offsets: Offsets
    starts: Offsets
    ends: Offsets
    is_multiword: Mask


def check_same_words(gold: Corpus, system: Corpus) -> None:
    """Check that `gold` and `system` have the same words.

    Raises:
        InputError: If they do not. The message locates the first difference.
    """
    indices = [_find_first_difference(gold.batch.ends, system.batch.ends)]
    offset = _find_first_difference(gold.batch.chars, system.batch.chars)
    if offset is not None:
        indices.append(int(np.searchsorted(gold.batch.ends, offset)))
    index = min((index for index in indices if index is not None), default=None)
    if index is not None:
        raise InputError(
            f"the words do not line up: {_describe_word(system, index, 'the prediction')}, but "
            f"{_describe_word(gold, index, 'the gold')}. If the tagger tokenized running text "
            "itself, pass that text with --raw."
        )


def align_words(gold: Corpus, system: Corpus) -> Alignment:
    """Align two segmentations of the same text.

    Args:
        gold: The gold corpus, read with `keep_tokens=True`.
        system: The system's output, read with `keep_tokens=True`.

    Returns:
        The alignment.

    Raises:
        InputError: If the texts differ in anything but whitespace.
    """
    gold_text, system_text = _build_segmented_text(gold), _build_segmented_text(system)
    offset = _find_first_difference(gold_text.chars, system_text.chars)
    if offset is not None:
        raise InputError(
            f"the texts differ: {_describe_text(system, system_text, offset, 'the text')}, but "
            f"{_describe_text(gold, gold_text, offset, 'the gold')}. Only whitespace may differ."
        )

    indices = np.full(gold.batch.word_count, UNALIGNED)
    regions = np.empty((gold_text.is_multiword.sum() + system_text.is_multiword.sum(), 4), np.int64)
    align_spans = _align_spans.select_implementation(len(indices))
    region_count = align_spans(gold_text, system_text, indices, regions)
    for gold_start, gold_stop, system_start, system_stop in regions[:region_count].tolist():
        gold_words = _lowercase_words(gold, gold_start, gold_stop)
        system_words = _lowercase_words(system, system_start, system_stop)
        for i, j in _find_common_subsequence(gold_words, system_words):
            indices[gold_start + i] = system_start + j

    aligned_count = int(np.count_nonzero(indices != UNALIGNED))
    segmentation = {
        "tokens": _count_matches(gold_text.token_offsets, system_text.token_offsets),
        "sentences": _count_matches(gold_text.sentence_offsets, system_text.sentence_offsets),
        "words": MatchCounts(aligned_count, gold.batch.word_count, system.batch.word_count),
    }
    overlap_starts = system_text.ends.searchsorted(gold_text.starts, "right")
    overlap_stops = system_text.starts.searchsorted(gold_text.ends, "left")
    return Alignment(system, indices, overlap_starts, overlap_stops, segmentation)


def _describe_word(corpus: Corpus, index: int, name: str) -> str:
    if index == corpus.batch.word_count:
        return f"nothing follows {format_location(corpus.get_location(index - 1), name)}"
    word = corpus.get_context(index)["word"][:_MAX_EXCERPT_LENGTH]
    return f"{format_location(corpus.get_location(index), name)} has {word!r}"


def _describe_text(corpus: Corpus, text: _SegmentedText, offset: int, name: str) -> str:
    if offset == len(text.chars):
        return _describe_word(corpus, corpus.batch.word_count, name)
    location = corpus.get_location(int(np.searchsorted(text.ends, offset, "right")))
    assert corpus.tokens is not None
    chars, starts, _, _ = corpus.tokens.batch
    token = np.searchsorted(text.token_offsets, offset, "right") - 1
    start = starts[token] + max(0, offset - text.token_offsets[token] - _MAX_EXCERPT_LENGTH // 2)
    excerpt = to_text(chars[start : start + _MAX_EXCERPT_LENGTH]).rstrip()
    return f"{format_location(location, name)} reads {excerpt!r}"


def _find_first_difference(left: Chars | Offsets, right: Chars | Offsets) -> int | None:
    length = min(len(left), len(right))
    is_different = left[:length] != right[:length]
    if is_different.any():
        return int(is_different.argmax())
    return None if len(left) == len(right) else length


def _build_segmented_text(corpus: Corpus) -> _SegmentedText:
    """A whitespace-only token has an empty span, so it never counts as a multiword token."""
    assert corpus.tokens is not None
    batch, word_offsets = corpus.tokens
    is_visible = get_kinds(batch.chars) != SPACE
    offsets = compute_offsets(np.add.reduceat(is_visible, batch.starts, dtype=np.int64))
    word_counts = np.diff(word_offsets)
    starts, ends = offsets[:-1].repeat(word_counts), offsets[1:].repeat(word_counts)
    is_multiword = ((word_counts > 1) & (np.diff(offsets) > 0)).repeat(word_counts)
    chars = batch.chars[is_visible]
    return _SegmentedText(chars, offsets, offsets[batch.sentences], starts, ends, is_multiword)


def _count_matches(gold: Offsets, system: Offsets) -> MatchCounts:
    """Count the spans that have the same start and end in both offset arrays."""
    left, right = (offsets[:-1] * (gold[-1] + 1) + offsets[1:] for offsets in (gold, system))
    return MatchCounts(len(np.intersect1d(left, right)), len(left), len(right))


@jit_inline
def _get_start(text: _SegmentedText, index: int) -> int:
    return int(text.starts[index]) if index < len(text.starts) else len(text.chars) + 1


@jit_inline
def _is_in_region(text: _SegmentedText, index: int, end: int) -> bool:
    """Return whether word `index` belongs to a multiword region that extends to offset `end`."""
    if index == len(text.starts):
        return False
    return bool(text.starts[index] < end if text.is_multiword[index] else text.ends[index] <= end)


@jit_inline
def _get_multiword_end(text: _SegmentedText, index: int) -> int:
    return int(text.ends[index]) if text.is_multiword[index] else 0


@kernel(cost=0.7)
def _align_spans(
    gold: _SegmentedText, system: _SegmentedText, system_indices: Offsets, regions: Offsets
) -> int:
    """Align single-word tokens that have equal spans, and list the regions around multiword tokens.

    Writes `system_indices`, and a row (gold start, gold stop, system start, system stop) of word
    indices to `regions` for each region. Returns the number of regions.

    `i` and `j` index the gold and the system words, which are consumed in order of their start
    offset, gold first. That order determines which missegmented words at a region's boundaries are
    included in it, and reproduces the official scores.
    """
    i = j = region_count = 0
    while i < len(gold.starts) and j < len(system.starts):
        end = _get_multiword_end(gold, i) or _get_multiword_end(system, j)
        if not end and gold.starts[i] == system.starts[j] and gold.ends[i] == system.ends[j]:
            system_indices[i] = j
            i, j = i + 1, j + 1
        elif not end:
            i, j = (i + 1, j) if gold.starts[i] <= system.starts[j] else (i, j + 1)
        else:
            if not gold.is_multiword[i] and gold.starts[i] < system.starts[j]:
                i += 1
            elif not system.is_multiword[j] and system.starts[j] < gold.starts[i]:
                j += 1
            regions[region_count, 0], regions[region_count, 2] = i, j
            while _is_in_region(gold, i, end) or _is_in_region(system, j, end):
                if _get_start(gold, i) <= _get_start(system, j):
                    end, i = max(end, _get_multiword_end(gold, i)), i + 1
                else:
                    end, j = max(end, _get_multiword_end(system, j)), j + 1
            regions[region_count, 1], regions[region_count, 3] = i, j
            region_count += 1
    return region_count


def _lowercase_words(corpus: Corpus, start: int, stop: int) -> list[str]:
    return [word.lower() for word in corpus.get_words(np.arange(start, stop))]


def _find_common_subsequence(left: list[str], right: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence. A tie skips a word of `left`.

    `lengths[i][j]` is the length of a longest common subsequence of `left[i:]` and `right[j:]`.
    """
    lengths = [[0] * (len(right) + 1) for _ in range(len(left) + 1)]
    for i in reversed(range(len(left))):
        for j in reversed(range(len(right))):
            diagonal = lengths[i + 1][j + 1] + (left[i] == right[j])
            lengths[i][j] = max(diagonal, lengths[i + 1][j], lengths[i][j + 1])
    i = j = 0
    while lengths[i][j]:
        if left[i] == right[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif lengths[i + 1][j] == lengths[i][j]:
            i += 1
        else:
            j += 1
