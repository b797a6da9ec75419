"""The `vertical` format of CWB and Sketch Engine: `columns`, with XML's elements between rows."""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from tagger.core.batch import Offsets, Tagged
from tagger.core.columns import COLUMNS
from tagger.core.strings import StringArray
from tagger.formats.shared import markup
from tagger.formats.shared.cells import (
    build_output_cells,
    build_sentence_prefixes,
    insert_separator,
    mark_sentence_ends,
)
from tagger.formats.shared.chunks import OutputChunk, Writer
from tagger.formats.shared.format import Format
from tagger.formats.shared.metadata import Metadata, build_field_columns, get_unused_name
from tagger.formats.shared.string_columns import serialize_rows, take_strings
from tagger.formats.tables import column_table

_END_OF_TEXT = "</p>\n</text>\n"
_MAX_ID_STEM_LENGTH = 200  # CQPweb limits a text id to 255 characters.


class VerticalWriter(Writer):
    """Leaves each chunk's last text and paragraph open, since the next may continue them."""

    default_columns = tuple(
        name for name, spec in COLUMNS.items() if spec.is_part_of_speech or spec.is_word_form
    )
    needs_spacing = True
    has_fixed_fields = True
    is_ordered = True

    def serialize_chunk(self, tagged: Tagged, metadata: Metadata) -> OutputChunk:
        batch, escape = tagged.batch, markup.escape_cells
        words, cells = escape(StringArray.from_batch(batch)), build_output_cells(tagged, escape)
        token_fields = {name: True for name, per_token in self.field_names.items() if per_token}
        fields = build_field_columns(tagged, metadata, token_fields, (), escape)
        prefixes = build_sentence_prefixes(batch, self._build_sentence_markup(tagged, metadata))
        markup_before, markup_after = _build_token_markup(tagged)
        line_ends = take_strings(["\n", "\n</s>\n"], mark_sentence_ends(batch))
        row = insert_separator([words, *cells.values(), *fields.values()], "\t")
        return OutputChunk(serialize_rows(prefixes, *markup_before, *row, *markup_after, line_ends))

    def get_footer(self, last_bytes: bytes) -> bytes:
        return b"" if self.is_first_chunk else _END_OF_TEXT.encode()

    def _build_sentence_markup(self, tagged: Tagged, metadata: Metadata) -> list[str]:
        """Return the markup that precedes each sentence, with its metadata as attributes."""
        records = metadata.get_sentence_records()
        documents = {*_to_list(tagged.documents), *([0] if self.is_first_chunk else [])}
        paragraphs = set(_to_list(tagged.paragraphs))
        markup_lines = ["<s>\n"] * tagged.batch.sentence_count
        for sentence in documents | paragraphs | records.keys():
            fields = dict(records.get(sentence, {}))
            prefix = "</p>\n<p>\n" if sentence in paragraphs else ""
            if sentence in documents:
                # The suffix makes the id unique in the output. CQPweb allows only these characters.
                stem = re.sub(r"[^A-Za-z0-9]+", "_", fields.get("newdoc_id", self.source))
                stem = stem.strip("_")[-_MAX_ID_STEM_LENGTH:] or "text"
                text_id = f"{stem}_{self.sentence_offset + sentence + 1}"
                sentence_fields = {name: fields.pop(name) for name in fields.keys() & {"sent_id"}}
                attributes = _format_attributes({"id": text_id, "path": self.source}, fields)
                is_first = self.is_first_chunk and sentence == 0
                prefix = f"{'' if is_first else _END_OF_TEXT}<text{attributes}>\n<p>\n"
                fields = sentence_fields
            markup_lines[sentence] = f"{prefix}<s{_format_attributes({}, fields)}>\n"
        return markup_lines


def _format_attributes(reserved_attributes: Mapping[str, str], fields: Mapping[str, str]) -> str:
    """Format XML attributes. Each field's name is reduced to the characters that CWB accepts."""
    attributes = dict(reserved_attributes)
    for name, value in fields.items():
        valid_name = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
        if not valid_name[:1].isalpha():
            valid_name = f"field_{valid_name}"
        attributes[get_unused_name(valid_name, attributes)] = value
    return "".join(f" {name}={markup.quote_attribute(value)}" for name, value in attributes.items())


def _build_token_markup(tagged: Tagged) -> tuple[list[StringArray], list[StringArray]]:
    """Return the columns of markup before and after each word: `<g/>` and `<mwt>`."""
    if not tagged.surface:
        return [], []
    text, starts, ends, continues = tagged.surface
    is_glued = np.append(False, starts[1:] == ends[:-1])
    is_glued[tagged.batch.sentences[:-1]] = False
    is_continued = np.append(continues[1:], False)
    starts_multiword, ends_multiword = is_continued & ~continues, continues & ~is_continued
    spans = zip(starts[starts_multiword].tolist(), ends[ends_multiword].tolist(), strict=True)
    mwt_markup = [f"<mwt form={markup.quote_attribute(text[start:end])}>\n" for start, end in spans]
    multiword_ids = np.cumsum(starts_multiword) * starts_multiword
    glue_cells = take_strings(["", "<g/>\n"], is_glued)
    start_cells = take_strings(["", *mwt_markup], multiword_ids)
    return [glue_cells, start_cells], [take_strings(["", "\n</mwt>"], ends_multiword)]


def _to_list(sentences: Offsets | None) -> list[int]:
    return [] if sentences is None else sentences.tolist()


VERTICAL = Format(
    "vertical",
    (".vrt", ".vert"),
    partial(column_table.read_chunks, is_vertical=True),
    VerticalWriter,
    lambda head, options: markup.has_structure(head) and column_table.matches_format(head, options),
    column_options=("word", "tag", "sentence"),
    is_default_output=True,
)
