"""Lexicon files: a word with its tags and its lemma on each line, always in UTF-8.

In a list, such as a jieba dictionary, spaces separate the word from its tags. In a table, tabs or
CSV delimiters do, so a word may contain spaces. Only a header can identify a column of lemmas. A
file with one word on each line is a list of headwords.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from tagger.core.columns import BLANK, UD_TAGS
from tagger.core.errors import InputError
from tagger.formats.lexicon_entries import HEADER_HINT, LexiconEntry, find_value_error
from tagger.formats.lexicon_header import (
    MAX_TITLE_LINES,
    detect_header_delimiter,
    find_header_index,
    resolve_columns,
)
from tagger.formats.options import ReadOptions
from tagger.formats.shared.values import parse_tag, quote_value
from tagger.formats.tables import delimited
from tagger.formats.tables.layout import format_title_error, is_known_tag, starts_with_title
from tagger.formats.tables.xlsx_reader import XlsxSource
from tagger.io.streams import Source, get_extension, open_stream, open_string

_COMMENT = r"#+ [^\t]*[a-z]{3}[^\t]*"  # `# SYM` is an entry, and `# My words` is not.
_HAN_WORD = r"[^\s,;/]*[\u3400-\u9fff][^\s,;/]*"
_MAX_FREQUENCY_DIGITS = 15
_SYNTAX_ERROR = "is not a word and its tags, as in: bank NOUN VERB"

_JIEBA_TAGS_BY_UPOS = frozendict(
    ADJ="a ad ag an b z i l",
    ADP="p f",
    ADV="d df dg ad vd i l",
    CCONJ="c",
    DET="r rg rz",
    INTJ="e o",
    NOUN="n ng an vn nz j s t tg f q mq i l",
    NUM="m mg mq",
    PART="u ud ug uj ul uv uz y h k",
    PRON="r rg rr rz",
    PROPN="nr nrfg nrt ns nt nz j",
    PUNCT="w",
    SCONJ="c",
    VERB="v vd vg vi vn vq i l",
    X="eng",
)


class _LexiconFile(NamedTuple):
    """A file's name, its lines and the cells of each line. A blank line or a comment has none."""

    source: str
    lines: list[str]
    rows: list[list[str]]
    is_csv: bool

    def is_spaced(self, index: int) -> bool:
        """Whether the line at `index` is in list syntax."""
        return len(self.rows[index]) == 1 and not self.is_csv

    def split_row(self, index: int) -> list[str]:
        """Return the cells of the line at `index`, or its fields if it is in list syntax."""
        return self.lines[index].split() if self.is_spaced(index) else self.rows[index]

    def build_error(self, index: int, problem: str) -> InputError:
        """Return an error that quotes the line at `index`."""
        return InputError(f"{quote_value(self.lines[index])} {problem}", self.source, index + 1)


@cache
def map_jieba_tag(tag: str) -> tuple[str, ...]:
    """Return the UPOS tags that jieba's `tag` allows, which are none if it has no equivalent."""
    return tuple(upos for upos, tags in _JIEBA_TAGS_BY_UPOS.items() if tag in tags.split())


def read_lexicon(path: Source) -> list[LexiconEntry]:
    """Read a lexicon file.

    Args:
        path: The file.

    Returns:
        The entries in order. A word that is on several lines has an entry for each.

    Raises:
        InputError: If the file is empty, is not UTF-8, has a malformed line, or has a column that
            a lexicon cannot use.
    """
    file = _read_rows(path)
    head = [file.split_row(index) for index in range(min(len(file.rows), MAX_TITLE_LINES))]
    header_index = find_header_index(file.rows, head)
    if header_index is None:
        rows = {index: file.split_row(index) for index, row in enumerate(file.rows) if row}
        entries = _parse_list(file, rows, has_header=False)
    else:
        entries = _parse_table(file, header_index)
    if not entries:
        raise InputError("the lexicon is empty", file.source)
    if all(UD_TAGS.issuperset(entry.word.split()) for entry in entries):
        raise InputError("each line must start with its word, and the tags come after", file.source)
    return entries


def _read_sheet_rows(path: Source) -> _LexiconFile:
    stream = open_stream(path)
    rows: list[list[str]] = []
    for group in XlsxSource(stream, ReadOptions(), "a lexicon must have only one").groups:
        for number, cells in group.iter_records():
            stripped_cells = [cell.strip() for cell in cells]
            is_comment = re.fullmatch(_COMMENT, "\t".join(stripped_cells).strip())
            rows += [[]] * (number - len(rows))
            if any(stripped_cells) and not is_comment:
                rows[number - 1] = stripped_cells
    return _LexiconFile(stream.name, ["\t".join(row) for row in rows], rows, is_csv=True)


def _read_rows(path: Source) -> _LexiconFile:
    if get_extension(path) == ".xlsx":
        return _read_sheet_rows(path)
    if get_extension(path) == ".parquet":
        raise InputError("a lexicon is not read from Parquet: save it as CSV or .xlsx", str(path))
    stream = open_stream(
        path, encoding_hint="save a lexicon as UTF-8; --encoding is for the inputs"
    )
    lines = [line.strip("\n ") for line in stream.iter_lines()]
    lines = ["" if "#" in line and re.fullmatch(_COMMENT, line.strip()) else line for line in lines]
    if delimiter := detect_header_delimiter(lines):
        is_csv = delimiter != "\t"
    else:
        is_csv = get_extension(path) == ".csv" or _has_delimiters(lines)
        delimiter = delimited.detect_delimiter(lines[:1000], ReadOptions()) if is_csv else "\t"
    rows: list[list[str]] = [[]] * len(lines)
    filtered_stream = open_string("\n".join(lines), stream.name)
    for group in delimited.iter_record_groups(filtered_stream, delimiter):
        for number, cells in group.iter_records():
            if any(stripped_cells := [cell.strip() for cell in cells]):
                rows[number - 1] = stripped_cells
    return _LexiconFile(stream.name, lines, rows, is_csv)


def _parse_table(file: _LexiconFile, header_index: int) -> list[LexiconEntry]:
    """Parse the rows below the header."""
    header = file.split_row(header_index)
    is_chinese = bool(re.search(r"[\u3400-\u9fff]", "".join(file.lines)))
    columns = resolve_columns(header, is_chinese, file.source, header_index + 1)
    is_headword = columns.word == columns.lemma
    # Under a header with delimiters, or with one name, the spaces in a line are inside a word.
    splits_lines = columns.lemma is None or (file.is_spaced(header_index) and len(header) > 1)
    entries, tag_rows = [], {}
    for index in range(header_index + 1, len(file.rows)):
        row = file.split_row(index) if splits_lines else file.rows[index]
        if not row or (row == header and len(row) > 1):  # Joined files repeat the header.
            continue
        row = row + [""] * (columns.width - len(row))
        for column in columns.unnamed:
            if row[column]:
                hint = "which has no name in the header: name the column or delete it"
                raise file.build_error(index, f"has a value in column {column + 1}, {hint}")
        word, extra_cells = row[columns.word], row[columns.width :]
        cells = [row[column] for column in columns.tags if row[column] != BLANK]
        if columns.lemma is None:  # Cells beyond the end of the header are tags too.
            if columns.frequency is not None and row[columns.frequency]:
                cells.insert(0, row[columns.frequency])
            tag_rows[index] = [word, *cells, *extra_cells]
            continue
        if any(extra_cells):
            hint = "separate the columns with tabs, and the tags in one cell with spaces"
            raise file.build_error(index, f"has more cells than the header: {hint}")
        entry = LexiconEntry(
            word,
            _parse_tags(" ".join(cells)),
            index + 1,
            lemma=None if is_headword else parse_tag(row[columns.lemma]),
            is_headword=is_headword,
            has_column_names=True,
            source=file.source,
        )
        if not word:
            raise file.build_error(index, "has no word")
        if problem := find_value_error(entry):
            raise file.build_error(index, problem)
        entries.append(entry)
    return entries or _parse_list(file, tag_rows, has_header=True)


def _parse_list(
    file: _LexiconFile, rows: dict[int, list[str]], has_header: bool
) -> list[LexiconEntry]:
    """Parse `rows`, which have a word and then its tags, and are keyed by their line's index."""
    is_jieba = any(_is_jieba_row(row, file.is_spaced(index)) for index, row in rows.items())
    untagged_count = sum(not any(row[1:]) for row in rows.values())
    if not (is_jieba or has_header) and 2 * untagged_count > len(rows):
        return [_parse_headword(file, index, row) for index, row in rows.items()]
    entries = []
    for index, (word, *cells) in rows.items():
        frequency = None
        if is_jieba and (cell_index := _find_frequency(cells)) is not None:
            frequency = int(cells[cell_index][:_MAX_FREQUENCY_DIGITS])
            if file.is_spaced(index) and not any(map(_is_tag, cells[:cell_index])):
                word, cells = " ".join([word, *cells[:cell_index]]), cells[cell_index:]
        tags = _parse_tags(" ".join(cells))
        entry = LexiconEntry(
            word,
            tags,
            index + 1,
            is_jieba,
            frequency,
            has_column_names=has_header,
            source=file.source,
        )
        entries.append(entry)
    last_tags = {entry.tags[-1] for entry in entries if entry.tags}
    for entry, (index, row) in zip(entries, rows.items(), strict=True):
        if problem := _find_entry_error(entry, row, file.is_spaced(index), last_tags):
            raise file.build_error(index, problem)
    if not is_jieba and starts_with_title([entry.tags[-1] for entry in entries]):
        message = format_title_error(file.lines[min(rows)])
        raise InputError(f"{message}, or {HEADER_HINT}", file.source, entries[0].line)
    return entries


def _parse_headword(file: _LexiconFile, index: int, row: list[str]) -> LexiconEntry:
    """Parse a line of a file that has no header, and in which most lines are one word."""
    word = row[0]
    if any(row[1:]):
        hint = "put the header `lemma` above a list of headwords, or give every word its tags"
        raise file.build_error(index, f"has several fields, but most lines have one: {hint}")
    if re.search(r"\w(\||=|-?>|→)\w", word):
        raise file.build_error(index, f"{_SYNTAX_ERROR}; {HEADER_HINT}")
    if (match := re.fullmatch(r".+[/:_](.+)", word)) and is_known_tag(match[1]):
        raise file.build_error(index, _SYNTAX_ERROR)
    entry = LexiconEntry(word, (), index + 1, is_headword=True, source=file.source)
    if problem := find_value_error(entry):
        raise file.build_error(index, problem)
    return entry


def _has_delimiters(lines: list[str]) -> bool:
    """Whether the file is CSV despite its name: it has no tabs, and a line like `bank,N`."""
    has_tabs = any("\t" in line for line in lines)
    return not has_tabs and any(re.match(r'[^\s,;]+[,;]"?[^\W\d]', line) for line in lines)


def _is_tag(field: str) -> bool:
    return is_known_tag(field) or bool(map_jieba_tag(field))


def _find_frequency(cells: list[str]) -> int | None:
    """Return the index of the last number in `cells`. An earlier one is part of the word."""
    return max((index for index, cell in enumerate(cells) if cell.isdecimal()), default=None)


def _is_jieba_row(row: list[str], is_spaced: bool) -> bool:
    """Whether a line is a word and its frequency, or Chinese with no tag or a tag like jieba's."""
    if not is_spaced:
        return bool(re.fullmatch(rf"{_HAN_WORD}\t\d+(\t[a-z]*)?", "\t".join(row)))
    if len(row) > 1 and row[1].isdecimal():
        # In `Windows 11 PROPN`, the number may well be part of the word.
        return not (row[0].isascii() and any(map(is_known_tag, row[2:])))
    return bool(re.fullmatch(rf"{_HAN_WORD}( [a-z]{{1,3}})?", " ".join(row)))


def _find_entry_error(
    entry: LexiconEntry, row: list[str], is_spaced: bool, last_tags: set[str]
) -> str | None:
    word, tags = entry.word, entry.tags
    if not word or not (tags or entry.lenient) or (is_spaced and re.fullmatch(r"\w+:", word)):
        return _SYNTAX_ERROR
    if problem := find_value_error(entry):
        return problem
    if is_spaced and len(row) > 2 and not entry.lenient:
        # In `Vitamin C NOUN`, the second field is unlike the last, and no line ends in it.
        second, last = re.split("(?<=.)[,;|/]", row[1])[0], tags[-1]
        is_tag = second in last_tags or is_known_tag(second.upper())
        if not is_tag and (is_known_tag(last) or (last.isupper() and not second.isupper())):
            hint = "if it is part of the word, put a tab before the tags"
            return f"has {quote_value(second)} for a tag: {hint}; {HEADER_HINT}"
    return None


@lru_cache(maxsize=4096)
def _parse_tags(text: str) -> tuple[str, ...]:
    """Split `text` into tags at spaces and commas. A number is a frequency, not a tag."""
    fields = re.sub(r"(?<=[\w$])[,;](?=[\w\s]|$)", " ", text).split()
    tags: list[str] = []
    for field in fields:
        parts = re.split("[|/]", field)  # Other tag sets have these characters inside a tag.
        tags += parts if UD_TAGS.issuperset(parts) else [field]
    return tuple(dict.fromkeys(tag for tag in tags if not tag.isdecimal()))
