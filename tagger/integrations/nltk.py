"""An adapter that implements NLTK's tagger interface."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nltk.tag.sequential import SequentialBackoffTagger

from tagger.api.tagger import Tagger, load
from tagger.integrations.penn import TaggedTokens, pos_tag, pos_tag_sents


class _CachedSentence(NamedTuple):
    """The arguments of the last call to `choose_tag`, and the tags of its sentence."""

    tokens: Sequence[str] | None = None
    token_index: int = 0
    history: Sequence[str] | None = None
    words: tuple[str, ...] = ()  # A copy of `tokens`, which the caller may modify.
    pairs: Sequence[tuple[str, str]] = ()


class NLTKTagger(SequentialBackoffTagger):  # type: ignore[misc]
    """An NLTK tagger, usable with `accuracy`, `confusion` and as another tagger's `backoff`.

    With no arguments it returns the tags of `tagger.pos_tag`, which follow NLTK's conventions.
    Otherwise it returns the model's tags unchanged.

    Args:
        model: A `Tagger`, or a name or path for `tagger.load`. By default, "en".
        tags: The column to predict, such as "upos" or "xpos". By default, the model's first.

    Raises:
        ModelError: `model` cannot be loaded.
        UsageError: The model does not have the column `tags`.
    """

    def __init__(
        self, model: Tagger | str | os.PathLike[str] | None = None, tags: str | None = None
    ) -> None:
        super().__init__()
        self._cache = _CachedSentence()
        self._tagger, self._column = None, None
        if model or tags:
            self._tagger = model if isinstance(model, Tagger) else load(model or "en")
            self._column = self._tagger.resolve_column(tags)

    def tag(self, tokens: Iterable[str]) -> TaggedTokens:
        """Tag one sentence.

        Args:
            tokens: The tokens of the sentence.

        Returns:
            A (token, tag) pair for each token.
        """
        return self._tagger.tag(tokens, self._column) if self._tagger else pos_tag(tokens)

    def tag_sents(self, sentences: Iterable[Iterable[str]]) -> list[TaggedTokens]:
        """Tag many sentences, which is faster than calling `tag` on each.

        Args:
            sentences: The sentences, each an iterable of tokens.

        Returns:
            A list of (token, tag) pairs for each sentence.
        """
        if self._tagger:
            return self._tagger.tag_sents(sentences, self._column)
        return pos_tag_sents(sentences)

    def choose_tag(self, tokens: Sequence[str], index: int, history: Sequence[str]) -> str:
        """Tag one token. NLTK calls this method on a backoff tagger.

        Args:
            tokens: The tokens of the sentence, which is tagged once, as a whole.
            index: The index of the token to tag.
            history: The tags of the preceding tokens. They do not affect the result.

        Returns:
            The tag of `tokens[index]`.
        """
        cache = self._cache
        words, pairs = cache.words, cache.pairs
        # Within one pass over a sentence, comparing the words again would take quadratic time.
        is_same_pass = (
            tokens is cache.tokens and history is cache.history and index > cache.token_index
        )
        if not is_same_pass and tuple(tokens) != words:
            words = tuple(tokens)
            pairs = self.tag(words)
        self._cache = _CachedSentence(tokens, index, history, words, pairs)
        return pairs[index][1]
