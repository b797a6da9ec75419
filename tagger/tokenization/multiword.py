"""Multiword tokens, such as "don't" = "do" + "n't", or Portuguese "do" = "de" + "o".

A token is split by a whole-token rule, or else by a prefix rule, a suffix rule or both. Rules only
generate candidates: the classifier scores each match, and the best is applied if its score is
positive. All rules come from the training corpus, through `multiword_trainer`.

A token is "rewritten" if its words do not concatenate to its spelling, as with "do" = "de" + "o".
Such words are not spans of the text, so they are appended to the text's characters.

The constants from `_TOKEN` to `_LAST_CHARACTER` number the feature templates of a token, and those
from `_AFFIX` to `_AFFIX_SIZE` the templates of an affix. Model files depend on the numbers. The
"near" end of a stem is the one adjacent to the affix, and the "far" end is the other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagger.core.batch import Batch, Offsets, Surface, compute_offsets
from tagger.core.characters import LOWER, MARK, SPACE, UPPER, Chars, get_kinds, to_code_points
from tagger.core.hashing import (
    EMPTY_KEY,
    MISSING,
    HashTable,
    Keys,
    build_hash_table,
    extend_hash,
    lookup_key,
)
from tagger.core.jit import jit_inline, kernel
from tagger.tokenization.character_codes import Codes, extend_key, is_letter, read_char, read_kind
from tagger.tokenization.classifier import (
    BoundaryClassifier,
    hash_feature,
    predict_boundary,
    sum_weights,
    update_weights,
)
from tagger.tokenization.gold_labels import STARTS_MULTIWORD
from tagger.tokenization.pretokenizer import MAX_WORD_SHAPE, NUMBER
from tagger.tokenization.protected_tokens import ProtectedTokens, match_protected
from tagger.tokenization.token_boundaries import TokenArrays, get_gap, get_shape, is_compound
from tagger.tokenization.whitespace import PARAGRAPH

WHOLE, SUFFIX, PREFIX = range(3)

MULTIWORD_BIAS = 48
PRIORS = {MULTIWORD_BIAS: 200}

_TOKEN, _SHAPE, _BEFORE, _AFTER, _END_OF_NEXT, _SHAPE_OF_NEXT, _LAST_CHARACTER = range(41, 48)
_AFFIX, _AFFIX_TOKEN, _STEM_COUNT, _AFFIX_STEM_COUNT, _STEM_SIZE, _NEAR_ONE = range(100, 106)
_NEAR_TWO, _NEAR_THREE, _FAR_ONE, _FAR_TWO, _AFFIX_BEFORE, _INITIAL_BEFORE = range(106, 112)
_SECOND_CHAR_SIZE, _STEM, _STEM_EDGE, _AFFIX_SIZE = range(112, 116)


class MultiwordRule(NamedTuple):
    """A candidate split of a token into words. All strings are normalized and lowercase.

    Attributes:
        written: The string that the rule matches.
        part: The part of the token that must match: `WHOLE`, `SUFFIX` or `PREFIX`.
        words: The words that replace the match. The rest of the token, its stem, is prepended to a
            suffix's first word or appended to a prefix's last, so the suffix "n't" has the words
            ("", "n't").
    """

    written: str
    part: int
    words: tuple[str, ...]

    def is_valid(self) -> bool:
        """Return whether the rule yields two or more non-blank words and splits no grapheme."""
        if len(self.words) < 2 or self.part not in (WHOLE, SUFFIX, PREFIX):
            return False
        words = list(self.words)
        if self.part == SUFFIX:
            words[0] = "stem" + words[0]
        elif self.part == PREFIX:
            words[-1] += "stem"
        if not all(word and word == word.strip() for word in (self.written, *words)):
            return False
        initials = "".join(word[0] for word in words[1:])
        return initials.isascii() or MARK not in get_kinds(to_code_points(initials))

    def is_alphabetic(self) -> bool:
        """Return whether `written` consists only of letters and combining marks."""
        written = self.written
        return written.isalpha() or all(map(is_letter, get_kinds(to_code_points(written))))


NO_RULE = 0  # The row of `RuleArrays` that matches nothing and leaves the stem unchanged.


class RuleArrays(NamedTuple):
    """Multiword rules in the form that kernels read. Row r + 1 is rule r.

    Attributes:
        whole_tokens: The row of each whole-token rule, by the key of `written`.
        suffixes: The row of each suffix rule, by the key of `written` reversed. A partial match
            maps to `NO_RULE`.
        prefixes: The row of each prefix rule. A partial match maps to `NO_RULE`.
        stem_counts: For each word in the corpus, the number of distinct tokens that contain it.
        has_alphabetic_affix: Whether any affix is alphabetic, which makes every token a candidate.
        keys: Each rule's hash, for use in features.
        lengths: The length of each rule's `written`.
        is_rewritten: Whether each rule's concatenated words differ from `written`.
        word_offsets: The index of each rule's first word in `char_offsets`, then the word count.
        char_offsets: The start of each word in `lowercase` and `uppercase`, then their length.
        lowercase: The words of all rules, concatenated.
        uppercase: The same characters in uppercase.
    """

    whole_tokens: HashTable
    suffixes: HashTable
    prefixes: HashTable
    stem_counts: HashTable
    has_alphabetic_affix: bool
    keys: Keys
    lengths: Offsets
    is_rewritten: NDArray[np.bool_]
    word_offsets: Offsets
    char_offsets: Offsets
    lowercase: Chars
    uppercase: Chars


def compile_rules(rules: Sequence[MultiwordRule], stems: Keys, stem_counts: Offsets) -> RuleArrays:
    """Convert multiword rules to arrays and hash tables.

    Args:
        rules: The rules.
        stems: The keys of the corpus's words.
        stem_counts: For each key, the number of distinct tokens that contain the word.

    Returns:
        The arrays, with `NO_RULE` as the first row.
    """
    rules = [MultiwordRule("", WHOLE, ("",)), *rules]
    rows: dict[int, dict[int, int]] = {WHOLE: {}, SUFFIX: {}, PREFIX: {}}
    keys = []
    for row, rule in enumerate(rules):
        key = EMPTY_KEY
        for char in reversed(rule.written) if rule.part == SUFFIX else rule.written:
            if rule.part != WHOLE:
                rows[rule.part].setdefault(key, NO_RULE)
            key = extend_hash(key, ord(char))
        rows[rule.part][key] = row
        keys.append(extend_hash(key, rule.part))
    tables = {
        part: build_hash_table(np.fromiter(trie, np.int64), np.fromiter(trie.values(), np.int64))
        for part, trie in rows.items()
    }
    words = [word for rule in rules for word in rule.words]
    lowercase = "".join(words)
    uppercase = "".join(char if len(char.upper()) > 1 else char.upper() for char in lowercase)
    return RuleArrays(
        whole_tokens=tables[WHOLE],
        suffixes=tables[SUFFIX],
        prefixes=tables[PREFIX],
        stem_counts=build_hash_table(stems, stem_counts),
        has_alphabetic_affix=any(rule.part != WHOLE and rule.is_alphabetic() for rule in rules),
        keys=np.array(keys, np.int64),
        lengths=np.array([len(rule.written) for rule in rules], np.int64),
        is_rewritten=np.array([rule.written != "".join(rule.words) for rule in rules], np.bool_),
        word_offsets=compute_offsets([len(rule.words) for rule in rules]),
        char_offsets=compute_offsets([len(word) for word in words]),
        lowercase=to_code_points(lowercase),
        uppercase=to_code_points(uppercase),
    )


@jit_inline
def pack_rule_pair(rules: RuleArrays, prefix: int, suffix: int) -> int:
    """Pack a token's rules into one integer.

    Args:
        rules: The compiled rules.
        prefix: The row of the prefix rule, or `NO_RULE`.
        suffix: The row of the suffix rule or whole-token rule, or `NO_RULE`.

    Returns:
        The rule pair, or `MISSING` if both rows are `NO_RULE`.
    """
    return MISSING if prefix == suffix == NO_RULE else prefix * len(rules.lengths) + suffix


@jit_inline
def _unpack_rule_pair(rules: RuleArrays, rule_pair: int) -> tuple[int, int]:
    return divmod(max(rule_pair, 0), len(rules.lengths))


class _TokenContext(NamedTuple):
    """The token at `token_index` of `tokens`, with the inputs needed to classify it."""

    codes: Codes
    classifier: BoundaryClassifier
    rules: RuleArrays
    tokens: TokenArrays
    token_index: int


@jit_inline
def find_multiwords(
    codes: Codes,
    classifier: BoundaryClassifier,
    rules: RuleArrays,
    protected: ProtectedTokens,
    tokens: TokenArrays,
    token_count: int,
) -> int:
    """Select the rules that split each token, and write the rule pairs to `tokens.rule_pairs`.

    Args:
        codes: The text's character codes.
        classifier: The classifier, which is trained if it has gold labels.
        rules: The compiled rules.
        protected: The tokens that must not be split.
        tokens: The text's tokens. In training, `tokens.rule_pairs` must hold the gold rule pairs.
        token_count: The number of tokens to process.

    Returns:
        The number of multiword tokens.
    """
    count = 0
    for index in range(token_count):
        whole_rule, rule_pair = lookup_key(rules.whole_tokens, tokens.keys[index]), MISSING
        if whole_rule != MISSING or rules.has_alphabetic_affix or is_compound(tokens, index):
            token = _TokenContext(codes, classifier, rules, tokens, index)
            rule_pair = _select_rules(token, protected, whole_rule)
        tokens.rule_pairs[index] = rule_pair
        count += rule_pair != MISSING
    return count


@jit_inline
def _select_rules(token: _TokenContext, protected: ProtectedTokens, whole_rule: int) -> int:
    codes, classifier, rules, tokens, index = token
    start, end = tokens.starts[index], tokens.ends[index]
    if NUMBER < get_shape(tokens, index) < MAX_WORD_SHAPE:  # Ideograph, address or protected.
        return MISSING
    if protected.entry_count and match_protected(codes, start, protected) == end:
        return MISSING
    if whole_rule != MISSING and rules.lengths[whole_rule] == end - start:
        count = _extract_token_features(token, 0)
        is_split = predict_boundary(classifier, count, start, STARTS_MULTIWORD)
        return whole_rule if is_split else MISSING
    prefix = _select_affix(token, PREFIX, NO_RULE)
    suffix = _select_affix(token, SUFFIX, prefix)
    return pack_rule_pair(rules, prefix, suffix)


@jit_inline
def _select_affix(token: _TokenContext, part: int, prefix: int) -> int:
    """Return the best rule of type `part` for what follows `prefix`; in training, the gold rule."""
    codes, classifier, rules, tokens, index = token
    start, end = tokens.starts[index] + rules.lengths[prefix], tokens.ends[index]
    gold_pair = tokens.rule_pairs[index] if len(classifier.gold_labels) else 0
    gold_prefix, gold_suffix = _unpack_rule_pair(rules, gold_pair)
    gold_rule = gold_prefix if part == PREFIX else gold_suffix
    best, best_score, key = NO_RULE, 1, EMPTY_KEY  # Only a positive score is accepted.
    for length in range(1, end - start):
        if part == PREFIX:
            key, near = extend_hash(key, read_char(codes, start + length - 1)), start + length
        else:
            key, near = extend_hash(key, read_char(codes, end - length)), end - length - 1
        rule = lookup_key(rules.prefixes if part == PREFIX else rules.suffixes, key)
        if rule == MISSING:
            break
        splits_grapheme = part == PREFIX and read_kind(codes, near) == MARK
        if rule == NO_RULE or read_kind(codes, near) == SPACE or splits_grapheme:
            continue
        count = _extract_affix_features(token, part, prefix, rule)
        if part == SUFFIX:
            count = _extract_token_features(token, count)
        score = sum_weights(classifier, count)
        if len(classifier.gold_labels):
            update_weights(classifier, count, score, rule == gold_rule)
        if score >= best_score:
            best, best_score = rule, score
    return gold_rule if len(classifier.gold_labels) else best


@jit_inline
def _hash_stem(token: _TokenContext, prefix: int, suffix: int) -> int:
    """Return the key of the stem that remains after applying rules `prefix` and `suffix`."""
    codes, _, rules, tokens, index = token
    start, end = tokens.starts[index], tokens.ends[index]
    # The prefix's last word and the suffix's first word are part of the stem.
    key, head, tail = EMPTY_KEY, rules.word_offsets[prefix + 1] - 1, rules.word_offsets[suffix]
    for offset in range(rules.char_offsets[head], rules.char_offsets[head + 1]):
        key = extend_hash(key, rules.lowercase[offset])
    key = extend_key(key, codes, start + rules.lengths[prefix], end - rules.lengths[suffix])
    for offset in range(rules.char_offsets[tail], rules.char_offsets[tail + 1]):
        key = extend_hash(key, rules.lowercase[offset])
    return key


@jit_inline
def _get_stem_count(rules: RuleArrays, key: int, gold_key: int) -> int:
    """Return the number of distinct corpus tokens that contain the word `key`, up to 3.

    In training, the current token's stem, `gold_key`, is counted once less to simulate unseen text.
    """
    return min(3, max(0, lookup_key(rules.stem_counts, key) - (key == gold_key)))


@jit_inline
def _extract_affix_features(token: _TokenContext, part: int, prefix: int, rule: int) -> int:
    """Write the features of affix `rule`, applied after rule `prefix`, and return their count."""
    codes, classifier, rules, tokens, index = token
    start, end, gold_key = tokens.starts[index], tokens.ends[index], MISSING
    if len(classifier.gold_labels):
        gold_prefix, gold_suffix = _unpack_rule_pair(rules, tokens.rule_pairs[index])
        gold_key = _hash_stem(token, gold_prefix, gold_suffix)
    unsplit_count = _get_stem_count(rules, _hash_stem(token, prefix, NO_RULE), gold_key)
    suffix = NO_RULE if part == PREFIX else rule
    prefix = rule if part == PREFIX else prefix
    stem = _hash_stem(token, prefix, suffix)
    stem_count = _get_stem_count(rules, stem, gold_key)

    first, last = start + rules.lengths[prefix], end - rules.lengths[suffix] - 1
    near, far, step = (first, last, 1) if part == PREFIX else (last, first, -1)
    size = min(last + 1 - first, 7)
    near_one, far_one = read_char(codes, near), read_char(codes, far)
    near_two = read_char(codes, near + step) if size > 1 else 0
    near_three = read_char(codes, near + 2 * step) if size > 2 else 0
    far_two = read_char(codes, far - step) if size > 1 else 0
    previous = previous_char = 0
    if get_gap(tokens, index) != PARAGRAPH:
        previous, previous_char = tokens.keys[index - 1], read_char(codes, tokens.starts[index - 1])

    affix, features = rules.keys[rule], classifier.features
    features[0] = hash_feature(_AFFIX, affix, 0, 0)
    features[1] = hash_feature(_AFFIX_TOKEN, affix, tokens.keys[index], 0)
    features[2] = hash_feature(_STEM_COUNT, part, stem_count, unsplit_count)
    features[3] = hash_feature(_AFFIX_STEM_COUNT, affix, stem_count, unsplit_count)
    features[4] = hash_feature(_STEM_SIZE, affix, size, 0)
    features[5] = hash_feature(_NEAR_ONE, affix, near_one, 0)
    features[6] = hash_feature(_NEAR_TWO, affix, near_one, near_two)
    features[7] = hash_feature(_NEAR_THREE, extend_hash(affix, near_one), near_two, near_three)
    features[8] = hash_feature(_FAR_ONE, affix, far_one, size)
    features[9] = hash_feature(_FAR_TWO, affix, far_one, far_two)
    features[10] = hash_feature(_AFFIX_BEFORE, affix, previous, 0)
    features[11] = hash_feature(_INITIAL_BEFORE, affix, previous_char, 0)
    features[12] = hash_feature(_SECOND_CHAR_SIZE, affix, near_two, size)
    features[13] = hash_feature(_STEM, part, stem, 0)
    features[14] = hash_feature(_STEM_EDGE, part, near_one, near_two)
    features[15] = hash_feature(_AFFIX_SIZE, part, rules.lengths[rule], size)
    return 16


@jit_inline
def _extract_token_features(token: _TokenContext, count: int) -> int:
    """Append the token's context features to `count` existing ones, and return the new count."""
    codes, classifier, _, tokens, index = token
    key, shape = tokens.keys[index], get_shape(tokens, index)
    previous = next_key = next_last_char = next_shape = 0
    if get_gap(tokens, index) != PARAGRAPH:
        previous = tokens.keys[index - 1]
    if get_gap(tokens, index + 1) != PARAGRAPH:
        next_key, next_shape = tokens.keys[index + 1], get_shape(tokens, index + 1)
        next_last_char = read_char(codes, tokens.ends[index + 1] - 1)
    features = classifier.features[count:]
    features[0] = MULTIWORD_BIAS
    features[1] = hash_feature(_TOKEN, key, 0, 0)
    features[2] = hash_feature(_SHAPE, key, shape, 0)
    features[3] = hash_feature(_BEFORE, key, previous, 0)
    features[4] = hash_feature(_AFTER, key, next_key, 0)
    features[5] = hash_feature(_END_OF_NEXT, key, next_last_char, 0)
    features[6] = hash_feature(_SHAPE_OF_NEXT, key, next_shape, 0)
    features[7] = hash_feature(_LAST_CHARACTER, shape, read_char(codes, tokens.ends[index] - 1), 0)
    return count + 8


class _WordBuffers(NamedTuple):
    """The outputs of `_expand_multiwords`.

    Attributes:
        starts: Each word's start in the text followed by `rewritten`.
        ends: Each word's end, likewise.
        surface_starts: Each word's start in the text, or its token's start if that is rewritten.
        surface_ends: The corresponding ends.
        continues: Whether each word is in the same token as the previous word.
        rewritten: The concatenated words of the rewritten tokens.
    """

    starts: Offsets
    ends: Offsets
    surface_starts: Offsets
    surface_ends: Offsets
    continues: NDArray[np.bool_]
    rewritten: Chars


def expand_multiwords(
    tokens: Batch, text: str, codes: Codes, rule_pairs: Offsets, rules: RuleArrays
) -> tuple[Batch, Surface]:
    """Split multiword tokens into words.

    Args:
        tokens: The tokens, grouped into sentences.
        text: The text that contains them.
        codes: Its character codes.
        rule_pairs: Each token's rule pair, or `MISSING`.
        rules: The compiled rules.

    Returns:
        The words, and their spans in `text`.
    """
    multiwords = np.flatnonzero(rule_pairs != MISSING)
    rows = np.array(np.divmod(rule_pairs[multiwords], len(rules.lengths)))
    first, last = rules.word_offsets[rows], rules.word_offsets[rows + 1]
    extra_words = compute_offsets((last - first - 1).sum(axis=0))
    word_count = tokens.word_count + int(extra_words[-1])
    # The two pairs share their arrays unless a token is rewritten.
    starts, ends = surface_starts, surface_ends = np.empty((2, word_count), np.int64)
    rewritten = np.empty(0, np.uint32)
    if rules.is_rewritten[rows].any():
        surface_starts, surface_ends = np.empty((2, word_count), np.int64)
        size = (rules.char_offsets[last] - rules.char_offsets[first]).sum()
        size += (tokens.ends[multiwords] - tokens.starts[multiwords]).sum()
        rewritten = np.empty(size, np.uint32)
    continues = np.zeros(word_count, np.bool_)
    words = _WordBuffers(starts, ends, surface_starts, surface_ends, continues, rewritten)
    expand = _expand_multiwords.select_implementation(word_count)
    char_count = expand(tokens, codes, rule_pairs, rules, words)
    chars = tokens.chars
    if char_count:
        chars = np.concatenate([chars, words.rewritten[:char_count]])
        chars.flags.writeable = False
    sentences = tokens.sentences + extra_words[np.searchsorted(multiwords, tokens.sentences)]
    surface = Surface(text, surface_starts, surface_ends, continues)
    return Batch(chars, starts, ends, sentences), surface


@kernel(cost=0.8)
def _expand_multiwords(
    tokens: Batch, codes: Codes, rule_pairs: Offsets, rules: RuleArrays, words: _WordBuffers
) -> int:
    """Fill `words`, and return the number of characters written to `words.rewritten`.

    A token's words are contiguous, either in the text or in `words.rewritten`.
    """
    count = char_count = 0
    for index in range(len(tokens.starts)):
        start, end = tokens.starts[index], tokens.ends[index]
        if rule_pairs[index] == MISSING:
            words.starts[count] = words.surface_starts[count] = start
            words.ends[count] = words.surface_ends[count] = end
            count += 1
            continue
        prefix, suffix = _unpack_rule_pair(rules, rule_pairs[index])
        is_rewritten, position = rules.is_rewritten[prefix] or rules.is_rewritten[suffix], start
        if is_rewritten:
            position = len(tokens.chars) + char_count
            rule_pair, out = rule_pairs[index], words.rewritten[char_count:]
            char_count += _write_words(tokens.chars, codes, start, end, rules, rule_pair, out)
        first = count
        words.starts[count] = position
        for rule in (prefix, suffix):
            for word in range(rules.word_offsets[rule], rules.word_offsets[rule + 1]):
                if word > rules.word_offsets[rule]:
                    words.ends[count] = words.starts[count + 1] = position
                    count += 1
                position += rules.char_offsets[word + 1] - rules.char_offsets[word]
            if rule == prefix:  # The stem follows the prefix's words.
                position += end - start - rules.lengths[prefix] - rules.lengths[suffix]
        words.ends[count] = position
        count += 1
        for word in range(first, count):
            words.continues[word] = word > first
            words.surface_starts[word] = start if is_rewritten else words.starts[word]
            words.surface_ends[word] = end if is_rewritten else words.ends[word]
    return char_count


@jit_inline
def _write_words(
    chars: Chars, codes: Codes, start: int, end: int, rules: RuleArrays, rule_pair: int, out: Chars
) -> int:
    """Write a token's concatenated words to `out`, in the token's case. Return their length."""
    upper_count = lower_count = length = 0
    for position in range(start, end):
        upper_count += read_kind(codes, position) == UPPER
        lower_count += read_kind(codes, position) == LOWER
    all_upper, is_title = upper_count > 1 and not lower_count, read_kind(codes, start) == UPPER
    prefix, suffix = _unpack_rule_pair(rules, rule_pair)
    for rule in (prefix, suffix):
        first, last = rules.word_offsets[rule], rules.word_offsets[rule + 1]
        for offset in range(rules.char_offsets[first], rules.char_offsets[last]):
            is_upper = all_upper or (is_title and length == 0)
            out[length] = rules.uppercase[offset] if is_upper else rules.lowercase[offset]
            length += 1
        if rule == prefix:
            for position in range(start + rules.lengths[prefix], end - rules.lengths[suffix]):
                out[length] = chars[position]
                length += 1
    return length
