"""Validated access to the fields of a model file.

Kernels do no bounds checking, so every type, length and index is validated on reading. Only a
failed check means that the file is corrupt. Any other exception is a bug in this package, and must
propagate.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tagger.core.errors import ModelError

Section = Mapping[str, NDArray[Any]]
Sections = Mapping[str, Section]


class CorruptModelError(ModelError):
    """A model file that fails validation.

    Attributes:
        filename: The file's name, once `add_filename_to_errors` has set it.
    """

    filename: str | None = None

    def __str__(self) -> str:
        prefix = f"invalid model file {self.filename}" if self.filename else "invalid model"
        return f"{prefix}: {super().__str__()}"


class UnsupportedModelError(ModelError):
    """A valid model with a column or a setting that this release does not support."""


class NamedSection(dict[str, NDArray[Any]]):
    """A section whose checks report a field as `section/key`.

    Attributes:
        name: The section's name.
    """

    def __init__(self, name: str, arrays: Section) -> None:
        super().__init__(arrays)
        self.name = name

    def check_field(self, key: str, condition: object, problem: str) -> None:
        """Raise `CorruptModelError` with `key` and `problem` if `condition` is false."""
        require(condition, f"{self.name}/{key} {problem}")

    def check_length(self, key: str, expected: int) -> None:
        """Raise `CorruptModelError` unless the array `key` has `expected` items."""
        actual = len(self[key])
        self.check_field(key, actual == expected, f"has {actual} items, expected {expected}")

    def check_range(self, key: str, end: float, start: float = 0, values: Any = None) -> None:
        """Raise `CorruptModelError` unless the array `key` is within [`start`, `end`).

        Args:
            key: The array's key.
            end: The exclusive upper bound.
            start: The inclusive lower bound.
            values: The part of the array to check, such as one packed field. By default, all of it.
        """
        is_valid = is_in_range(self[key] if values is None else values, end, start)
        self.check_field(key, is_valid, f"has a value outside [{start}, {end})")


def require(condition: object, message: str = "") -> None:
    """Raise `CorruptModelError` if `condition` is false. `message` names the invalid field."""
    if not condition:
        raise CorruptModelError(message)


@contextmanager
def add_filename_to_errors(filename: str | None) -> Iterator[None]:
    """Set `filename` on a `CorruptModelError` that is raised in the block without one."""
    try:
        yield
    except CorruptModelError as error:
        error.filename = error.filename or filename
        raise


def is_in_range(values: NDArray[Any], end: float, start: float = 0) -> bool:
    """Return whether all `values` are in [`start`, `end`)."""
    return not values.size or bool(values.min() >= start and values.max() < end)


def get_section(sections: Sections, name: str) -> NamedSection:
    """Return the section `name`, or raise `CorruptModelError` if it is missing."""
    require(name in sections, f"section {name!r} is missing")
    return NamedSection(name, sections[name])


def read_array(
    section: Section, name: str, dtype: type, size: int | None = None, dimension_count: int = 1
) -> NDArray[Any]:
    """Read an array in the layout that kernels take: contiguous, aligned and writable.

    Args:
        section: The section that holds the array.
        name: The array's key.
        dtype: The expected item type.
        size: The expected length, or None for any.
        dimension_count: The expected number of dimensions.

    Returns:
        The array, which is copied only if its layout differs.

    Raises:
        CorruptModelError: The array is missing, or has another type or shape.
    """
    path = _get_field_path(section, name)
    require(name in section, f"{path} is missing")
    array = section[name]
    if array.dtype != dtype:  # Formatting a dtype is slow, so `require` is not used.
        raise CorruptModelError(f"{path} has type {array.dtype}, expected {np.dtype(dtype)}")
    require(
        array.ndim == dimension_count, f"{path} has rank {array.ndim}, expected {dimension_count}"
    )
    if size is not None:
        require(len(array) == size, f"{path} has {len(array)} items, expected {size}")
    return np.require(array, requirements=["C", "A", "W"])


def read_json(section: Section, name: str, expected_type: Any) -> Any:
    """Parse the byte array `name` of `section` with `parse_json`."""
    data = read_array(section, name, np.uint8).tobytes()
    return parse_json(data, expected_type, _get_field_path(section, name))


def encode_json(value: object) -> NDArray[np.uint8]:
    """Encode `value` as a byte array of JSON with sorted keys."""
    return np.frombuffer(json.dumps(value, sort_keys=True).encode(), np.uint8)


def parse_json(data: bytes, expected_type: Any, path: str) -> Any:
    """Parse `data` as `expected_type`, or raise a `CorruptModelError` that names `path`."""
    # `msgspec.json` rejects the lone surrogates and infinities that `json.dumps` writes.
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise CorruptModelError(f"{path} is not valid JSON: {error}") from None
    return convert_json(value, expected_type, path)


def convert_json(value: object, expected_type: Any, path: str) -> Any:
    """Convert `value` to `expected_type`, or raise a `CorruptModelError` that names `path`."""
    try:
        return msgspec.convert(value, expected_type)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:  # A key may be a surrogate.
        raise CorruptModelError(f"{path} has the wrong structure: {error}") from None


def _get_field_path(section: Section, name: str) -> str:
    return f"{section.name}/{name}" if isinstance(section, NamedSection) else name
