"""Inferring the role of each column of a table.

A column is selected by an option, by the header, or by the default: words in the first column and
tags in the next. Cell contents never change that selection. If they contradict the default, the
table is rejected with a message that names the option to use.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from tagger.core.batch import Offsets
from tagger.core.columns import COLUMNS, TAG_COLUMNS, UD_TAGS, Column
from tagger.core.errors import InputError
from tagger.formats.options import ReadOptions
from tagger.formats.shared.format import ReadContext
from tagger.formats.shared.values import UNNAMED_COLUMN, quote_value

Row = Sequence[str]

# The headers for each role, in lower case and with letters only, in order of precedence.
_ROLE_HEADERS = {
    "word": "word words token tokens form wordform surface wort mot palabra palavra 词 词语",
    "pos": "pos postag postags partofspeech wortart 词性",
    "tag": "tag tags label labels",  # These may be parts of speech, or anything else.
    "sentence": "sentenceid sentid sentenceno sentencenumber sentencenum sentenceidx sentno sid "
    "sentence sent",
    "document": "docid documentid doc document file",
    "text": "text review comment body content message tweet title description",
    "other": "id index ner confidence frequency freq count gloss note",
} | {column: " ".join(spec.headers) for column, spec in COLUMNS.items()}
_KNOWN_HEADERS = frozenset(" ".join(_ROLE_HEADERS.values()).split())
_PENN_TAG = r"(NNP?|PRP|WP)[S$]?|VB[DGNPZ]?|(JJ|RB)[RS]?|[PW]?DT|WRB|CC|CD|EX|FW|IN|MD|POS|RP|TO|UH"
_NUMBERING = r"(?i)([a-z_]*\W*[0-9][0-9._-]*)?"  # Such as 7, 1-2, s1 or "Sentence: 1".
_FULL_STOPS = frozenset(".!?。！？")
_TAGGED_TEXT_HEADER = ("sentence", "word", "start", "end")  # In the output for a table of texts.
_MAX_TITLE_ROWS = 20
_MAX_SENTENCE_ROWS = 200  # More rows without a break imply unmarked sentences.

# These decide only whether a table is rejected.
_MIN_SAMPLE_ROWS = 20  # Needed to judge a column by its number of distinct values.
_MIN_WORD_TAG_RATIO = 3  # Distinct words per distinct tag.
_LEMMA_FRACTION = 0.25  # A column of lemmas equals more than this fraction of the words.
_TEXT_PATTERN = r" \S+ \S+ \S|\w[，。！？]"  # Four words, or Chinese punctuation after a word.
_PHRASE_PATTERN = r"\S \S|\w[，。！？!?]|[\u4e00-\u9fff]{5}"
_ID_HEADER = r"(?i:id|.*[ _-]id)|.*[a-z]I[Dd]"  # Such as id, review_id or userId.
_NUMBER_PATTERN = r"[-+]?[0-9][0-9.,:/-]*"


class SentenceMarker(NamedTuple):
    """The columns that mark sentence starts, in a table that does not rely on blank rows.

    Attributes:
        kind: A sentence starts where an "id" changes, where a "word_number" resets, or after
            sentence-final "punctuation".
        columns: The indices of the columns.
    """

    kind: Literal["id", "word_number", "punctuation"]
    columns: tuple[int, ...]

    def get_key(self, row: Row) -> str:
        """Return the cells of `row` in `columns`, joined with tabs."""
        return "\t".join(row[index] for index in self.columns if index < len(row)).strip()

    def find_sentence_starts(self, keys: Sequence[str]) -> Offsets:
        """Return the indices of the rows that start a sentence, given each row's key."""
        if self.kind == "punctuation":
            return np.flatnonzero([key in _FULL_STOPS for key in keys[:-1]]) + 1
        key_array = np.array(keys, object)
        rows = np.flatnonzero(key_array)
        old_keys, new_keys = key_array[rows[:-1]], key_array[rows[1:]]
        if self.kind == "id":
            return np.append(rows[:1], rows[1:][new_keys != old_keys])
        return rows[1:].compress(_is_numbering_reset(old_keys, new_keys))

    def find_last_start[Line](self, lines: Sequence[Line], get_row: Callable[[Line], Row]) -> int:
        """Return the last index in `lines` that starts a sentence, or 0.

        Only the final lines are passed to `get_row`, which returns a line's cells.
        """
        window_size = _MAX_SENTENCE_ROWS
        while True:
            first = max(len(lines) - window_size, 0)
            keys = [self.get_key(get_row(line)) for line in lines[first:]]
            starts = self.find_sentence_starts(keys)
            # The first id in the window may continue a sentence that precedes it.
            if len(starts) > 1 or first == 0:
                return first + int(starts.max(initial=0))
            window_size *= 8


class TableLayout(NamedTuple):
    """The role of each column of a table. Indices start at 0.

    Attributes:
        first_data_row: The row after the header, or 0 if there is no header.
        header: The cells of the header, or an empty list.
        width: The number of columns.
        used_width: `width` without the empty, unnamed columns that trailing delimiters make.
        word_index: The column of words.
        named_columns: The columns that the header calls upos, lemma and so on.
        tag_index: A column of parts of speech that is not named as UPOS or XPOS.
        is_tag_inferred: Whether `tag_index` was selected only because it holds the model's tags.
        sentence_marker: How sentence starts are marked, other than by blank rows.
        tag_error: The error to raise if the table's tags are read as gold tags.
    """

    first_data_row: int
    header: Row
    width: int
    used_width: int
    word_index: int
    named_columns: dict[Column, int]
    tag_index: int | None
    is_tag_inferred: bool
    sentence_marker: SentenceMarker | None
    tag_error: InputError | None

    @property
    def tag_columns(self) -> dict[Column, int]:
        """The index of every column of gold tags."""
        unnamed = {} if self.tag_index is None else {UNNAMED_COLUMN: self.tag_index}
        return unnamed | self.named_columns

    @property
    def metadata_columns(self) -> dict[str, int]:
        """The index of each column but the words and the tags to replace, by a unique name."""
        columns: dict[str, int] = {}
        for index in range(self.used_width):
            if index not in (self.word_index, self.tag_index):
                name = (self.header[index] if self.header else "") or f"column_{index + 1}"
                columns[f"{name}_{index + 1}" if name in columns else name] = index
        return columns


def find_header_row(rows: Sequence[Row], options: ReadOptions) -> int | None:
    """Find the header of a table.

    Args:
        rows: The cells of the first rows.
        options: The user's options for reading the input.

    Returns:
        The index of the first row that has a name from `options`, or a name for the words and
        another name. None if there is no such row.
    """
    names = {name.casefold() for name in options.columns.values() if not name.isdecimal()}
    width = get_modal_width(rows)
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if not names.isdisjoint(cell.strip().casefold() for cell in row):
            return index
        if _find_word_column(row) is not None and count_known_names(row) > 1:
            return index
        if not names and len(row) == width > 1 and all(row) and " " not in row[0]:
            # This is the header or the first token. In `word NN`, the second cell is not a name.
            has_names = _find_word_column(row) is not None and not any(map(_is_tag_like, row))
            return index if has_names and len(set(map(_normalize_header, row))) == width else None
    return None


def infer_layout(
    rows: Sequence[Row],
    lines: Sequence[int],
    context: ReadContext,
    source: str,
    needs_header: bool = False,
    has_header: bool = False,
) -> TableLayout:
    """Infer the layout of a table with one token per row.

    Args:
        rows: The cells of the first rows. A row that is not a token has none.
        lines: The line number of each row.
        context: The options and the model that the input is read with.
        source: The name of the input, for error messages.
        needs_header: If True, column 1 is tagged by default only if column 2 holds tags.
        has_header: Whether the first row is known to be the header.

    Returns:
        The layout.

    Raises:
        InputError: If an option names no column, or the cells contradict the default layout.
    """
    choices = context.options.columns
    header_index = 0 if has_header else find_header_row(rows, context.options)
    header = [] if header_index is None else rows[header_index]
    start = 0 if header_index is None else header_index + 1
    token_rows = [row for row in range(start, len(rows)) if rows[row] and rows[row] != header]
    data = [rows[index] for index in token_rows]
    width = len(header) or get_modal_width(data)
    columns = [[row[index] if index < len(row) else "" for row in data] for index in range(width)]
    first_row = header or next(filter(None, rows), [])

    def select_column(role: str, default: int | None) -> int | None:
        if role not in choices:
            return default
        return resolve_column_option(choices[role], role, first_row, source)

    selected_index = select_column("word", _find_word_column(header))
    word_index = selected_index or 0
    if word_index >= width:
        message = f"--word-column is {word_index + 1}, but the last column is {width}"
        raise InputError(message, source)
    problem = None
    if data and _matches_half(_TEXT_PATTERN, columns[word_index]):
        problem = f"column {word_index + 1} holds untagged running text, and not one word per row"
    elif data and selected_index is None and width > 1:
        problem = _find_word_column_problem(columns, needs_header, context)
    if problem:
        names = ", ".join(map(quote_value, first_row[:20]))
        hint = "name a column of words with --word-column, or one of texts with --text-column"
        raise InputError(f"{problem}: {hint}. The columns are {names}", source)

    tag_option = select_column("tag", None)
    named_columns = _find_named_columns(header, word_index, tag_option, context)
    tag_index, is_tag_inferred, tag_problem = None, False, None
    if tag_option is not None:
        if tag_option not in named_columns.values():
            tag_index = min(tag_option, width)  # Any index past the last is one new column.
    elif named_columns.keys().isdisjoint(TAG_COLUMNS):
        if context.tokenizer:
            tag_index = _find_model_tag_column(columns, header, word_index, context)
            is_tag_inferred = True
        elif header:
            tag_index = _find_tag_column(header)
        elif word_index + 1 < width:
            tag_index, tag_problem = word_index + 1, _find_tag_column_problem(columns, word_index)
    if tag_index == word_index:
        raise InputError(f"column {word_index + 1} cannot hold both the words and the tags", source)

    sentence_index = find_column_by_role(header, "sentence")
    # In the output of `CsvWriter`, `sentence` precedes `word`, and a user's ids may follow them.
    if word_index > 0 and list(header[word_index - 1 : word_index + 1]) == ["sentence", "word"]:
        sentence_index = word_index - 1
    sentence_index = select_column("sentence", sentence_index)
    has_breaks = bool(token_rows) and token_rows[-1] - token_rows[0] >= len(token_rows)
    marker = _infer_sentence_marker(columns, header, word_index, sentence_index, has_breaks, source)

    tag_indices = [tag_index, *map(named_columns.get, TAG_COLUMNS)]
    tag_cells = [cells for index, cells in enumerate(columns) if index in tag_indices]
    tag_error = None
    if tag_problem:
        tag_error = InputError(tag_problem, source)
    elif find_header_row(data[:1], ReadOptions()) == 0 or any(map(starts_with_title, tag_cells)):
        title_problem = format_title_error(" | ".join(filter(None, data[0])))
        message = f"{title_problem}, or write _ for a missing tag"
        tag_error = InputError(message, source, lines[token_rows[0]])
    used_columns = [i for i in range(width) if any(columns[i]) or any(header[i : i + 1])]
    used_width = max(used_columns, default=word_index) + 1
    return TableLayout(
        start,
        header,
        width,
        used_width,
        word_index,
        named_columns,
        tag_index,
        is_tag_inferred,
        marker,
        tag_error,
    )


def _find_named_columns(
    header: Row, word_index: int, tag_option: int | None, context: ReadContext
) -> dict[Column, int]:
    """Return the index of each annotation column that `header` names."""
    # Tagging overwrites a named column, so then only the exact name counts.
    find_column = _find_exact_header if context.tokenizer else find_column_by_role
    named_columns = {}
    for column in COLUMNS:
        index = find_column(header, column)
        if index is None or index == word_index:
            continue
        # `tag_option` selects the only part-of-speech column, even if its header names a lemma.
        is_selected = index == tag_option if column in TAG_COLUMNS else index != tag_option
        if tag_option is None or is_selected:
            named_columns[column] = index
    return named_columns


def resolve_column_option(choice: str, role: str, header: Row, source: str) -> int:
    """Resolve an option such as `--word-column`.

    Args:
        choice: The option's value: a number from 1, or a name in `header`.
        role: The option's name, such as "word", for the error message.
        header: The cells of the header row.
        source: The name of the input, for error messages.

    Returns:
        The index of the column.

    Raises:
        InputError: If `choice` is a name that `header` lacks.
    """
    if choice.isdecimal():
        return int(choice) - 1
    index = _find_exact_header([name.strip() for name in header], choice.casefold())
    if index is not None:
        return index
    names = ", ".join(map(quote_value, header[:20])) or "no header"
    problem = f"--{role}-column names {quote_value(choice)}"
    raise InputError(f"{problem}, but there is only {names}", source)


def _find_exact_header(header: Row, name: str) -> int | None:
    return next((index for index, cell in enumerate(header) if cell.casefold() == name), None)


def find_column_by_role(header: Row, role: str) -> int | None:
    """Return the index of the column whose header is a usual name for `role`, if any."""
    names = [_normalize_header(cell) for cell in header]
    return next((names.index(name) for name in _ROLE_HEADERS[role].split() if name in names), None)


def count_known_names(row: Row) -> int:
    """Return how many different cells of `row` are usual column names, such as `word` or `id`."""
    return len(_KNOWN_HEADERS.intersection(map(_normalize_header, row)))


def get_modal_width(rows: Iterable[Row]) -> int:
    """Return the most frequent width of the non-empty `rows`, or 1 if there are none."""
    widths = Counter(len(row) for row in rows if row)
    return max(widths, key=widths.__getitem__, default=1)


def is_known_tag(cell: str) -> bool:
    """Whether `cell` is a UD or Penn Treebank tag."""
    return cell in UD_TAGS or bool(re.fullmatch(_PENN_TAG, cell))


def is_bio_label(cell: str) -> bool:
    """Whether a cell marks part of a chunk or an entity, as B-PER and O do."""
    return cell == "O" or cell[:2] in ("B-", "I-", "E-", "S-")


def starts_with_title(tags: Sequence[str]) -> bool:
    """Whether the empty or non-tag cells of `tags` are all at its start, as a title's are."""
    for is_tag in (bool, _is_tag_like):
        title_count = next((row for row, cell in enumerate(tags) if is_tag(cell)), 0)
        rest = tags[title_count:]
        if 0 < title_count <= min(_MAX_TITLE_ROWS, len(rest) - 2) and all(map(is_tag, rest)):
            return True
    return False


def format_title_error(line: str) -> str:
    """Return the error message for a `line` that is a title or a header."""
    return f"{quote_value(line)} looks like a title or a header, not a word and its tag: delete it"


def _find_word_column(header: Row) -> int | None:
    """Return the column of words. spaCy names it "text", which counts beside a POS column."""
    index = find_column_by_role(header, "word")
    pos_indices = (find_column_by_role(header, role) for role in ("pos", "upos"))
    if index is None and any(pos_index is not None for pos_index in pos_indices):
        return _find_exact_header([*map(_normalize_header, header)], "text")
    return index


def _find_tag_column(header: Row) -> int | None:
    index = find_column_by_role(header, "pos")
    return find_column_by_role(header, "tag") if index is None else index


def _find_word_column_problem(
    columns: Sequence[Row], needs_header: bool, context: ReadContext
) -> str | None:
    """Return the reason, if any, why column 1 of a table without a header cannot be its words."""

    def are_tags(cells: Row) -> bool:
        return all(cells) and (all(map(is_known_tag, cells)) or context.are_model_tags(cells))

    first, second = columns[:2]
    if are_tags(second):
        return None
    if _normalize_header(first[0]) == "id" or (context.tokenizer and _starts_with_header(columns)):
        return "the first row is a header, and names no column of words"
    has_phrases = any(_matches_half(_PHRASE_PATTERN, cells[1:] or cells) for cells in columns[1:])
    if context.tokenizer and (needs_header or has_phrases):
        return "no header names a column of words"
    below_header = first[1:] if len(first) > 2 else first  # The header may have unknown names.
    if len({*first}) > 1 and all(re.search("[0-9]|^$", cell) for cell in below_header):
        return "column 1 holds numbers or ids, and not words"
    is_repetitive = _MIN_WORD_TAG_RATIO * len({*first}) < len({*second})
    is_repetitive &= len(first) >= _MIN_SAMPLE_ROWS
    if are_tags(first) or (is_repetitive and any(map(str.isalpha, second))):
        return "column 1 looks like tags, and not like words"
    return None


def _matches_half(pattern: str, cells: Row) -> bool:
    """Whether at least half of `cells` contain `pattern`."""
    return 2 * sum(bool(re.search(pattern, cell)) for cell in cells) >= len(cells)


def _starts_with_header(columns: Sequence[Row]) -> bool:
    """Whether the first row names a text or an id, or has a word above a column of numbers."""
    first_row = [cells[0] for cells in columns]
    if find_column_by_role(first_row, "text") is not None or re.fullmatch(_ID_HEADER, first_row[0]):
        return True
    for title, *cells in columns:
        are_numbers = bool(cells) and all(re.fullmatch(_NUMBER_PATTERN, cell) for cell in cells)
        if title.isalpha() and are_numbers:
            return True
    return False


def _find_tag_column_problem(columns: Sequence[Row], word_index: int) -> str | None:
    """Return the reason, if any, why the column after the words cannot be their tags."""
    cells = columns[word_index + 1]
    pairs = [pair for pair in zip(columns[word_index], cells, strict=True) if pair[0].isalpha()]
    lemmas = [cell for form, cell in pairs if form.casefold() == cell.casefold()]
    equal_count = sum(not lemma.isupper() for lemma in lemmas)
    hint = "name the column of tags with --tag-column"
    if equal_count > _LEMMA_FRACTION * len(pairs):
        return f"column {word_index + 2} looks like lemmas: {hint}"
    if word_index + 2 < len(columns) and all(map(is_bio_label, cells)):
        return f"column {word_index + 2} holds chunk or entity labels: {hint}"
    return None


def _find_model_tag_column(
    columns: Sequence[Row], header: Row, word_index: int, context: ReadContext
) -> int | None:
    """Return the first column that holds only the model's tags, if any."""
    for index, cells in enumerate(columns):
        # An empty column counts only if it is in the position of the tags.
        is_for_tags = index == (_find_tag_column(header) if header else word_index + 1)
        is_candidate = index != word_index and (is_for_tags or {*cells} - {"", "_"})
        if is_candidate and context.are_model_tags(cells):
            return index
    return None


def _infer_sentence_marker(
    columns: Sequence[Row],
    header: Row,
    word_index: int,
    sentence_index: int | None,
    has_breaks: bool,
    source: str,
) -> SentenceMarker | None:
    if sentence_index is not None and sentence_index != word_index:
        if tuple(header[sentence_index : sentence_index + 4]) == _TAGGED_TEXT_HEADER:
            return SentenceMarker("id", tuple(range(sentence_index + 1)))
        if (document_index := find_column_by_role(header, "document")) is not None:
            return SentenceMarker("id", (document_index, sentence_index))
        return SentenceMarker("id", (sentence_index,))
    for index, cells in enumerate(columns[:word_index]):
        if all(map(str.isdecimal, cells)) and _is_word_numbering(cells):
            return SentenceMarker("word_number", (index,))
    if has_breaks:
        return None
    for index, cells in enumerate(columns[:word_index]):
        if all(re.fullmatch(_NUMBERING, cell) for cell in cells) and 1 < len({*cells}) < len(cells):
            problem = f"no blank line separates sentences, and column {index + 1} may number them"
            raise InputError(f"{problem}: if so, give --sentence-column {index + 1}", source)
    words = columns[word_index]
    if len(words) > _MAX_SENTENCE_ROWS and not _FULL_STOPS.isdisjoint(words):
        return SentenceMarker("punctuation", (word_index,))
    return None


def _is_word_numbering(numbers: Row) -> bool:
    """Whether `numbers` increase by one and then reset, as word ids within sentences do."""
    steps = [(old, new) for old, new in pairwise(numbers) if int(new) != int(old) + 1]
    are_resets = all(_is_numbering_reset(*step) for step in steps)
    return are_resets and any(old != new for old, new in steps)


def _is_numbering_reset(old: Any, new: Any) -> Any:
    """Whether the word id `new` restarts the numbering. It also takes arrays of strings."""
    return (new == "0") | ((new == "1") & (old != "0"))


def _is_tag_like(cell: str) -> bool:
    """Whether `cell` is non-empty and tag-like, without the words of a title or a header."""
    has_word = not cell.isascii() or re.search("[a-z]{3}", cell)
    return cell.upper() in UD_TAGS or bool(cell and not has_word)


def _normalize_header(cell: str) -> str:
    return "".join(filter(str.isalpha, cell.casefold()))
