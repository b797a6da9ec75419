"""The `columns` format: one token per line, with tabs or spaces between its columns."""

import re
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from tagger.core.batch import Offsets, Tagged, Tokenized
from tagger.core.columns import UD_TAGS
from tagger.core.strings import StringArray
from tagger.formats.options import ReadOptions
from tagger.formats.shared import markup
from tagger.formats.shared.cell_table import split_at_spaces, split_at_tabs
from tagger.formats.shared.cells import (
    build_output_cells,
    escape_for_spaces,
    escape_for_tabs,
    insert_separator,
    mark_sentence_ends,
    replace_breaks,
    to_single_line,
)
from tagger.formats.shared.chunks import OutputChunk, Writer
from tagger.formats.shared.format import Format, ParseTask, ParseTasks, ReadContext
from tagger.formats.shared.metadata import Metadata, build_field_columns
from tagger.formats.shared.string_columns import (
    build_surface,
    find_sentences_after,
    replace_cells,
    serialize_rows,
    take_strings,
)
from tagger.formats.shared.values import is_single_tag
from tagger.formats.tables import text_table
from tagger.formats.tables.layout import TableLayout, find_header_row, get_modal_width, infer_layout
from tagger.formats.tables.record_source import open_delimited
from tagger.formats.tables.token_rows import TokenTableChunk
from tagger.io.streams import Chunk, TextStream, find_last_line_end, find_last_match_end

# No lower-case letters; or one letter, as in People's Daily; or Brown's and Penn's in lower case.
_TAG_SHAPE = r"[!-`{-~]+|[A-Z][a-z]?|[a-z]|(n[nprstz]|v[bdn]|jj|rb|dt|prp|pp|cc|cd|md|at|in)\S?"
_MIN_REPETITIVE_ROWS = 20  # Needed to judge a column by its number of distinct values.
_PADDING_CHARS = 10_000  # This much whitespace is a spreadsheet's padding, and ends a sentence.


class LineSyntax(NamedTuple):
    """How the lines of a file are written.

    Attributes:
        separator: A tab, or a space for any run of whitespace.
        is_vertical: Whether cells have XML entities.
        non_token_pattern: Matches the lines that are not tokens.
        header: The text of the header line, if any.
        is_quoted: Whether cells may be in quotation marks, as spreadsheets save them.
    """

    separator: str
    is_vertical: bool
    non_token_pattern: str
    header: str | None = None
    is_quoted: bool = False

    def is_token(self, line: str) -> bool:
        """Whether `line` is a token, and not the header, a blank line or markup."""
        may_be_markup = line[:1] in "<-#" or line[0].isspace()  # Avoids the slow pattern.
        is_markup = may_be_markup and re.fullmatch(self.non_token_pattern, line)
        return line != self.header and not is_markup

    def split_line(self, line: str) -> list[str]:
        """Return the unquoted cells of `line`, or an empty list if it is not a token."""
        if not self.is_token(line):
            return []
        cells = line.split() if self.separator == " " else line.split("\t")
        return [_unquote_cell(cell.strip(" ")) for cell in cells]


def read_chunks(stream: TextStream, context: ReadContext, is_vertical: bool = False) -> ParseTasks:
    """Infer a table's syntax and layout, and split it into tasks.

    Args:
        stream: The input text.
        context: The options and the model that the input is read with.
        is_vertical: If True, cells have XML entities even if the first lines have no elements.

    Yields:
        A task for each chunk of whole sentences.
    """
    if context.options.text_column:
        yield from text_table.read_chunks(open_delimited(stream, context.options), context)
        return
    head = stream.peek_lines()
    syntax = _detect_syntax(head, is_vertical)
    rows = [syntax.split_line(line) for line in head]
    layout = infer_layout(rows, range(1, len(head) + 1), context, stream.name)
    if layout.first_data_row:
        syntax = syntax._replace(header=head[layout.first_data_row - 1], is_quoted=True)
    elif all(re.match(r'"[^\t]*"\s"', line) for line in head if syntax.is_token(line)):
        syntax = syntax._replace(is_quoted=True)
    context = context._replace(tokenizer=None)  # A task holds no model.
    field_names = dict.fromkeys(layout.metadata_columns, True)
    for chunk in stream.iter_chunks(partial(_find_chunk_end, syntax, layout)):
        parser = partial(ColumnsChunk, chunk, syntax, layout, context)
        scan_fields = partial(markup.scan_fields, chunk.text)
        yield ParseTask(len(chunk.text), parser, field_names=field_names, scan_fields=scan_fields)


def matches_format(head: list[str], options: ReadOptions) -> bool:
    """Whether most lines of `head` have a word and a possible tag, and not running text."""
    syntax = _detect_syntax(head, is_vertical=False)
    rows = [cells for line in head if (cells := syntax.split_line(line))]
    width = get_modal_width(rows)
    if width == 1:
        return False
    if find_header_row(rows, options) is not None or options.columns:
        return True
    if syntax.separator == "\t":
        return 2 * sum(any(" " in cell for cell in row[:2]) for row in rows) <= len(rows)
    return is_table(rows)


def is_table(rows: list[list[str]]) -> bool:
    """Whether `rows`, which were split at spaces or commas, are a table and not prose."""
    width = get_modal_width(rows)
    regular_rows = [row for row in rows if len(row) == width]
    if 3 * len(regular_rows) < 2 * len(rows) or (len(regular_rows) == 1 and width > 2):
        return False
    for cells in list(zip(*regular_rows, strict=True))[1:3]:
        tags = [cell for cell in cells if cell.upper() in UD_TAGS or re.fullmatch(_TAG_SHAPE, cell)]
        is_repetitive = len(cells) >= _MIN_REPETITIVE_ROWS and 2 * len(set(cells)) <= len(cells)
        if is_repetitive or 4 * len(tags) >= 3 * len(cells):
            return True
    return False


def _detect_syntax(head: list[str], is_vertical: bool) -> LineSyntax:
    is_vertical = is_vertical or markup.has_structure(head)
    non_token_pattern = markup.NON_TOKEN
    token_lines = [line for line in head if not re.fullmatch(non_token_pattern, line)]
    tabbed_count = sum(map(_has_tab_separator, token_lines))
    spaced_count = sum(" " in line.strip() for line in token_lines)
    has_tabs = 2 * tabbed_count >= max(len(token_lines), 1)
    has_spaces = not has_tabs and 2 * spaced_count > len(token_lines)
    if not (is_vertical or has_tabs or has_spaces):  # In a list of words, <br> is one of them.
        non_token_pattern = f"{markup.BLANK_LINE}|{markup.COMMENT}"
    return LineSyntax(" " if has_spaces else "\t", is_vertical, non_token_pattern)


def _has_tab_separator(line: str) -> bool:
    """Whether `line` has a tab between two cells, or ends in a tab and is not indented."""
    return "\t" in line.strip() or (line.endswith("\t") and not line.startswith("\t"))


def _find_chunk_end(syntax: LineSyntax, layout: TableLayout, text: str) -> int:
    """Return the offset after the last complete sentence. Markup stays with the next one."""
    if text[-_PADDING_CHARS:].isspace() and len(text) >= _PADDING_CHARS:
        return find_last_line_end(text)
    if marker := layout.sentence_marker:
        lines = text[: find_last_line_end(text)].split("\n")[:-1]
        row_count = marker.find_last_start(lines, syntax.split_line)
        end = sum(map(len, lines[:row_count])) + row_count
    else:
        pattern = f"(?=(?:{syntax.non_token_pattern})\n)(?:{markup.SENTENCE_BREAK})"
        end = find_last_match_end(pattern, text)
    while end:
        start = text.rfind("\n", 0, end - 1) + 1
        if syntax.is_token(text[start : end - 1]):
            break
        end = start
    return end


def _unquote_cell(cell: str) -> str:
    match = cell[:1] == '"' and re.fullmatch(r'"((?:[^"]|"")*+)"', cell)
    return match[1].replace('""', '"') if match else cell


class ColumnsChunk(TokenTableChunk):
    """A chunk of the `columns` or `vertical` format.

    Attributes:
        syntax: How its lines are written.
        other_lines: The rows of each distinct line that is not a token.
    """

    def __init__(
        self, chunk: Chunk, syntax: LineSyntax, layout: TableLayout, context: ReadContext
    ) -> None:
        self.syntax = syntax
        self.rewritable_formats = ("columns", "vertical") if syntax.is_vertical else ("columns",)
        table = (split_at_tabs if syntax.separator == "\t" else split_at_spaces)(chunk.text)
        skipped_count = max(layout.first_data_row - (chunk.line - 1), 0)
        token_rows = []
        self.other_lines: dict[str, list[int]] = {}
        for row, line in enumerate(chunk.text.split("\n")[skipped_count:-1], skipped_count):
            if line not in self.other_lines and syntax.is_token(line):
                token_rows.append(row)
            else:
                self.other_lines.setdefault(line, []).append(row)
        rows = np.array(token_rows, np.int64)
        breaks = self._find_rows(f"{markup.SENTENCE_BREAK}|{re.escape(syntax.header or '')}")
        super().__init__(table, rows, breaks, rows + chunk.line, layout, context, chunk.source)
        problem = f"has more columns than the usual {layout.width}"
        if syntax.separator == " ":
            hint = "words with spaces need tabs between the columns"
            self.reject_rows(self.widths > layout.width, f"{problem}; {hint}")
        elif not context.options.tag_column:
            # An extra tab shifts the cells after it. Trailing tabs shift nothing.
            hint = "remove the extra tab, or give --tag-column"
            self.reject_rows(self._has_cells_past(layout.width), f"{problem}: {hint}")

    def _find_rows(self, pattern: str) -> Offsets:
        row_lists = (rows for line, rows in self.other_lines.items() if re.fullmatch(pattern, line))
        return np.sort(np.fromiter(chain.from_iterable(row_lists), np.int64))

    def get_values(self, column_index: int) -> StringArray:
        cells = super().get_values(column_index)
        if self.syntax.is_vertical:
            return markup.unescape_cells(cells)
        if self.syntax.is_quoted:
            # A word is never empty, so `""` in its column is literal.
            min_length = 3 if column_index == self.layout.word_index else 2
            has_quotes = (cells.get_chars_at(0) == ord('"')) & (cells.lengths >= min_length)
            return cells.transform_where(has_quotes, _unquote_cell)
        return cells

    def get_spaced_words(self) -> Tokenized:
        batch, surface = self.words.batch, None
        if len(glue_rows := self._find_rows(markup.GLUE)):
            before_glue = np.searchsorted(self.rows, glue_rows) - 1
            space_after = ~np.isin(np.arange(batch.word_count), before_glue)
            surface = build_surface(StringArray.from_batch(batch), space_after)
        documents = self._find_rows(markup.DOCUMENT)
        paragraphs = np.union1d(documents, self._find_rows(markup.PARAGRAPH))
        return replace(
            self.words,
            surface=surface,
            documents=find_sentences_after(documents, self.rows, batch.sentences),
            paragraphs=find_sentences_after(paragraphs, self.rows, batch.sentences),
        )

    def get_metadata(self, format_name: str) -> Metadata:
        groups = self.other_lines.items()
        lines = [(row, line) for line, rows in groups if "=" in line for row in rows]
        sentence_rows = self.rows[self.words.batch.sentences[:-1]]
        records = markup.group_fields(lines, sentence_rows)
        return super().get_metadata(format_name)._replace(records=records)

    def rewrite_tags(self, tagged: Tagged, writer: Writer) -> OutputChunk:
        separator, header = self.syntax.separator, self.syntax.header
        escape = markup.escape_cells if self.syntax.is_vertical else escape_for_tabs
        escape = escape_for_spaces if separator == " " else escape
        new_cells, added_headers = self.build_new_cells(tagged, escape)
        edits, widths = [], self.widths
        for index, cells in new_cells.items():
            missing_counts = np.maximum(index + 1 - widths, 0)
            paddings = [separator * count for count in range(missing_counts.max(initial=0) + 1)]
            new_parts = [take_strings(paddings, missing_counts), cells]
            edits.append((self.get_raw_cells(index), new_parts))
            widths = widths + missing_counts
        output = replace_cells(self.table.cells.chars, edits)
        if added_headers and header:
            new_header = separator.join([header, *added_headers]).encode(errors="replace")
            pattern = b"(?m)^" + re.escape(header.encode(errors="replace")) + b"$"
            output = re.sub(pattern, lambda _: new_header, output)
        return OutputChunk(output)


class ColumnsWriter(Writer):
    """Writes one token per line, with a header unless there is only a word and its POS tag."""

    has_fixed_fields = True

    def serialize_chunk(self, tagged: Tagged, metadata: Metadata) -> OutputChunk:
        words = escape_for_tabs(StringArray.from_batch(tagged.batch))
        cells = {"word": words, **build_output_cells(tagged, escape_for_tabs)}
        fields = build_field_columns(tagged, metadata, self.field_names, cells, replace_breaks)
        cells |= fields
        line_ends = take_strings(["\n", "\n\n"], mark_sentence_ends(tagged.batch))
        body = serialize_rows(*insert_separator([*cells.values()], "\t"), line_ends)
        if is_single_tag(tagged) and not fields:
            return OutputChunk(body)
        header = "\t".join(map(to_single_line, cells)) + "\n"
        return OutputChunk(body, header.encode(errors="replace"))

    def get_separator(self, last_bytes: bytes) -> bytes:
        return b"" if last_bytes == b"\n\n" else b"\n"


COLUMNS_FORMAT = Format(
    "columns",
    (".tsv", ".conll", ".columns"),
    read_chunks,
    ColumnsWriter,
    matches_format,
    column_options=("word", "tag", "sentence", "text"),
    is_default_output=True,
)
