"""The model file: a zip of JSON and arrays, with no pickle. docs/models.md specifies the format."""

import io
import json
import math
import mmap
import os
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO, cast

import numpy as np

from tagger.core.errors import MissingModelError, ModelError
from tagger.io.atomic import replace_atomically
from tagger.serialization.validation import (
    CorruptModelError,
    Section,
    Sections,
    add_filename_to_errors,
    convert_json,
    parse_json,
    require,
)

FORMAT, VERSION = "hmm-tagger", 3
MAX_UNPACKED_BYTES = 4 << 30
_MANIFEST = "model.json"
_MAX_MANIFEST_BYTES = 16 << 20
_DTYPES = ("|b1", "|u1", "|i1", "<i2", "<u2", "<i4", "<u4", "<i8", "<f4", "<f8")
_CHECKSUM_SIZE = 8
_LOCAL_HEADER_SIZE = 30  # The offset of a member's name in its zip entry.
_ALIGNMENT = 8
_CORRUPTION_HINT = "the file is truncated or damaged, so copy or train the model again"

# For each section and key: the member, the dtype, the shape, and the stored byte planes.
_ArrayIndex = dict[str, dict[str, tuple[str, str, list[int], list[int] | None]]]
# What `zipfile` raises for an invalid directory or member. ValueError covers a name that is not
# UTF-8 and a seek outside the buffer.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


def write_archive(
    path: str | os.PathLike[str],
    header: Mapping[str, Any],
    sections: Sections,
    uncompressed: Collection[str] = (),
) -> None:
    """Write a model file atomically.

    An array is stored as byte planes: the first byte of every item, then the second, and so on.
    Similar bytes are then adjacent and compress well, and all-zero planes are omitted. The zip's
    comment is a checksum of everything before it.

    Args:
        path: The output file.
        header: The JSON values to add to the manifest.
        sections: The arrays, by section name and key.
        uncompressed: The sections to store in their memory layout, which need no unpacking.

    Raises:
        ModelError: The arrays or the manifest exceed the size that can be loaded.
    """
    members: dict[str, bytes] = {}
    index: dict[str, dict[str, Any]] = {}
    unpacked_size = 0
    for name in sorted(sections):
        index[name] = {}
        for key, array in sorted(sections[name].items()):
            member, plane_ids = f"{name}/{key}", None
            if name in uncompressed:
                members[member] = array.tobytes()
            else:
                planes = np.ascontiguousarray(array).view(np.uint8).reshape(-1, array.itemsize).T
                plane_ids = [plane_id for plane_id, plane in enumerate(planes) if plane.any()]
                members[member] = planes[plane_ids].tobytes()
            index[name][key] = [member, array.dtype.str, array.shape, plane_ids]
            unpacked_size += array.nbytes
    _check_size(unpacked_size, os.fspath(path))

    manifest = json.dumps({"format": FORMAT, "version": VERSION, **header, "arrays": index})
    if len(manifest) > _MAX_MANIFEST_BYTES:
        raise ModelError(f"cannot save {path}: its card exceeds {_MAX_MANIFEST_BYTES >> 20} MB")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member, data in {_MANIFEST: manifest.encode(), **members}.items():
            info = zipfile.ZipInfo(member)  # A fixed date and system make the file reproducible.
            info.create_system = 3  # Unix.
            if member.partition("/")[0] in uncompressed:
                # An extra field of zeros aligns the start of the array.
                start = buffer.tell() + _LOCAL_HEADER_SIZE + len(member)
                info.extra = bytes(_ALIGNMENT + -start % _ALIGNMENT)
            else:
                info.compress_type = zipfile.ZIP_DEFLATED
            archive.writestr(info, data)
        archive.comment = bytes(_CHECKSUM_SIZE)
    body = buffer.getvalue()[:-_CHECKSUM_SIZE]
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(body + _compute_checksum(body))


class Archive(Sections):
    """The sections of a model file. Each is unpacked when it is accessed.

    Attributes:
        data: A copy of the file in anonymous memory. A mapping of the file itself would change the
            model, or raise SIGBUS, when another process overwrites the file.
        filename: The file's name, for error messages.
        version: The file's format version.
        header: The manifest, without the format, the version and the array index.
    """

    def __init__(self, buffer: mmap.mmap, filename: str) -> None:
        self.data, self.filename = np.frombuffer(buffer, np.uint8), filename
        with add_filename_to_errors(filename):
            try:
                self._zip = zipfile.ZipFile(cast(BinaryIO, buffer))
            except _ZIP_ERRORS:
                # A truncated model file has lost its directory, but starts with the manifest.
                first_member = buffer[_LOCAL_HEADER_SIZE : _LOCAL_HEADER_SIZE + len(_MANIFEST)]
                _check_file_type(first_member == _MANIFEST.encode(), filename)
                raise CorruptModelError(
                    f"cannot read the zip directory: {_CORRUPTION_HINT}"
                ) from None
            _check_file_type(_MANIFEST in self._zip.NameToInfo, filename)
            self._read_manifest()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Archive:
        """Copy the file `path` into memory, and validate its manifest and checksum.

        Raises:
            MissingModelError: The file does not exist.
            ModelError: It is unreadable, corrupt, too large, too new or not a model file.
        """
        filename = os.fspath(path)
        try:
            with open(path, "rb") as file:
                _check_file_type(file.peek(2)[:2] == b"PK", filename)
                if not os.path.isfile(path):  # A pipe has no size.
                    return cls.from_bytes(file.read(), filename)
                size = os.fstat(file.fileno()).st_size
                _check_size(size, filename)
                buffer = _allocate_buffer(size)
                file.readinto(buffer)
        except FileNotFoundError, NotADirectoryError:
            raise MissingModelError(
                f"there is no model {filename}: give a model's path, en, zh, or a language that "
                "`tagger download` has fetched"
            ) from None
        except OSError as error:
            raise ModelError(f"cannot read the model {filename}: {error.strerror}") from None
        return cls(buffer, filename)

    @classmethod
    def from_bytes(cls, data: bytes, filename: str) -> Archive:
        """Open a copy of `data` as `from_file` does. Error messages call it `filename`."""
        buffer = _allocate_buffer(len(data))
        buffer.write(data)
        return cls(buffer, filename)

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive.from_bytes, (self.data.tobytes(), self.filename)

    def __getitem__(self, name: str) -> Section:
        with add_filename_to_errors(self.filename):
            return {key: self._read_array(*entry) for key, entry in self._index[name].items()}

    def __contains__(self, name: object) -> bool:
        return name in self._index

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __len__(self) -> int:
        return len(self._index)

    def copy_to(self, path: str | os.PathLike[str]) -> None:
        """Write the file's original bytes to `path` atomically."""
        with replace_atomically(path) as temporary_path:
            temporary_path.write_bytes(self.data.data)

    def _read_manifest(self) -> None:
        self.header = parse_json(self._read_member(_MANIFEST, _MAX_MANIFEST_BYTES), dict, _MANIFEST)
        _check_file_type(self.header.pop("format", None) == FORMAT, self.filename)
        self.version: int = convert_json(self.header.pop("version", None), int, "version")
        require(self.version > 0, f"version is {self.version}, expected at least 1")
        if self.version > VERSION:
            raise ModelError(
                f"{self.filename} has format version {self.version}, and this release reads up to "
                f"{VERSION}: install a newer hmm-tagger"
            )
        body, checksum = self.data[:-_CHECKSUM_SIZE].data, self.data[-_CHECKSUM_SIZE:].tobytes()
        require(_compute_checksum(body) == checksum, f"checksum mismatch: {_CORRUPTION_HINT}")
        index = self.header.pop("arrays", None)
        self._index: _ArrayIndex = convert_json(index, _ArrayIndex, "arrays")
        unpacked_size = 0
        for entries in self._index.values():
            for member, dtype, shape, _ in entries.values():
                is_valid = dtype in _DTYPES and len(shape) <= 2 and min(shape, default=0) >= 0
                require(is_valid, f"{member} has the invalid type {dtype!r} or shape {shape}")
                unpacked_size += math.prod(shape) * np.dtype(dtype).itemsize
        _check_size(unpacked_size, self.filename)

    def _get_member_info(self, member: str) -> zipfile.ZipInfo:
        require(member in self._zip.NameToInfo, f"zip member {member!r} is missing")
        info = self._zip.getinfo(member)
        is_supported = info.compress_type <= zipfile.ZIP_DEFLATED and not info.flag_bits & 1
        require(is_supported, f"{member} is encrypted or has an unsupported compression method")
        return info

    def _read_member(self, member: str, max_size: int) -> bytes:
        info = self._get_member_info(member)
        try:
            with self._zip.open(info) as file:
                return file.read(max_size)
        except _ZIP_ERRORS:
            raise CorruptModelError(f"cannot unpack {member}: {_CORRUPTION_HINT}") from None

    def _read_array(
        self, member: str, dtype: str, shape: list[int], plane_ids: list[int] | None
    ) -> Any:
        size, item_size = math.prod(shape), np.dtype(dtype).itemsize
        size_message = f"the size of {member} does not match its shape {shape}"
        if plane_ids is None:
            info = self._get_member_info(member)
            start = info.header_offset + _LOCAL_HEADER_SIZE + len(member) + len(info.extra)
            data = self.data[start : start + size * item_size]
            require(len(data) == info.compress_size == size * item_size, size_message)
        else:
            require(set(plane_ids) <= set(range(item_size)), f"{member} has an invalid byte plane")
            planes = np.frombuffer(self._read_member(member, size * item_size), np.uint8)
            require(len(planes) == len(plane_ids) * size, size_message)
            data = np.zeros(size * item_size, np.uint8)
            for index, plane in zip(plane_ids, planes.reshape(len(plane_ids), size), strict=True):
                data[index::item_size] = plane
        return data.view(dtype).reshape(shape)


def _allocate_buffer(size: int) -> mmap.mmap:
    """Allocate `size` bytes that `zipfile` can read as a file and NumPy can view without a copy."""
    buffer = mmap.mmap(-1, max(size, 1), access=mmap.ACCESS_COPY)
    # Huge pages halve the time to load a bundled model. Only Linux has the constant, and a kernel
    # that was built without them rejects it.
    with suppress(AttributeError, OSError):
        buffer.madvise(mmap.MADV_HUGEPAGE)
    return buffer


def _compute_checksum(body: bytes | memoryview) -> bytes:
    return b"%08x" % zlib.crc32(body)


def _check_size(unpacked_size: int, filename: str) -> None:
    if unpacked_size > MAX_UNPACKED_BYTES:
        raise ModelError(f"{filename} unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GB")


def _check_file_type(is_model_file: bool, filename: str) -> None:
    if not is_model_file:
        raise ModelError(f"{filename} is not a model file: `tagger train` makes one") from None
