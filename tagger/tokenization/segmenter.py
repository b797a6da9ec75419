"""Word segmentation: joins characters of an unspaced script, or spaced syllables, into words.

An HMM labels each unit with its position in its word, one of the letters in `_POSITIONS`, and with
that word's tag. The boundary scores from `gap_model` are an additional factor. They decide the
confident gaps alone, and prune most candidate labels before decoding.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Batch, Tags
from tagger.core.characters import Chars
from tagger.core.hashing import MISSING, HashTable
from tagger.core.jit import jit_inline, kernel
from tagger.core.variants import apply_variants
from tagger.pos.counts import count_ngrams, factorize_words, sum_counts
from tagger.pos.decoding.lattice import Lattice
from tagger.pos.scores import (
    NAT,
    Candidates,
    get_score,
    get_span_size,
    get_span_start,
    get_tag,
    pack_candidate,
    pack_span,
)
from tagger.pos.settings import Settings
from tagger.pos.stage import Stage
from tagger.serialization.validation import (
    Section,
    Sections,
    encode_json,
    get_section,
    is_in_range,
    read_array,
    read_json,
    require,
)
from tagger.tokenization.character_codes import encode_characters
from tagger.tokenization.classifier import (
    WEIGHT_COUNT,
    BoundaryClassifier,
    Weights,
    read_weights,
    validate_keys,
)
from tagger.tokenization.gap_model import (
    POINTS_PER_NAT,
    GapScores,
    WordCounts,
    fit_weights,
    score_gaps,
)
from tagger.tokenization.gold_labels import STARTS_TOKEN, GoldLabels
from tagger.tokenization.token_boundaries import TokenArrays
lazy from tagger.tokenization.weighted_words import apply_weighted_words, build_weighted_words

SETTINGS = Settings(
    word_state_count=2,
    backoff_weight=3.0,
    class_backoff_weight=3.0,
    guess_weight=4.0,
    rare_count=20,
    max_candidates=32,
    candidate_ratio=0.0005,
    beam=7.0,
)
SECTION, _UNIT_COLUMN = "text words", "text units"
_MAX_CANDIDATES = SETTINGS.max_candidates
_SCORE_PER_POINT = NAT // POINTS_PER_NAT  # Converts a gap score to a lattice score.
_MAX_GAP_SCORE = 40 * NAT
_MAX_UNITS_PER_WORD, _LONG_WORD_SCALE = 3, 1.75


# A gap with at least this absolute score is confident: its sign decides, whatever the HMM prefers.
# The threshold is by HMM order, because a longer context can outweigh a higher score.
_CONFIDENT_SCORES = frozendict({1: 4 * POINTS_PER_NAT, 2: 20 * POINTS_PER_NAT})
# A unit keeps the labels within a margin of its best. The margin depends on the distance to the
# nearest gap that is not confident. Beyond the next gap, only the best label is kept.
_ADJACENT_MARGIN, _CONTEXT_MARGIN = 10 * NAT, 6 * NAT

_POSITIONS = "SBECMF"  # The letter that model files store for each of the following positions.
_SINGLE, _FIRST_OF_TWO, _LAST_OF_TWO, _FIRST, _MIDDLE, _LAST = range(6)
_STARTS_WORD, _ENDS_WORD = 1, 2
_LabelFlags = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Segmenter:
    """A trained word segmenter.

    Attributes:
        unspaced: True if units are characters, False if they are syllables.
        variants: The replacement for each code point below `len(variants)`.
        weights: The gap model's weights.
        word_counts: The gap model's vocabulary.
        stage: The HMM over units.
        weighted_words: The positive frequency of each of the user's weighted words.
    """

    unspaced: bool
    variants: Chars
    weights: Weights
    word_counts: WordCounts
    stage: Stage
    weighted_words: Mapping[str, int] = frozendict()

    @classmethod
    def train(
        cls,
        chars: Chars,
        units: TokenArrays,
        gold_labels: GoldLabels,
        tags: Tags,
        unspaced: bool,
        variants: Chars,
        base: Self | None,
    ) -> Self:
        """Train a segmenter.

        If the mean word length exceeds `_MAX_UNITS_PER_WORD`, as in Thai, the HMM's context covers
        too little of a word, so the gap scores are multiplied by `_LONG_WORD_SCALE`.

        Args:
            chars: The training text's code points.
            units: Its units.
            gold_labels: The `STARTS_*` flags of each character.
            tags: The tag of the word that starts at each character.
            unspaced: True if units are characters, False if they are syllables.
            variants: The character variant table.
            base: A segmenter to continue training from, or None.

        Returns:
            A new segmenter.
        """
        is_start = gold_labels[units.starts] & STARTS_TOKEN > 0
        is_start[units.sentences[:-1]] = True
        words = (base.word_counts if base else WordCounts()).add_words(
            units, np.flatnonzero(is_start)
        )
        weights = base.weights if base else np.zeros(WEIGHT_COUNT, np.int16)
        scale = _LONG_WORD_SCALE if len(is_start) > _MAX_UNITS_PER_WORD * is_start.sum() else 1.0
        weights = fit_weights(units, weights, words.build_table(), unspaced, gold_labels, scale)

        batch = Batch(apply_variants(chars, variants), units.starts, units.ends, units.sentences)
        forms, ids = factorize_words(batch)
        labels = _build_labels(is_start, Tags(tags.names, tags.ids[units.starts[is_start]]))
        new_counts = count_ngrams(forms, ids, labels, units.sentences)
        counts = sum_counts([new_counts, base.stage.load_counts()] if base else [new_counts])
        # A first-order base may have no trigram counts.
        order = base.stage.tables.transitions.order if base else SETTINGS.order
        stage = Stage.from_counts((_UNIT_COLUMN,), counts, replace(SETTINGS, order=order))
        weighted_words = base.weighted_words if base else frozendict()
        return cls(unspaced, variants, weights, words, stage, weighted_words)

    @classmethod
    def from_sections(cls, sections: Sections) -> Self:
        """Load a segmenter, validating everything that kernels rely on.

        Args:
            sections: Model file sections, including those from `to_sections`.

        Returns:
            The segmenter.

        Raises:
            CorruptModelError: A section or array is missing or invalid.
        """
        section = get_section(sections, SECTION)
        return cls(
            read_array(section, "unspaced", np.bool_, dimension_count=0).item(),
            _decode_variants(read_array(section, "variants", np.uint32)),
            read_weights(section, SECTION),
            _read_word_counts(section),
            Stage.from_sections((_UNIT_COLUMN,), sections, SETTINGS),
            _read_weighted_words(section),
        )

    def to_sections(self) -> dict[str, Section]:
        """Return the segmenter's model file sections, by name."""
        stored = self.variants * (self.variants != np.arange(len(self.variants)))
        section: dict[str, NDArray[Any]] = {
            "unspaced": np.array(self.unspaced),
            "variants": stored,
            "keys": self.word_counts.keys,
            "counts": self.word_counts.counts,
            "split_counts": self.word_counts.split_counts,
            "categories": self.word_counts.categories,
            "weights": self.weights,
        }
        if self.weighted_words:
            section["weighted_words"] = encode_json(dict(self.weighted_words))
        return {SECTION: section, **self.stage.to_sections()}

    def join_units(self, chars: Chars, units: TokenArrays) -> TokenArrays:
        """Join units into tokens.

        Args:
            chars: The text's code points.
            units: Its units.

        Returns:
            The tokens. Each has the key and `token_flags` of its first unit.
        """
        if not len(units.starts):
            return units
        classifier = BoundaryClassifier.from_weights(self.weights)
        scores = score_gaps(units, classifier, self._word_table, self.unspaced)
        if self.weighted_words:
            codes = encode_characters(chars, self.variants)
            apply_weighted_words(codes, units, self._weighted_word_table, scores)
        batch = Batch(chars, units.starts, units.ends, units.sentences)
        lattice, flags = self.stage.decoder.build_lattice(batch), self._label_flags
        threshold = _CONFIDENT_SCORES[self.stage.tables.transitions.order]
        labels = self.stage.decoder.viterbi(_rescore_lattice(lattice, scores, flags, threshold))
        is_confident = abs(scores[:-1]) >= threshold
        is_start = np.where(is_confident, scores[:-1] > 0, flags[labels] & _STARTS_WORD > 0)
        first_units = is_start.nonzero()[0]
        last_units = np.append(first_units[1:], len(labels)) - 1
        return TokenArrays(
            starts=units.starts[first_units],
            ends=units.ends[last_units],
            keys=units.keys[first_units],
            token_flags=units.token_flags[first_units],
            rule_pairs=np.where(first_units == last_units, units.rule_pairs[first_units], MISSING),
            sentences=first_units.searchsorted(units.sentences),
        )

    @cached_property
    def _word_table(self) -> HashTable:
        return self.word_counts.build_table()

    @cached_property
    def _weighted_word_table(self) -> HashTable:
        return build_weighted_words(self.weighted_words, self.variants)

    @cached_property
    def _label_flags(self) -> _LabelFlags:
        """The `_STARTS_WORD` and `_ENDS_WORD` flags of each label."""
        letters = (tag[:1] for tag in self.stage.values_by_column[_UNIT_COLUMN].names)
        flags = [_STARTS_WORD * (char in "SBC") + _ENDS_WORD * (char in "SEF") for char in letters]
        return np.array(flags, np.uint8)


def _read_word_counts(section: Section) -> WordCounts:
    """Read the vocabulary. Versions 1 and 2 of the file have no split counts or categories."""
    keys = validate_keys(read_array(section, "keys", np.int64), f"{SECTION}/keys")
    counts = read_array(section, "counts", np.int32, len(keys))
    if "categories" not in section:
        return WordCounts(keys, counts, np.zeros_like(counts), np.zeros(len(keys), np.uint8))
    split_counts = read_array(section, "split_counts", np.int32, len(keys))
    categories = read_array(section, "categories", np.uint8, len(keys))
    return WordCounts(keys, counts, split_counts, categories)


def _read_weighted_words(section: Section) -> Mapping[str, int]:
    if "weighted_words" not in section:
        return frozendict()
    frequencies = read_json(section, "weighted_words", dict[str, int])
    is_valid = all(word and frequency > 0 for word, frequency in frequencies.items())
    require(is_valid, f"{SECTION}/weighted_words has an empty word or a frequency below 1")
    return frozendict(frequencies)


def _decode_variants(stored: Chars) -> Chars:
    """Decode a stored variant table, in which 0 means no replacement, for better compression."""
    require(is_in_range(stored, sys.maxunicode + 1), f"{SECTION}/variants exceeds U+10FFFF")
    table = np.where(stored == 0, np.arange(len(stored), dtype=np.uint32), stored)
    table.flags.writeable = False
    return table


def _build_labels(is_start: NDArray[np.bool_], tags: Tags) -> Tags:
    """Return each unit's label: its position in its word, and that word's tag from `tags`."""
    word_indices = np.cumsum(is_start) - 1
    lengths, is_end = np.bincount(word_indices)[word_indices], np.append(is_start[1:], True)
    in_long_word = np.where(is_start, _FIRST, np.where(is_end, _LAST, _MIDDLE))
    in_pair = np.where(is_start, _FIRST_OF_TWO, _LAST_OF_TWO)
    positions = np.where(lengths > 2, in_long_word, np.where(lengths == 2, in_pair, _SINGLE))
    label_ids = (tags.ids[word_indices] + 1) * len(_POSITIONS) + positions
    used_ids, ids = np.unique(label_ids, return_inverse=True)
    names = [f"{position}-{tag}" for tag in ("", *tags.names) for position in _POSITIONS]
    return Tags(tuple(names[label] for label in used_ids), ids.astype(np.int32))


def _rescore_lattice(
    lattice: Lattice, scores: GapScores, flags: _LabelFlags, threshold: int
) -> Lattice:
    """Return a copy of `lattice`, rescored and pruned with the gap `scores`."""
    pool = np.empty(1 + len(lattice.spans) * _MAX_CANDIDATES, np.int64)
    output = lattice._replace(pool=Candidates(pool), spans=np.empty_like(lattice.spans))
    rescore = _rescore_candidates.select_implementation(len(lattice.spans))
    rescore(lattice, scores, flags, threshold, output)
    return output


@kernel(cost=30.0)
def _rescore_candidates(
    lattice: Lattice, scores: GapScores, flags: _LabelFlags, threshold: int, output: Lattice
) -> None:
    output.pool[0], size = lattice.pool[0], 1
    for unit in range(len(lattice.spans)):
        before = max(-_MAX_GAP_SCORE, min(scores[unit] * _SCORE_PER_POINT, _MAX_GAP_SCORE))
        after = max(-_MAX_GAP_SCORE, min(scores[unit + 1] * _SCORE_PER_POINT, _MAX_GAP_SCORE))
        start = get_span_start(lattice.spans[unit])
        end = start + min(get_span_size(lattice.spans[unit]), _MAX_CANDIDATES)
        # Candidates are in descending order of score, so this bound ends both loops early.
        best, max_gap_score = -(1 << 60), max(before, 0) + max(after, 0)
        for index in range(start, end):
            if get_score(lattice.pool[index]) + max_gap_score <= best:
                break
            gap_score = _score_label(flags[get_tag(lattice.pool[index])], before, after)
            best = max(best, get_score(lattice.pool[index]) + gap_score)
        first, margin = size, _get_margin(scores, unit, threshold)
        for index in range(start, end):
            if get_score(lattice.pool[index]) + max_gap_score < best - margin:
                break
            gap_score = _score_label(flags[get_tag(lattice.pool[index])], before, after)
            # Halved, because the units on both sides of a gap each add its score.
            output.pool[size] = lattice.pool[index] + pack_candidate(gap_score // 2, 0, 0)
            size += get_score(lattice.pool[index]) + gap_score >= best - margin
        output.spans[unit] = pack_span(first, size - first)


@jit_inline
def _get_margin(scores: GapScores, unit: int, threshold: int) -> int:
    """Return the pruning margin of `unit`, whose adjacent gaps are `unit` and `unit + 1`."""
    if min(abs(scores[unit]), abs(scores[unit + 1])) < threshold:
        return _ADJACENT_MARGIN
    previous_gap, next_gap = max(unit - 1, 0), min(unit + 2, len(scores) - 1)
    if min(abs(scores[previous_gap]), abs(scores[next_gap])) < threshold:
        return _CONTEXT_MARGIN
    return 0


@jit_inline
def _score_label(flags: int, before: int, after: int) -> int:
    """Return the score of a label with `flags`, from the gap scores `before` and `after` it."""
    return (flags & _STARTS_WORD) * before + (flags & _ENDS_WORD) // _ENDS_WORD * after
