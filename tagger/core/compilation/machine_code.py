"""The processor that kernels are compiled for, and the loading of their object files."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from tagger.core.compilation.signatures import (
    SCALAR_CLASSES,
    ArrayType,
    TupleType,
    ValueType,
    flatten_type,
)
from tagger.core.compilation.specialization import Specialization

WRAPPER_NAME = "call_kernel"
# Indices into the tuple that a call wrapper receives as `self`. From `FIRST_TYPE_INDEX` on, it has
# a class and a dtype for each item of `flatten_type(signature)`.
FALLBACK_INDEX, ERROR_CLASS_INDEX, ERROR_MESSAGE_INDEX, NONE_INDEX, FIRST_TYPE_INDEX = range(5)

# The levels of the x86-64 psABI, each with the features that it adds to the previous one.
_X86_LEVELS = frozendict(
    {
        "x86-64": "64bit cmov cx8 fxsr mmx sse sse2",
        "x86-64-v2": "crc32 cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3",
        "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
    }
)
_METH_VARARGS = 1


class _MethodDefinition(ctypes.Structure):
    """`PyMethodDef`, of Python's stable ABI."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


@functools.cache
def list_instruction_sets() -> list[str]:
    """Return the names of the instruction sets that this machine can run, from the largest.

    They are architecture levels and not processor models, so a cache is valid on other machines.
    """
    if not llvm.get_process_triple().startswith("x86_64"):
        return ["generic"]
    host_features = llvm.get_host_cpu_features()
    baseline, *higher_levels = _X86_LEVELS
    levels = [baseline]
    for level in higher_levels:
        if not all(map(host_features.get, _X86_LEVELS[level].split())):
            break
        levels.insert(0, level)
    return levels


def create_target_machine() -> Any:
    """Create an LLVM target machine for the largest instruction set."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    levels, cpu, features = list_instruction_sets(), "generic", ""
    if levels[0] in _X86_LEVELS:
        # Tuning for this model, without its other features, makes some kernels a fifth faster.
        enabled = " ".join(_X86_LEVELS[level] for level in levels).split()
        disabled = [name for name in llvm.get_host_cpu_features() if name not in enabled]
        cpu = llvm.get_host_cpu_name()
        features = ",".join([*(f"-{name}" for name in disabled), *(f"+{name}" for name in enabled)])
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")  # As MCJIT needs.
    return target.create_target_machine(cpu, features, opt=3, reloc=relocation, jit=True)


def load_function(
    specialization: Specialization, object_code: bytes, fallback: Callable[..., Any]
) -> Callable[..., Any]:
    """Link an object file into this process.

    Args:
        specialization: What was compiled.
        object_code: The contents of its object file.
        fallback: Receives each call whose arguments do not match the signature.

    Returns:
        A built-in function, which releases the GIL while the kernel runs.
    """
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), create_target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
    engine.finalize_object()
    name, address = specialization.source.__name__, engine.get_function_address(WRAPPER_NAME)
    engine.detach()  # The code is never unmapped, because a daemon thread may run it at exit.
    definition = _MethodDefinition(name.encode(), address, _METH_VARARGS, None)

    message = f"kernel {name} failed: set TAGGER_COMPILE_AFTER=inf for a traceback"
    constants: list[object] = [fallback, IndexError, message, None]
    for value_type in flatten_type(specialization.signature):
        constants += _get_class_and_dtype(value_type)
    constants.append(definition)  # It must live as long as the function.
    prototype = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    create_function = prototype(("PyCFunction_NewEx", ctypes.pythonapi))
    function: Callable[..., Any] = create_function(ctypes.byref(definition), tuple(constants), None)
    return function


def _get_class_and_dtype(value_type: ValueType) -> tuple[object, object]:
    if isinstance(value_type, ArrayType):
        return np.ndarray, value_type.dtype
    if isinstance(value_type, TupleType):
        return value_type.tuple_class, None
    return SCALAR_CLASSES[value_type], None
