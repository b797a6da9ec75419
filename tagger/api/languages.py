"""Detection of text that is not in the model's language, from its script and its stop words."""

import functools
import os
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np

from tagger.api.tagger import Tagger
from tagger.core.batch import Batch
from tagger.core.strings import StringArray
from tagger.models import BUNDLED_MODELS

_PROFILES_PATH = os.path.join(os.path.dirname(__file__), "languages.txt")
_MAX_SAMPLE_WORDS, _MAX_WORD_LENGTH = 100, 50
_MIN_STOP_WORD_FRACTION = 0.12  # Of the words of a text in that language.
_CODE_CHARACTERS, _MAX_CODE_FRACTION = frozenset("=[]{}_;\\"), 0.15  # More indicate source code.
_MIN_KNOWN_FRACTION = 0.6  # Of the words of a text in the model's language.


class _LanguageProfile(NamedTuple):
    code: str
    name: str
    script: str
    stop_words: frozenset[str]


def detect_language_mismatch(tagger: Tagger, batch: Batch) -> str | None:
    """Check whether the first words of a batch are in a language other than the model's.

    Args:
        tagger: The model. If it declares no known language, it is assumed to be English.
        batch: The words to be tagged.

    Returns:
        A warning that says how to get a model for the detected language, or None.
    """
    code = tagger.name if tagger.name in BUNDLED_MODELS else tagger.card.get("language")
    profiles, words = _load_profiles(), _sample_words(batch)
    language = _detect_other_language(words, profiles.get(str(code)) or profiles["en"])
    if language is None or (not code and _is_trained_on(tagger, language, words)):
        return None
    hint = f"-m {language.code}"
    if language.code not in BUNDLED_MODELS:
        hint = f"`tagger download {language.code}`, and then {hint}"
    return f"This looks like {language.name}, which the model does not know: try {hint}."


@functools.cache
def _load_profiles() -> dict[str, _LanguageProfile]:
    with open(_PROFILES_PATH, encoding="utf-8") as file:
        rows = [line.split() for line in file if not line.startswith("#")]
    profiles = {}
    for code, name, *words in rows:
        profiles[code] = _LanguageProfile(code, name, _get_script(words[0][0]), frozenset(words))
    return profiles


@functools.cache
def _get_script(character: str) -> str:
    script = unicodedata.name(character, "?").split()[0]
    return {"HIRAGANA": "CJK", "KATAKANA": "CJK", "FULLWIDTH": "LATIN"}.get(script, script)


def _sample_words(batch: Batch) -> list[str]:
    """Return the first words, or none for source code. Each CJK character counts as a word."""
    starts, ends = batch.starts[:_MAX_SAMPLE_WORDS], batch.ends[:_MAX_SAMPLE_WORDS]
    ends = np.minimum(ends, starts + _MAX_WORD_LENGTH)
    words: list[str] = []
    code_word_count = 0
    for word in StringArray(batch.chars[: ends.max(initial=0)], starts, ends).to_list():
        code_word_count += not _CODE_CHARACTERS.isdisjoint(word)
        if word and _get_script(word[0]) == "CJK":
            words += word
        elif word[:1].isalpha():
            words.append(word.replace("’", "'"))
    return [] if code_word_count > max(_MAX_CODE_FRACTION * len(starts), 1) else words


def _detect_other_language(words: list[str], expected: _LanguageProfile) -> _LanguageProfile | None:
    """Return the language of `words` if it is clearly not `expected`.

    Non-CJK words of 1 or 2 letters do not vote for a script: they are often symbols or emoticons.
    """
    votes = [word for word in words if len(word) > 2 or _get_script(word[0]) == "CJK"]
    if not votes:
        return None
    script = Counter(_get_script(word[0]) for word in votes).most_common(1)[0][0]
    counts = Counter(map(str.lower, words))
    distinct_words = frozenset(counts)  # Two sets are intersected without hashing again.

    def count_stop_words(language: _LanguageProfile) -> int:
        return sum(counts[word] for word in language.stop_words & distinct_words)

    candidates = [language for language in _load_profiles().values() if language.script == script]
    best = max(candidates, key=count_stop_words, default=expected)
    if best == expected:
        return None
    if script not in ("LATIN", expected.script):
        return best if expected.script != "LATIN" or count_stop_words(expected) < 2 else None
    is_confident = (
        len((best.stop_words & distinct_words) - expected.stop_words) >= 2
        and count_stop_words(best) >= _MIN_STOP_WORD_FRACTION * len(words)
        and count_stop_words(best) > 2 * count_stop_words(expected)
    )
    return best if is_confident else None


def _is_trained_on(tagger: Tagger, language: _LanguageProfile, words: list[str]) -> bool:
    """Return whether a model whose card declares no language was trained on `language`."""
    stop_word_coverage = _measure_coverage(tagger, sorted(language.stop_words))
    if language.script != "LATIN":  # A corpus rarely contains words in another script.
        return stop_word_coverage > 0
    return max(stop_word_coverage, _measure_coverage(tagger, words)) >= _MIN_KNOWN_FRACTION


def _measure_coverage(tagger: Tagger, words: list[str]) -> float:
    batch = Batch.from_sentences([words])
    return float(tagger.get_vocabulary_coverage(batch, tagger.resolve_column()).known.mean())
