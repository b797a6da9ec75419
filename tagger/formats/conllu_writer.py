"""Writing CoNLL-U for words that came in another format."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from tagger.core.batch import NO_TAG, Tagged
from tagger.core.columns import BLANK, COLUMNS, Column
from tagger.core.strings import Mask, StringArray
from tagger.formats.shared.cells import (
    build_confidence_cells,
    build_sentence_prefixes,
    build_tag_cells,
    escape_for_spaces,
    get_sentence_ids,
    insert_separator,
    mark_sentence_ends,
    to_single_line,
)
from tagger.formats.shared.chunks import OutputChunk, Writer
from tagger.formats.shared.metadata import Metadata, get_unused_name, is_replaced_field
from tagger.formats.shared.string_columns import (
    WHITESPACE,
    build_surface,
    format_integers,
    serialize_columns,
    take_strings,
)

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_TREE_FIELDS = {"head": ["1", "0"], "deprel": ["dep", "root"]}  # For other words, and for word 1.
# Keys that the standard defines. The empty key is that of a column without a header.
_RESERVED_COMMENT = r"|text|(sent_id|parallel_id|newdoc|newpar|global\.).*"
_ZERO_WIDTH_SPACE = "\u200b"


class ConlluWriter(Writer):
    """Writes the ten standard fields. In `conllu-tree`, word 1 is the head of the others."""

    default_columns = tuple(COLUMNS)
    needs_spacing = True
    is_ordered = True

    def serialize_chunk(self, tagged: Tagged, metadata: Metadata) -> OutputChunk:
        batch, surface = tagged.batch, tagged.surface
        continues = surface.continues if surface else np.zeros(batch.word_count, np.bool_)
        token_ids = np.cumsum(~continues) - 1
        in_multiword = continues | np.append(continues[1:], False)
        words = _normalize_spaces(StringArray.from_batch(batch))
        tokens, space_after = _build_tokens(tagged, words, in_multiword)
        single_words = np.flatnonzero(~in_multiword)
        words = words.replace_at(single_words, tokens.take(token_ids[single_words]))
        ids = np.arange(1, batch.word_count + 1) - batch.sentences[get_sentence_ids(batch)]
        text, starts, ends, _ = build_surface(tokens, space_after)
        sentence_starts = starts[token_ids[batch.sentences[:-1]]].tolist()
        sentence_ends = ends[token_ids[batch.sentences[1:] - 1]].tolist()
        texts = [text[start:end] for start, end in zip(sentence_starts, sentence_ends, strict=True)]
        prefixes = [build_sentence_prefixes(batch, self._build_comments(tagged, texts, metadata))]

        # A multiword token's range line precedes its words, and holds its SpaceAfter.
        has_no_space = ~space_after[token_ids]
        if (starts_range := in_multiword & ~continues).any():
            last_ids = ids[continues & ~np.append(continues[1:], False)]
            id_pairs = zip(ids[starts_range].tolist(), last_ids.tolist(), strict=True)
            range_ids = [f"{first}-{last}\t" for first, last in id_pairs]
            suffixes = ["\t_" * 8 + "\n", "\t_" * 7 + "\tSpaceAfter=No\n"]
            prefixes += [
                take_strings(["", *range_ids], np.cumsum(starts_range) * starts_range),
                tokens.take(token_ids).keep_where(starts_range),
                take_strings(suffixes, has_no_space).keep_where(starts_range),
            ]
            has_no_space &= ~in_multiword

        cells = [format_integers(ids), words]
        placeholders = _TREE_FIELDS if self.format_name == "conllu-tree" else {}
        field_columns = {get_field_name(column): column for column in tagged.tags}
        for name in FIELDS[2:-1]:
            if name in field_columns:
                cells.append(build_field_cells(tagged, field_columns[name]))
            else:
                cells.append(take_strings(placeholders.get(name, [BLANK] * 2), ids == 1))
        misc = _build_misc_cells(tagged, metadata, has_no_space)
        line_ends = take_strings(["\n", "\n\n"], mark_sentence_ends(batch))
        output = serialize_columns(
            *prefixes, *insert_separator(cells, "\t"), "\t", *misc, line_ends
        )
        # The standard requires NFC. Without metadata, only the text can be in another form.
        if metadata.records or not unicodedata.is_normalized("NFC", text):
            output = unicodedata.normalize("NFC", output.decode()).encode()
        is_plus = self.format_name == "conllu-plus"
        return OutputChunk(output, format_declaration(FIELDS) if is_plus else b"")

    def get_footer(self, last_bytes: bytes) -> bytes:
        return b"" if last_bytes == b"\n\n" else b"\n"

    def _build_comments(self, tagged: Tagged, texts: list[str], metadata: Metadata) -> list[str]:
        sent_ids = enumerate(texts, self.sentence_offset + 1)
        comments = [f"# sent_id = {sent_id}\n# text = {text}\n" for sent_id, text in sent_ids]
        document_ids: dict[int, str | None] = {}
        if tagged.documents is not None:
            document_ids = dict.fromkeys(tagged.documents.tolist())
        for sentence, record in metadata.get_sentence_records().items():
            fields = dict(record)
            if "newdoc_id" in fields:
                document_ids[sentence] = fields.pop("newdoc_id")
            for name, value in fields.items():
                if value.strip():
                    key = re.sub(r"[\s=]+", "_", name)
                    key = f"input_{key}" if re.fullmatch(_RESERVED_COMMENT, key) else key
                    comments[sentence] += f"# {key} = {to_single_line(value)}\n"
        if tagged.paragraphs is not None:
            for sentence in tagged.paragraphs.tolist():
                comments[sentence] = "# newpar\n" + comments[sentence]
        if self.is_merged and self.is_first_chunk:
            if document_ids.get(0):
                comments[0] = f"# file = {to_single_line(self.source)}\n{comments[0]}"
            else:
                document_ids[0] = self.source
        for sentence, document_id in document_ids.items():
            comments[sentence] = format_newdoc(document_id) + comments[sentence]
        return comments


def format_declaration(fields: Sequence[str]) -> bytes:
    """Return the first line of a CoNLL-U Plus file."""
    return f"# global.columns = {' '.join(fields).upper()}\n".encode()


def get_field_name(column: Column) -> str:
    """Return the field that `column` declares, or else its own name, as CoNLL-U Plus would use."""
    return COLUMNS[column].conllu_field or column


def build_field_cells(tagged: Tagged, column: Column) -> StringArray:
    """Return the cells of `column`. A lemma may contain spaces, and a tag may not."""
    escape = _normalize_spaces if COLUMNS[column].is_word_form else escape_for_spaces
    return build_tag_cells(tagged, column, escape)


def format_misc_item(name: str, value: str) -> str:
    """Format a user's field as an item of MISC. A vertical bar is escaped as in SpacesAfter."""
    key = get_unused_name(re.sub(r"[\s|=]+", "_", name), ("spaceafter",))
    return f"{key}={_escape_misc_value(value)}"


def _escape_misc_value(value: str) -> str:
    return _collapse_spaces(value).replace("|", "\\p")


def _collapse_spaces(text: str) -> str:
    """CoNLL-U forbids whitespace that is repeated, or at either end of a field."""
    return re.sub(r"\s{2,}", " ", to_single_line(text))


def _normalize_spaces(cells: StringArray) -> StringArray:
    is_irregular = cells.contains_any(WHITESPACE) | (cells.lengths == 0)
    return cells.transform_where(is_irregular, _collapse_spaces)


def _build_misc_cells(tagged: Tagged, metadata: Metadata, has_no_space: Mask) -> list[StringArray]:
    """Return the parts of the MISC field: SpaceAfter, the user's fields and the confidences."""
    parts = [take_strings(["", "SpaceAfter=No"], has_no_space)]
    has_items = has_no_space
    for name, cells in metadata.token_fields.items():
        if not is_replaced_field(name, tagged):
            items = cells.to_tags(lambda value: value if value.strip() else None)
            formatted_items = [format_misc_item(name, value) for value in items.names]
            has_value = items.ids != NO_TAG
            parts.append(take_strings(["", "|"], has_items & has_value))
            parts.append(take_strings([*formatted_items, ""], items.ids))
            has_items = has_items | has_value
    if tag_items := build_misc_items(tagged, FIELDS):
        return [*parts, take_strings(["", "|"], has_items), *tag_items]
    return [*parts, take_strings([BLANK, ""], has_items)]


def get_misc_keys(tagged: Tagged, fields: Sequence[str]) -> dict[Column, str]:
    """Return the key in MISC, such as `Chunk=`, of each column whose field is not in `fields`."""
    columns = (column for column in tagged.tags if get_field_name(column) not in fields)
    return {column: f"{column.title()}=" for column in columns}


def build_misc_items(tagged: Tagged, fields: Sequence[str]) -> list[StringArray]:
    """Return the items of MISC for the columns with no field in `fields`, and for confidences."""
    items: list[StringArray] = []
    for column, key in get_misc_keys(tagged, fields).items():
        names, ids = tagged.tags[column]
        prefix = f"|{key}" if items else key
        formatted_items = [prefix + _escape_misc_value(name) for name in (*names, BLANK)]
        items.append(take_strings(formatted_items, ids))
    for column in tagged.confidence or ():
        prefix = f"{'|' if items else ''}{column.title()}Confidence="
        items.append(build_confidence_cells(tagged, column, prefix))
    return items


def format_newdoc(document_id: str | None) -> str:
    """Return a `# newdoc` comment line, with `document_id` if there is one."""
    return f"# newdoc id = {to_single_line(document_id)}\n" if document_id else "# newdoc\n"


def _build_tokens(
    tagged: Tagged, words: StringArray, in_multiword: Mask
) -> tuple[StringArray, Mask]:
    """Return the form of each surface token, and whether a space follows it."""
    if not tagged.surface:
        return words, np.ones(tagged.batch.word_count, np.bool_)
    text, starts, ends, continues = tagged.surface
    starts, ends = starts[~continues], ends[~np.append(continues[1:], False)]
    gaps = np.append(starts[1:], len(text)) - ends
    multiword_ids = np.flatnonzero(in_multiword[~continues])
    forms = {token: text[starts[token] : ends[token]] for token in multiword_ids.tolist()}
    tokens = words.take(np.flatnonzero(~continues))
    # UD's tools do not count a zero-width space as a space, so attach it to the previous token.
    for match in re.finditer(_ZERO_WIDTH_SPACE, text):
        token = max(int(starts.searchsorted(match.start(), "right")) - 1, 0)
        form = forms.get(token) or tokens.get_string(token)
        if match.start() < starts[token]:
            forms[token] = match[0] + form
        elif match.start() >= ends[token]:
            forms[token] = form + match[0]
            gaps[token] -= 1
    space_after = gaps > 0
    # The text may end with the first character of the next chunk, if no space precedes it.
    space_after[-1] = not text[ends[-1] :].lstrip(_ZERO_WIDTH_SPACE)[:1].strip()
    new_forms = _normalize_spaces(StringArray.from_strings([*forms.values()]))
    return tokens.replace_at(np.array([*forms], np.intp), new_forms), space_after
