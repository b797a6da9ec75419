"""The rows of a table as text cells, in whichever format the table is stored."""

from collections.abc import Iterator, Sequence
from typing import Any

from tagger.formats.options import ReadOptions
from tagger.formats.tables import delimited
from tagger.formats.tables.delimited import RecordGroup
from tagger.io.streams import TextStream


class RecordSource:
    """An open table. A format whose cells have types overrides the two `read_` methods.

    Attributes:
        stream: The input.
        groups: Its rows, in groups of about `CHUNK_SIZE` characters.
        delimiter: The character between cells, for error messages.
        has_header: Whether the format guarantees that the first row, and no other, is a header.
    """

    has_header = False

    def __init__(
        self, stream: TextStream, groups: Iterator[RecordGroup], delimiter: str = ","
    ) -> None:
        self.stream, self.groups, self.delimiter = stream, groups, delimiter

    def read_fields(self, header_line: int | None, text_index: int) -> Sequence[Any]:
        """Determine the type of each column. It is called once, before `read_values`.

        Args:
            header_line: The line of the header, if any. The types are those of the rows below it.
            text_index: The column of words or texts.

        Returns:
            An Arrow field for each column, or none if every cell is text.

        Raises:
            InputError: If the type of column `text_index` cannot be tagged.
        """
        return ()

    def read_values(self, lines: Sequence[int]) -> Any:
        """Return the typed cells of the rows at `lines` as an Arrow table, or None if all are text.

        Successive calls must pass successive rows, since the earlier rows are released.
        """
        return None


def open_delimited(stream: TextStream, options: ReadOptions) -> RecordSource:
    """Open CSV or TSV, and detect its delimiter."""
    delimiter = delimited.detect_delimiter(stream.peek_lines(), options)
    return RecordSource(stream, delimited.iter_record_groups(stream, delimiter), delimiter)
