"""The array-based records that readers, the tokenizer, models and writers exchange."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, Self
from unicodedata import is_normalized

import numpy as np
from numpy.typing import NDArray

from tagger.core.characters import FIRST_MARK, Chars, normalize_nfc, to_code_points, to_text
from tagger.core.columns import Column
from tagger.core.jit import as_unsigned, jit_inline, kernel
from tagger.core.references import AMPERSAND, SEMICOLON, decode_references

Offsets = NDArray[np.int64]

NO_TAG = -1


def compute_offsets(lengths: Sequence[int] | NDArray[np.integer]) -> Offsets:
    """Return 0 followed by the cumulative sums of `lengths`: the bounds of consecutive spans."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


@kernel(cost=0.15)
def _split_at_nul(chars: Chars, starts: Offsets, ends: Offsets) -> bool:
    """Fill `starts` and `ends`. Return False if there are too many spans: a word contains NUL."""
    word_index = 0
    for offset in range(len(chars)):
        if word_index == len(ends):
            return False
        ends[as_unsigned(word_index)] = offset
        word_index += chars[offset] == 0
    if word_index == len(ends):
        return False
    starts[0], ends[word_index] = 0, len(chars)
    for word_index in range(1, len(ends)):
        starts[word_index] = ends[word_index - 1] + 1
    return True


@jit_inline
def may_have_reference(chars: Chars, start: int, end: int) -> bool:
    """Return whether `chars[start:end]` has an ampersand and, after it, a semicolon."""
    has_ampersand = False
    for offset in range(start, end):
        if has_ampersand and chars[offset] == SEMICOLON:
            return True
        has_ampersand |= chars[offset] == AMPERSAND
    return False


@kernel(cost=1.0)
def _mark_references(chars: Chars, starts: Offsets, ends: Offsets, mask: NDArray[np.bool_]) -> None:
    for word_index in range(len(mask)):
        mask[word_index] = may_have_reference(chars, starts[word_index], ends[word_index])


class Batch(NamedTuple):
    """Sentences of words, as the flat arrays that kernels take.

    Attributes:
        chars: A read-only buffer of code points. It may contain other text between the words, such
            as a file's other columns.
        starts: The offset in `chars` of each word. All offset arrays are writable.
        ends: The exclusive end offsets: word i is `chars[starts[i]:ends[i]]`.
        sentences: Sentence s is the words from `sentences[s]` up to `sentences[s + 1]`.
    """

    chars: Chars
    starts: Offsets
    ends: Offsets
    sentences: Offsets

    @classmethod
    def from_sentences(cls, sentences: Sequence[Sequence[str]]) -> Self:
        """Build a batch from `sentences`, each of which is a sequence of words."""
        totals = accumulate(map(len, sentences), initial=0)
        bounds = np.fromiter(totals, np.int64, len(sentences) + 1)
        chars = to_code_points("\0".join(map("\0".join, filter(len, sentences))))
        word_count = bounds.item(-1)
        starts, ends = np.empty(word_count, np.int64), np.empty(word_count, np.int64)
        # Scanning for the separators is much faster than calling `len` on each word.
        if word_count and not _split_at_nul.select_implementation(len(chars))(chars, starts, ends):
            lengths = np.fromiter(map(len, chain.from_iterable(sentences)), np.int64, word_count)
            ends = np.cumsum(lengths + 1) - 1
            starts = ends - lengths
        return cls(chars, starts, ends, bounds)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle `chars` as a string, which is smaller, and restore each array's writability."""
        return _restore_batch, (to_text(self.chars), self.starts, self.ends, self.sentences)

    @property
    def word_count(self) -> int:
        """The number of words."""
        return len(self.starts)

    @property
    def sentence_count(self) -> int:
        """The number of sentences."""
        return len(self.sentences) - 1

    def words(self) -> list[str]:
        """Return the words of all sentences as one flat list."""
        text = to_text(self.chars)
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [text[start:end] for start, end in spans]

    def to_kernel_layout(self) -> Batch:
        """Convert a caller's arrays to the usual dtypes and layout, so that no kernel recompiles.

        Returns:
            This batch if it already conforms, and otherwise a copy.

        Raises:
            UnicodeDecodeError: `chars` needs converting, and has a value that is not a code point.
        """
        chars, *offsets = self
        if chars.flags.writeable or not chars.flags.c_contiguous or chars.dtype != np.uint32:
            chars = to_code_points(to_text(np.ascontiguousarray(chars, np.uint32)))
        elif all(array.flags.carray and array.dtype == np.int64 for array in offsets):
            return self
        return Batch(chars, *(np.array(array, np.int64) for array in offsets))

    def normalize_nfc(self) -> Batch:
        """Return a batch of the words in Unicode NFC, or this batch if they already are."""
        if self.chars.max(initial=0) < FIRST_MARK or is_normalized("NFC", to_text(self.chars)):
            return self
        words = self.words()
        normalized_words = list(map(normalize_nfc, words))
        if normalized_words == words:
            return self
        return Batch.from_sentences([normalized_words])._replace(sentences=self.sentences)

    def decode_references(self, keep_spaces: bool = False) -> Batch:
        """Decode the HTML character references in the words.

        Args:
            keep_spaces: If True, a reference to whitespace, such as `&nbsp;`, is not decoded.

        Returns:
            A batch of the decoded words, or this batch if no word can have a reference.
        """
        mask = np.empty(self.word_count, np.bool_)
        _mark_references.select_implementation(len(mask))(self.chars, self.starts, self.ends, mask)
        if not mask.any():
            return self
        # `chars` may be shared with other batches, so only the range of these words is copied.
        first_offset = self.starts.min()
        chars = self.chars[first_offset : self.ends.max()]
        starts, ends = self.starts - first_offset, self.ends - first_offset
        words = Batch(chars, starts[mask], ends[mask], self.sentences).words()
        decoded = Batch.from_sentences([[decode_references(word, keep_spaces) for word in words]])
        starts[mask], ends[mask] = decoded.starts + len(chars), decoded.ends + len(chars)
        chars = np.concatenate([chars, decoded.chars])
        chars.flags.writeable = False
        return Batch(chars, starts, ends, self.sentences)

    def by_sentence[Item](self, items: list[Item]) -> list[list[Item]]:
        """Group per-word values by sentence.

        Args:
            items: One value for each word of the batch.

        Returns:
            A list of values for each sentence.
        """
        return [items[start:end] for start, end in pairwise(self.sentences.tolist())]


def _restore_batch(text: str, starts: Offsets, ends: Offsets, sentences: Offsets) -> Batch:
    return Batch(to_code_points(text), starts.copy(), ends.copy(), sentences.copy())


class Tags(NamedTuple):
    """One column of tags, dictionary-encoded.

    Attributes:
        names: The distinct tags.
        ids: For each word, an index into `names`, or `NO_TAG` if it is untagged.
    """

    names: tuple[str, ...]
    ids: NDArray[np.int32]

    @classmethod
    def from_strings(cls, tags: Sequence[str | None]) -> Self:
        """Encode `tags`, with the names sorted. None becomes `NO_TAG`."""
        names = tuple(sorted(tag for tag in set(tags) if tag is not None))
        ids_by_name = {None: NO_TAG} | {name: tag_id for tag_id, name in enumerate(names)}
        return cls(names, np.fromiter(map(ids_by_name.__getitem__, tags), np.int32, len(tags)))

    @classmethod
    def create_untagged(cls, word_count: int) -> Self:
        """Return a column in which none of `word_count` words has a tag."""
        return cls((), np.full(word_count, NO_TAG, np.int32))

    def strings(self, missing: str = "_") -> list[str]:
        """Decode the tags.

        Args:
            missing: The string for an untagged word.

        Returns:
            The tag of each word.
        """
        names = [*self.names, missing]  # NO_TAG indexes the last item.
        if len(self.ids) < 4 * len(names) + 200:  # Too few tags to amortize an object array.
            return [names[tag_id] for tag_id in self.ids.tolist()]
        return np.array(names, object).take(self.ids).tolist()  # type: ignore[no-any-return]

    def count_tags(self) -> dict[str, int]:
        """Return the number of words that have each tag in `names`."""
        counts = np.bincount(self.ids - NO_TAG, minlength=len(self.names) + 1)[1:]
        return dict(zip(self.names, counts.tolist(), strict=True))

    def remap_ids(self, names: Sequence[str]) -> Tags:
        """Encode the same tags as indices into `names`. A tag not in `names` becomes `NO_TAG`."""
        ids_by_name = {name: tag_id for tag_id, name in enumerate(names)}
        new_ids = [ids_by_name.get(name, NO_TAG) for name in self.names]
        return Tags(tuple(names), np.array([*new_ids, NO_TAG], np.int32)[self.ids])

    def drop_unused_names(self) -> Tags:
        """Return the same tags, with `names` reduced to those that occur."""
        return self.remap_ids([name for name, count in self.count_tags().items() if count])


class VocabularyCoverage(NamedTuple):
    """How each word of a batch occurred in a model's tagged training data.

    Attributes:
        known: Whether the word occurred.
        ambiguous: Whether it occurred with more than one tag.
        baseline: Its most frequent tag or, for an unknown word, the most frequent tag overall.
    """

    known: NDArray[np.bool_]
    ambiguous: NDArray[np.bool_]
    baseline: Tags


class Surface(NamedTuple):
    """The spans of a batch's words in running text.

    If a multiword token is the concatenation of its words (do + n't), each word has its own span.
    Otherwise (Portuguese do = de + o), each has the span of the whole token.

    Attributes:
        text: The running text.
        starts: The offset in `text` of each word.
        ends: The exclusive end offset of each word.
        continues: Whether each word is in the same multiword token as the previous word.
    """

    text: str
    starts: Offsets
    ends: Offsets
    continues: NDArray[np.bool_]


@dataclass(frozen=True)
class Tokenized:
    """A batch of words with its source's metadata. A field is None if the source lacks it.

    Attributes:
        batch: The words.
        surface: Their spans in the running text.
        documents: The indices of the sentences that start a document.
        paragraphs: The indices of the sentences that start a paragraph.
        source: The file name, for error messages.
        lines: The line number of each word, for error messages.
    """

    batch: Batch
    _: KW_ONLY
    surface: Surface | None = None
    documents: Offsets | None = None
    paragraphs: Offsets | None = None
    source: str | None = None
    lines: Offsets | None = None

    def with_tags(
        self,
        tags: Mapping[Column, Tags],
        confidence: Mapping[Column, NDArray[np.float32]] | None = None,
    ) -> Tagged:
        """Attach tags to these words, replacing any existing tags and confidences.

        Args:
            tags: The tags of each column.
            confidence: The probability of each word's tag, by column.

        Returns:
            A record with the same words and metadata.
        """
        fields: dict[str, Any] = vars(self) | {"tags": tags, "confidence": confidence}
        return Tagged(**fields)


@dataclass(frozen=True)
class Tagged(Tokenized):
    """Words with gold or predicted tags. A corpus is an iterable of these.

    Attributes:
        tags: The tags of each column that the source has. A single unnamed column is "upos" if its
            tags are UD's, and "xpos" otherwise.
        confidence: The probability of each word's tag, by column, or None if not requested.
    """

    tags: Mapping[Column, Tags]
    _: KW_ONLY
    confidence: Mapping[Column, NDArray[np.float32]] | None = None
