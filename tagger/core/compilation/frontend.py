"""A specialization to unoptimized LLVM IR.

Numba optimizes each function and generates its machine code, and then repeats both in each of its
callers. Only a kernel's own code is ever run, so the pipeline here stops at the IR, which takes
less than half the time. `_KernelPipeline` and `_IRLibrary` depend on Numba's internals.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numba import types
from numba.core.codegen import CodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.extending import overload

from tagger.core.compilation.intrinsics import SUBSTITUTES
from tagger.core.compilation.signatures import ArrayType, TupleType, ValueType
from tagger.core.compilation.specialization import Specialization, find_callees

_SCALAR_TYPES = frozendict({bool: types.boolean, int: types.int64, float: types.float64})
# These slow passes serve closures, array expressions and reference counts. Kernels have none.
_SKIPPED_PASSES = ("inline_closure_likes", "nopython_rewrites", "ir_legalization")


class KernelIR(NamedTuple):
    """The IR of a kernel and of its callees.

    Attributes:
        name: The kernel's symbol.
        return_type: The Numba type of its result.
        modules: The text of each LLVM module. Several may define the same function.
    """

    name: str
    return_type: Any
    modules: list[str]


class _IRLibrary(CodeLibrary):  # type: ignore[misc]
    """Collects the IR of one function and the libraries of its callees, and compiles nothing."""

    get_function = get_llvm_str = get_asm_str = None  # Abstract, but unused in lowering.

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.modules: list[str] = []
        self.callees: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(str(module))

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)

    def finalize(self) -> None:
        pass


class _KernelPipeline(CompilerBase):  # type: ignore[misc]
    """Numba's pipeline, with an `_IRLibrary` as its output."""

    def define_pipelines(self) -> list[Any]:
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [item for item in manager.passes if item[0].name() not in _SKIPPED_PASSES]
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.flags.no_compile = True
        self.state.library = _IRLibrary(context.codegen(), function.__name__)
        result = super().compile_extra(function)
        # Callers look up a function by its entry point, which must be a unique built-in method.
        entry_point = object().__sizeof__
        context.insert_user_function(entry_point, result.fndesc, [result.library])
        return result._replace(entry_point=entry_point)


_OPTIONS = frozendict(
    _nrt=False,
    error_model="numpy",
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    pipeline_class=_KernelPipeline,
)


def generate_ir(specialization: Specialization) -> KernelIR:
    """Type and lower a kernel. The IR of its callees is reused by later kernels."""
    for function in find_callees(specialization.source):
        _register_callee(function)
    fastmath = {"reassoc", "contract"} if specialization.reassociate else False
    dispatcher = numba.njit(fastmath=fastmath, **_OPTIONS)(specialization.source)
    argument_types = tuple(map(_to_numba_type, specialization.signature.item_types))
    dispatcher.compile(argument_types)
    result = dispatcher.overloads[argument_types]

    modules, libraries = [], [result.library]
    for library in libraries:
        if isinstance(library, _IRLibrary):
            modules += library.modules
            libraries += [item for item in dict.fromkeys(library.callees) if item not in libraries]
        else:  # One of Numba's own functions, such as `min`.
            modules.append(library.get_llvm_str())
    return KernelIR(result.fndesc.mangled_name, result.signature.return_type, modules)


@functools.cache
def _register_callee(function: Callable[..., Any]) -> None:
    is_primitive = function.__module__.startswith("tagger.core.")
    source = SUBSTITUTES.get(function.__name__, function) if is_primitive else function
    overload(function, jit_options=dict(_OPTIONS), strict=False)(lambda *args, **kwargs: source)


def _to_numba_type(value_type: ValueType) -> Any:
    if isinstance(value_type, ArrayType):
        layout = "C" if value_type.is_contiguous else "A"
        return types.Array(numba.from_dtype(value_type.dtype), value_type.dimension_count, layout)
    if isinstance(value_type, TupleType):
        item_types = list(map(_to_numba_type, value_type.item_types))
        return types.BaseTuple.from_types(item_types, value_type.tuple_class)
    return _SCALAR_TYPES[value_type]
