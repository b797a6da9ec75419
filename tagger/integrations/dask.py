"""A `Mapper` that runs on a Dask cluster.

The function, the items and the results are sent as pickled bytes. So the scheduler does not need
this package, and a worker that lacks it can report that.
"""

import functools
import importlib
import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

lazy import dask.config
lazy from distributed import Client, KilledWorker

from tagger import __version__
from tagger.core.errors import TaggerError
from tagger.core.logging import log_warning
from tagger.core.parallel import Mapper, map_in_threads

_CONNECT_TIMEOUT = "10s"
_MIN_PENDING_TASKS = 16  # Workers may join after the job has started.
_unpickle_function = functools.lru_cache(maxsize=2)(pickle.loads)


@contextmanager
def cluster(address: str) -> Iterator[Mapper]:
    """Connect to a Dask scheduler for the duration of a `with` block.

    Args:
        address: The scheduler's address, such as "tcp://127.0.0.1:8786".

    Yields:
        A function like `map` that runs on the workers, to pass as the `mapper` argument of
        `tagger.train` or `Tagger.refine`. It yields the results in input order.

    Raises:
        TaggerError: Dask is not installed, the scheduler does not respond within 10 seconds, or a
            worker lacks this version of hmm-tagger. The mapper also raises it if a task repeatedly
            kills its worker, or if the scheduler cancels the job.
    """
    try:
        client: Any = Client.__new__(Client)
    except ImportError:
        raise TaggerError('a cluster needs Dask: pip install ".[dask]"') from None
    with ExitStack() as stack:
        # Client failures are reported as `TaggerError`, so suppress Dask's logged tracebacks.
        logger = logging.getLogger("distributed.client")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        # A client that failed to start must be closed too, or the program would hang at exit.
        stack.callback(client.close)
        try:
            client.__init__(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
        except OSError, TypeError, ValueError:
            raise TaggerError(
                f"no Dask scheduler answers at {address}: start one with `dask scheduler`, "
                "and pass its address as tcp://HOST:PORT"
            ) from None
        # A model is large, and is sent as a task so that it outlives any worker.
        config_overrides = {"distributed.admin.large-graph-warning-threshold": "8GB"}
        stack.enter_context(dask.config.set(config_overrides))
        if not client.nthreads():
            log_warning(f"Waiting for workers to join {address}.")
        # `_map_on_cluster` also checks each task's worker, which may have joined later.
        for version in client.run(_make_version_getter(), on_error="ignore").values():
            _check_worker_version(version)
        yield functools.partial(_map_on_cluster, client)


def _make_version_getter() -> Callable[[], str | None]:
    """Return a local function, which Dask pickles by value, so that any worker can run it."""

    def get_version() -> str | None:
        try:
            return str(importlib.import_module("tagger").__version__)
        except ImportError, AttributeError:
            return None

    return get_version


def _check_worker_version(version: str | None) -> None:
    if version is None:
        raise TaggerError(f"a worker lacks hmm-tagger: install version {__version__} on each")
    if version != __version__:
        raise TaggerError(
            f"a worker has hmm-tagger {version}, but the client has {__version__}: "
            "install the same version on each, and restart the workers"
        )


def _map_on_cluster(
    client: Any, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """Send `function` to each worker once, and wait for each item's result on a local thread."""
    function_future = client.submit(bytes, pickle.dumps(function), pure=False)
    pickled_runner = pickle.dumps(_call_pickled)
    get_version = _make_version_getter()

    def run_task(pickled_function: bytes, pickled_item: bytes) -> tuple[str | None, bytes]:
        # Dask pickles a local function by value, so this runs on a worker without the package.
        version = get_version()
        if version != __version__:
            return version, b""
        try:
            run = pickle.loads(pickled_runner)
        except ImportError, AttributeError:
            return None, b""
        return version, run(pickled_function, pickled_item)

    def submit_and_wait(item: Any) -> Any:
        try:
            future = client.submit(run_task, function_future, pickle.dumps(item), pure=False)
            version, pickled_result = future.result()
        except KilledWorker:
            raise TaggerError("a task repeatedly killed its worker: check memory limits") from None
        except CancelledError:
            raise TaggerError("the scheduler canceled the job, or disconnected") from None
        _check_worker_version(version)
        return pickle.loads(pickled_result)

    thread_count = max(2 * sum(client.nthreads().values()), _MIN_PENDING_TASKS)
    return map_in_threads(submit_and_wait, items, thread_count)


def _call_pickled(pickled_function: bytes, pickled_item: bytes) -> bytes:
    return pickle.dumps(_unpickle_function(pickled_function)(pickle.loads(pickled_item)))
