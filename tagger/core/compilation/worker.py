"""The parent's handle on a worker process, which runs `worker_main`.

`multiprocessing` is unsuitable: it imports the user's main script again, and a daemonic process,
such as a Dask worker, may not use it.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

from tagger.core.compilation.specialization import Specialization

_PACKAGE_PARENT = Path(__file__).parents[3]


class Worker:
    """A running worker process.

    Raises:
        OSError: The process cannot be started.
    """

    def __init__(self) -> None:
        executable_name = Path(sys.executable or "").name
        if hasattr(sys, "frozen") or not executable_name.lower().startswith("python"):
            raise OSError(f"sys.executable is {executable_name!r}, expected a Python interpreter")
        search_path = os.pathsep.join(map(str, [*sys.path, _PACKAGE_PARENT]))
        variables = {"PYTHONPATH": search_path, "NUMBA_OPT": "0", "OPENBLAS_NUM_THREADS": "1"}
        options = ["-P"] + ["-O"] * sys.flags.optimize + ["-B"] * sys.dont_write_bytecode
        self._process: Any = subprocess.Popen(
            [sys.executable, *options, "-m", f"{__package__}.worker_main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | variables,
            # Ctrl-C must reach only the parent, which may handle it and continue.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def request_object_code(self, specialization: Specialization) -> bytes:
        """Compile `specialization`. If the worker fails, raise a pickling, EOF or OS error."""
        source, digest = specialization.source, specialization.compute_digest()
        location = (source.__module__, source.__name__)
        request = (*location, specialization.reassociate, specialization.signature, digest)
        # It is pickled twice, so that the worker's thread that watches the pipe imports nothing.
        pickle.dump(pickle.dumps(request), self._process.stdin)
        self._process.stdin.flush()
        object_code: bytes = pickle.load(self._process.stdout)
        return object_code

    def kill_process(self) -> None:
        """End the process, and wait until it has ended."""
        self._process.kill()
        self._process.wait()

    def close_pipes(self) -> None:
        """Close this process's ends of the pipes, after `kill_process` or in a forked child."""
        # After a fork, the lock of a buffered file may belong to a thread of the parent.
        self._process.stdin.raw.close()
        self._process.stdout.raw.close()
        self._process.returncode = 0  # A forked child must not wait for it.
