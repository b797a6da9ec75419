"""Atomic file replacement: a failed write leaves the existing file unchanged."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replace_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Provide a temporary path that is renamed to `path` if the `with` block succeeds.

    Args:
        path: The destination. A symbolic link is followed, and existing permissions are kept.

    Yields:
        A path with the same directory and extension, or `path` itself if it is a device or pipe.

    Raises:
        OSError: Writing or renaming failed. Its `filename` is `path`, not the temporary path.
    """
    target = Path(path).resolve()
    temporary_path = target.with_name(f".partial-{os.urandom(4).hex()}{target.suffix}")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A device cannot be replaced.
            yield Path(path)
            return
        yield temporary_path
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary_path)):
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):  # A failed cleanup must not mask the original error.
            temporary_path.unlink()
