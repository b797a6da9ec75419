"""A kernel with one signature, and the digest of everything that determines its machine code."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any
lazy import hashlib
lazy import pkgutil

import numpy as np
lazy import llvmlite

from tagger.core.compilation.signatures import TupleType, flatten_type

_CODE_GENERATORS = ("call_wrapper", "compiler", "frontend", "intrinsics", "machine_code")


@dataclass(frozen=True)
class Specialization:
    """The unit of compilation and caching.

    Attributes:
        source: The kernel's Python function.
        reassociate: Whether the compiler may reorder float sums.
        signature: The type of its tuple of arguments.
    """

    source: Callable[..., Any]
    reassociate: bool
    signature: TupleType

    def compute_digest(self) -> str:
        """Hash the bytecode, constants and types. No path or modification time is included."""
        parts: list[object] = [_describe_toolchain(), self.reassociate, self.signature]
        for value_type in flatten_type(self.signature):
            if isinstance(value_type, TupleType):
                parts.append(_describe_global(value_type.tuple_class))
        parts += map(_describe_function, [self.source, *find_callees(self.source)])
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def find_callees(source: Callable[..., Any]) -> list[Callable[..., Any]]:
    """Find the `@jit_inline` functions that `source` calls, directly or indirectly."""
    functions = [source]
    for function in functions:
        for value in filter(inspect.isfunction, _find_globals(function)):
            if hasattr(value, "is_jit_inline") and value not in functions:
                functions.append(value)
    return functions[1:]


@functools.cache
def _find_globals(function: Callable[..., Any]) -> list[Any]:
    """Find the globals that `function` names, and the attributes that it names of modules."""
    names, namespace = function.__code__.co_names, function.__globals__
    values = [namespace[name] for name in names if name in namespace]
    for module in list(filter(inspect.ismodule, values)):
        values += [vars(module)[name] for name in names if name in vars(module)]
    return values


@functools.cache
def _describe_function(function: Callable[..., Any]) -> str:
    code = function.__code__
    global_values = list(map(_describe_global, _find_globals(function)))
    parts = [code.co_code.hex(), code.co_consts, code.co_names, code.co_varnames]
    return repr([*parts, function.__defaults__, global_values])


def _describe_global(value: Any) -> object:
    """Describe a value that Numba embeds in machine code, identically in every process."""
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return _describe_global(type(value)), list(map(_describe_global, value))
    if hasattr(value, "__name__"):  # A module, a function or a class.
        return value.__name__, getattr(value, "__module__", None), getattr(value, "_fields", None)
    # Any other object only shares its name with an attribute, and its repr may hold an address.
    return repr(value) if isinstance(value, int | float | str | bytes | np.generic) else None


@functools.cache
def _describe_toolchain() -> list[object]:
    """Describe the platform and the compiler. Each Numba release pins one of llvmlite."""
    parts: list[object] = [EXTENSION_SUFFIXES[0], llvmlite.__version__]
    parts.append(os.getenv("NUMBA_BOUNDSCHECK"))
    for module_name in _CODE_GENERATORS:
        try:
            source = pkgutil.get_data(__package__, f"{module_name}.py")
            parts.append(hashlib.sha256(source or b"").digest())
        except OSError:  # A frozen application has no source files.
            parts.append(None)
    return parts
