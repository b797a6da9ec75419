"""Training a tokenizer from a corpus."""

from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np

from tagger.core.batch import Offsets, Tokenized
from tagger.core.characters import (
    LETTER,
    LOWER,
    SPACE,
    UNSPACED,
    UPPER,
    Chars,
    normalize_text,
    to_lowercase,
    to_text,
)
from tagger.core.hashing import MISSING, Keys, hash_strings
from tagger.core.jit import kernel
from tagger.core.strings import StringArray
from tagger.core.variants import build_variant_table
from tagger.tokenization.character_codes import (
    Codes,
    convert_case,
    encode_characters,
    pack_code,
    unpack_chars,
    unpack_kinds,
)
from tagger.tokenization.classifier import BoundaryClassifier
from tagger.tokenization.gold_labels import STARTS_MULTIWORD, STARTS_SENTENCE, GoldLabels
from tagger.tokenization.multiword import (
    NO_RULE,
    PREFIX,
    WHOLE,
    MultiwordRule,
    find_multiwords,
    pack_rule_pair,
)
from tagger.tokenization.multiword_trainer import derive_rules
from tagger.tokenization.protected_tokens import build_protected_tokens
from tagger.tokenization.scanner import scan_text
from tagger.tokenization.segmenter import Segmenter
from tagger.tokenization.token_boundaries import PERCENT, TokenArrays
from tagger.tokenization.tokenizer import Tokenizer
from tagger.tokenization.training_text import LabeledText, TrainingText, label_text
from tagger.tokenization.word_classes import hash_common_word, hash_frequent_word

MAX_WORDS = 1_000_000  # The rest of a larger corpus is ignored.
_EPOCHS = 6
_SAMPLE_SIZE = 60_000  # The number of tokens that are searched for sentence starters.
_MIN_FREQUENT_COUNT = 3  # The minimum count of a frequent word in that sample.
_MIN_LOWERCASE_RATIO = 3  # Of a common word's lowercase count to its count as a medial capital.
_MAX_STARTER_LENGTH = 16  # Longer tokens are truncated before hashing.
_MIN_UNSPACED_FRACTION = 0.1
_MIN_SPACED_FRACTION, _MIN_SPACED_COUNT = 0.01, 30

_train_multiwords = kernel(cost=3.0)(find_multiwords)


class TokenizerTrainer:
    """Collects a corpus batch by batch, and trains a tokenizer on it.

    Args:
        base: A tokenizer to continue training from. By default, an untrained one.
        max_words: The number of words after which input is ignored. By default, `MAX_WORDS`.
    """

    def __init__(self, base: Tokenizer | None = None, max_words: int | None = None) -> None:
        self._base = base or Tokenizer.create_default()
        self._texts: list[LabeledText] = []
        self._remaining_words = max_words or MAX_WORDS

    def add(self, sentences: Tokenized) -> None:
        """Add `sentences` to the training data, up to the word limit."""
        if self._remaining_words > 0 and (labeled := label_text(sentences, self._remaining_words)):
            self._texts.append(labeled)
            self._remaining_words -= len(labeled.starts)

    def build_tokenizer(self) -> Tokenizer:
        """Train a tokenizer on the sentences added so far.

        A segmenter is also trained if the tokens in an unspaced script exceed
        `_MIN_UNSPACED_FRACTION`, or those that contain a space reach both `_MIN_SPACED_FRACTION`
        and `_MIN_SPACED_COUNT`.

        Returns:
            The trained tokenizer, or the base tokenizer if no words were added.
        """
        base = self._base
        if not self._texts:
            return base
        text = TrainingText(self._texts)
        chars, gold_labels, variants = text.chars, text.gold_labels, base.variants
        codes = encode_characters(chars, variants)
        tokens = _extract_gold_tokens(codes, gold_labels)
        kinds = unpack_kinds(codes[tokens.starts])
        unspaced = bool(np.count_nonzero(kinds == UNSPACED) > _MIN_UNSPACED_FRACTION * len(kinds))
        if unspaced and not len(variants):
            variants = build_variant_table(chars)
            codes = encode_characters(chars, variants)

        starters = np.union1d(base.sentence_starters, _find_starters(tokens, codes, gold_labels))
        tokenizer = replace(base, weights=base.weights.copy(), sentence_starters=starters)
        if unspaced:  # Start with "5%" joined, which is the reverse of the prior.
            tokenizer.weights[PERCENT] = -abs(tokenizer.weights[PERCENT])
        protected = build_protected_tokens((), variants)
        tables = tokenizer.tables._replace(protected=protected, unspaced=unspaced)
        epochs, epoch_count = [codes], 1  # One epoch if all spacing is from `detokenize_batch`.
        if any(labeled.has_gold_spacing for labeled in self._texts):
            epoch_count = _EPOCHS
            # Two more epochs teach the classifier all-uppercase and all-lowercase text.
            epochs = [convert_case(codes, UPPER), convert_case(codes, LOWER)] + epochs * epoch_count
        starter_table = tables.sentence_starters
        classifier = BoundaryClassifier.from_weights(tables.weights, starter_table, gold_labels)
        for epoch_codes in epochs:  # Each scan updates `tokenizer.weights` in place.
            units, _ = scan_text(chars, epoch_codes, tables, classifier=classifier)

        if examples := self._count_multiwords():
            tokenizer, rule_pairs = _add_multiword_rules(tokenizer, examples, units, gold_labels)
            token_count = len(rule_pairs) - 1  # Features read the next token.
            train = _train_multiwords.select_implementation(token_count * epoch_count)
            for _ in range(epoch_count):
                # Copied, because `find_multiwords` overwrites the gold rule pairs.
                gold_tokens = units._replace(rule_pairs=rule_pairs.copy())
                train(
                    codes, classifier, tokenizer.tables.rules, protected, gold_tokens, token_count
                )

        spaced_tokens = _find_spaced_tokens(tokens, codes, gold_labels)
        min_spaced_count = max(_MIN_SPACED_COUNT, _MIN_SPACED_FRACTION * len(tokens.starts))
        if not unspaced and len(spaced_tokens) < min_spaced_count:
            return tokenizer.with_protected_tokens(_select_phrases(chars, tokens, spaced_tokens))
        initial = base.segmenter if base.segmenter and base.segmenter.unspaced == unspaced else None
        tags = text.build_tags()
        segmenter = Segmenter.train(chars, units, gold_labels, tags, unspaced, variants, initial)
        return replace(tokenizer, segmenter=segmenter)

    def _count_multiwords(self) -> Counter[MultiwordRule]:
        raw_counts: Counter[tuple[str, ...]] = Counter()
        for labeled in self._texts:
            raw_counts.update(labeled.multiwords)
        examples: Counter[MultiwordRule] = Counter()
        for forms, count in raw_counts.items():
            written, *words = to_lowercase(normalize_text("\n".join(forms))).split("\n")
            examples[MultiwordRule(written, WHOLE, tuple(words))] += count
        return examples


def _add_multiword_rules(
    tokenizer: Tokenizer, examples: Counter[MultiwordRule], tokens: TokenArrays, gold: GoldLabels
) -> tuple[Tokenizer, Offsets]:
    """Return `tokenizer` with rules induced from `examples`, and each token's gold rule pair."""
    written = [token.written for token in examples]
    keys = np.sort(tokens.keys)
    counts = _count_occurrences(keys, _hash_words(written)).tolist()
    analyses = derive_rules(examples, len(keys), dict(zip(written, counts, strict=True)))
    learned = [*tokenizer.rules, *chain.from_iterable(analyses.values())]
    rules = tuple(sorted({(rule.written, rule.part): rule for rule in learned}.values()))
    is_split = gold[tokens.starts] & STARTS_MULTIWORD > 0
    stems = tokenizer.stems
    if any(rule.part != WHOLE and rule.is_alphabetic() for rule in rules):
        word_keys = _hash_words([word for token in examples for word in token.words])
        unsplit_keys = np.unique(tokens.keys[~is_split])
        stem_keys = np.concatenate([unsplit_keys, word_keys, np.repeat(*stems)])
        stems = np.array(np.unique(stem_keys, return_counts=True))
    tokenizer = replace(tokenizer, rules=rules, stems=stems)

    rows = {rule: row for row, rule in enumerate(rules, 1)}
    by_key = {}
    for key, analysis in zip(_hash_words(list(analyses)).tolist(), analyses.values(), strict=True):
        prefix = rows[analysis[0]] if analysis[0].part == PREFIX else NO_RULE
        suffix = rows[analysis[-1]] if analysis[-1].part != PREFIX else NO_RULE
        by_key[key] = pack_rule_pair(tokenizer.tables.rules, prefix, suffix)
    rule_pairs = np.full(len(keys), MISSING)
    rule_pairs[is_split] = [by_key.get(key, MISSING) for key in tokens.keys[is_split].tolist()]
    return tokenizer, rule_pairs


def _count_occurrences(sorted_keys: Keys, queries: Keys) -> Offsets:
    return sorted_keys.searchsorted(queries, "right") - sorted_keys.searchsorted(queries)


def _hash_words(words: list[str]) -> Keys:
    return hash_strings(*StringArray.from_strings(words))


def _extract_gold_tokens(codes: Codes, gold_labels: GoldLabels) -> StringArray:
    """Return the gold tokens of a text, normalized and in lowercase."""
    starts = np.flatnonzero(gold_labels > 0)
    ends = np.append(starts[1:], len(gold_labels))
    untrimmed = np.flatnonzero(unpack_kinds(codes[ends - 1]) == SPACE)
    while len(untrimmed):
        ends[untrimmed] = last = ends[untrimmed] - 1
        untrimmed = untrimmed[(unpack_kinds(codes[last - 1]) == SPACE) & (last > starts[untrimmed])]
    return StringArray(unpack_chars(codes), starts, ends)


def _find_starters(tokens: StringArray, codes: Codes, gold_labels: GoldLabels) -> Keys:
    """Return the keys for `Tokenizer.sentence_starters`, of each class in `word_classes`."""
    starts, ends = tokens.starts[:_SAMPLE_SIZE], tokens.ends[:_SAMPLE_SIZE]
    keys = hash_strings(tokens.chars, starts, np.minimum(ends, starts + _MAX_STARTER_LENGTH))
    kinds, is_first = unpack_kinds(codes[starts]), gold_labels[starts] & STARTS_SENTENCE > 0
    candidates, initial_counts = np.unique(keys[is_first & (kinds == UPPER)], return_counts=True)
    medial_keys = np.sort(keys[~is_first & (kinds == UPPER)])
    medial_counts = _count_occurrences(medial_keys, candidates)
    lower_keys = np.sort(keys[~is_first & (kinds == LOWER)])
    lower_counts = _count_occurrences(lower_keys, candidates)
    is_rarely_medial = (initial_counts > medial_counts) & (lower_counts > medial_counts)
    words, counts = np.unique(lower_keys, return_counts=True)
    starters = candidates[(initial_counts > 1) & is_rarely_medial]
    frequent_words = words[counts >= _MIN_FREQUENT_COUNT]
    common_words = words[counts > _MIN_LOWERCASE_RATIO * _count_occurrences(medial_keys, words)]
    return np.concatenate(
        [starters, hash_frequent_word(frequent_words), hash_common_word(common_words)]
    )


def _find_spaced_tokens(tokens: StringArray, codes: Codes, gold_labels: GoldLabels) -> Offsets:
    """Return the indices of the tokens that contain a space followed by a letter."""
    is_space = codes[:-3] == pack_code(ord(" "), SPACE)
    offsets = np.flatnonzero(is_space & (gold_labels[1:] == 0)) + 1
    kinds = unpack_kinds(codes[offsets])
    return np.unique(tokens.starts.searchsorted(offsets[(kinds >= UPPER) & (kinds <= LETTER)]) - 1)


def _select_phrases(chars: Chars, tokens: StringArray, spaced_tokens: Offsets) -> list[str]:
    """Return those of the 200 most frequent `spaced_tokens` that are usually one token."""
    text = to_text(chars) if len(spaced_tokens) else ""
    counts = Counter(text[tokens.starts[index] : tokens.ends[index]] for index in spaced_tokens)
    return [word for word, count in counts.most_common(200) if 2 * count > text.count(word)]
