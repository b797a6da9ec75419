"""A specialization to an object file: its IR is linked, inlined and optimized once."""

from typing import Any

import llvmlite.binding as llvm

from tagger.core.compilation.call_wrapper import build_call_wrapper
from tagger.core.compilation.frontend import generate_ir
from tagger.core.compilation.machine_code import WRAPPER_NAME, create_target_machine
from tagger.core.compilation.specialization import Specialization

_MANGLED_PREFIX = "_Z"  # Of the symbol of each function that Numba compiles from Python.
_NUMBA_RUNTIME_PREFIXES = ("numba", "NRT", _MANGLED_PREFIX)


def compile_object_code(specialization: Specialization) -> bytes:
    """Compile a specialization.

    Args:
        specialization: The kernel and its signature.

    Returns:
        An object file for `machine_code.load_function`.

    Raises:
        TypeError: The kernel breaks a rule in `tagger.core.jit`. Numba's errors are also raised.
    """
    kernel_name, return_type, module_texts = generate_ir(specialization)
    module = _link_modules(module_texts)
    wrapper_ir = build_call_wrapper(kernel_name, specialization.signature, return_type)
    wrapper = llvm.parse_assembly(str(wrapper_ir))
    expected, actual = (_get_function_type(item, kernel_name) for item in (wrapper, module))
    if actual != expected:
        raise TypeError(f"Numba's calling convention is {actual}, expected {expected}")
    wrapper.triple, wrapper.data_layout = module.triple, module.data_layout
    module.link_in(wrapper)
    _internalize_symbols(module, kernel_name)
    module.verify()

    machine = create_target_machine()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False  # As in Numba.
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    for function in module.functions:
        if function.is_declaration and function.name.startswith(_NUMBA_RUNTIME_PREFIXES):
            name = specialization.source.__name__
            raise TypeError(f"kernel {name} needs {function.name}, which is in Numba's runtime")
    object_code: bytes = machine.emit_object(module)
    return object_code


def _link_modules(module_texts: list[str]) -> Any:
    modules = list(map(llvm.parse_assembly, module_texts))
    for module in modules:
        for function in module.functions:
            if not function.is_declaration:
                function.linkage = "weak_odr"  # Allows duplicates, and keeps an unused definition.
    for module in modules[1:]:
        modules[0].link_in(module)
    return modules[0]


def _get_function_type(module: Any, name: str) -> str:
    return str(module.get_function(name).global_value_type)


def _internalize_symbols(module: Any, kernel_name: str) -> None:
    """Export only the call wrapper, and mark the kernel's callees for inlining."""
    for symbol in [*module.functions, *module.global_variables]:
        if not symbol.is_declaration and symbol.name != WRAPPER_NAME:
            symbol.linkage = "internal"
    for function in module.functions:
        if function.name == kernel_name:
            function.add_function_attribute("noinline")
        elif function.name.startswith(_MANGLED_PREFIX):
            function.add_function_attribute("alwaysinline")
