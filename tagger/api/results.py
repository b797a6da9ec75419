"""The result types: tokens, refinement rounds, and lists that a notebook renders as HTML."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple, Self
lazy from html import escape

from tagger.core.batch import Batch, Tags, Tokenized
from tagger.core.columns import COLUMNS, Column
from tagger.core.noun_chunks import BEGIN, CHUNK_TAGS, INSIDE
from tagger.pos.model import Decoding, Model

_MAX_HTML_WORDS = 2000


class Round(NamedTuple):
    """The result of one round of `Tagger.refine`.

    Attributes:
        column: The column that was refined.
        number: The number of rounds completed. 0 is the initial model.
        log_likelihood: The objective of a classic round, else None. For a textbook model, it is
            ln P(text).
        accuracy: The accuracy on the dev corpus, or None if there is none for `column`.
        changed: The fraction of a sample's tags that this round changed, or None in round 0.
    """

    column: Column
    number: int
    log_likelihood: float | None
    accuracy: float | None
    changed: float | None = None

    def __repr__(self) -> str:
        fields = self._fields if self.changed is not None else self._fields[:-1]
        return f"Round({', '.join(f'{field}={getattr(self, field)!r}' for field in fields)})"


class _TokenFields(NamedTuple):
    text: str
    start: int
    end: int
    tag: str
    upos: str | None
    xpos: str | None


class Token(_TokenFields):
    """A word of running text, from `Tagger.tag_text`. It is an immutable named tuple.

    The tuple's fields are `text`, `start`, `end`, `tag`, `upos` and `xpos`. `feats`, `lemma` and
    `chunk` are attributes that are predicted on first access. The constructor, `_replace` and
    `_asdict` treat them as fields. A column that the model lacks is None.

    Attributes:
        text: The word.
        start: The offset of its first character in the input. If a contraction is not its words
            concatenated, as in Portuguese "do" (de + o), each word has the contraction's span.
        end: The offset after its last character.
        tag: Its value in the column that the `tags` argument named.
        upos: Its Universal Dependencies part of speech, such as "NOUN".
        xpos: Its language-specific part of speech, such as "NNS".
        feats: Its morphological features, such as "Number=Plur", or "_" if it has none.
        lemma: Its dictionary form.
        chunk: "B-NP" if it begins a noun chunk, "I-NP" if it continues one, and otherwise "O".
    """

    # A lazy column's value is `_columns[column][_index]`. A token with none has both slots unset.
    __slots__ = ("_columns", "_index")
    _columns: Mapping[Column, Sequence[str | None]]
    _index: int
    feats: str | None
    lemma: str | None
    chunk: str | None

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        columns = {column: [kwargs.pop(column, None)] for column in _LAZY_COLUMNS}
        token = super().__new__(cls, *args, **kwargs)
        token._columns = columns
        token._index = 0
        return token

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the lazy columns' values, and not the model that predicts them."""
        return partial(Token, **self._get_lazy_values()), tuple(self)

    def to_dict(self) -> dict[str, Any]:
        """Return `text`, `start`, `end`, `tag` and every column, as values that JSON can hold."""
        return self._asdict()

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | self._get_lazy_values()

    def _replace(self, /, **changes: Any) -> Self:
        return type(self)(**(self._asdict() | changes))

    __replace__ = _replace

    def _get_lazy_values(self) -> dict[Column, str | None]:
        return {column: getattr(self, column) for column in _LAZY_COLUMNS}


def _make_lazy_property(column: Column) -> property:
    def get_value(token: Token) -> str | None:
        try:
            columns = token._columns
        except AttributeError:  # `_make` does not call `__new__`.
            return None
        return columns[column][token._index]

    return property(get_value)


_EAGER_COLUMNS = [column for column in COLUMNS if column in Token._fields]
_LAZY_COLUMNS = [column for column in COLUMNS if column not in Token._fields]
for _column in _LAZY_COLUMNS:
    setattr(Token, _column, _make_lazy_property(_column))


class _LazyAnnotations(dict[Column, Sequence[str | None]]):
    """Each column's values for a batch, predicted when the column is first read."""

    def __init__(self, model: Model, batch: Batch, decode: Decoding) -> None:
        self._model, self._batch, self._decode = model, batch, decode
        self._tags: Mapping[Column, Tags] = {}

    def predict_column(self, column: Column) -> Sequence[str | None]:
        """Return each word's value in `column`, which is None if the model lacks it."""
        tags = self._tags  # Another thread may replace the attribute.
        if column not in self._model.available_columns:
            return [None] * self._batch.word_count
        if column not in tags:
            tags = self._model.annotate(self._batch, [column], self._decode, input_tags=tags).tags
            self._tags = tags
        return tags[column].strings()

    def __missing__(self, column: Column) -> Sequence[str | None]:
        self[column] = self.predict_column(column)
        return self[column]


def build_tokens(
    model: Model, tokenized: Tokenized, offset: int, column: Column, decode: Decoding
) -> list[list[Token]]:
    """Tag a chunk of text, and return its sentences as lists of tokens.

    Args:
        model: The model to tag with.
        tokenized: The chunk's words, with their surface spans.
        offset: The chunk's offset in the whole text.
        column: The column for `Token.tag`.
        decode: "viterbi" or "posterior".
    """
    batch, surface = tokenized.batch, tokenized.surface
    assert surface is not None
    annotations = _LazyAnnotations(model, batch, decode)
    starts, ends = (surface.starts + offset).tolist(), (surface.ends + offset).tolist()
    names = (column, *_EAGER_COLUMNS)
    values = {name: annotations.predict_column(name) for name in dict.fromkeys(names)}
    columns = [values[name] for name in names]
    rows = zip(batch.words(), starts, ends, *columns, strict=True)
    tokens = list(map(tuple.__new__, repeat(Token), rows))  # Three times as fast as a loop.
    if len(model.available_columns) > sum(name in model.columns for name in _EAGER_COLUMNS):
        for index, token in enumerate(tokens):
            token._columns = annotations
            token._index = index
    return batch.by_sentence(tokens)


class NounChunk(NamedTuple):
    """A noun phrase of running text, from `Tagger.noun_chunks`.

    Attributes:
        text: The chunk as it is written in the input.
        start: The offset of its first character in the input.
        end: The offset after its last character.
        tokens: Its `Token`s.
    """

    text: str
    start: int
    end: int
    tokens: list[Token]


def collect_noun_chunks(text: str, sentences: Iterable[list[Token]]) -> list[NounChunk]:
    """Group the tokens of `sentences`, which are those of `text`, by their chunk tags."""
    groups: list[list[Token]] = []
    for token in chain.from_iterable(sentences):
        if token.chunk == CHUNK_TAGS[BEGIN]:
            groups.append([token])
        elif token.chunk == CHUNK_TAGS[INSIDE]:
            groups[-1].append(token)
    chunks = []
    for tokens in groups:
        start, end = tokens[0].start, tokens[-1].end
        chunks.append(NounChunk(text[start:end], start, end, tokens))
    return chunks


def _render_html(sentences: Iterable[Iterable[tuple[str, str]]]) -> str:
    """Render sentences of (word, tag), with each tag under its word."""
    # These classes stop notebooks from parsing dollar signs as mathematics.
    parts, word_count = ['<div class="tex2jax_ignore mathjax_ignore">'], 0
    for sentence in sentences:
        parts.append('<div style="display:flex;flex-wrap:wrap;gap:.3em .7em;margin:.6em 0">')
        for word, tag in sentence:
            if (word_count := word_count + 1) > _MAX_HTML_WORDS:
                return "".join([*parts, "…</div></div>"])
            parts.append(
                f'<span style="text-align:center"><bdi>{escape(word)}</bdi><br>'
                f'<small style="color:#3b82c4">{escape(tag)}</small></span>'
            )
        parts.append("</div>")
    return "".join([*parts, "</div>"])


class TaggedWords(list[tuple[str, str]]):
    """One sentence, as (word, tag) pairs."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return _render_html([self])


class TaggedSentences(list[list[tuple[str, str]]]):
    """Sentences of (word, tag) pairs."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return _render_html(self)


class TaggedText(list[list[Token]]):
    """Sentences of tokens."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return _render_html(((token.text, token.tag) for token in tokens) for tokens in self)
