"""The decoder of one HMM, which owns the kernels' lookup tables and scratch space."""

import math
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import NO_TAG, Batch, compute_offsets
from tagger.core.characters import NORMALIZED_FORMS, PROPERTIES, to_lowercase, to_text
from tagger.core.hashing import MISSING, Keys, build_hash_table, lookup_key
from tagger.pos.decoding.forward_backward import (
    SUCCESS,
    TRELLIS_FULL,
    LatticePosteriors,
    TransitionCounts,
    forward_backward,
)
from tagger.pos.decoding.lattice import (
    CACHE_SLOT_COUNT,
    Lattice,
    UnknownWordCache,
    WordIndex,
    fill_keys,
    fill_spans,
)
from tagger.pos.decoding.viterbi import NO_BEAM, BeamTrellis, allocate_trellis, viterbi
from tagger.pos.scores import (
    NAT,
    Candidates,
    Spans,
    get_score,
    get_span_size,
    get_span_start,
    get_state,
    get_tag,
    pack_candidate,
    pack_span,
    pack_spans,
)
from tagger.pos.settings import Settings
from tagger.pos.states import BARE, find_state
from tagger.pos.tables import CASE_INSENSITIVE, CASE_SENSITIVE, Emissions, StageTables
from tagger.pos.unknown_words import UnknownWordModel
from tagger.pos.word_features import create_feature_buffer, get_tag_summary
lazy from tagger.pos.decoding.symbols import SymbolModel

_NO_TRANSITION_COUNTS = TransitionCounts(np.zeros(0, np.int64), np.zeros(0), math.inf)
_EXTRA_WORD_CAPACITY = 100_000  # A pool holds this many unknown words in addition to one batch.
_INITIAL_STEP_CAPACITY = 2048  # A trellis is reallocated for a longer sentence.
# The score of a lexicon tag that is not a candidate, relative to the word's best lexicon tag.
_NON_CANDIDATE_PENALTY = round(math.log(0.05) * NAT)


class Decoder:
    """Decodes batches with one HMM.

    It is thread-safe without a lock, because each call takes its scratch space from a free list.
    The contents of the scratch space never affect a result.

    Args:
        tables: The HMM's parameters.
        settings: The settings that `tables` was estimated with.
        lexicon_tags: Maps words to the only tag ids that they may have.

    Attributes:
        tables: The `tables` argument.
        settings: The `settings` argument.
        index: The tables for looking up words.
    """

    def __init__(
        self,
        tables: StageTables,
        settings: Settings,
        lexicon_tags: Mapping[str, Collection[int]] | None = None,
    ) -> None:
        self.tables, self.settings = tables, settings
        emissions, tag_count = tables.emissions, len(tables.tags)
        self._beam = NO_BEAM if settings.beam is None else min(int(settings.beam * NAT), NO_BEAM)
        self._max_candidates = settings.get_candidate_limit(tag_count)
        if settings.is_witten_bell:
            self._cost_per_word = 1.0
            untagged_keys = _find_untagged_keys(emissions)
            margin = -math.log(settings.candidate_ratio) * NAT
        else:
            # Add-k smoothing scores every tag pair, which makes compilation worthwhile sooner.
            # Its entries do not depend on the unknown-word model, so they are always used.
            self._cost_per_word = tag_count**2 / 5
            untagged_keys, margin = emissions.keys[:0], math.inf
        self._unknown_word_model = UnknownWordModel.from_weights(emissions.weights)
        lowercase_keys = emissions.keys[emissions.cased_count :]
        self._profiles = build_hash_table(lowercase_keys, emissions.profiles)
        has_candidates = emissions.sizes > 0
        spans = pack_spans(emissions.sizes[has_candidates], start=1)
        self.index = WordIndex(
            known=build_hash_table(emissions.keys[has_candidates], spans),
            lexicon=build_hash_table(emissions.keys[:0]),
            untagged=build_hash_table(untagged_keys),
            properties=PROPERTIES,
            normalized=NORMALIZED_FORMS,
            character_variants=emissions.character_variants,
            case_mode=emissions.case_mode,
            margin=margin,
        )
        boundary = pack_candidate(0, tag_count, tag_count)  # The last tag, in its `BARE` state.
        # Every pool starts with these arrays, and then any lexicon's candidates.
        self._pool_prefix = [np.array([boundary]), emissions.candidates]
        self._free_caches: list[UnknownWordCache] = []
        self._free_trellises: list[BeamTrellis] = []
        if lexicon_tags:
            self._add_lexicon(lexicon_tags)

    @property
    def known_candidate_count(self) -> int:
        """The index in a lattice's pool at which the candidates of unknown words start."""
        return sum(map(len, self._pool_prefix))

    def compute_keys(self, batch: Batch, ignore_case: bool = False) -> Keys:
        """Hash words as the model does for lookup.

        Args:
            batch: The words.
            ignore_case: Whether to compute the keys of lowercased entries instead of cased ones.

        Returns:
            Each word's key.
        """
        keys = np.empty(batch.word_count, np.int64)
        run_kernel = fill_keys.select_implementation(len(keys))
        if run_kernel(batch.normalize_nfc(), self.index, ignore_case, keys):
            run_kernel(batch.decode_references().normalize_nfc(), self.index, ignore_case, keys)
        return keys

    def build_lattice(self, batch: Batch) -> Lattice:
        """Find each word's candidates.

        Args:
            batch: The sentences.

        Returns:
            A lattice whose pool is shared with other calls and must not be modified.
        """
        return self.look_up_words(batch)[1]

    def look_up_words(self, batch: Batch) -> tuple[Batch, Lattice]:
        """Return `batch` in NFC and without HTML character references, and its lattice."""
        lattice, needs_normalizing = self._fill_lattice(batch)
        if needs_normalizing:
            normalized = batch.decode_references().normalize_nfc()
            if normalized is not batch:
                return normalized, self._fill_lattice(normalized)[0]
        return batch, lattice

    def _fill_lattice(self, batch: Batch) -> tuple[Lattice, bool]:
        """Return the lattice of the words as written, and the result of `fill_spans`."""
        spans = Spans(np.empty(len(batch.starts), np.int64))
        cache = self._acquire_cache(len(spans))
        run_kernel = fill_spans.select_implementation(len(spans))
        needs_normalizing = run_kernel(batch, self.index, cache, spans)
        if cache.symbol_count.item():
            self._rescore_symbols(batch, cache, spans)
        # The pool is append-only, so the lattice stays valid while other calls use the cache.
        self._free_caches.append(cache)
        return Lattice(cache.pool, spans, batch.sentences), needs_normalizing

    def viterbi(self, lattice: Lattice) -> NDArray[np.int32]:
        """Find the most probable path through each sentence.

        Args:
            lattice: The candidates.

        Returns:
            Each word's tag id.
        """
        tags, trellis = np.empty(len(lattice.spans), np.int32), self._acquire_trellis()
        run_kernel = viterbi.select_implementation(len(tags) * self._cost_per_word)
        while not run_kernel(self.tables.transitions, lattice, self._beam, trellis, tags):
            trellis = allocate_trellis(4 * len(trellis.bounds))
        self._free_trellises.append(trellis)
        return tags

    def compute_posteriors(self, lattice: Lattice) -> LatticePosteriors:
        """Return the posteriors from `forward_backward` at `settings.temperature`."""
        return self.forward_backward(lattice, self.settings.temperature)[0]

    def forward_backward(
        self, lattice: Lattice, temperature: float, count_threshold: float | None = None
    ) -> tuple[LatticePosteriors, TransitionCounts]:
        """Run the forward-backward algorithm on each sentence.

        Args:
            lattice: The candidates.
            temperature: The divisor of all scores.
            count_threshold: Transitions whose posterior exceeds this are counted. If None,
                neither the counts nor the log-likelihoods are computed.

        Returns:
            The candidates' posteriors, and the expected transition counts.
        """
        word_count, trellis = len(lattice.spans), self._acquire_trellis()
        bounds, slot_count = compute_offsets(get_span_size(lattice.spans)), 4 * word_count + 64
        run_kernel = forward_backward.select_implementation(word_count * self._cost_per_word)
        tables = self.tables.transitions
        likelihood_count = 0 if count_threshold is None else len(lattice.sentences) - 1
        while True:
            out = LatticePosteriors(
                bounds=bounds,
                tags=np.empty(bounds[-1], np.int32),
                probabilities=np.zeros(bounds[-1]),
                viterbi_indices=np.empty(word_count, np.int32),
                argmax_indices=np.empty(word_count, np.int32),
                log_likelihoods=np.zeros(likelihood_count),
            )
            counts = _NO_TRANSITION_COUNTS
            if count_threshold is not None:
                keys = np.full(slot_count, MISSING)
                counts = TransitionCounts(keys, np.zeros(slot_count), count_threshold)
            status = run_kernel(tables, lattice, self._beam, temperature, trellis, out, counts)
            if status == SUCCESS:
                self._free_trellises.append(trellis)
                return out, counts
            if status == TRELLIS_FULL:
                trellis = allocate_trellis(4 * len(trellis.bounds))
            else:
                slot_count *= 4

    @cached_property
    def _symbol_model(self) -> SymbolModel:
        return SymbolModel(self.tables, self.settings)

    def _rescore_symbols(self, batch: Batch, cache: UnknownWordCache, spans: Spans) -> None:
        """Overwrite the candidates of the symbols in `cache.symbols`, and update `spans`."""
        symbols = cache.symbols[: cache.symbol_count.item()]
        old_spans = spans[symbols[:, 0]]  # Sorted, because the pool is append-only.
        new_spans = []
        for (word, slot), old_span in zip(symbols.tolist(), old_spans.tolist(), strict=True):
            symbol = to_text(NORMALIZED_FORMS[batch.chars[batch.starts[word] : batch.ends[word]]])
            start = get_span_start(old_span)
            defaults = cache.pool[start : start + get_span_size(old_span)].tolist()
            candidates = self._symbol_model.choose_candidates(symbol, defaults)
            cache.pool[start : start + len(candidates)] = candidates
            new_spans.append(pack_span(start, len(candidates)))
            if cache.slots[slot, 1] == old_span:  # A later word may have evicted the entry.
                cache.slots[slot, 1] = new_spans[-1]
        new_words = np.flatnonzero(spans >= old_spans[0])
        indices = np.searchsorted(old_spans, spans[new_words], side="right") - 1
        is_replaced = old_spans[indices] == spans[new_words]
        spans[new_words[is_replaced]] = np.array(new_spans)[indices[is_replaced]]

    def _acquire_trellis(self) -> BeamTrellis:
        try:
            return self._free_trellises.pop()
        except IndexError:
            return allocate_trellis(_INITIAL_STEP_CAPACITY)

    def _acquire_cache(self, word_count: int) -> UnknownWordCache:
        """Return scratch space for `word_count` unknown words. Unused pages cost no memory."""
        try:
            cache = self._free_caches.pop()
            if cache.pool_size.item() + word_count * self._max_candidates < len(cache.pool):
                return cache
        except IndexError:
            pass
        prefix_size, word_capacity = self.known_candidate_count, word_count + _EXTRA_WORD_CAPACITY
        pool = np.empty(prefix_size + word_capacity * self._max_candidates, np.int64)
        np.concatenate(self._pool_prefix, out=pool[:prefix_size])
        return UnknownWordCache(
            model=self._unknown_word_model,
            states=self.tables.states,
            buffer=create_feature_buffer(self._profiles),
            pool=Candidates(pool),
            pool_size=np.array([prefix_size]),
            slots=np.full((CACHE_SLOT_COUNT, 2), MISSING),
            scores=np.empty(len(self.tables.tags)),
            top_tags=np.empty(self._max_candidates, np.int64),
            symbols=np.empty((word_capacity, 2), np.int64),
            symbol_count=np.zeros(1, np.int64),
        )

    def _add_lexicon(self, lexicon_tags: Mapping[str, Collection[int]]) -> None:
        """Make each word's lexicon tags its only candidates, keeping the model's scores."""
        index, states = self.index, self.tables.states
        words = Batch.from_sentences([[word] for word in lexicon_tags])
        state_classes = states.compute_classes()
        # Each word is looked up as a one-word sentence, whose case would otherwise be ignored.
        if index.case_mode != CASE_INSENSITIVE:
            self.index = index._replace(case_mode=CASE_SENSITIVE)
        pool, model_spans, _ = self.build_lattice(words)
        keys = self.compute_keys(words).tolist()
        lowercase_keys = self.compute_keys(words, ignore_case=True).tolist()
        spans: dict[int, int] = {}
        new_candidates: list[int] = []
        for word_index, (word, tags) in enumerate(lexicon_tags.items()):
            span = model_spans[word_index]
            candidates = pool[get_span_start(span) :][: get_span_size(span)].tolist()
            scores = {get_tag(c): get_score(c) for c in candidates if get_tag(c) in tags}
            default_score = max(scores.values(), default=0) + _NON_CANDIDATE_PENALTY
            word_class = max((state_classes[get_state(c)] for c in candidates), default=BARE)
            new_span = pack_span(self.known_candidate_count + len(new_candidates), len(tags))
            spans[keys[word_index]] = new_span
            for tag in sorted(tags):
                state = find_state(states, word_class, tag)
                new_candidates.append(pack_candidate(scores.get(tag, default_score), tag, state))
            # Where case is ignored, "Lisbon" also matches "lisbon", but "US" must not match "us".
            if word == to_lowercase(word):
                spans[lowercase_keys[word_index]] = new_span
            elif lookup_key(index.known, lowercase_keys[word_index]) == MISSING:
                spans.setdefault(lowercase_keys[word_index], new_span)
        table = build_hash_table(np.array(list(spans)), np.array(list(spans.values())))
        self.index = index._replace(lexicon=table)
        self._pool_prefix.append(np.array(new_candidates, np.int64))
        self._free_caches.clear()


def _find_untagged_keys(emissions: Emissions) -> Keys:
    """Return the keys of the entries, cased or lowercased, that have no tagged count."""
    is_cased_untagged = emissions.most_frequent_tags[0] == NO_TAG
    if not is_cased_untagged.any():
        return emissions.keys[:0]
    is_lowercase_untagged = get_tag_summary(emissions.profiles) == 0
    return emissions.keys.compress(np.append(is_cased_untagged, is_lowercase_untagged))
