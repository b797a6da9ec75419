"""Opening output files, and the checks that prevent an output from overwriting the user's data."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

lazy from xopen import xopen

from tagger.core.errors import UsageError
from tagger.io.atomic import replace_atomically
from tagger.io.directories import list_text_files
from tagger.io.streams import COMPRESSION_EXTENSIONS, STDIN, Source, get_extension

InputPaths = Iterable[Source | None]  # None represents an omitted option.


@contextmanager
def open_output(path: Source) -> Iterator[IO[bytes]]:
    """Open a file for atomic binary writing, creating its parent directories.

    Args:
        path: The destination. An extension in `COMPRESSION_EXTENSIONS` selects compression.

    Yields:
        A file that replaces `path` when the `with` block succeeds.
    """
    extension = Path(path).suffix.lower()
    compression: Any = extension[1:] if extension in COMPRESSION_EXTENSIONS else None
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with (
        replace_atomically(path) as temporary_path,
        xopen(temporary_path, "wb", threads=0, format=compression) as file,
    ):
        yield file


def list_existing_files(inputs: InputPaths) -> list[Source]:
    """Return the files among `inputs` that exist, and the text files of the directories."""
    files: list[Source] = []
    for path in inputs:
        if path and os.path.exists(path):
            files += list_text_files(path)[0] if os.path.isdir(path) else [path]
    return files


def check_stdout(inputs: InputPaths) -> None:
    """Reject `tagger tag a >> a`, which would read its own output until the disk is full.

    Args:
        inputs: The input files and directories.

    Raises:
        UsageError: Standard output is redirected to an input file.
    """
    with suppress(OSError):  # Standard output may have no file descriptor.
        descriptor = sys.stdout.fileno()
        if os.path.isfile(descriptor) and _get_file_id(descriptor) in _get_input_ids(inputs):
            raise UsageError("standard output is also an input: choose another output")


def check_outputs(outputs: Iterable[Source], inputs: InputPaths) -> None:
    """Check that writing the outputs cannot overwrite an input.

    Args:
        outputs: The paths of the output files.
        inputs: The input files and directories.

    Raises:
        UsageError: An output is a directory, or is the same file as an input.
    """
    input_ids = _get_input_ids(inputs)
    for output in outputs:
        if os.path.isdir(output):
            raise UsageError(f"{output} is a directory: expected a file name")
        if os.path.isfile(output) and _get_file_id(output) in input_ids:
            raise UsageError(
                f"{output} is also an input, and would be lost: choose another output or, "
                "if it is left from an earlier run, delete it"
            )


def check_output(output: Source, inputs: InputPaths) -> None:
    """Check a single output as `check_outputs` does, and check that its directory exists.

    Args:
        output: The path of the output file.
        inputs: The input files and directories.

    Raises:
        UsageError: `output` is a directory or an input, or its parent directory does not exist.
    """
    check_outputs([output], inputs)
    if not os.path.isdir(directory := os.path.dirname(output) or "."):
        raise UsageError(f"cannot write {output}: there is no directory {directory}")


def check_not_wildcard_match(
    output: Source, inputs: Iterable[Source], output_extensions: Collection[str], option: str
) -> None:
    """Refuse to overwrite a file that a shell wildcard may have passed to `option`.

    In `-o *.txt`, the shell makes the first match the output and the other matches the inputs.

    Args:
        output: The path of the output.
        inputs: The inputs that follow `option` on the command line.
        output_extensions: The extensions of the formats that `option` can write.
        option: The option that names `output`, for the error message.

    Raises:
        UsageError: If `output` is a non-empty file whose extension is that of an input, or is not
            in `output_extensions`.
    """
    input_extensions = {get_extension(path) for path in inputs}
    if not input_extensions or not is_nonempty_file(output):
        return
    extension = get_extension(output)
    if extension in input_extensions or extension not in output_extensions:
        raise UsageError(
            f"{output} exists and would be lost if a wildcard matched it, as in `{option} *.txt`: "
            f"to overwrite it, put {option} last, after the inputs"
        )


def is_nonempty_file(path: Source) -> bool:
    """Return whether `path` is a regular file with at least one byte."""
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _get_file_id(file: Source | int) -> tuple[int, int]:
    """Return the device and inode numbers, which all links to a file have in common."""
    status = os.stat(file)
    return status.st_dev, status.st_ino


def _get_input_ids(inputs: InputPaths) -> set[tuple[int, int]]:
    paths = list(inputs)
    files: list[Source | int] = [0] if STDIN in paths else []
    files += list_existing_files(paths)
    return set(map(_get_file_id, files))
