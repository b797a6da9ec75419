"""Induction of prefix, suffix and whole-token rules from a corpus's multiword tokens."""

from collections import Counter
from collections.abc import Mapping

from tagger.tokenization.multiword import PREFIX, SUFFIX, MultiwordRule

_RuleCounts = Mapping[MultiwordRule, int]
_MIN_SPLIT_FRACTION = 0.05  # A rarer rewrite of a token is treated as an annotation error.
_MIN_HAPAX_FRACTION, _MIN_HAPAX_COUNT = 0.0007, 6


def derive_rules(
    examples: _RuleCounts, token_count: int, spelling_counts: Mapping[str, int]
) -> dict[str, list[MultiwordRule]]:
    """Derive the rules that split each multiword token of a corpus.

    Args:
        examples: The frequency of each multiword token, as a whole-token rule.
        token_count: The number of tokens in the corpus.
        spelling_counts: The frequency of each multiword token's spelling, whether split or not.

    Returns:
        For each spelling, its affix rules or else one whole-token rule. Splits that appear to be
        annotation errors are omitted.
    """
    ranked = sorted(examples, key=lambda token: (examples[token], token))
    tokens = list({token.written: token for token in ranked}.values())  # The most frequent splits.
    type_counts = Counter(word for token in tokens for word in token.words)
    stem_indices = {token: _find_stem(token, type_counts) for token in tokens}
    prefixes = _select_affixes(stem_indices, PREFIX, examples, token_count)
    suffixes = _select_affixes(stem_indices, SUFFIX, examples, token_count)
    analyses = {}
    for token, stem in stem_indices.items():
        affixes = [by_token[token] for by_token in (prefixes, suffixes) if token in by_token]
        total_count = spelling_counts[token.written]
        has_stem = sum(len(affix.written) for affix in affixes) < len(token.written)
        required_affix_count = (stem > 0) + (stem < len(token.words) - 1)
        if has_stem and len(affixes) == required_affix_count:
            analyses[token.written] = affixes
        elif token.is_valid() and _is_regular_split(token, examples[token], total_count):
            analyses[token.written] = [token]
    return analyses


def _find_stem(token: MultiwordRule, type_counts: Mapping[str, int]) -> int:
    """Return the index of the stem of `token`: the word that is in the fewest distinct tokens.

    A word that starts with an apostrophe is a clitic, even if it has as few hosts as "'re" does.
    """
    ranks = []
    for word in token.words:
        ranks.append((word.startswith("'"), type_counts[word], "'" in word, -len(word)))
    return ranks.index(min(ranks))


def _select_affixes(
    stem_indices: Mapping[MultiwordRule, int], part: int, examples: _RuleCounts, token_count: int
) -> dict[MultiwordRule, MultiwordRule]:
    """Return each token's affix of type `part`, if it has enough support to become a rule.

    Alphabetic affixes make every token a candidate, so they must be productive. The number of
    hapax tokens with such an affix estimates how many unseen tokens have one. It must be at least
    `_MIN_HAPAX_COUNT`, and at least `_MIN_HAPAX_FRACTION` of `token_count`.
    """
    proposed = {token: _extract_affix(token, stem, part) for token, stem in stem_indices.items()}
    by_spelling: dict[str, MultiwordRule] = {}  # The most frequent rule for each spelling.
    for rule, _ in Counter(filter(None, proposed.values())).most_common():
        by_spelling.setdefault(rule.written, rule)
    best_rules = set(by_spelling.values())
    affixes = {token: affix for token, affix in proposed.items() if affix and affix in best_rules}

    support = Counter(affixes.values())
    alphabetic = {affix for affix in support if affix.is_alphabetic()}
    repeated = {affix for affix in alphabetic if support[affix] > 1}
    hapax_count = sum(examples[token] == 1 for token, affix in affixes.items() if affix in repeated)
    is_productive = hapax_count >= max(_MIN_HAPAX_COUNT, _MIN_HAPAX_FRACTION * token_count)
    useful = set()
    for affix, count in support.items():
        if affix in alphabetic:
            is_useful = is_productive and (count > 1 or len(affix.written) > 2)
        else:
            is_useful = count > 1 or ("'" in affix.written and affix.written in affix.words)
        if is_useful and affix.is_valid() and not any(map(str.isdigit, affix.written)):
            useful.add(affix)
    return {token: affix for token, affix in affixes.items() if affix in useful}


def _extract_affix(token: MultiwordRule, stem: int, part: int) -> MultiwordRule | None:
    """Return the rule for the `part` side of word `stem` of `token`, or None if there is none."""
    if stem == (0 if part == PREFIX else len(token.words) - 1):
        return None
    written, word = token.written, token.words[stem]
    # `size` characters match, from `offset` in the word and from `start` in the token.
    if stem == 0:
        start, offset, size = 0, 0, _count_common_prefix(word, written[:-1])
    elif stem == len(token.words) - 1:
        size = _count_common_prefix(word[::-1], written[:0:-1])
        start, offset = len(written) - size, len(word) - size
    else:
        size = len(word)
        while size and word[:size] not in written[1:-1]:
            size -= 1
        start, offset = written.find(word[:size], 1), 0
    if not size:
        return None
    if part == PREFIX:
        return MultiwordRule(written[:start], PREFIX, (*token.words[:stem], word[:offset]))
    words = (word[offset + size :], *token.words[stem + 1 :])
    return MultiwordRule(written[start + size :], SUFFIX, words)


def _count_common_prefix(first: str, second: str) -> int:
    """Return the length of the longest common prefix of `first` and `second`."""
    size = min(len(first), len(second))
    while first[:size] != second[:size]:
        size -= 1
    return size


def _is_regular_split(token: MultiwordRule, split_count: int, total_count: int) -> bool:
    """Return whether a split is regular, unlike an annotation error such as "boys" for "boy's"."""
    if token.written != "".join(token.words):
        return split_count >= _MIN_SPLIT_FRACTION * total_count
    return not token.written.isalpha() or (split_count > 1 and 2 * split_count > total_count)
