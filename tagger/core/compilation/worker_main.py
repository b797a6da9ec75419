"""A compiler process. It reads pickled requests from standard input, and exits when that closes.

The operating system closes the pipe however the parent ends, so a worker never outlives it.
"""

import gc
import importlib
import os
import pickle
import queue
import sys
import threading

lazy from tagger.core.compilation.compiler import compile_object_code
lazy from tagger.core.compilation.specialization import Specialization


def serve_requests() -> None:
    """Answer each request with a pickled object file. Any error ends the process."""
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Numba's debugging options print.
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=[requests], daemon=True).start()
    gc.disable()  # The compiler keeps most of what it allocates, and the process is short-lived.
    # Numba would import these optional packages for BLAS, and to color unused error messages.
    sys.modules.update(scipy=None, colorama=None)  # type: ignore[call-overload]
    while True:
        module_name, name, reassociate, signature, digest = pickle.loads(requests.get())
        function = getattr(importlib.import_module(module_name), name)
        source = getattr(function, "source", function)  # A decorated function is a `Kernel`.
        specialization = Specialization(source, reassociate, signature)
        if specialization.compute_digest() != digest:
            raise RuntimeError(f"{module_name} has changed since the parent imported it")
        pickle.dump(compile_object_code(specialization), responses)
        responses.flush()


def _read_requests(requests: queue.SimpleQueue[bytes]) -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    try:
        serve_requests()
    finally:
        os._exit(1)  # The parent compiles the kernel itself, which reproduces a compiler error.
