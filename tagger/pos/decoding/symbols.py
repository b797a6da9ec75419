"""Candidates for unseen punctuation and symbols, derived from the seen ones of the same group.

The unknown-word model is fitted to rare words, few of which are punctuation, so it scores an unseen
quote like a word. In this module a *symbol* is a token of punctuation or symbol characters. Its
*group* is its Unicode category, subdivided where one category has several uses:

- `_GROUP_MEMBERS` has the normalized symbols whose use differs from the rest of their category.
- `_NAME_PATTERNS` splits the rest of the category Po by character name, which covers every script.
- `_BACKOFF` has, for each group, the groups to try in order. "+" denotes the union of two groups.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from functools import reduce
from typing import NamedTuple

import numpy as np

from tagger.core.batch import NO_TAG, compute_offsets
from tagger.core.hashing import EMPTY_KEY, decode_single_characters, extend_hash
from tagger.pos.scores import NAT, get_score, get_state, get_tag, pack_candidate
from tagger.pos.settings import Settings
from tagger.pos.states import GENERIC_CLASS_COUNT
from tagger.pos.tables import StageTables

_GROUP_MEMBERS = frozendict({
    "double quote": ['"', "″"],
    "single quote": ["'"],
    "Pi": ["`", "``", "「", "『", "｢", "〝", "❛", "❝", "⹂"],
    "Pf": ["''", "」", "』", "｣", "〞", "〟", "❜", "❞"],
    "hyphen": ["-"],
    "Pd": ["--"],
    "ellipsis": ["...", "…", "‥", "⋯"],
    "percent": ["%", "‰", "‱", "٪", "﹪"],
})  # fmt: skip
_GROUP_BY_SYMBOL = frozendict(
    {symbol: group for group, symbols in _GROUP_MEMBERS.items() for symbol in symbols}
)
_NAME_PATTERNS = frozendict(
    terminator="^(?!INVERTED).*(FULL STOP|DANDA|QUESTION MARK|EXCLAMATION MARK|INTERROBANG)",
    comma="COMMA",
)
_BACKOFF = frozendict({
    "double quote": ["Pi+Pf", "single quote", "Ps+Pe"],
    "single quote": ["double quote", "Pi+Pf", "Ps+Pe"],
    "Pi": ["Pi", "double quote", "single quote", "Pf", "Ps"],
    "Pf": ["Pf", "double quote", "single quote", "Pi", "Pe"],
    "hyphen": ["Pd"],
    "Pd": ["Pd", "hyphen"],
    "ellipsis": ["ellipsis", "terminator+comma"],
    "percent": ["percent", "Sc", "Sm", "So"],
    "Sc": ["Sc", "percent", "Sm", "So"],
    "Sm": ["Sm", "So", "percent", "Sc"],
    "So": ["So", "Sm", "percent", "Sc"],
    "Sk": ["Sk", "So", "Sm", "percent", "Sc"],
})  # fmt: skip
_NON_PUNCTUATION_GROUPS = frozenset({"percent", "Sc", "Sm", "So", "Sk"})
_FINAL_BACKOFF = ("Po", "comma", "terminator", "Pd+hyphen", "Ps+Pe", "Pi+Pf")

# A seen symbol is ignored if symbols are less than this fraction of the vocabulary entries with its
# tag. A "%" that the corpus tags NOUN must not make every emoji a noun.
_MIN_SYMBOL_FRACTION = 0.01
# A seen symbol's tag counts if it is this probable, relative to its best. The ratio is above the
# default `guess_weight`, so the unknown-word model alone cannot add a tag.
_MIN_LOG_RATIO = math.log(0.75)


class _SeenSymbol(NamedTuple):
    most_frequent_tags: tuple[int, ...]  # One for each of the stage's columns.
    candidates: list[int]


class SymbolModel:
    """Scores unseen symbols. It is thread-safe.

    Args:
        tables: The parameters of one stage's HMM.
        settings: The settings that `tables` was estimated with.
    """

    def __init__(self, tables: StageTables, settings: Settings) -> None:
        self._has_unknown_word_model = settings.is_witten_bell
        self._max_candidates = settings.get_candidate_limit(len(tables.tags))
        self._seen = _find_seen_symbols(tables, settings)
        self._groups: dict[str, list[_SeenSymbol]] = defaultdict(list)
        tag_counts: Counter[int] = Counter()
        for symbol, seen in self._seen.items():
            group = _get_group(symbol)
            self._groups[group].append(seen)
            if group not in _NON_PUNCTUATION_GROUPS:
                tag_counts[seen.most_frequent_tags[0]] += 1
        self._punctuation_tag = max(tag_counts, key=tag_counts.__getitem__, default=NO_TAG)
        self._symbol_tags = set(np.flatnonzero(tables.emissions.weights.is_symbol_tag).tolist())
        for group in self._groups:
            for seen in self._select_typical(group):
                self._symbol_tags.update(map(get_tag, seen.candidates))
        self._cached_candidates: dict[str, list[int]] = {}

    def choose_candidates(self, symbol: str, defaults: list[int]) -> list[int]:
        """Choose the candidates of an unseen symbol.

        Args:
            symbol: The token, in normalized form.
            defaults: The unknown-word model's candidates, in descending order of score.

        Returns:
            The packed candidates, which are `defaults` if the model has no similar symbol.
        """
        if symbol.startswith(".."):
            symbol = "..."
        # Web text has enough rare sequences such as ":-)" and "<<<" for the unknown-word model.
        is_sequence = symbol not in _GROUP_BY_SYMBOL and len(symbol.rstrip("?!.")) > 1
        can_use_defaults = is_sequence and symbol.isascii() and self._has_unknown_word_model
        if can_use_defaults and get_tag(defaults[0]) in self._symbol_tags:
            return [default for default in defaults if get_tag(default) in self._symbol_tags]
        if symbol not in _GROUP_BY_SYMBOL and symbol[0] in self._seen:
            return self._average_candidates([self._seen[symbol[0]]])
        group = _get_group(symbol)
        if group not in self._cached_candidates:
            self._cached_candidates[group] = self._average_candidates(self._find_similar(group))
        return self._cached_candidates[group] or defaults

    def _find_similar(self, group: str) -> list[_SeenSymbol]:
        """Return the typical symbols of the first non-empty group in the backoff order."""
        for names in (*_BACKOFF.get(group, [group]), *_FINAL_BACKOFF):
            similar = []
            for name in names.split("+"):
                similar += self._select_typical(name)
            if similar:
                return similar
        return []

    def _select_typical(self, group: str) -> list[_SeenSymbol]:
        """Return the seen symbols of `group` that have its most frequent tag in each column."""
        symbols = self._groups.get(group)
        if not symbols:
            return []
        # Ignore a "=" that is tagged as punctuation, or a "&" that is not, unless all of them are.
        is_punctuation = group not in _NON_PUNCTUATION_GROUPS
        consistent_symbols = []
        for seen in symbols:
            if (seen.most_frequent_tags[0] == self._punctuation_tag) == is_punctuation:
                consistent_symbols.append(seen)
        symbols = consistent_symbols or symbols
        for column in range(len(symbols[0].most_frequent_tags)):
            counts = Counter(seen.most_frequent_tags[column] for seen in symbols)
            max_count = max(counts.values())
            symbols = [
                seen for seen in symbols if counts[seen.most_frequent_tags[column]] == max_count
            ]
        return symbols

    def _average_candidates(self, symbols: list[_SeenSymbol]) -> list[int]:
        """Average the probabilities of each tag over `symbols`."""
        probabilities: dict[int, float] = defaultdict(float)
        states: dict[int, set[int]] = defaultdict(set)
        for seen in symbols:
            for candidate in seen.candidates:
                tag = get_tag(candidate)
                probabilities[tag] += math.exp(get_score(candidate) / NAT) / len(symbols)
                states[tag].add(get_state(candidate))
        candidates = []
        for tag, probability in probabilities.items():
            # If the symbols' states differ, the tag's BARE state is used. Its index is the tag.
            state = states[tag].pop() if len(states[tag]) == 1 else tag
            score = round(math.log(probability) * NAT)
            candidates.append(pack_candidate(score, tag, state))
        return sorted(candidates, reverse=True)[: self._max_candidates]


def _get_group(symbol: str) -> str:
    if group := _GROUP_BY_SYMBOL.get(symbol) or _GROUP_BY_SYMBOL.get(symbol[0]):
        return group
    category = unicodedata.category(symbol[0])
    if category == "Po":
        for group, pattern in _NAME_PATTERNS.items():
            if re.search(pattern, unicodedata.name(symbol[0], "")):
                return group
    # An unassigned or private-use character is most often a new emoji or an icon.
    return category if category[0] in "PS" else "So"


def _find_seen_symbols(tables: StageTables, settings: Settings) -> dict[str, _SeenSymbol]:
    """Return the tagged data's one-character symbols and its sequences in `_GROUP_BY_SYMBOL`."""
    emissions = tables.emissions
    keys, first_column = emissions.keys[: emissions.cased_count], emissions.most_frequent_tags[0]
    entries = {}
    for entry, character in decode_single_characters(keys).items():
        if unicodedata.category(character)[0] in "PS":
            entries[character] = entry
    for symbol in _GROUP_BY_SYMBOL:
        key = reduce(extend_hash, map(ord, symbol), EMPTY_KEY)
        entry = int(np.searchsorted(keys, key))
        if entry < len(keys) and keys[entry] == key:
            entries[symbol] = entry

    entry_counts = np.bincount(first_column[first_column != NO_TAG])
    symbol_counts = Counter(first_column[list(entries.values())].tolist())
    offsets = compute_offsets(emissions.sizes[: len(keys)])
    seen = {}
    for symbol, entry in entries.items():
        tag = int(first_column[entry])
        candidates = emissions.candidates[offsets[entry] : offsets[entry + 1]]
        if tag == NO_TAG or not candidates.size:
            continue
        if symbol_counts[tag] >= _MIN_SYMBOL_FRACTION * entry_counts[tag]:
            most_frequent_tags = tuple(emissions.most_frequent_tags[:, entry].tolist())
            attested = _select_attested(candidates.tolist(), tables, settings)
            seen[symbol] = _SeenSymbol(most_frequent_tags, attested)
    return seen


def _select_attested(candidates: list[int], tables: StageTables, settings: Settings) -> list[int]:
    """Return a seen symbol's candidates, except those that only smoothing may have added."""
    log_probabilities = []
    for candidate in candidates:
        log_probability = get_score(candidate) / NAT
        if not settings.divides_by_prior:  # The score is ln B(w | t), and not ln P(t | w).
            log_probability += np.log(tables.tag_priors[get_tag(candidate)])
        log_probabilities.append(log_probability)
    threshold = max(log_probabilities) + _MIN_LOG_RATIO
    # A frequent word has a lexical state for each tag that it was observed with.
    first_lexical_state = tables.states.class_starts[GENERIC_CLASS_COUNT]
    attested = []
    for candidate, log_probability in zip(candidates, log_probabilities, strict=True):
        is_lexical = get_state(candidate) >= first_lexical_state
        is_symbol_tag = tables.emissions.weights.is_symbol_tag[get_tag(candidate)]
        if log_probability >= threshold or (is_lexical and is_symbol_tag):
            attested.append(candidate)
    return attested
