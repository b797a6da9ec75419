"""An input's other fields, such as ids, which are carried into an output of another format."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tagger.core.batch import Offsets, Tagged
from tagger.core.errors import InputError
from tagger.core.strings import StringArray
from tagger.formats.shared.cells import Escape, get_sentence_ids

# Each field's name, in order, and whether it has a value per token rather than per record.
type FieldNames = Mapping[str, bool]


class Metadata(NamedTuple):
    """The fields of one chunk, other than its words and tags. An absent value is empty.

    A record is a run of sentences: a text with its id, or one sentence with its comments.

    Attributes:
        record_starts: The first sentence of each record, followed by the number of sentences.
        records: The fields that have one value per record.
        token_fields: The fields that have one value per token.
    """

    record_starts: Offsets
    records: Sequence[Mapping[str, str]]
    token_fields: Mapping[str, StringArray] = frozendict()

    @classmethod
    def from_sentences(
        cls, records: Sequence[Mapping[str, str]], token_fields: Mapping[str, StringArray]
    ) -> Metadata:
        """Build the metadata of a chunk that has one record per sentence."""
        return cls(np.arange(len(records) + 1), records, token_fields)

    def get_sentence_records(self) -> dict[int, Mapping[str, str]]:
        """Return the non-empty records by the index of their first sentence."""
        starts = self.record_starts.tolist()
        records = {}
        for index, record in enumerate(self.records):
            if record and starts[index] < starts[index + 1]:
                records[starts[index]] = record
        return records


NO_METADATA = Metadata(np.zeros(1, np.int64), ())


def merge_field_names(field_names: dict[str, bool], more_names: FieldNames) -> None:
    """Add `more_names` to `field_names` in place."""
    for name, is_per_token in more_names.items():
        field_names[name] = is_per_token or field_names.get(name, False)


def is_replaced_field(name: str, tagged: Tagged) -> bool:
    """Whether a per-token field has the name of a column in `tagged`, or of its confidence."""
    return name.casefold().removesuffix("_confidence") in tagged.tags


def get_unused_name(name: str, used_names: Collection[str]) -> str:
    """Prefix a user's field with `input_` until it differs from the output's own names."""
    while name in used_names or name.casefold() in used_names:
        name = f"input_{name}"
    return name


def build_field_columns(
    tagged: Tagged,
    metadata: Metadata,
    field_names: FieldNames,
    used_names: Collection[str],
    escape: Escape,
) -> dict[str, StringArray]:
    """Build an output column for each metadata field.

    Args:
        tagged: The words and their tags.
        metadata: The input's other fields.
        field_names: The fields of the whole output.
        used_names: The headers that the output already has.
        escape: Makes the cells safe to write in the output format.

    Returns:
        The cells of each column by its header. A record's value is repeated for each of its tokens.
    """
    batch = tagged.batch
    record_ids = np.searchsorted(metadata.record_starts, get_sentence_ids(batch), "right") - 1
    columns: dict[str, StringArray] = {}
    for name, is_per_token in field_names.items():
        if is_per_token and is_replaced_field(name, tagged):
            continue
        values = [record.get(name, "") for record in metadata.records]
        cells = escape(StringArray.from_strings([*values, ""])).take(record_ids)
        if name in metadata.token_fields:
            token_cells = metadata.token_fields[name]
            token_ids = np.flatnonzero(token_cells.lengths)
            cells = cells.replace_at(token_ids, escape(token_cells.take(token_ids)))
        columns[get_unused_name(name, [*used_names, *columns])] = cells
    return columns


def check_fields_declared(names: FieldNames, declared_names: FieldNames, source: str) -> None:
    """Check that a chunk has no field that the output's header lacks.

    Args:
        names: The fields of the chunk.
        declared_names: The fields of the header.
        source: The name of the input, for error messages.

    Raises:
        InputError: If a field is new, or has become a per-token field.
    """
    for name, is_per_token in names.items():
        if name not in declared_names or (is_per_token and not declared_names[name]):
            raise InputError(
                f"the field {name!r} is not in the first records, so the output has no column "
                "for it: save the input as a file, which is scanned for all of its fields",
                source,
            )
