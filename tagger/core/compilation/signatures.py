"""The types of a kernel's arguments, described without importing Numba."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# The classes whose instances a kernel receives as each scalar type. `bool` must precede `int`.
SCALAR_CLASSES = frozendict(
    {bool: (bool, np.bool_), int: (int, np.integer), float: (float, np.floating)}
)


@dataclass(frozen=True)
class ArrayType:
    """The type of an array. Writability is omitted, because it does not affect the machine code."""

    dtype: np.dtype[Any]
    dimension_count: int
    is_contiguous: bool


@dataclass(frozen=True)
class TupleType:
    """The type of a tuple or a named tuple. A signature is the type of the tuple of arguments."""

    tuple_class: type[tuple[Any, ...]]
    item_types: tuple[ValueType, ...]


type ValueType = ArrayType | TupleType | type


def infer_tuple_type(values: tuple[Any, ...]) -> TupleType:
    """Return the type of a kernel's arguments, or of a tuple among them.

    Raises:
        TypeError: An item of `values` is not a number, an array or a tuple of those.
    """
    return TupleType(type(values), tuple(map(_infer_type, values)))


def _infer_type(value: Any) -> ValueType:
    if isinstance(value, np.ndarray):
        return ArrayType(value.dtype, value.ndim, value.flags.c_contiguous)
    if isinstance(value, tuple):
        return infer_tuple_type(value)
    for scalar_type, classes in SCALAR_CLASSES.items():
        if isinstance(value, classes):
            return scalar_type
    raise TypeError(f"a kernel takes numbers, arrays and tuples, not {type(value).__name__}")


def flatten_type(value_type: ValueType) -> list[ValueType]:
    """Return `value_type` and the types that are nested in it, in preorder."""
    value_types = [value_type]
    if isinstance(value_type, TupleType):
        for item_type in value_type.item_types:
            value_types += flatten_type(item_type)
    return value_types
