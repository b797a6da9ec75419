"""The JIT decorator: a kernel is interpreted on small inputs, and compiled on large ones.

Loading machine code takes about as long as tagging 500 words in the interpreter, and compiling it
as long as 50,000. `compilation.scheduler` decides when each pays. Both modes run the same source,
under these rules:

- A kernel is a module-level function, called with positional arguments. It returns None, a number
  or a plain tuple of numbers.
- A kernel allocates nothing and raises nothing. Its caller passes output and scratch buffers, which
  lets Numba omit reference counting.
- Its arguments are numbers, C-contiguous arrays, and named tuples of those. When interpreted, it
  receives each array as a memoryview, whose items are Python numbers: it may use `a[i]`, `a[i, j]`,
  `len(a)`, `a.shape` and slices of flat arrays, but no NumPy methods. Only then is a write to a
  read-only array detected.
- Integers stay within 63 bits, except in a `multiply_wrapping` whose result is masked.
- A `math` function must map to the C library or to LLVM, as `log`, `exp` and `sqrt` do.
- It calls only `math`, builtins and `@jit_inline` functions, which it names as globals or as
  `module.function`. Numba cannot type a lazy import, so every such global is imported eagerly.
"""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tagger.core.compilation.scheduler import Scheduler
from tagger.core.compilation.signatures import TupleType, infer_tuple_type
from tagger.core.compilation.specialization import Specialization

_scheduler = Scheduler()


class _ThreadState(threading.local):
    """The estimated interpreter time of the call that this thread last selected a kernel for."""

    call_seconds = 0.0


_thread_state = _ThreadState()


def enable_compilation() -> None:
    """Compile each kernel at its next call, regardless of the input size."""
    _scheduler.require_compilation()


def expect_work(seconds: float) -> bool:
    """Declare that a job of at least `seconds` in the interpreter is starting.

    Returns:
        Whether this made large calls wait for the compiler, as they did not before.
    """
    return _scheduler.expect_work(seconds)


def is_compiling() -> bool:
    """Return whether any kernel is queued or being compiled."""
    return _scheduler.pool is not None and _scheduler.pool.is_busy()


def has_unsaved_code() -> bool:
    """Return whether this process has compiled a kernel that it could not cache."""
    return _scheduler.pool is not None and _scheduler.pool.has_unsaved_code


def compile_called_kernels() -> None:
    """Compile each kernel that has been called, for the same types, and wait for all of them."""
    _scheduler.compile_called()


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark `function` as callable from kernels, which inline it. Python callers are unaffected."""
    function.__dict__["is_jit_inline"] = True
    return function


@jit_inline
def as_unsigned(index: int) -> int:
    """Mask a non-negative `index`, so that compiled code omits the check for a negative index."""
    return index & 0xFFFF_FFFF_FFFF


@jit_inline
def multiply_wrapping(a: Any, b: int) -> Any:
    """Return a × b, of which only the low 64 bits are valid. Signed overflow would be undefined."""
    return a * b  # `compilation.intrinsics` substitutes an unsigned multiplication.


class Kernel[**Params, Result]:
    """A loop over arrays, called as `kernel.select_implementation(item_count)(*arguments)`.

    The constructor's other parameters are those of the `kernel` decorator.

    Attributes:
        source: The undecorated function.
    """

    def __init__(self, source: Callable[Params, Result], cost: float, reassociate: bool) -> None:
        self.source, self._seconds_per_item, self._reassociate = source, cost / 1e6, reassociate
        self._functions: dict[TupleType, Callable[..., Any]] = {}  # Machine code, by signature.
        # A chain of those functions, the newest first. Each passes other signatures to the next.
        self._entry_point: Callable[..., Result] = self._dispatch_selected

    def select_implementation(self, item_count: float) -> Callable[Params, Result]:
        """Prepare for a call, which is interpreted or compiled as the scheduler decides.

        Args:
            item_count: The input size, from which the time in the interpreter is estimated.

        Returns:
            The function to call, on the same thread.
        """
        _thread_state.call_seconds = seconds = item_count * self._seconds_per_item
        _scheduler.work_seconds += seconds
        return self._entry_point

    def run_interpreted(self, *args: Params.args, **kwargs: Params.kwargs) -> Result:
        """Run the kernel in the interpreter, with its arrays converted to memoryviews."""
        run: Callable[..., Result] = self.source
        return run(*map(_to_memoryviews, args), **kwargs)

    def get_compiled(self) -> Callable[Params, Result]:
        """Return a function that always waits for machine code, unless NUMBA_DISABLE_JIT is set."""
        return partial(self._dispatch_call, math.inf)

    def _dispatch_selected(self, *args: Any) -> Result:
        return self._dispatch_call(_thread_state.call_seconds, *args)

    def _dispatch_call(self, call_seconds: float, *args: Any) -> Result:
        signature = infer_tuple_type(args)
        function = self._functions.get(signature) or self._load_function(signature, call_seconds)
        run: Callable[..., Result] = function or self.run_interpreted
        return run(*args)

    def _load_function(self, signature: TupleType, seconds: float) -> Callable[..., Any] | None:
        specialization = Specialization(self.source, self._reassociate, signature)
        object_code = _scheduler.find_object_code(specialization, seconds)
        if object_code and signature not in self._functions:
            function = _scheduler.load_function(specialization, object_code, self._entry_point)
            self._entry_point = self._functions[signature] = function
        return self._functions.get(signature)


def kernel[**Params, Result](
    cost: float, *, reassociate: bool = False
) -> Callable[[Callable[Params, Result]], Kernel[Params, Result]]:
    """Create a decorator that turns a function into a `Kernel`.

    Args:
        cost: The approximate time per item in the interpreter, in microseconds.
        reassociate: Whether the compiler may reorder float sums, which changes their last bits.

    Returns:
        The decorator.
    """
    return lambda source: Kernel(source, cost, reassociate)


def _to_memoryviews(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.data
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(_to_memoryviews, value))
    return value
