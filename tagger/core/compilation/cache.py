"""Object files on disk. A directory that is read-only is still read."""

import contextlib
import os
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path

lazy import platformdirs

from tagger.core.compilation.machine_code import list_instruction_sets
from tagger.core.compilation.specialization import Specialization

_PACKAGE_CACHE_DIRECTORY = Path(__file__).parent / "__pycache__"


def iter_cache_directories() -> Iterator[Path]:
    """Yield the directories to search, in order. New files go to the first that is writable."""
    if directory := os.getenv("NUMBA_CACHE_DIR"):
        yield Path(directory, "hmm-tagger")
        return
    yield _PACKAGE_CACHE_DIRECTORY
    with contextlib.suppress(RuntimeError):  # The user may have no home directory.
        yield platformdirs.user_cache_path("hmm-tagger", appauthor=False) / "kernels"


def read_object_code(specialization: Specialization) -> bytes | None:
    """Return the cached object file of `specialization`, or None if it is missing or corrupt."""
    filenames = _list_filenames(specialization)
    for directory in iter_cache_directories():
        for filename in filenames:
            with contextlib.suppress(OSError, zlib.error):  # zlib verifies a checksum.
                return zlib.decompress((directory / filename).read_bytes())
    return None


def write_object_code(specialization: Specialization, object_code: bytes) -> bool:
    """Cache an object file atomically, and return whether any directory was writable."""
    filename = _list_filenames(specialization)[0]
    for directory in iter_cache_directories():
        temporary_path = directory / f"{filename}.{os.getpid()}.{threading.get_ident()}.tmp"
        try:
            directory.mkdir(parents=True, exist_ok=True)
            temporary_path.write_bytes(zlib.compress(object_code))
            temporary_path.replace(directory / filename)
        except OSError:
            with contextlib.suppress(OSError):
                temporary_path.unlink()
        else:
            return True
    return False


def _list_filenames(specialization: Specialization) -> list[str]:
    stem = f"{specialization.source.__name__}-{specialization.compute_digest()}"
    return [f"{stem}-{name}.kernel" for name in list_instruction_sets()]
