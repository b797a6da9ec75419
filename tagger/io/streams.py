"""Reading files and standard input as chunks of text that end at sentence boundaries."""

import codecs
import contextlib
import io
import json
import os
import re
import select
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple
lazy import tempfile

lazy from xopen import xopen

from tagger.core.errors import InputError

Source = str | os.PathLike[str]
ProgressCallback = Callable[[int], object]  # Receives the number of bytes read since the last call.
BoundaryFinder = Callable[[str], int]  # Returns the last offset at which to split a text, or 0.
EncodingFinder = Callable[[bytes], str | None]  # Returns the encoding that the first bytes declare.

STDIN = "-"
BOM = "\ufeff"
CHUNK_SIZE = 1 << 18
MAX_SENTENCE_CHARS = 10_000_000  # Includes the tags and any other columns.
MAX_LINE_CHARS = 2_000_000  # For untagged text, which uses more memory per character.
COMPRESSION_EXTENSIONS = (".gz", ".bz2", ".xz", ".zst")
BINARY_EXTENSIONS = frozenset(
    {".pdf", ".doc", ".docx", ".odt", ".epub", ".ppt", ".pptx", ".xls", ".ods"}
    | {".zip", ".tar", ".tgz", ".7z", ".png", ".jpg", ".jpeg", ".gif", ".mp3", ".wav", ".tagger"}
)
HEAD_SIZE = 1 << 16
_PIPE_IDLE_SECONDS = 0.02  # After this time without data, a pipe's partial block is processed.
_BOM_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")  # What `json.detect_encoding` returns for a BOM.
_ENCODING_HINT = "specify its encoding with --encoding, such as cp1252, gb18030 or utf-16"


class Chunk(NamedTuple):
    """Consecutive complete sentences of an input.

    Attributes:
        text: The text of the sentences.
        source: The name of the input, for error messages.
        line: The number of the first line of `text` in the input, starting at 1.
    """

    text: str
    source: str
    line: int = 1

    def build_error(self, message: str, row: int) -> InputError:
        """Build an `InputError` located at the zero-based line `row` of this chunk."""
        return InputError(message, self.source, self.line + int(row))


class TextStream:
    """The decoded text of one input, whose first lines can be inspected before it is read.

    Attributes:
        name: The name of the input, for error messages.
        blocks: An iterator over the unread text.
        is_interactive: Whether the input is a terminal, so that each line needs immediate output.
        block_size: The number of bytes per read. A format with few words per byte may increase it.
        is_paused: Whether the input is a pipe that had no more data after the last block.
        path: The file or `STDIN`, if the stream is from `open_stream`.
        progress: Receives the number of bytes consumed by each read.
    """

    def __init__(self, name: str, blocks: Iterable[str] = (), is_interactive: bool = False) -> None:
        self.name, self.blocks = name, iter(blocks)
        self.is_interactive = is_interactive
        self.block_size = CHUNK_SIZE
        self.is_paused = False
        self.path: Source | None = None
        self.progress: ProgressCallback | None = None

    def peek_lines(self, wait: bool = True) -> list[str]:
        """Return the lines in the first `HEAD_SIZE` characters, without consuming them.

        Args:
            wait: Whether to wait for more data when a pipe is idle.

        Returns:
            The lines, without line breaks or byte order marks.
        """
        text = ""
        while len(text) <= HEAD_SIZE and (block := next(self.blocks, None)) is not None:
            text += block
            if self.is_paused and not wait:
                break
        self.blocks = chain([text], self.blocks)
        if len(text) > HEAD_SIZE:
            text = text[: text.rfind("\n", 0, HEAD_SIZE) + 1].rstrip() or text[:HEAD_SIZE]
        return re.split("\r\n?|\n", text.replace(BOM, ""))

    def iter_lines(self) -> Iterator[str]:
        """Return an iterator over the lines with their line breaks, as the `csv` module needs."""
        chunks = self.iter_chunks(_find_last_newline_end)
        return chain.from_iterable(io.StringIO(chunk.text, newline="") for chunk in chunks)

    def iter_chunks(
        self, find_boundary: BoundaryFinder, is_untagged: bool = False
    ) -> Iterator[Chunk]:
        """Split the text into chunks of complete lines.

        Args:
            find_boundary: Returns the last offset at which a text may be split, or 0.
            is_untagged: Whether to apply `MAX_LINE_CHARS` instead of `MAX_SENTENCE_CHARS`.

        Yields:
            Chunks that end in a line break, without the byte order marks of concatenated files.

        Raises:
            InputError: The input is unreadable, or a line or sentence exceeds the limit.
        """
        self.blocks = (block.replace(BOM, "") for block in self.blocks)
        max_length = MAX_LINE_CHARS if is_untagged else MAX_SENTENCE_CHARS
        for chunk in self.iter_raw_chunks(find_boundary, max_length):
            yield chunk if chunk.text[-1] in "\n\r" else chunk._replace(text=chunk.text + "\n")

    def iter_raw_chunks(self, find_boundary: BoundaryFinder, max_length: int) -> Iterator[Chunk]:
        """Split the text into chunks, without modifying it.

        Args:
            find_boundary: Returns the last offset at which a text may be split, or 0.
            max_length: The maximum number of characters without a boundary.

        Yields:
            Non-empty chunks. All but the last end at a boundary.

        Raises:
            InputError: The input is unreadable, or `max_length` is exceeded.
        """
        text, line = "", 1
        for block in self.blocks:
            text += block
            if len(text) > max_length and not find_boundary(text[: max_length + 1]):
                is_line = find_boundary in (find_last_line_end, _find_last_newline_end)
                unit = "line" if is_line else "sentence"
                raise build_length_error(unit, max_length, self.name, line)
            while end := find_boundary(text):
                yield Chunk(text[:end], self.name, line)
                line += text.count("\n", 0, end)
                text = text[end:]
        if text:
            yield Chunk(text, self.name, line)


def build_length_error(unit: str, max_length: int, source: str, line: int) -> InputError:
    """Build the error for a `unit` ("line" or "sentence") of more than `max_length` characters."""
    message = f"this {unit} is over the limit of {max_length:,} characters"
    return InputError(f"{message}: break it up, or use --from text for running text", source, line)


def find_last_line_end(text: str) -> int:
    """Return the offset after the last line feed in `text`, or 0."""
    return text.rfind("\n") + 1


def _find_last_newline_end(text: str) -> int:
    """Like `find_last_line_end`, but also accept a CR, except at the end, where LF may follow."""
    return max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1


def find_last_match_end(line_pattern: str, text: str) -> int:
    """Return the end offset of the last line after the first to match `line_pattern`, or 0."""
    match = re.match(rf"(?s:.*)\n(?:{line_pattern})\n", text)
    return match.end() if match else 0


def find_last_blank_line_end(text: str) -> int:
    """Return the offset after the last blank line in `text`, or 0."""
    return find_last_match_end(r"[^\S\n]*+", text)


def open_stream(
    path: Source,
    encoding: str | None = None,
    progress: ProgressCallback | None = None,
    *,
    keep_carriage_returns: bool = False,
    encoding_hint: str = _ENCODING_HINT,
    find_encoding: EncodingFinder | None = None,
) -> TextStream:
    """Create a stream that lazily opens, decompresses and decodes a file.

    Args:
        path: The path of the file, or `STDIN`.
        encoding: The encoding to use if the file has no byte order mark. By default it is the
            result of `find_encoding`, or else UTF-8.
        progress: Receives the number of bytes consumed by each read.
        keep_carriage_returns: Whether to keep CR and CRLF, instead of converting them to LF.
        encoding_hint: The suggested fix in the message of a decoding error.
        find_encoding: Returns the encoding that the file's first block declares, if any.

    Returns:
        The stream. Reading it raises `InputError` if the file is unreadable or cannot be decoded.

    Raises:
        InputError: `path` is `STDIN`, and standard input is closed.
    """
    name = "standard input" if path == STDIN else os.fspath(path)
    if path == STDIN and sys.stdin is None:
        raise InputError("the stream is closed: specify an input file", name)
    if get_extension(name) in BINARY_EXTENSIONS:
        encoding_hint = "extract it, or save it as text, CSV or .xlsx"
    stream = TextStream(name, is_interactive=path == STDIN and sys.stdin.isatty())
    stream.path, stream.progress = path, progress
    blocks = _read_blocks(path, stream, progress)
    stream.blocks = _decode_blocks(
        blocks, name, encoding, keep_carriage_returns, encoding_hint, find_encoding
    )
    return stream


@contextlib.contextmanager
def open_seekable(stream: TextStream) -> Iterator[tuple[IO[bytes], Callable[[float], None]]]:
    """Open the bytes of an unread `stream` for a binary format, which needs random access.

    Args:
        stream: The input. A pipe or a compressed file is copied to a temporary file.

    Yields:
        The file, and a function to call with the fraction of it that has been processed.

    Raises:
        InputError: The input is unreadable, or is not a file or a pipe.
    """
    path, reported_size, total_size = stream.path, 0, 0
    if path is None or stream.is_interactive:
        raise InputError("a binary format is read only from a file or a pipe", stream.name)

    def report_progress(fraction: float) -> None:
        nonlocal reported_size
        size = int(fraction * total_size)
        if stream.progress:
            stream.progress(size - reported_size)
        reported_size = size

    with contextlib.ExitStack() as stack:
        file: IO[bytes]
        if (
            path != STDIN
            and os.path.isfile(path)
            and strip_compression_extension(path) == Path(path)
        ):
            with _wrap_read_errors(stream.name):
                file, total_size = stack.enter_context(open(path, "rb")), os.path.getsize(path)
        else:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.writelines(_read_blocks(path, stream, stream.progress))
            file.seek(0)
            stream.is_paused = False
        yield file, report_progress


def open_string(text: str, name: str) -> TextStream:
    """Create a stream of `text`, with line breaks converted to LF. `name` is for error messages."""
    text = io.StringIO(text.removeprefix(BOM), newline=None).read()
    offsets = range(0, len(text), CHUNK_SIZE)
    return TextStream(name, (text[offset : offset + CHUNK_SIZE] for offset in offsets))


def is_text_encoding(name: str) -> bool:
    """Whether `name` is a codec that decodes bytes to text."""
    try:
        io.TextIOWrapper(io.BytesIO(), codecs.lookup(name).name)
    except LookupError, ValueError:
        return False
    return True


def strip_compression_extension(path: Source) -> Path:
    """Return `path` without a final extension that is in `COMPRESSION_EXTENSIONS`."""
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_EXTENSIONS else path


def get_extension(path: Source) -> str:
    """Return the lowercase extension of `path`, ignoring compression: ".txt" for "a.TXT.gz"."""
    return strip_compression_extension(path).suffix.lower()


def _read_blocks(
    path: Source, stream: TextStream, progress: ProgressCallback | None
) -> Iterator[bytes]:
    """Yield decompressed blocks of `stream.block_size` bytes, or fewer when a pipe is idle."""
    previous_position = 0
    with contextlib.ExitStack() as stack:
        with _wrap_read_errors(stream.name):
            raw: Any = sys.stdin.buffer if path == STDIN else stack.enter_context(open(path, "rb"))
            file: Any = xopen(raw, "rb", threads=0)
        is_pipe = _is_pipe(raw)
        while True:
            with _wrap_read_errors(stream.name):
                block = _read_pipe(file, raw, stream) if is_pipe else file.read(stream.block_size)
            if not block:
                return
            position = previous_position + len(block) if is_pipe else raw.tell()
            if progress:
                progress(position - previous_position)
            previous_position = position
            yield block


@contextlib.contextmanager
def _wrap_read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each decompressor has its own exception types.
        reason = getattr(error, "strerror", None) or f"corrupt or cut short ({error})"
        raise InputError(f"cannot be read: {reason.lower()}", name) from None


def _is_pipe(raw_file: Any) -> bool:
    """Test the file's mode, because on Windows `seekable()` is True for a pipe."""
    try:
        return not stat.S_ISREG(os.fstat(raw_file.fileno()).st_mode)
    except io.UnsupportedOperation:  # An in-memory stream.
        return False


def _read_pipe(file: Any, pipe: Any, stream: TextStream) -> bytes:
    """Read until the block is full or `pipe` is idle, and set `stream.is_paused`."""
    block = bytearray()
    while len(block) < stream.block_size and (data := file.read1(stream.block_size - len(block))):
        block += data
        can_poll = os.name == "posix" and not pipe.isatty()
        stream.is_paused = not (can_poll and select.select([pipe], [], [], _PIPE_IDLE_SECONDS)[0])
        if stream.is_paused:
            break
    return bytes(block)


def _decode_blocks(
    blocks: Iterator[bytes],
    source: str,
    encoding: str | None,
    keep_carriage_returns: bool,
    hint: str,
    find_encoding: EncodingFinder | None,
) -> Iterator[str]:
    """Decode `blocks` with `encoding`, unless a byte order mark names another."""
    first_block = next(blocks, b"")
    if (detected := json.detect_encoding(first_block)) in _BOM_ENCODINGS:
        encoding, hint = detected, "the content contradicts its byte order mark, so save it again"
    if not encoding and find_encoding:
        encoding = find_encoding(first_block)
        if encoding and not is_text_encoding(encoding):
            raise InputError(f"it declares the unknown encoding {encoding!r}: {hint}", source)
    encoding = encoding or "utf-8"
    byte_decoder = codecs.getincrementaldecoder(encoding)()
    decoder = io.IncrementalNewlineDecoder(byte_decoder, translate=not keep_carriage_returns)
    message = f"this is not {encoding.removesuffix('-sig')} text: {hint}"
    line = 1
    for index, block in enumerate(chain([first_block], blocks, [b""])):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            valid_prefix = error.object[: error.start].decode(encoding, "replace")
            raise InputError(message, source, line + valid_prefix.count("\n")) from None
        if index == 0:
            if text.count("\0") > 2 + len(text) // 4:  # UTF-16 and archives can be valid UTF-8.
                raise InputError(message, source)
            text = text.removeprefix(BOM)
        line += text.count("\n")
        yield text
