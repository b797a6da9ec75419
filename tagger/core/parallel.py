"""Grouping work into tasks, and running the tasks on threads."""

import gc
import os
import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from itertools import accumulate
from typing import Any
lazy from concurrent.futures.thread import ThreadPoolExecutor

# A function like `map`, for threads or a cluster. Its callers pass only picklable arguments.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

MAX_THREADS = 4  # A quarter of the work holds the GIL, so more threads would only wait for it.


def get_thread_count() -> int:
    """Return the default number of worker threads: one per usable core, up to `MAX_THREADS`."""
    return min(os.process_cpu_count() or 1, MAX_THREADS)


def group_by_size[Item](
    items: Iterable[Item], get_size: Callable[[Item], int], min_size: int
) -> Iterator[list[Item]]:
    """Group consecutive items by their total size.

    Args:
        items: The items, which are consumed lazily.
        get_size: Returns the size of an item.
        min_size: The total size at which a group ends.

    Yields:
        Non-empty groups. Only the last can be smaller than `min_size`.
    """
    group: list[Item] = []
    total_size = 0
    for item in items:
        group.append(item)
        total_size += get_size(item)
        if total_size >= min_size:
            yield group
            group, total_size = [], 0
    if group:
        yield group


def split_by_size[Item](items: list[Item], sizes: Iterable[int], min_size: int) -> list[list[Item]]:
    """Return the groups of `group_by_size` for a list, without a Python loop over its items."""
    totals, groups, start = list(accumulate(sizes, initial=0)), [], 0
    while start < len(items):
        end = bisect_left(totals, totals[start] + min_size, start + 1)
        groups.append(items[start:end])
        start = end
    return groups


def map_in_threads[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    thread_count: int | None = None,
    should_flush_after: Callable[[Item], bool] | None = None,
) -> Iterator[Result]:
    """Apply a function to items on a thread pool, with bounded read-ahead.

    Each call has its own executor, because a shared one would lose its threads in a fork.

    Args:
        function: The function to apply.
        items: Its arguments, which are consumed lazily.
        thread_count: The number of threads. By default, `get_thread_count()`.
        should_flush_after: Returns True for an item whose result must be yielded before the next
            item is read, as with a slow pipe or a short input.

    Yields:
        The results, in the order of `items`.
    """
    thread_count = thread_count or get_thread_count()
    executor = None
    pending: deque[Future[Result]] = deque()
    iterator = iter(items)
    try:
        while True:
            try:
                item = next(iterator)
            except StopIteration:
                break
            except Exception:
                # Like `map`, yield the results that precede an error in the input.
                while pending:
                    yield pending.popleft().result()
                raise
            should_flush = should_flush_after is not None and should_flush_after(item)
            future = None
            if thread_count > 1 and (pending or not should_flush):
                # Once the main thread has ended, the executor can be neither imported nor used.
                with suppress(RuntimeError):
                    executor = executor or ThreadPoolExecutor(thread_count)
                    future = executor.submit(function, item)
                    pending.append(future)
            while len(pending) > (thread_count + 1 if future and not should_flush else 0):
                yield pending.popleft().result()
            if future is None:
                yield function(item)
        while pending:
            yield pending.popleft().result()
    finally:
        if executor:
            executor.shutdown(wait=False, cancel_futures=True)


def run_concurrently[Item, Result](
    first: Callable[[], Item], second: Callable[[], Result]
) -> tuple[Item, Result]:
    """Call `first` and `second` on separate threads, and return both results."""
    calls: list[Callable[[], Any]] = [first, second]
    first_result, second_result = map_in_threads(lambda call: call(), calls)
    return first_result, second_result


_collector_lock = threading.Lock()  # Held by the call that disabled the garbage collector.


@contextmanager
def pause_garbage_collector() -> Iterator[None]:
    """Disable the garbage collector while many acyclic objects are allocated.

    It would otherwise scan the whole heap repeatedly, which takes longer than the tagging. Of
    overlapping calls, only the first disables and re-enables it, so its state is preserved.
    """
    if not (gc.isenabled() and _collector_lock.acquire(blocking=False)):
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        _resume_collector()


def _resume_collector() -> None:
    if _collector_lock.locked():
        gc.enable()
        _collector_lock.release()


if hasattr(os, "register_at_fork"):  # The thread that paused the collector is absent from a child.
    os.register_at_fork(after_in_child=_resume_collector)
