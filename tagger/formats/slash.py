r"""The `slash` format: one sentence per line, as `word/TAG word/TAG`.

A character that the reader would misinterpret is written as a Python escape sequence:
`40\x20000/NUM`. A confidence follows its tag: `flies/VERB|0.912`.
"""

import re
from collections.abc import Collection
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from tagger.core.batch import Batch, Tagged, Tokenized
from tagger.core.columns import BLANK, Column
from tagger.core.strings import StringArray
from tagger.formats.options import ReadOptions
from tagger.formats.shared.cell_table import split_at_spaces
from tagger.formats.shared.cells import (
    CONFIDENCE_PATTERN,
    build_confidence_cells,
    mark_sentence_ends,
)
from tagger.formats.shared.chunks import OutputChunk, ParsedChunk, Writer
from tagger.formats.shared.display import add_tag_colors
from tagger.formats.shared.format import Format, ParseTask, ParseTasks, ReadContext, attach_tags
from tagger.formats.shared.markup import STRUCTURE
from tagger.formats.shared.metadata import Metadata
from tagger.formats.shared.string_columns import (
    WHITESPACE,
    find_sentence_bounds,
    serialize_columns,
    take_strings,
)
from tagger.formats.shared.values import UNNAMED_COLUMN, build_word_error, parse_tag, quote_value
from tagger.io.streams import Chunk, TextStream, find_last_blank_line_end, find_last_line_end

_ESCAPABLE_CHARS = WHITESPACE + "/\\[]|-"
_ESCAPE = r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4}))"
# People's Daily starts each line with an id, and brackets names: [东海/ns 学院/n]nt.
_LINE_ID, _LINE_ID_LENGTH = r"[0-9]{8}-[0-9]{2}-[0-9]{3}-[0-9]{3}", 19
_GROUP_START = r"\[{1,9}(?=[^\]/]+(?:/|$))"
_GROUP_END = r"(.{1,200}?/[A-Za-z0-9]+)?((?:\]/?[A-Za-z]*+)++)"


def read_chunks(stream: TextStream, context: ReadContext) -> ParseTasks:
    """Detect the separator and the layout, and yield a task for each chunk of `stream`."""
    head = stream.peek_lines()
    widths = [len(line.split()) for line in head[:-1]]
    # Require two consecutive one-token lines, and a one-token line after a blank line.
    is_token_per_line = max(widths, default=0) == 1 and {(1, 1), (0, 1)} <= set(pairwise(widths))
    separator = _detect_separator(head)
    find_chunk_end = find_last_blank_line_end if is_token_per_line else find_last_line_end
    for chunk in stream.iter_chunks(find_chunk_end):
        yield ParseTask(len(chunk.text), partial(SlashChunk, chunk, separator, is_token_per_line))


def matches_format(head: list[str], options: ReadOptions) -> bool:
    """Whether most fields in `head` have a tag."""
    return _compute_tagged_fraction(_detect_separator(head), head) > 0.5


def has_slash_tags(head: list[str]) -> bool:
    """Whether more fields in `head` have a slash than is usual in prose."""
    return _compute_tagged_fraction("/", head) > 0.2


def _detect_separator(lines: list[str]) -> str:
    """Return "/", or "_" for the `word_TAG` that the Stanford and OpenNLP taggers write."""
    return max("/_", key=lambda separator: _compute_tagged_fraction(separator, lines))


def _compute_tagged_fraction(separator: str, lines: list[str]) -> float:
    """Return the fraction of fields that consist of a word, `separator` and a tag."""
    fields = _remove_markup("\n".join(lines)).split()
    fields = [field for field in fields if field not in ("[", "]")]
    return sum(separator in field[1:-1] for field in fields) / max(len(fields), 1)


class SlashChunk(ParsedChunk):
    """A chunk of the `slash` format. `tag_cells` has each word's unparsed tag."""

    def __init__(self, chunk: Chunk, separator: str, is_token_per_line: bool) -> None:
        text = _remove_annotations(chunk.text)
        table = split_at_spaces(text)
        chars, starts, ends = table.cells
        widths = table.widths
        # Each line starts a sentence or, with one token per line, each blank line ends one.
        rows = np.repeat(np.arange(len(widths)), widths)
        breaks = np.flatnonzero(widths == 0 if is_token_per_line else widths)
        bounds = find_sentence_bounds(rows, breaks)
        # Find the last separator in each field. A final underscore is a blank tag instead.
        offsets = np.append(-1, np.flatnonzero(chars == ord(separator)))
        word_ends = offsets[np.searchsorted(offsets, ends - (separator == BLANK)) - 1]
        words = StringArray(chars, starts, word_ends)
        self.tag_cells = StringArray(chars, word_ends + 1, ends)
        untagged_indices = np.flatnonzero((words.lengths <= 0) | (self.tag_cells.lengths == 0))
        if "\\" in text and not len(untagged_indices):
            words = words.transform_where(words.contains_any("\\"), _unescape_text)
        tokenized = Tokenized(Batch(*words, bounds), source=chunk.source, lines=rows + chunk.line)
        if len(untagged_indices):
            field = quote_value(table.cells.get_string(untagged_indices[0]))
            problem = f"{field} is not a word with a tag, as in dog/NN"
            hint = "for a word and its tag in columns, use --from columns"
            raise build_word_error(tokenized, untagged_indices[0], f"{problem}; {hint}")
        super().__init__(tokenized)

    def get_gold_tags(self, columns: Collection[Column]) -> Tagged:
        return attach_tags(self.words, {UNNAMED_COLUMN: self.tag_cells}, _parse_tag_cell)


def _parse_tag_cell(cell: str) -> str | None:
    return parse_tag(_unescape_text(re.sub(rf"\|{CONFIDENCE_PATTERN}$", "", cell)))


class SlashWriter(Writer):
    """Writes a sentence per line, as `word/TAG word/TAG`."""

    is_single_column = True

    def serialize_chunk(self, tagged: Tagged, metadata: Metadata) -> OutputChunk:
        (column,) = tagged.tags
        words = StringArray.from_batch(tagged.batch)
        lengths = words.lengths
        may_need_escape = words.contains_any(WHITESPACE + "\\[") | (lengths == 0)
        id_like = np.flatnonzero(lengths == _LINE_ID_LENGTH)
        may_need_escape[id_like] |= words.take(id_like).get_chars_at(8) == ord("-")
        words = words.transform_where(may_need_escape, _escape_word)
        names, ids = tagged.tags[column]
        tags = [f"/{_escape_tag(name)}" for name in (*names, BLANK)]
        is_last = mark_sentence_ends(tagged.batch)
        if tagged.confidence:
            confidences = build_confidence_cells(tagged, column, "|")
            parts = [take_strings(tags, ids), confidences, take_strings(" \n", is_last)]
        else:
            suffixes = [tag + space for tag in tags for space in " \n"]
            parts = [take_strings(suffixes, 2 * ids + is_last)]
        return OutputChunk(serialize_columns(words, *parts))

    def add_colors(self, text: str) -> str:
        return add_tag_colors(text)


def _escape_text(text: str, pattern: str) -> str:
    """Escape whitespace, the first character of each `pattern` match, and literal escapes."""

    def escape_match(match: re.Match[str]) -> str:
        if match[0][0] == "\\" and _unescape_text(match[0]) == match[0]:
            return match[0]
        code = ord(match[0][0])
        return (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}") + match[0][1:]

    return re.sub(rf"{_ESCAPE}|\s|{pattern}", escape_match, text)


@lru_cache(maxsize=256)
def _escape_word(word: str) -> str:
    if re.fullmatch(_LINE_ID, word):
        return _escape_text(word, "-")
    return _escape_text(word, f"^{_GROUP_START}") or BLANK


def _escape_tag(tag: str) -> str:
    return tag if tag.isalnum() else _escape_text(tag, rf"[/\]]|\|(?={CONFIDENCE_PATTERN}$)")


def _unescape_text(text: str) -> str:
    def unescape_match(match: re.Match[str]) -> str:
        char = chr(int(match[1] or match[2], 16))
        return char if char in _ESCAPABLE_CHARS else match[0]

    return re.sub(_ESCAPE, unescape_match, text)


def _remove_markup(text: str) -> str:
    """Blank the lines that have only an element, such as <Sentence id=1>."""
    pattern = rf"(?m)^[^\S\n]*+(?=<[^<>\n]*>\s*?$){STRUCTURE}"
    return re.sub(pattern, "", text) if "<" in text else text


def _remove_annotations(text: str) -> str:
    """Remove markup, line ids and group brackets, and keep the number of lines."""
    text = _remove_markup(text)
    if re.search(r"-[0-9]{3}-[0-9]{3}", text):
        text = re.sub(rf"(?<!\S){_LINE_ID}(/m)?(?!\S)", "", text)
    if "\xa0" in text or "\u202f" in text:  # After a word with no tag yet, these are part of it.
        pattern = r"(?<!\S)[^\s/_]++[\xa0\u202f](?=\S)"
        text = re.sub(pattern, lambda match: match[0][:-1] + _escape_word(match[0][-1]), text)
    if "[" in text or "]" in text:
        lines = text.split("\n")
        lines = [_remove_groups(line) if "[" in line or "]" in line else line for line in lines]
        text = "\n".join(lines)
    return text


def _remove_groups(line: str) -> str:
    """Remove the brackets and labels of groups. A bracket that has a tag is a word."""
    fields = line.split()
    open_groups: list[int] = []  # The index of the field with each unclosed bracket.
    for index, field in enumerate(fields):
        if field == "[":
            fields[index] = ""
            open_groups.append(index)
        elif start := re.match(_GROUP_START, field):
            open_groups += [index] * start.end()
        end = re.fullmatch(_GROUP_END, fields[index]) if "]" in field[-24:] else None
        if not end:
            continue
        # `]/nt` may end a group, but `]/w` and `]/PUNCT` are the bracket as a word.
        if "/" not in end[2] or (open_groups and re.match(r"\]/?([a-vx-z]|N[TSZ]\b)", end[2])):
            fields[index] = end[1] or ""
            for _ in range(min(end[2].count("]"), len(open_groups))):
                first = open_groups.pop()
                fields[first] = fields[first][1:]
            label = "".join(fields[index + 1 : index + 2])
            if end[2].endswith("]") and re.fullmatch("/?[a-z]{1,2}", label):
                fields[index + 1] = ""
    return " ".join(fields)


SLASH = Format("slash", (".slash", ".pos"), read_chunks, SlashWriter, matches_format)
