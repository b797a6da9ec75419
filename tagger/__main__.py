"""The entry point of the `tagger` command."""

import gc
import os
import signal
from types import FrameType

lazy from tagger.cli import main


class _SignalExit(BaseException):
    """Unwinds the stack after a termination signal. Its argument is the signal number."""


def run_cli() -> int:
    """Set up signal handlers and the garbage collector for this process, and run `cli.main`.

    Returns:
        The exit code.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Unused threads slow the start-up.
    # Imports allocate many objects and little garbage. Scanning them for cycles, at start-up and
    # at exit, would take a fifth of a short run.
    gc.set_threshold(200_000)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal_number = getattr(signal, name, None)  # Windows has no SIGHUP.
        if signal_number and signal.getsignal(signal_number) != signal.SIG_IGN:  # Respect `nohup`.
            signal.signal(signal_number, _handle_signal)
    try:
        exit_code = main()
    except _SignalExit as signal_exit:
        # A normal exit would join the worker threads, and one may be waiting for the compiler.
        os._exit(128 + signal_exit.args[0])
    gc.freeze()
    return exit_code


def _handle_signal(signal_number: int, frame: FrameType | None) -> None:
    """Raise `_SignalExit`, so that cleanup code removes temporary files."""
    raise _SignalExit(signal_number)


if __name__ == "__main__":
    raise SystemExit(run_cli())
