"""Replacements for NLTK's `pos_tag` and `pos_tag_sents` that need neither NLTK nor its data.

The English model follows the English Web Treebank, and NLTK the older Wall Street Journal
conventions (Santorini, 1990). This module converts tokens to the former, and tags to the latter.
"""

from collections.abc import Iterable, Sequence
from functools import cache

from tagger.api.tagger import Tagger, load
from tagger.core.errors import MissingModelError, UsageError
from tagger.core.parallel import pause_garbage_collector

TaggedTokens = list[tuple[str, str]]


class UnsupportedLanguageError(MissingModelError, NotImplementedError):
    """There is no model for `lang`. NLTK raises `LookupError` or `NotImplementedError` for this."""


def _invert_groups(groups: dict[str, str]) -> dict[str, str]:
    """Map each of the space-separated strings in a value to that value's key."""
    return {member: key for key, members in groups.items() for member in members.split()}


# Each of NLTK's 45 tags, with its universal tag (Petrov, Das and McDonald, 2012).
UNIVERSAL = _invert_groups({
    ".": "# $ '' ( ) , . : ``", "ADJ": "JJ JJR JJS", "ADP": "IN", "ADV": "RB RBR RBS WRB",
    "CONJ": "CC", "DET": "DT EX PDT WDT", "NOUN": "NN NNP NNPS NNS", "NUM": "CD",
    "PRON": "PRP PRP$ WP WP$", "PRT": "POS RP TO", "VERB": "MD VB VBD VBG VBN VBP VBZ",
    "X": "FW LS SYM UH",
})  # fmt: skip
# The model's tags that NLTK lacks. Its "," also covers dashes, which NLTK's does not.
_MODEL_TO_NLTK_TAG = _invert_groups(
    {"(": "-LRB-", ")": "-RRB-", ":": ", HYPH", "JJ": "AFX", "NN": "ADD GW", "SYM": "NFP"}
)
# Words that have only one tag in NLTK's conventions.
_FIXED_TAGS = _invert_groups({
    "TO": "to To TO", ",": ",", ":": "; : - -- --- – — ... …", "#": "#", "NN": "%",
    "``": "`` ` “ ‘ «", "''": "'' ” »", "(": "( [ { -LRB- -LSB- -LCB-",
    ")": ") ] } -RRB- -RSB- -RCB-",
})  # fmt: skip
# From NLTK's spellings to those in the model's training data.
_MODEL_SPELLINGS = _invert_groups(
    {'"': "`` ''", "'": "`", "(": "-LRB- -LSB- -LCB-", ")": "-RRB- -RSB- -RCB-"}
)
_RESPELLED_TOKENS = frozenset({*_MODEL_SPELLINGS, "’"})
_CLITICS = frozenset({"s", "t", "d", "m", "re", "ve", "ll"})
_NOUN_PHRASE_TAGS = frozenset({"NN", "NNS", "NNP", "NNPS", "JJ"})
_NAME_CANDIDATE_TAGS = frozenset({"NN", "NNS", "JJ", "CD"})
_CLAUSE_BOUNDARY_TAGS = frozenset({"``", "''", ":", "(", "."})
_NON_MODIFIER_TAGS = frozenset({"JJR", "JJS", "VB", "VBP", "VBZ"})
_PREVERBAL_WORDS = frozenset(
    {"i", "you", "he", "she", "we", "they", "who", "has", "have", "had", "'ve"}
)
_PREFIXES = ("re-", "co-", "de-", "pre-", "un-", "over-", "under-", "out-", "e-")


def pos_tag(tokens: Iterable[str], tagset: str | None = None, lang: str = "eng") -> TaggedTokens:
    """Tag one English sentence, with the signature and tag conventions of `nltk.pos_tag`.

    Args:
        tokens: The tokens of the sentence, as `word_tokenize` returns them.
        tagset: None for Penn Treebank tags, or "universal" for NLTK's 12 universal tags.
        lang: The language. Only "eng" is supported; for others, use `tagger.load`.

    Returns:
        A (token, tag) pair for each token.

    Raises:
        TypeError: `tokens` is a string, or contains a value that is not a string.
        UnsupportedLanguageError: `lang` is not "eng".
        UsageError: `tagset` is neither None nor "universal".
    """
    _validate_arguments(tagset, lang)
    words = _to_word_list(tokens)
    model_words, alignment = _to_model_words(words)
    (tags,) = _load_english_model().predict([model_words], "xpos")
    return _to_nltk_pairs(words, alignment, tags, tagset)


def pos_tag_sents(
    sentences: Iterable[Iterable[str]], tagset: str | None = None, lang: str = "eng"
) -> list[TaggedTokens]:
    """Tag many English sentences, which is faster than calling `pos_tag` on each.

    Args:
        sentences: The sentences, each an iterable of tokens.
        tagset: None for Penn Treebank tags, or "universal" for NLTK's 12 universal tags.
        lang: The language. Only "eng" is supported; for others, use `tagger.load`.

    Returns:
        A list of (token, tag) pairs for each sentence.

    Raises:
        TypeError: A sentence is a string, or contains a value that is not a string.
        UnsupportedLanguageError: `lang` is not "eng".
        UsageError: `tagset` is neither None nor "universal".
    """
    _validate_arguments(tagset, lang)
    word_lists = list(map(_to_word_list, sentences))
    with pause_garbage_collector():
        model_inputs = list(map(_to_model_words, word_lists))
        tag_lists = _load_english_model().predict([words for words, _ in model_inputs], "xpos")
        return [
            _to_nltk_pairs(words, alignment, tags, tagset)
            for words, (_, alignment), tags in zip(word_lists, model_inputs, tag_lists, strict=True)
        ]


@cache
def _load_english_model() -> Tagger:
    return load("en")


def _validate_arguments(tagset: str | None, lang: str) -> None:
    if lang != "eng":
        raise UnsupportedLanguageError(
            f"pos_tag only supports English (lang='eng'), not {lang!r}: see tagger.load"
        )
    if tagset and tagset != "universal":
        raise UsageError(f"tagset must be None or 'universal', not {tagset!r}")


def _to_word_list(tokens: Iterable[str]) -> list[str]:
    if isinstance(tokens, str):
        raise TypeError("tokens: expected a list of strings, got a string; see Tagger.tag_text")
    return tokens if isinstance(tokens, list) else list(tokens)


def _to_model_words(words: Sequence[str]) -> tuple[Sequence[str], list[int] | None]:
    """Convert NLTK's tokens to the model's spelling and tokenization.

    `word_tokenize` splits "don’t" into don, ’ and t, which become do and n't.

    Returns:
        The model's words, and each token's index among them, or None if they are one-to-one.
    """
    if _RESPELLED_TOKENS.isdisjoint(words):
        return words, None
    if "’" not in words:
        return list(map(_MODEL_SPELLINGS.get, words, words, strict=True)), None
    model_words: list[str] = []
    alignment = []
    for word in words:
        if len(model_words) > 1 and model_words[-1] == "’" and word.lower() in _CLITICS:
            model_words[-1] = f"'{word}"
            if word.lower() == "t" and model_words[-2].endswith(("n", "N")):
                model_words[-2:] = model_words[-2][:-1], model_words[-2][-1] + model_words[-1]
        else:
            model_words.append(_MODEL_SPELLINGS.get(word, word))
        alignment.append(len(model_words) - 1)
    return model_words, alignment


def _to_nltk_pairs(
    words: Sequence[str], alignment: list[int] | None, tags: list[str], tagset: str | None
) -> TaggedTokens:
    """Pair `words` with NLTK's tags, given the model's `tags` for `_to_model_words(words)`."""
    tags = list(map(_MODEL_TO_NLTK_TAG.get, tags, tags, strict=True))
    if alignment:
        tags = [tags[index] for index in alignment]
    for index, tag in enumerate(tags):
        is_candidate = tag in _NAME_CANDIDATE_TAGS and words[index][:1].isupper()
        if is_candidate and _is_proper_noun(words, tags, index):
            tags[index] = "NNP"
    if "-" in "".join(words):
        for index in reversed([index for index, word in enumerate(words) if "-" in word]):
            if _is_compound_modifier(words, tags, index):
                tags[index] = "JJ"
    nltk_tags = map(_FIXED_TAGS.get, words, tags, strict=True)
    if tagset:
        nltk_tags = map(UNIVERSAL.__getitem__, nltk_tags)
    return list(zip(words, nltk_tags, strict=False))


def _is_proper_noun(words: Sequence[str], tags: list[str], index: int) -> bool:
    """Test whether a capitalized word is part of a name, all of whose words NLTK tags as NNP."""
    if not any(map(str.islower, words[max(index - 3, 0) : index + 4])):
        return False  # Capitalization is uninformative in a title or in all-caps text.
    if index + 1 < len(tags) and tags[index + 1].startswith("NNP") and tags[index] != "CD":
        return True
    if not index or tags[index - 1] in _CLAUSE_BOUNDARY_TAGS:
        return False
    return tags[index] == "NN" or tags[index - 1].startswith("NNP")


def _is_compound_modifier(words: Sequence[str], tags: list[str], index: int) -> bool:
    """Test whether a hyphenated word is a compound modifier, which NLTK always tags as JJ."""
    word, tag = words[index], tags[index]
    last_part = word.rpartition("-")[2]
    is_compound = word[0].isalnum() and last_part.isalpha() and last_part.islower()
    if not is_compound or tag in _NON_MODIFIER_TAGS:
        return False
    if word.lower().startswith(_PREFIXES) and tag.startswith(("VB", "NN")):
        return False  # Not a compound: "re-elected", "co-author".
    if tag.startswith("VB") and index and words[index - 1].lower() in _PREVERBAL_WORDS:
        return False
    return tag == "VBN" or (index + 1 < len(tags) and tags[index + 1] in _NOUN_PHRASE_TAGS)
