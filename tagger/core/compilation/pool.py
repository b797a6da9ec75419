"""The queue of specializations to compile, and the workers that serve it.

Numba holds the GIL and a global lock, so threads could neither compile in parallel nor leave the
caller undisturbed. Each thread here only waits for one worker process.
"""

import atexit
import contextlib
import os
import threading
from collections import deque
from concurrent.futures import Future

from tagger.core.compilation import cache
from tagger.core.compilation.specialization import Specialization
from tagger.core.compilation.worker import Worker
from tagger.core.logging import log_warning
lazy from tagger.core.compilation.compiler import compile_object_code

WAIT_MESSAGE = "Compiling to machine code, which takes several seconds and is then cached."
_MAX_WORKERS = 4  # With more, the largest kernel alone determines the total time.
_IDLE_TIMEOUT_SECONDS = 3.0


class CompilerPool:
    """Compiles specializations in order of submission, and caches the results.

    Attributes:
        has_unsaved_code: Whether some object file could not be cached.
        is_closed: Whether the interpreter is exiting, so that nothing more will be compiled.
    """

    def __init__(self) -> None:
        self.has_unsaved_code = self.is_closed = False
        self._futures: dict[Specialization, Future[bytes]] = {}
        self._fallback_lock = threading.Lock()  # Held while this process itself runs Numba.
        self._reset_queue()
        atexit.register(self._kill_workers)

    def _reset_queue(self) -> None:
        self._condition = threading.Condition()
        self._queue: deque[Specialization] = deque()
        self._threads: set[threading.Thread] = set()
        self._workers: dict[threading.Thread, Worker] = {}
        self._idle_count = 0
        self._idle_timeout = _IDLE_TIMEOUT_SECONDS
        self._is_wait_announced = False

    def submit_job(self, specialization: Specialization) -> Future[bytes]:
        """Queue `specialization` unless it was submitted before, and return its object file."""
        with self._condition:
            if specialization not in self._futures:
                self._futures[specialization] = Future()
                self._queue.append(specialization)
                self._condition.notify()
                self._start_threads(1)
            return self._futures[specialization]

    def is_busy(self) -> bool:
        """Return whether any submitted specialization is unfinished."""
        with self._condition:
            return not all(map(Future.done, self._futures.values()))

    def wait_for(self, specialization: Specialization) -> bytes:
        """Compile on every core until `specialization` is done, and return its object file."""
        with self._condition:
            future = self.submit_job(specialization)
            if future.done():
                return future.result()
            self._start_threads(min(os.process_cpu_count() or 1, _MAX_WORKERS))
            was_announced, self._is_wait_announced = self._is_wait_announced, True
            is_unserved = not self._threads and specialization in self._queue
            if is_unserved:
                self._queue.remove(specialization)
        if not was_announced:
            log_warning(WAIT_MESSAGE)
        if is_unserved:
            self._run_job(specialization)
            self._stop_worker()
        return future.result()

    def drain_queue(self) -> None:
        """Wait until the queue is empty, and end the workers without their idle timeout."""
        with self._condition:
            self._idle_timeout = 0
            self._condition.notify_all()
            threads = [*self._threads, *self._workers]
        for thread in threads:
            thread.join()
        self._idle_timeout = _IDLE_TIMEOUT_SECONDS

    def _start_threads(self, max_count: int) -> None:
        unassigned_count = len(self._queue) - self._idle_count
        for _ in range(min(unassigned_count, max_count - len(self._threads))):
            thread = threading.Thread(target=self._serve_queue, name="compiler", daemon=True)
            with contextlib.suppress(RuntimeError):  # At shutdown, or at the limit on threads.
                thread.start()
                self._threads.add(thread)
                self._idle_count += 1

    def _serve_queue(self) -> None:
        while specialization := self._take_job():
            self._run_job(specialization)
            with self._condition:
                self._idle_count += 1
        self._stop_worker()

    def _take_job(self) -> Specialization | None:
        with self._condition:
            timeout = self._idle_timeout
            self._condition.wait_for(lambda: self._queue or not self._idle_timeout, timeout)
            self._idle_count -= 1
            if self._queue:
                return self._queue.popleft()
            self._threads.discard(threading.current_thread())
            if not self._threads:
                self._is_wait_announced = False
            return None

    def _run_job(self, specialization: Specialization) -> None:
        future = self._futures[specialization]
        try:
            # Another process may have compiled it since it was queued.
            object_code = cache.read_object_code(specialization)
            if object_code is None:
                object_code = self._compile_code(specialization)
                self._save_code(specialization, object_code)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(object_code)

    def _compile_code(self, specialization: Specialization) -> bytes:
        """Compile in this thread's worker or, if that fails, in this process."""
        try:
            return self._get_worker().request_object_code(specialization)
        except Exception:  # Pickling raises many types. An error in the kernel recurs below.
            self._stop_worker()
        if self.is_closed:
            raise SystemExit  # Ends this thread silently.
        with self._fallback_lock:
            return compile_object_code(specialization)

    def _save_code(self, specialization: Specialization, object_code: bytes) -> None:
        if not cache.write_object_code(specialization, object_code) and not self.has_unsaved_code:
            self.has_unsaved_code = True
            log_warning("Cannot cache machine code: set NUMBA_CACHE_DIR to a writable directory.")

    def _get_worker(self) -> Worker:
        thread = threading.current_thread()
        with self._condition:
            if thread not in self._workers and not self.is_closed:
                self._workers[thread] = Worker()
            return self._workers[thread]

    def _stop_worker(self) -> None:
        with self._condition:
            if worker := self._workers.pop(threading.current_thread(), None):
                worker.kill_process()
                worker.close_pipes()

    def _kill_workers(self) -> None:
        with self._condition:
            self.is_closed = True
            for worker in self._workers.values():
                worker.kill_process()

    def acquire_locks(self) -> None:
        """Before a fork, wait until no other thread holds a lock that the child would inherit."""
        self._fallback_lock.acquire()
        self._condition.acquire()

    def release_locks(self) -> None:
        """After a fork, resume in the parent."""
        self._condition.release()
        self._fallback_lock.release()

    def detach_from_parent(self) -> None:
        """In a forked child, close the pipes that would keep the parent's workers alive."""
        self._fallback_lock.release()
        for worker in self._workers.values():
            worker.close_pipes()
        self._futures = {}  # Their locks may be held. Finished code is read from the cache.
        self._reset_queue()
