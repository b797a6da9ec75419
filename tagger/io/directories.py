"""Listing the text files in a directory."""

import re
from pathlib import Path

from tagger.io.streams import BINARY_EXTENSIONS, Source, get_extension

_SYSTEM_FILE = r"(?i)\..*|__MACOSX|desktop\.ini|thumbs\.db|~\$.*"
_PROJECT_FILE = r"(README|LICEN[CS]E|COPYING)(\.(txt|md|rst))?"  # Case-sensitive on purpose.


def list_text_files(directory: Source) -> tuple[list[Path], list[Path]]:
    """List the files under a directory that may contain text, recursively and sorted by name.

    Args:
        directory: The directory to search.

    Returns:
        The text files, and the skipped paths: hidden, system, binary, README and license files,
        and links to directories.
    """
    files, skipped = [], []
    for path in sorted(Path(directory).iterdir()):
        if re.fullmatch(_SYSTEM_FILE, path.name) or re.fullmatch(_PROJECT_FILE, path.name):
            skipped.append(path)
        elif path.is_dir() and not path.is_symlink():  # A link could form a cycle.
            nested_files, nested_skipped = list_text_files(path)
            files += nested_files
            skipped += nested_skipped
        elif path.is_file() and get_extension(path) not in BINARY_EXTENSIONS:
            files.append(path)
        else:
            skipped.append(path)
    return files, skipped
