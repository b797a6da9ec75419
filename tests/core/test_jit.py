"""When kernels compile, and how their workers and cache behave. Each test runs new processes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tagger.core.compilation.pool import WAIT_MESSAGE

KERNEL_MODULE = """
import os, sys, threading, time
from pathlib import Path
import numpy as np
from tagger.core import jit

@jit.jit_inline
def scale_value(value):
    return value * FACTOR

@jit.kernel(cost=1.0)
def sum_values(values):
    result = 0
    for value in values:
        result += scale_value(value)
    return result if jit.multiply_wrapping(1 << 62, 4) == 0 else -result

def run_kernel(seconds, dtype=np.int64):
    '''Return 3 * FACTOR, or its negative if the call is interpreted.'''
    return int(sum_values.select_implementation(seconds * 1e6)(np.ones(3, dtype)))

def print_worker_ids():
    while not jit._scheduler.pool._workers:
        time.sleep(0.01)
    print(*(worker._process.pid for worker in jit._scheduler.pool._workers.values()), flush=True)
"""
COMPILED, INTERPRETED, NOTICE = "6", "-6", f"{WAIT_MESSAGE}\n"

FORK_SCRIPT = """
jit.enable_compilation()
thread = threading.Thread(target=lambda: [run_kernel(0, dtype) for dtype in (np.int64, np.int32)])
thread.start()
children = set()
while thread.is_alive():
    if not (child := os.fork()):
        import signal
        signal.alarm(100)
        os._exit(run_kernel(0, np.int32))
    children.add(child)
    thread.join(0.02 * 6 ** len(children))
print({os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children})
"""

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture
def run_script(python, tmp_path):
    """A function that runs `lines` in a script with no `__main__` guard. The cache is shared."""

    def run_lines(lines, factor=2, env=None, **options):
        (tmp_path / "kernels.py").write_text(f"FACTOR = {factor}\n{KERNEL_MODULE}")
        (tmp_path / "job.py").write_text(f"from kernels import *\n{lines}")
        defaults = {"TAGGER_COMPILE_AFTER": "", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        arguments = ("-B", "-W", "ignore::DeprecationWarning", tmp_path / "job.py")
        return python(*arguments, env=defaults | (env or {}), text=True, **options)

    return run_lines


def is_running(process_id):
    try:
        return ") Z " not in Path(f"/proc/{process_id}/stat").read_text()
    except OSError:
        return False


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_kernel_medium_job_with_empty_cache_starts_no_compiler(run_script):
    process = run_script("print(run_kernel(7), jit.is_compiling())")
    assert (process.stdout.split(), process.stderr) == ([INTERPRETED, "False"], "")


def test_kernel_large_call_waits_with_notice_and_later_jobs_load_it(run_script):
    process = run_script("print(run_kernel(30), 'numba' in sys.modules)")
    assert (process.stdout.split(), process.stderr) == ([COMPILED, "False"], NOTICE)
    process = run_script("print(run_kernel(0.01), run_kernel(0.2), 'numba' in sys.modules)")
    assert (process.stdout.split(), process.stderr) == ([INTERPRETED, COMPILED, "False"], "")


def test_kernel_changed_constant_of_callee_compiles_again_with_notice(run_script):
    run_script("run_kernel(30)")
    process = run_script("print(run_kernel(30))", factor=3)
    assert (process.stdout, process.stderr) == ("9\n", NOTICE)


def test_kernel_small_calls_never_wait_and_end_up_compiled(run_script):
    lines = "print({run_kernel(0.05) for _ in range(500)})\n"
    lines += "while run_kernel(0.05) < 0: time.sleep(0.01)"
    process = run_script(lines, timeout=100)
    assert (process.returncode, process.stdout, process.stderr) == (0, "{-6}\n", "")


@pytest.mark.parametrize(("seconds", "expected"), [(5, INTERPRETED), (50, COMPILED)])
def test_expect_work_only_large_job_makes_first_call_wait(run_script, seconds, expected):
    process = run_script(f"jit.expect_work({seconds}); print(run_kernel(0.2))")
    assert process.stdout.split() == [expected]


def test_compile_called_kernels_small_call_is_compiled_and_no_thread_remains(run_script):
    lines = "run_kernel(0); jit.compile_called_kernels()\n"
    process = run_script(lines + "print(run_kernel(0), threading.active_count())")
    assert process.stdout.split() == [COMPILED, "1"]


def test_compile_after_zero_compiles_and_infinity_ignores_cache(run_script):
    process = run_script("print(run_kernel(0))", env={"TAGGER_COMPILE_AFTER": "0"})
    assert process.stdout.split() == [COMPILED]
    process = run_script("print(run_kernel(1000))", env={"TAGGER_COMPILE_AFTER": "inf"})
    assert process.stdout.split() == [INTERPRETED]


@pytest.mark.parametrize("value", ["soon", "-1", "nan"])
def test_compile_after_invalid_value_reports_error(python, value):
    process = python("-m", "tagger", "tag", "--text", "a", env={"TAGGER_COMPILE_AFTER": value})
    assert process.stderr.startswith(b"tagger: TAGGER_COMPILE_AFTER must be a number")


def test_compile_after_large_value_is_obeyed_by_command(python):
    code = "import sys, tagger.cli; tagger.cli.main(['tag']); print('llvmlite' in sys.modules)"
    text = b"Geese flew." + b" " * 70_000
    process = python("-c", code, input=text, env={"TAGGER_COMPILE_AFTER": "1000"})
    assert process.stdout.endswith(b"./PUNCT\nFalse\n")


def test_kernel_numba_disabled_is_interpreted(run_script):
    process = run_script("print(run_kernel(30))", env={"NUMBA_DISABLE_JIT": "1"})
    assert (process.stdout.split(), process.stderr) == ([INTERPRETED], "")


def test_kernel_first_call_after_main_thread_ends_is_compiled(run_script):
    lines = "def run_late(): threading.main_thread().join(); print(run_kernel(30))\n"
    process = run_script(lines + "threading.Thread(target=run_late).start()")
    assert process.stdout.split() == [COMPILED]


def test_kernel_call_in_exit_handler_after_pool_closes_is_interpreted(run_script):
    lines = "import atexit; atexit.register(lambda: print(run_kernel(30, np.int8)))\n"
    process = run_script(lines + "run_kernel(10)", timeout=100)
    assert (process.stdout.split(), process.stderr) == ([INTERPRETED], "")


def test_cache_corrupt_file_is_replaced(run_script, tmp_path):
    run_script("run_kernel(30)")
    (path,) = tmp_path.rglob("*.kernel")
    content = path.read_bytes()
    middle = len(content) // 2
    path.write_bytes(content[:middle] + bytes(64) + content[middle + 64 :])
    process = run_script("print(run_kernel(30))")
    assert (process.stdout.split(), process.stderr) == ([COMPILED], NOTICE)
    assert run_script("run_kernel(30)").stderr == ""


def test_cache_unwritable_compiles_with_warning(run_script, tmp_path):
    (tmp_path / "cache").write_text("a file")
    process = run_script("print(run_kernel(30), jit.has_unsaved_code())")
    assert process.stdout.split() == [COMPILED, "True"]
    assert "set NUMBA_CACHE_DIR to a writable directory" in process.stderr


def test_worker_no_interpreter_compiles_in_process(run_script):
    process = run_script("sys.executable = ''; print(run_kernel(30), 'numba' in sys.modules)")
    assert process.stdout.split() == [COMPILED, "True"]


def test_worker_source_changed_since_import_compiles_imported_code(run_script):
    lines = "path = Path(__file__).with_name('kernels.py')\n"
    lines += "path.write_text(path.read_text().replace('FACTOR = 2', 'FACTOR = 5'))\n"
    assert run_script(lines + "print(run_kernel(30))").stdout.split() == [COMPILED]


@needs_proc
def test_worker_parent_exits_is_already_gone(run_script):
    process = run_script("run_kernel(10); print_worker_ids()")
    assert not is_running(int(process.stdout))
    assert process.stderr == ""


@needs_proc
def test_worker_parent_killed_exits_while_forked_child_lives(run_script):
    lines = "run_kernel(10); print_worker_ids()\n"
    lines += "if not os.fork(): print('forked', flush=True)\nsys.stdin.read()"
    with run_script(lines, start=subprocess.Popen, stdin=subprocess.PIPE) as process:
        worker_id = int(process.stdout.readline())
        assert process.stdout.readline() == "forked\n"
        assert is_running(worker_id)
        process.send_signal(signal.SIGKILL)
        assert wait_until(lambda: not is_running(worker_id))


@needs_fork
def test_kernel_fork_during_compilation_compiles_in_child(run_script):
    process = run_script(FORK_SCRIPT, timeout=200)
    assert process.stdout == "{6}\n"
    assert "Exception" not in process.stderr
