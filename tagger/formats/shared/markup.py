"""Comment and XML lines between the tokens of a corpus, and XML escaping."""

import re
from bisect import bisect_left
from collections.abc import Iterable
lazy import html

from tagger.core.batch import Offsets
from tagger.core.strings import StringArray
from tagger.formats.shared.cells import CELL_BREAKS, escape_for_tabs

_ATTRIBUTES = r"(?: [^\t\n]*)?"
STRUCTURE = rf"(?i:</?(?:s|sent|sentence|seg|u|p|head|text|doc|document|file)){_ATTRIBUTES}/?>"

# Each of these patterns matches a whole line.
BLANK_LINE = r"[^\S\n]*+(?:-DOCSTART-.*)?"
SENTENCE_BREAK = rf"{BLANK_LINE}|[^\S\n]*+{STRUCTURE}[^\S\n]*+"
COMMENT = r"[^\S\n]*+# \w[\w .-]* = [^\t\n]*[^\S\n]*+"
ELEMENT = r"[^\S\n]*+<[/?!]?[A-Za-z-][^\t\n]*>[^\S\n]*+"
NON_TOKEN = f"{SENTENCE_BREAK}|{COMMENT}|{ELEMENT}"
DOCUMENT = rf"\s*(?:-DOCSTART-.*|(?i:<(?:text|doc|document|file)){_ATTRIBUTES}>|# newdoc.*)\s*"
PARAGRAPH = rf"\s*(?i:<p){_ATTRIBUTES}>\s*"
GLUE = r"\s*<g ?/>\s*"  # Marks that no space separates the adjacent tokens.

_COMMENT_FIELD = r"\s*# ?(\w[\w .:-]*)=(.*)"
_ATTRIBUTE_FIELD = r"""\s([\w.:-]+)=("[^"]*"|'[^']*'|[^\s>]+)"""
_ENTITY = r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});"
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def has_structure(lines: list[str]) -> bool:
    """Whether `lines` mark sentences or texts with XML elements, as a vertical file does."""
    pattern = rf"\s*(?i:<(?:s|sent|sentence|text|doc|document)){_ATTRIBUTES}>\s*"
    return any(re.fullmatch(pattern, line) for line in lines if "<" in line)


def parse_fields(line: str) -> dict[str, str]:
    """Parse a comment such as `# sent_id = 3`, or a structural start tag.

    Args:
        line: One line of the input.

    Returns:
        The value of each field. An attribute is prefixed with its element, as in CWB: `<text
        id="a">` gives `text_id`.
    """
    if match := re.match(_COMMENT_FIELD, line):
        name = "_".join(match[1].split())
        return {} if name in ("text", "global.columns") else {name: match[2].strip()}
    fields = {}
    if (match := re.match(r"\s*<(\w+) ", line)) and re.fullmatch(STRUCTURE, line.strip()):
        for name, value in re.findall(_ATTRIBUTE_FIELD, line):
            is_quoted = value[0] in "\"'"
            fields[f"{match[1]}_{name}"] = _unescape_text(value[1:-1] if is_quoted else value)
    return fields


def scan_fields(text: str) -> dict[str, bool]:
    """Return the `FieldNames` of the comments and start tags in `text`."""
    names = {}
    for line in re.findall(r"(?m)^[^\S\n]*+[#<][^\t\n]*=[^\t\n]*(?=\t*$)", text):
        names.update(dict.fromkeys(parse_fields(line), False))
    return names


def group_fields(lines: Iterable[tuple[int, str]], sentence_rows: Offsets) -> list[dict[str, str]]:
    """Assign the fields of each comment or start tag to the sentence that follows it.

    Args:
        lines: The row index and the text of each comment or tag.
        sentence_rows: The row index at which each sentence starts.

    Returns:
        The fields of each sentence.
    """
    starts = sentence_rows.tolist()
    records: list[dict[str, str]] = [{} for _ in starts]
    for row, line in lines:
        if records and "\t" not in line.rstrip("\t"):
            records[min(bisect_left(starts, row), len(starts) - 1)].update(parse_fields(line))
    return records


def escape_cells(cells: StringArray) -> StringArray:
    """Escape `cells` for a tab-separated line of XML."""
    cells = escape_for_tabs(cells)
    return cells.transform_where(cells.contains_any("&<>"), lambda cell: cell.translate(_ESCAPES))


def quote_attribute(value: str) -> str:
    """Quote an attribute's value. XML has no way to write a control character, so it is a space."""
    value = re.sub(f"[\\x00-\\x1f{CELL_BREAKS}]", " ", value)
    return '"' + value.translate(_ESCAPES).replace('"', "&quot;") + '"'


def unescape_cells(cells: StringArray) -> StringArray:
    """Decode the XML entities in `cells`. A bare ampersand, as in R&D, is kept."""
    return cells.transform_where(cells.contains_any("&"), _unescape_text)


def _unescape_text(text: str) -> str:
    return re.sub(_ENTITY, lambda match: html.unescape(match[0]) or match[0], text)
