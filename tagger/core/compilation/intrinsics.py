"""Operations whose machine code differs from their Python source, through `numba.extending`."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin

_PREFETCH_OPTIONS = (0, 3, 1)  # For reading, into every cache level, as data.


def _multiply_unsigned(a: Any, b: int) -> Any:
    return np.int64(np.uint64(a) * np.uint64(b))


def _is_compiled() -> bool:
    return True


def _prefetch_item(array: Any, index: int) -> None:
    _prefetch_address(array.ctypes.data + np.uint64(index * array.itemsize))


# The source to compile in place of each of these `@jit_inline` functions, by name.
SUBSTITUTES = frozendict(
    multiply_wrapping=_multiply_unsigned, is_compiled=_is_compiled, prefetch=_prefetch_item
)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_address(typing_context: Any, address_type: Any) -> Any:
    def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], ir.PointerType())
        operands = [pointer, *map(ir.IntType(32), _PREFETCH_OPTIONS)]
        function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        builder.call(function, operands)
        return context.get_dummy_value()

    return types.none(types.uintp), emit_call


@lower_builtin(operator.contains, types.UniTuple, types.Integer)  # type: ignore[untyped-decorator]
def _lower_contains(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Lower `value in items` to comparisons. Numba's loop is slow for LLVM to unroll."""
    (tuple_type, value_type), (items, value) = signature.args, arguments
    operand_types = (tuple_type.dtype, value_type)
    comparison = context.typing_context.resolve_function_type(operator.eq, operand_types, {})
    compare = context.get_function(operator.eq, comparison)
    value = context.cast(builder, value, value_type, comparison.args[1])
    has_match = context.get_constant(types.boolean, False)
    for index in range(len(tuple_type)):
        item = builder.extract_value(items, index)
        item = context.cast(builder, item, tuple_type.dtype, comparison.args[0])
        has_match = builder.or_(has_match, compare(builder, (item, value)))
    return has_match
