"""Conversion of a corpus to running text with gold boundary labels."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import NO_TAG, Batch, Offsets, Surface, Tagged, Tags, Tokenized
from tagger.core.characters import (
    LETTER,
    PUNCTUATION,
    UPPER,
    Chars,
    find_base_offsets,
    get_kinds,
    is_nfc,
    normalize_nfc,
    to_code_points,
    to_text,
)
from tagger.core.columns import Column
from tagger.core.hashing import extend_hash
from tagger.tokenization.detokenizer import detokenize_batch
from tagger.tokenization.gold_labels import (
    STARTS_MULTIWORD,
    STARTS_PARAGRAPH,
    STARTS_SENTENCE,
    STARTS_TOKEN,
    GoldLabels,
)
from tagger.tokenization.scanner import remap_offsets

_MAX_PARAGRAPH_SENTENCES = 24  # Longer paragraphs are divided before shuffling.
_MAX_PARAGRAPH_FRACTION = 0.8
_MIN_ATTACHED_FRACTION = 0.005  # In real text, far more tokens have no space before them.
_MAX_TAGS = 64  # The maximum number of tags that a segmenter distinguishes.


class LabeledText(NamedTuple):
    """A batch of corpus sentences as running text.

    Attributes:
        chars: The text's code points, in NFC.
        gold_labels: The `STARTS_*` flags of each character.
        starts: Each word's start offset.
        tags: The words' tags, by column.
        multiwords: The frequency of each multiword token, as its spelling followed by its words.
        has_gold_spacing: False if the spacing comes entirely from `detokenize_batch`.
    """

    chars: Chars
    gold_labels: GoldLabels
    starts: Offsets
    tags: Mapping[Column, Tags]
    multiwords: Counter[tuple[str, ...]]
    has_gold_spacing: bool


def label_text(corpus: Tokenized, max_words: int) -> LabeledText | None:
    """Convert sentences to running text with gold labels.

    Args:
        corpus: The sentences, with their original spacing if it is known.
        max_words: Only sentences that start within this many words are used.

    Returns:
        The labeled text, or None if there are no words.
    """
    full = corpus.batch
    bounds = np.unique(full.sentences[: np.searchsorted(full.sentences, max_words) + 1])
    if not (word_count := bounds[-1]):
        return None
    batch = Batch(full.chars, full.starts[:word_count], full.ends[:word_count], bounds)
    surface = corpus.surface
    if surface and _is_fully_spaced(surface):
        surface = _detokenize_half(surface, full.sentences) if surface.continues.any() else None
    text, starts, ends, continues = surface or detokenize_batch(batch)
    starts, ends, continues = starts[:word_count], ends[:word_count], continues[:word_count]
    text = text[: ends[-1]] + " "
    chars = to_code_points(text)
    if not is_nfc(text, chars):
        old, chars = find_base_offsets(chars), to_code_points(normalize_nfc(text))
        starts, ends = (remap_offsets(row, old, find_base_offsets(chars)) for row in (starts, ends))
    if surface:
        chars, starts, ends = _insert_sentence_gaps(chars, starts, ends, bounds[1:-1])
        continues = continues | _mark_clitics(chars, starts, ends)

    # Multiword token i has the words from `first_words[i]` up to `end_words[i]`.
    edges = np.flatnonzero(np.diff(continues, prepend=False, append=False))
    first_words, end_words = edges[::2] - 1, edges[1::2]
    nfc_text, buffer = map(to_text, (chars, batch.chars)) if len(first_words) else ("", "")
    word_starts, word_ends = batch.starts.data, batch.ends.data
    spans = (starts[first_words], ends[end_words - 1], first_words, end_words)
    multiwords = Counter(
        (nfc_text[start:end], *[buffer[word_starts[i] : word_ends[i]] for i in range(first, stop)])
        for start, end, first, stop in zip(*(row.tolist() for row in spans), strict=True)
    )

    gold_labels = np.zeros(len(chars), np.uint8)
    gold_labels[starts] = STARTS_TOKEN
    gold_labels[starts[continues]] = 0
    gold_labels[starts[first_words]] = STARTS_TOKEN | STARTS_MULTIWORD
    gold_labels[starts[bounds[:-1]]] |= STARTS_SENTENCE
    if corpus.paragraphs is not None:
        paragraph_starts = full.sentences[corpus.paragraphs]
        gold_labels[starts[paragraph_starts[paragraph_starts < word_count]]] |= STARTS_PARAGRAPH
    all_tags = corpus.tags if isinstance(corpus, Tagged) else {}
    tags = {column: Tags(names, ids[:word_count]) for column, (names, ids) in all_tags.items()}
    return LabeledText(chars, gold_labels, starts, tags, multiwords, surface is not None)


def _is_fully_spaced(surface: Surface) -> bool:
    """Return whether nearly every token is followed by a space, as if SpaceAfter were omitted."""
    is_attached = (surface.starts[1:] <= surface.ends[:-1]) & ~surface.continues[1:]
    return bool(is_attached.sum() <= _MIN_ATTACHED_FRACTION * len(is_attached))


def _detokenize_half(surface: Surface, sentences: Offsets) -> Surface:
    """Respace the first half of `surface` conventionally, so that training sees both styles."""
    first_words = np.flatnonzero(~surface.continues)
    last_words = np.append(first_words[1:], len(surface.starts)) - 1
    starts, ends = surface.starts[first_words], surface.ends[last_words]
    batch = Batch(to_code_points(surface.text), starts, ends, first_words.searchsorted(sentences))
    tokens = detokenize_batch(batch)
    shifts, middle = tokens.starts - starts, len(first_words) // 2
    shifts[middle:] = shifts[middle]
    text = tokens.text[: tokens.starts[middle]] + surface.text[starts[middle] :]
    shifts = shifts[np.cumsum(~surface.continues) - 1]
    return Surface(text, surface.starts + shifts, surface.ends + shifts, surface.continues)


def _insert_sentence_gaps(
    chars: Chars, starts: Offsets, ends: Offsets, first_words: Offsets
) -> tuple[Chars, Offsets, Offsets]:
    """Insert a space between sentences that have neither a space nor punctuation between them.

    Thai ends a sentence with a space, but its treebanks mark the last word as SpaceAfter=No.
    """
    attached = first_words[starts[first_words] == ends[first_words - 1]]
    attached = attached[get_kinds(chars[starts[attached] - 1]) != PUNCTUATION]
    if not len(attached):
        return chars, starts, ends
    shifts = attached.searchsorted(np.arange(len(starts)), "right")
    return np.insert(chars, starts[attached], ord(" ")), starts + shifts, ends + shifts


def _mark_clitics(chars: Chars, starts: Offsets, ends: Offsets) -> NDArray[np.bool_]:
    """Return a mask of the words that start inside a run of letters, such as "n't"."""
    is_clitic = np.zeros(len(starts), np.bool_)
    attached = np.flatnonzero((starts[1:] == ends[:-1]) & (starts[1:] < ends[1:])) + 1
    kinds = get_kinds(chars[[starts[attached] - 1, starts[attached]]])
    is_clitic[attached] = ((kinds >= UPPER) & (kinds <= LETTER)).all(axis=0)
    return is_clitic


class TrainingText:
    """Labeled texts, concatenated, with their paragraphs in a deterministic shuffled order.

    Paragraph labels are ignored if more than `_MAX_PARAGRAPH_FRACTION` of sentences have one,
    because too few sentence boundaries would remain inside paragraphs.

    Args:
        texts: The texts, of which there must be at least one.

    Attributes:
        chars: The code points, with a blank line after each paragraph.
        gold_labels: The `STARTS_*` flags of each character.
    """

    def __init__(self, texts: list[LabeledText]) -> None:
        self._texts = texts
        gold_labels = np.concatenate([text.gold_labels for text in texts])
        sentences = np.flatnonzero(gold_labels & STARTS_SENTENCE > 0)
        indices = np.arange(len(sentences))
        starts_paragraph = gold_labels[sentences] & STARTS_PARAGRAPH > 0
        if starts_paragraph.mean() > _MAX_PARAGRAPH_FRACTION:
            starts_paragraph[:] = False
        paragraph_first = np.maximum.accumulate(indices * starts_paragraph)
        starts = sentences[(indices - paragraph_first) % _MAX_PARAGRAPH_SENTENCES == 0].tolist()
        spans = list(pairwise([*starts, None]))
        # Sorting by a hash of the index shuffles identically in every NumPy version.
        order = np.argsort(extend_hash(extend_hash(np.arange(len(spans)), 1) >> 20, 0))
        self._paragraphs = [slice(*spans[index]) for index in order.tolist()]
        self.gold_labels: GoldLabels = self._shuffle_paragraphs([gold_labels], 0)
        self.chars: Chars = self._shuffle_paragraphs([text.chars for text in texts], ord("\n"))
        self.chars.flags.writeable = False

    def build_tags(self) -> Tags:
        """Return the tag of the word at each start offset: XPOS, or UPOS if XPOS has too many."""
        counts: dict[Column, Counter[str]] = {"xpos": Counter(), "upos": Counter()}
        for text in self._texts:
            for column, tags in text.tags.items():
                if column in counts:
                    counts[column] += Counter(tags.count_tags())
        use_xpos = 0 < len(counts["xpos"]) <= _MAX_TAGS or not counts["upos"]
        column = "xpos" if use_xpos else "upos"
        names = tuple(sorted(name for name, _ in counts[column].most_common(_MAX_TAGS)))
        rows = [np.full(len(text.chars), NO_TAG, np.int32) for text in self._texts]
        for text, row in zip(self._texts, rows, strict=True):
            if column in text.tags:
                row[text.starts] = text.tags[column].remap_ids(names).ids
        return Tags(names, self._shuffle_paragraphs(rows, NO_TAG))

    def _shuffle_paragraphs(self, rows: list[NDArray[Any]], fill_value: int) -> NDArray[Any]:
        row, separator = np.concatenate(rows), np.full(2, fill_value, rows[0].dtype)
        parts = [part for span in self._paragraphs for part in (row[span], separator)]
        return np.concatenate(parts)
