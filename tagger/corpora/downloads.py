"""Downloading a treebank's files into the cache, and verifying their checksums."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from xopen import xopen

from tagger.core.errors import InputError
from tagger.corpora.http_client import download_url, redact_credentials
from tagger.corpora.treebanks import Treebank, find_user_file, get_cache_path
from tagger.io.atomic import replace_atomically

_UPSTREAM_URL = "https://raw.githubusercontent.com/UniversalDependencies"


def fetch_treebank_file(treebank: Treebank, part: str, progress_bar: bool = True) -> Path:
    """Return the path of a verified copy of one file, downloading it if there is none.

    Args:
        treebank: The treebank.
        part: A key of `treebank.blobs`.
        progress_bar: Whether to show a progress bar if standard error is a terminal.

    Returns:
        A path in TAGGER_CORPORA or in the cache.

    Raises:
        InputError: The copy in TAGGER_CORPORA is unreadable, or the download failed. An existing
            cached file is then unchanged.
    """
    expected_checksum = treebank.blobs[part]
    user_path = find_user_file(treebank.name, part)
    if user_path and _compute_blob_id(read_file(user_path)) == expected_checksum:
        return user_path
    cache_path = get_cache_path(treebank.name, part)
    with suppress(InputError):  # A missing or unreadable cached file is downloaded.
        if _compute_blob_id(read_file(cache_path)) == expected_checksum:
            return cache_path

    cache_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        content = _download_part(treebank, part, progress_bar)
    except InputError as error:
        if not cache_path.exists():
            raise
        message = f"the cached file fails its checksum and could not be replaced: {error}"
        raise InputError(message, str(cache_path)) from None
    with replace_atomically(cache_path) as temporary_path:
        temporary_path.write_bytes(content)
    return cache_path


def read_file(path: Path) -> bytes:
    """Return the decompressed content of `path`, or raise `InputError` if it is unreadable."""
    try:
        with xopen(path, "rb", threads=0) as file:
            return file.read()
    except Exception as error:  # Each decompressor has its own exception types.
        reason = getattr(error, "strerror", None) or f"truncated or corrupt ({error})"
        raise InputError(f"cannot be read: {reason}; replace or remove it", str(path)) from None


def _compute_blob_id(content: bytes) -> str:
    """Compute the checksum that `git hash-object` prints."""
    digest = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


def _download_part(treebank: Treebank, part: str, progress_bar: bool) -> bytes:
    server = (os.environ.get("TAGGER_MIRROR") or _UPSTREAM_URL).rstrip("/")
    url = f"{server}/UD_{treebank.title}/{treebank.commit}/{treebank.name}-ud-{part}.conllu"
    content = download_url(url, progress_bar)
    actual_checksum = _compute_blob_id(content)
    if actual_checksum != treebank.blobs[part]:
        raise InputError(
            f"checksum mismatch: expected {treebank.blobs[part]}, got {actual_checksum}; "
            "the server has a different file, or the network requires a sign-in",
            redact_credentials(url),
        )
    return content
