"""The LLVM IR of a call wrapper: a `PyCFunction` that checks and unpacks a kernel's arguments.

Numba's own wrapper calls into Numba's extension modules, and leaves type checks to its dispatcher.
This one uses only Python's stable ABI and the fields of `PyArrayObject`, which are NumPy's ABI.

    call_kernel(constants, arguments):
        if the arguments do not match the signature: return fallback(*arguments)
        release the GIL, call the kernel, acquire the GIL
        return its result as a Python object
"""

import itertools
from typing import Any

from llvmlite import ir
from numba import types

from tagger.core.compilation import machine_code
from tagger.core.compilation.signatures import ArrayType, TupleType, ValueType

_POINTER, _DOUBLE = ir.PointerType(), ir.DoubleType()
_INT8, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_NULL = _POINTER(None)

_OBJECT_HEADER = ir.ArrayType(_INT8, object.__basicsize__)
_ARRAY_FIELDS = frozendict(
    header=_OBJECT_HEADER,
    data=_POINTER,
    dimension_count=_INT32,
    shape=_POINTER,
    strides=_POINTER,
    base=_POINTER,
    dtype=_POINTER,
    flags=_INT32,
)
_ARRAY_OBJECT = ir.LiteralStructType(_ARRAY_FIELDS.values())
_C_CONTIGUOUS_FLAG = 1
_PY_EQ = 2
_SUCCESS_STATUSES = (0, -2)  # In Numba's calling convention: a value, and None.


def build_call_wrapper(kernel_name: str, signature: TupleType, return_type: Any) -> Any:
    """Build a call wrapper.

    Args:
        kernel_name: The kernel's symbol.
        signature: The type of its tuple of arguments.
        return_type: The Numba type of its result.

    Returns:
        An `ir.Module` that defines `machine_code.WRAPPER_NAME` and declares the kernel.
    """
    builder = _WrapperBuilder()
    result_pointer = builder.alloca(_get_result_layout(return_type))
    exception_pointer = builder.alloca(_POINTER)
    values = builder.unpack_value(builder.arguments, signature)
    with builder.if_then(builder.is_set(builder.call_symbol("PyErr_Occurred", _POINTER))):
        builder.ret(_NULL)  # An integer overflowed.

    thread_state = builder.call_symbol("PyEval_SaveThread", _POINTER)
    status = builder.call_symbol(kernel_name, _INT32, result_pointer, exception_pointer, *values)
    builder.call_symbol("PyEval_RestoreThread", ir.VoidType(), thread_state)

    differences = [builder.icmp_signed("!=", status, _INT32(code)) for code in _SUCCESS_STATUSES]
    with builder.if_then(builder.and_(*differences), likely=False):
        error_class = builder.get_constant(machine_code.ERROR_CLASS_INDEX)
        message = builder.get_constant(machine_code.ERROR_MESSAGE_INDEX)
        builder.call_symbol("PyErr_SetObject", ir.VoidType(), error_class, message)
        builder.ret(_NULL)
    builder.ret(builder.box_value(builder.load(result_pointer), return_type))
    return builder.module


def _get_result_layout(numba_type: Any) -> Any:
    match types.unliteral(numba_type):
        case types.NoneType():
            return _POINTER
        case types.Boolean():
            return _INT8
        case types.Integer(bitwidth=bit_count):
            return ir.IntType(bit_count)
        case types.Float(bitwidth=bit_count):
            return _DOUBLE if bit_count == 64 else ir.FloatType()
        case types.Tuple() | types.UniTuple():
            return ir.LiteralStructType(map(_get_result_layout, numba_type))
    raise TypeError(f"a kernel returns None, a number or a plain tuple, not {numba_type}")


class _WrapperBuilder(ir.IRBuilder):  # type: ignore[misc]
    """Emits the instructions of one call wrapper."""

    def __init__(self) -> None:
        function_type = ir.FunctionType(_POINTER, [_POINTER, _POINTER])
        function = ir.Function(ir.Module(), function_type, machine_code.WRAPPER_NAME)
        super().__init__(function.append_basic_block())
        self.constants, self.arguments = function.args
        self._type_indices = itertools.count(machine_code.FIRST_TYPE_INDEX, 2)
        self._mismatch_block = self.append_basic_block()
        with self.goto_block(self._mismatch_block):
            fallback = self.get_constant(machine_code.FALLBACK_INDEX)
            self.ret(self.call_symbol("PyObject_CallObject", _POINTER, fallback, self.arguments))

    def call_symbol(self, name: str, result_type: Any, *values: Any) -> Any:
        """Call the external function `name`, declaring it on first use."""
        if name not in self.module.globals:
            function_type = ir.FunctionType(result_type, [value.type for value in values])
            ir.Function(self.module, function_type, name)
        return self.call(self.module.globals[name], values)

    def get_constant(self, index: int) -> Any:
        """Return a borrowed reference to an item of the wrapper's `self`."""
        return self.call_symbol("PyTuple_GetItem", _POINTER, self.constants, _INT64(index))

    def is_set(self, pointer: Any) -> Any:
        """Return whether `pointer` is not null."""
        return self.icmp_unsigned("!=", pointer, _NULL)

    def require_equal(self, value: Any, expected: int) -> None:
        """Branch to the fallback unless `value` equals `expected`."""
        next_block = self.append_basic_block()
        is_equal = self.icmp_signed("==", value, value.type(expected))
        self.cbranch(is_equal, next_block, self._mismatch_block)
        self.position_at_end(next_block)

    def unpack_value(self, value: Any, value_type: ValueType) -> list[Any]:
        """Check a Python object's type, and return the scalars that Numba passes for it."""
        type_index = next(self._type_indices)
        classes = self.get_constant(type_index)
        self.require_equal(self.call_symbol("PyObject_IsInstance", _INT32, value, classes), 1)
        if isinstance(value_type, ArrayType):
            return self._unpack_array(value, value_type, self.get_constant(type_index + 1))
        if isinstance(value_type, TupleType):
            return self._unpack_tuple(value, value_type)
        if value_type is bool:
            return [self.trunc(self.call_symbol("PyObject_IsTrue", _INT32, value), _INT8)]
        if value_type is int:
            return [self.call_symbol("PyLong_AsLongLong", _INT64, value)]
        return [self.call_symbol("PyFloat_AsDouble", _DOUBLE, value)]

    def _unpack_tuple(self, value: Any, tuple_type: TupleType) -> list[Any]:
        size = self.call_symbol("PyTuple_Size", _INT64, value)
        self.require_equal(size, len(tuple_type.item_types))
        scalars = []
        for index, item_type in enumerate(tuple_type.item_types):
            item = self.call_symbol("PyTuple_GetItem", _POINTER, value, _INT64(index))
            scalars += self.unpack_value(item, item_type)
        return scalars

    def _unpack_array(self, array: Any, array_type: ArrayType, expected_dtype: Any) -> list[Any]:
        dtype = self._load_field(array, "dtype")
        comparison = (dtype, expected_dtype, _INT32(_PY_EQ))
        self.require_equal(self.call_symbol("PyObject_RichCompareBool", _INT32, *comparison), 1)
        dimension_count = array_type.dimension_count
        self.require_equal(self._load_field(array, "dimension_count"), dimension_count)
        contiguous_flag = self.and_(self._load_field(array, "flags"), _INT32(_C_CONTIGUOUS_FLAG))
        self.require_equal(contiguous_flag, int(array_type.is_contiguous))

        shape = self._load_integers(self._load_field(array, "shape"), dimension_count)
        strides = self._load_integers(self._load_field(array, "strides"), dimension_count)
        item_count = _INT64(1)
        for length in shape:
            item_count = self.mul(item_count, length)
        item_size, data = _INT64(array_type.dtype.itemsize), self._load_field(array, "data")
        # The first two are the owners of the memory, which only reference counting reads.
        return [_NULL, _NULL, item_count, item_size, data, *shape, *strides]

    def _load_field(self, array: Any, name: str) -> Any:
        indices = [_INT32(0), _INT32(list(_ARRAY_FIELDS).index(name))]
        address = self.gep(array, indices, source_etype=_ARRAY_OBJECT)
        return self.load(address, typ=_ARRAY_FIELDS[name])

    def _load_integers(self, pointer: Any, count: int) -> list[Any]:
        integers = []
        for index in range(count):
            address = self.gep(pointer, [_INT64(index)], source_etype=_INT64)
            integers.append(self.load(address, typ=_INT64))
        return integers

    def box_value(self, value: Any, numba_type: Any) -> Any:
        """Return a new reference to the Python object for a kernel's result."""
        match types.unliteral(numba_type):
            case types.NoneType():
                none = self.get_constant(machine_code.NONE_INDEX)
                return self.call_symbol("Py_NewRef", _POINTER, none)
            case types.Boolean():
                return self.call_symbol("PyBool_FromLong", _POINTER, self.zext(value, _INT64))
            case types.Integer(signed=True):
                return self.call_symbol("PyLong_FromLongLong", _POINTER, self.sext(value, _INT64))
            case types.Integer():
                value = self.zext(value, _INT64)
                return self.call_symbol("PyLong_FromUnsignedLongLong", _POINTER, value)
            case types.Float():
                return self.call_symbol("PyFloat_FromDouble", _POINTER, self.fpext(value, _DOUBLE))
        result = self.call_symbol("PyTuple_New", _POINTER, _INT64(len(numba_type)))
        with self.if_then(self.is_set(result), likely=True):
            for index, item_type in enumerate(numba_type):
                item = self.box_value(self.extract_value(value, index), item_type)
                self.call_symbol("PyTuple_SetItem", _INT32, result, _INT64(index), item)
        return result
