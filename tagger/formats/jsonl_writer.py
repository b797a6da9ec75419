"""Writing JSON Lines: adding tags to records without overwriting the user's fields."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tagger.core.batch import Offsets, Tagged
from tagger.formats.shared.cells import to_thousandths
from tagger.formats.shared.chunks import OutputChunk, Writer
from tagger.formats.shared.metadata import Metadata, get_unused_name, is_replaced_field
from tagger.formats.shared.string_columns import compute_text_offsets
from tagger.formats.shared.values import is_single_tag

type Fields = dict[str, Any]

SENTENCE_STARTS = "sentence_starts"
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)


class JsonlWriter(Writer):
    """Writes a JSON object for each sentence."""

    def serialize_chunk(self, tagged: Tagged, metadata: Metadata) -> OutputChunk:
        bounds = tagged.batch.sentences
        token_fields = {
            name: cells.to_list()
            for name, cells in metadata.token_fields.items()
            if not is_replaced_field(name, tagged)
        }
        user_records = split_by_record(token_fields, bounds)
        for sentence, fields in metadata.get_sentence_records().items():
            user_records[sentence].update(fields)
        tag_fields = build_tag_fields(tagged, "tags", metadata.token_fields)
        records = split_by_record({"tokens": tagged.batch.words(), **tag_fields}, bounds)
        if tagged.surface:
            text, starts, ends, _ = tagged.surface
            sentence_starts = np.repeat(starts[bounds[:-1]], np.diff(bounds))
            offsets = _zip_offsets(starts - sentence_starts, ends - sentence_starts)
            for record, (first, end) in zip(records, pairwise(bounds.tolist()), strict=True):
                record["text"] = text[starts[first] : ends[end - 1]]
                record["offsets"] = offsets[first:end]
        return _serialize_records(records, user_records)


def serialize_text_records(tagged: Tagged, texts: Sequence[str], metadata: Metadata) -> OutputChunk:
    """Serialize a record for each row of a table of `texts`, with the row's other cells."""
    user_names = metadata.records[0] if metadata.records else {}
    tag_fields = build_tag_fields(tagged, "tags", user_names)
    records = build_text_records(tagged, texts, metadata.record_starts, tag_fields)
    records = [{"text": text} | record for text, record in zip(texts, records, strict=True)]
    return _serialize_records(records, metadata.records)


def build_tag_fields(tagged: Tagged, tag_key: str, used_keys: Collection[str]) -> Fields:
    """Convert each column of tags and of confidences to a list.

    Args:
        tagged: The words and their tags.
        tag_key: The key for a single part-of-speech column, whose confidences go under
            `confidence`.
        used_keys: The keys that hold the user's data. The column's own name is used instead.

    Returns:
        The lists by key. With several columns, each key is the column's name.
    """
    is_single = is_single_tag(tagged)
    fields: Fields = {}
    for column, tags in tagged.tags.items():
        fields[tag_key if is_single and tag_key not in used_keys else column] = tags.strings()
    for column, probabilities in (tagged.confidence or {}).items():
        key = (
            "confidence" if is_single and "confidence" not in used_keys else f"{column}_confidence"
        )
        fields[key] = (to_thousandths(probabilities) / 1000).tolist()
    return fields


def build_text_records(
    tagged: Tagged, texts: Sequence[str], first_sentences: Offsets, tag_fields: Fields
) -> list[Fields]:
    """Build the new fields of each text's record.

    Args:
        tagged: The words and their tags.
        texts: The texts that were tokenized.
        first_sentences: Each text's first sentence, followed by the number of sentences.
        tag_fields: The result of `build_tag_fields`.

    Returns:
        The tokens, tags, offsets and sentence starts of each text.
    """
    sentences = tagged.batch.sentences
    offsets = _zip_offsets(*compute_text_offsets(tagged, first_sentences, texts))
    fields = {"tokens": tagged.batch.words(), **tag_fields, "offsets": offsets}
    records = split_by_record(fields, sentences[first_sentences])
    for record, (first, end) in zip(records, pairwise(first_sentences.tolist()), strict=True):
        record[SENTENCE_STARTS] = (sentences[first:end] - sentences[first]).tolist()
    return records


def split_by_record(fields: Fields, bounds: Offsets) -> list[Fields]:
    """Split lists that have an item for each word of a batch, given each record's first word."""
    return [
        {name: items[first:end] for name, items in fields.items()}
        for first, end in pairwise(bounds.tolist())
    ]


def update_line(line: str, new_fields: Fields, removed_keys: Collection[str]) -> str:
    """Edit a JSON object, and leave the text of its other members unchanged.

    Args:
        line: The serialized object.
        new_fields: The members to append.
        removed_keys: The keys of the members to remove.

    Returns:
        The new line, with its line feed.
    """
    start = line.rstrip().removesuffix("}") + ", "
    if removed_keys:
        start = "{"
        for key, member in _iter_members(line):
            if key not in removed_keys:
                start += member + ", "
    return start + serialize_json(new_fields).removeprefix("{") + "\n"


def _iter_members(line: str) -> Iterator[tuple[str, str]]:
    """Yield each key of a valid JSON object, with the text of its member.

    Decoding and encoding again would round the numbers.
    """
    decoder, separator = json.JSONDecoder(), re.compile(r"[\s:,]*")

    def skip_separator(position: int) -> int:
        return separator.match(line, position).end()  # type: ignore[union-attr]

    start = skip_separator(line.index("{") + 1)
    while line[start] != "}":
        key, key_end = decoder.raw_decode(line, start)
        _, end = decoder.raw_decode(line, skip_separator(key_end))
        yield key, line[start:end]
        start = skip_separator(end)


def serialize_json(value: Any) -> str:
    """Return JSON that is one line to any reader, with other characters left unescaped."""
    text = _ENCODER.encode(value)
    if text.isascii():
        return text
    return re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _serialize_records(
    records: list[Fields], user_records: Sequence[Mapping[str, Any]]
) -> OutputChunk:
    lines = []
    for record, user_fields in zip(records, user_records, strict=True):
        for name, value in user_fields.items():
            record[get_unused_name(name, record) if name in record else name] = value
        lines.append(serialize_json(record) + "\n")
    return OutputChunk("".join(lines).encode())


def _zip_offsets(starts: Offsets, ends: Offsets) -> list[tuple[int, int]]:
    return list(zip(starts.tolist(), ends.tolist(), strict=True))
