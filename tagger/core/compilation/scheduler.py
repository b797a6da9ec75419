"""The policy that decides whether a call is interpreted, runs cached code or waits for it.

Work is measured in the estimated seconds that a process's kernel calls take when interpreted.

| Total work | A call with no machine code loaded |
|---|---|
| Below `_LOAD_AFTER_SECONDS` | Is interpreted |
| Below `_COMPILE_AFTER_SECONDS` | Runs cached code if there is any, and is otherwise interpreted |
| Below `_WAIT_FACTOR` times that | Also starts one worker on every kernel called so far |
| Any more | Also waits, with a worker on every core, unless the call is small |

TAGGER_COMPILE_AFTER replaces both constants. If it is 0, even small calls wait.
"""

import contextlib
import math
import os
import threading
from collections.abc import Callable
from typing import Any

from tagger.core.compilation.specialization import Specialization
from tagger.core.errors import UsageError
lazy from tagger.core.compilation.cache import read_object_code
lazy from tagger.core.compilation.machine_code import load_function
lazy from tagger.core.compilation.pool import CompilerPool

# This module and `logging` have fork hooks that acquire a lock. Registered first, they run after
# the scheduler's hook, and cannot block the thread that it waits for.
with contextlib.suppress(RuntimeError):  # The import fails once the main thread has ended.
    import concurrent.futures.thread  # noqa: F401

_LOAD_AFTER_SECONDS = 0.1  # About the time to import llvmlite and load the cached kernels.
_COMPILE_AFTER_SECONDS = 8.0
_WAIT_FACTOR = 1.5  # By then, interpreting has taken about as long as compiling would.
_MAX_SMALL_CALL_SECONDS = 0.3  # It exceeds the work of a very long sentence.
_MAX_SMALL_CALL_SECONDS_IN_LARGE_JOB = 0.05


class Scheduler:
    """One process's total work, and the state of the specializations that it has called.

    Attributes:
        work_seconds: The total work. Threads may lose an update, which only delays compilation.
        pool: The compiler pool, or None until a kernel must be compiled.
    """

    def __init__(self) -> None:
        self.work_seconds = 0.0
        self._load_after, self._compile_after = _LOAD_AFTER_SECONDS, _COMPILE_AFTER_SECONDS
        if (seconds := _read_compile_after()) is not None:
            self._load_after = self._compile_after = seconds
        self._max_small_call = _MAX_SMALL_CALL_SECONDS
        self._is_disabled = os.getenv("NUMBA_DISABLE_JIT", "").strip() not in ("", "0")
        self._called: dict[Specialization, None] = {}  # An ordered set.
        self._object_codes: dict[Specialization, bytes | None] = {}  # None if it is not cached.
        self.pool: CompilerPool | None = None
        self._lock = threading.RLock()  # Also covers the lazy imports and each call to LLVM.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._prepare_fork,
                after_in_parent=self._resume_parent,
                after_in_child=self._resume_child,
            )

    def require_compilation(self) -> None:
        """Make every later call wait for its machine code."""
        self._load_after = self._compile_after = 0.0

    def expect_work(self, seconds: float) -> bool:
        """Skip ahead to waiting if a job of `seconds` would reach it, and return whether so."""
        if not self.work_seconds < _WAIT_FACTOR * self._compile_after <= seconds:
            return False
        self.work_seconds, self._max_small_call = seconds, _MAX_SMALL_CALL_SECONDS_IN_LARGE_JOB
        return True

    def find_object_code(self, specialization: Specialization, seconds: float) -> bytes | None:
        """Apply the policy to one call.

        Args:
            specialization: The kernel that is called, which has no machine code loaded.
            seconds: The call's work. If it is infinite, the call waits regardless of the policy.

        Returns:
            The object file to load, or None to interpret the call.
        """
        work_seconds = max(self.work_seconds, seconds)
        with self._lock:
            self._called[specialization] = None
            if self._is_disabled or work_seconds < self._load_after:
                return None
            object_code = self._read_cache(specialization)
            if object_code or work_seconds < self._compile_after:
                return object_code
            self._submit_called()
            assert self.pool is not None
            if self.pool.is_closed:
                return None
            future = self.pool.submit_job(specialization)
        is_large = seconds > self._max_small_call or self._compile_after == 0
        if future.done() or (is_large and work_seconds >= _WAIT_FACTOR * self._compile_after):
            return self.pool.wait_for(specialization)
        return None

    def load_function(
        self, specialization: Specialization, object_code: bytes, fallback: Callable[..., Any]
    ) -> Callable[..., Any]:
        """Call `machine_code.load_function`, which a fork must not interrupt."""
        with self._lock:
            return load_function(specialization, object_code, fallback)

    def compile_called(self) -> None:
        """Wait until every specialization called so far is compiled, and run it so from now on."""
        if self._is_disabled:
            return
        with self._lock:
            self._load_after = 0.0
            self._submit_called()
            missing = [item for item, code in self._object_codes.items() if code is None]
        if self.pool:
            for specialization in missing:
                self._object_codes[specialization] = self.pool.wait_for(specialization)
            self.pool.drain_queue()

    def _read_cache(self, specialization: Specialization) -> bytes | None:
        if specialization not in self._object_codes:
            self._object_codes[specialization] = read_object_code(specialization)
        return self._object_codes[specialization]

    def _submit_called(self) -> None:
        for specialization in self._called:
            if self._read_cache(specialization) is None:
                self.pool = self.pool or CompilerPool()
                self.pool.submit_job(specialization)
        self._called.clear()

    def _prepare_fork(self) -> None:
        self._lock.acquire()
        if self.pool:
            self.pool.acquire_locks()

    def _resume_parent(self) -> None:
        if self.pool:
            self.pool.release_locks()
        self._lock.release()

    def _resume_child(self) -> None:
        if self.pool:
            self.pool.detach_from_parent()
        self._lock.release()


def _read_compile_after() -> float | None:
    if not (text := os.getenv("TAGGER_COMPILE_AFTER", "").strip()):
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise UsageError(f"TAGGER_COMPILE_AFTER must be a number of seconds, not {text!r}")
    return seconds
