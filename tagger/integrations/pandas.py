"""Tagging a pandas Series, a polars Series or a list of texts, into a table of the same kind."""

import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import polars as pl

from tagger.api.tagger import Decoding, Tagger, load
from tagger.api.texts import convert_to_texts
from tagger.core.batch import NO_TAG, Tags
from tagger.core.columns import Column
from tagger.core.parallel import group_by_size, map_in_threads, pause_garbage_collector
from tagger.formats.shared.string_columns import compute_text_offsets

_Columns = dict[str, Tags | NDArray[Any]]  # Strings are `Tags`, and numbers are arrays.

_CHARS_PER_TASK = 100_000  # Amortizes thread dispatch, and bounds the decoder's memory.


def tag_series(
    texts: pd.Series[Any] | pl.Series | list[Any] | tuple[Any, ...],
    model: Tagger | str | os.PathLike[str] = "en",
    tags: str | Iterable[str] | None = None,
    decode: Decoding = "viterbi",
    confidence: bool = False,
) -> Any:
    """Tokenize and tag each text of a Series or a list.

    Args:
        texts: A pandas Series, a polars Series, a list or a tuple. A number is converted to a
            string, and a missing or empty text is skipped.
        model: A `Tagger`, or a name or path for `tagger.load`.
        tags: The columns to predict, as a list or as a string such as "upos,lemma". By default,
            all of the model's columns.
        decode: "viterbi" for the most probable tag sequence, or "posterior" for the most probable
            tag of each word. A model with a rescorer always uses "posterior".
        confidence: Whether to add the probability of each tag, in columns such as
            `upos_confidence`. Lemmas have none.

    Returns:
        A table with one row per token: a pandas DataFrame indexed by the texts' labels, a polars
        DataFrame, or a list of dicts, according to the type of `texts`. The columns are `sentence`
        (from 0 in each text), `word`, `start` and `end` (offsets into the text), the predicted
        columns, and `text_index`: the text's position in `texts`, which is unique even if labels
        repeat.

    Raises:
        TypeError: `texts` has another type, or has a value that is neither a string nor a number.
        ModelError: `model` cannot be loaded.
        UsageError: `tags` or `decode` is invalid for the model.

    Warns:
        UserWarning: `texts` is a pandas Series whose index has duplicate labels.
    """

    def tag_values(labelled_values: Iterable[tuple[object, object]]) -> _Columns:
        tagger = model if isinstance(model, Tagger) else load(model)
        return _tag_texts(convert_to_texts(labelled_values), tagger, tags, decode, confidence)

    if isinstance(texts, list | tuple):
        return _build_rows(tag_values(enumerate(texts)))
    if "polars" in sys.modules and isinstance(texts, pl.Series):  # polars is optional.
        return _build_polars_frame(tag_values(enumerate(texts.to_list())))
    if not isinstance(texts, pd.Series):
        raise TypeError(f"expected a Series or a list of texts, not {type(texts).__name__}")
    if not texts.index.is_unique:
        warnings.warn(
            "texts.index has duplicate labels, so a join by label can mix rows: "
            'use tokens.join(frame.reset_index(drop=True), on="text_index")',
            stacklevel=2,
        )
    columns = tag_values(zip(texts.index, texts.tolist(), strict=True))
    return _build_pandas_frame(columns, texts.index)


def _tag_texts(
    texts: list[str],
    tagger: Tagger,
    tags: str | Iterable[str] | None,
    decode: Decoding,
    confidence: bool,
) -> _Columns:
    """Tag groups of `texts` on threads, and concatenate their columns."""
    tag_group = partial(_tag_group, tagger, tagger.select_columns(tags), decode, confidence)
    groups = list(group_by_size(enumerate(texts), lambda item: len(item[1]) + 1, _CHARS_PER_TASK))
    if len(groups) <= 1:
        return tag_group(list(enumerate(texts)))
    results = list(map_in_threads(tag_group, groups))
    return {name: _concatenate_parts([result[name] for result in results]) for name in results[0]}


def _concatenate_parts(parts: list[Any]) -> Tags | NDArray[Any]:
    """Join the parts of one column. The names of the result may repeat."""
    if not isinstance(parts[0], Tags):
        return np.concatenate(parts)
    names: list[str] = []
    id_arrays = []
    for part_names, ids in parts:
        id_arrays.append(np.where(ids == NO_TAG, NO_TAG, ids + len(names)))
        names += part_names
    return Tags(tuple(names), np.concatenate(id_arrays))


def _tag_group(
    tagger: Tagger,
    tag_columns: Sequence[Column],
    decode: Decoding,
    confidence: bool,
    indexed_texts: list[tuple[int, str]],
) -> _Columns:
    """Return the columns for consecutive texts, each of which is paired with its `text_index`."""
    texts = [text for _, text in indexed_texts]
    tokenized, first_sentences = tagger.tokenizer.tokenize_texts(texts)
    batch = tokenized.batch
    tagged = tagger.annotate(batch, tag_columns, decode, confidence)

    text_indices = np.repeat(np.arange(len(texts)), np.diff(batch.sentences[first_sentences]))
    starts, ends = compute_text_offsets(tokenized, first_sentences, texts)
    sentence_indices = np.arange(batch.sentence_count).repeat(np.diff(batch.sentences))
    columns: _Columns = {
        "sentence": sentence_indices - first_sentences[text_indices],
        "word": Tags(tuple(batch.words()), np.arange(batch.word_count, dtype=np.int32)),
        "start": starts,
        "end": ends,
    }
    for column, values in tagged.tags.items():
        columns[column] = values
        if tagged.confidence and column in tagged.confidence:
            columns[f"{column}_confidence"] = tagged.confidence[column]
    columns["text_index"] = text_indices + (indexed_texts[0][0] if texts else 0)
    return columns


def _build_pandas_frame(columns: _Columns, labels: pd.Index[Any]) -> pd.DataFrame:
    arrays: dict[str, Any] = dict(columns)
    for name, values in columns.items():
        if isinstance(values, Tags):
            strings = pd.Series(values.names, dtype=str).array
            arrays[name] = strings.take(values.ids, allow_fill=True)
    return pd.DataFrame(arrays, labels.take(arrays["text_index"]), copy=False)


def _build_polars_frame(columns: _Columns) -> pl.DataFrame:
    series = []
    for name, values in columns.items():
        if isinstance(values, Tags):  # `NO_TAG` indexes the last item.
            series.append(pl.Series(name, [*values.names, None], pl.String).gather(values.ids))
        else:
            series.append(pl.Series(name, values))
    return pl.DataFrame(series)


def _build_rows(columns: _Columns) -> list[dict[str, Any]]:
    lists = []
    for values in columns.values():
        if isinstance(values, Tags):  # `NO_TAG` indexes the last item.
            values = np.array([*values.names, None], object).take(values.ids)
        lists.append(values.tolist())
    with pause_garbage_collector():
        return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
