"""Tests of the command that need a subprocess."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

import tagger

resource = pytest.importorskip("resource", reason="needs Unix")
pty = pytest.importorskip("pty", reason="needs Unix")

TAG_COMMAND = ("-m", "tagger", "tag")


def test_help_and_short_text_import_no_heavy_modules(python):
    code = (
        "import contextlib, sys, tagger.cli\n"
        "with contextlib.suppress(SystemExit): tagger.cli.main(['--help'])\n"
        "tagger.cli.main(['tag', '--text', 'Time flies.'])\n"
        "print({'llvmlite', 'numba', 'pandas', 'nltk'} & sys.modules.keys())"
    )
    result = python("-c", code, env={"TAGGER_COMPILE_AFTER": ""})
    assert result.stdout.endswith(b"./PUNCT\nset()\n")


def test_c_locale_preserves_utf8(python):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for result in (
        python(*TAG_COMMAND, input="a café".encode(), env=env),
        python(*TAG_COMMAND, "--text", "a café", env=env),
        python("-m", "tagger", "explain", "a café", env=env),
    ):
        assert "café" in result.stdout.decode()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_terminal_output_has_color_unless_disabled(python, no_color):
    reader, writer = pty.openpty()
    env = {"NO_COLOR": no_color, "TERM": "xterm"}
    python(*TAG_COMMAND, "--from", "jsonl", "--to", "slash", stdout=writer, env=env, check=True,
           input=b'{"tokens": ["the", "\\u001b[2J"]}\n')  # fmt: skip
    output = os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    assert b"DET" in output
    assert b"\x1b[2J" not in output
    assert (b"\x1b[" in output) == (not no_color)


def test_closed_stdout_exits_without_error(python):
    reader, writer = os.pipe()
    os.close(reader)
    for options in ({"stdout": writer}, {"preexec_fn": lambda: os.close(1)}):
        result = python(*TAG_COMMAND, "--text", "Hello", **options)
        assert (result.returncode, result.stderr) == (0, b"")
    os.close(writer)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_full_device_prints_one_line_error(python):
    with open("/dev/full", "wb") as full_device:
        result = python(*TAG_COMMAND, "--text", "Hello", stdout=full_device)
    assert (result.returncode, result.stderr) == (1, b"tagger: No space left on device\n")


@pytest.mark.parametrize("command", ["tag", "train"])
def test_file_size_limit_preserves_existing_output(python, samples, tmp_path, command):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (output_path := tmp_path / "out").write_text("earlier")
    arguments = ("-B", "-m", "tagger", command, samples / "english.slash", "-o", output_path)
    result = python(*arguments, preexec_fn=limit_file_size, env={"TAGGER_COMPILE_AFTER": "1000"})
    assert result.returncode == 1
    assert result.stderr.endswith(b"out: File too large\n")
    assert (os.listdir(tmp_path), output_path.read_text()) == (["out"], "earlier")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_preserves_existing_output(python, tmp_path, signal_number):
    def reset_signal_handler():
        signal.signal(signal_number, signal.SIG_DFL)

    (output_path := tmp_path / "out").write_text("earlier")
    options = {
        "start": subprocess.Popen,
        "stdin": subprocess.PIPE,
        "preexec_fn": reset_signal_handler,
    }
    with python(*TAG_COMMAND, "-o", output_path, **options) as process:
        while len(os.listdir(tmp_path)) == 1 and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.1)
        process.send_signal(signal_number)
        assert (process.wait(60), process.stderr.read()) == (128 + signal_number, b"")
    assert (os.listdir(tmp_path), output_path.read_text()) == (["out"], "earlier")


def test_redirected_stream_as_input_and_output_fails(python, tmp_path):
    (path := tmp_path / "a.txt").write_text("Hello")
    with open(path, "rb") as source, open(path, "ab") as sink:
        assert python(*TAG_COMMAND, "-o", path, stdin=source).returncode == 2
        assert python(*TAG_COMMAND, path, stdout=sink).returncode == 2
    assert path.read_text() == "Hello"


def test_read_only_installation_and_home_still_tags(python, tmp_path):
    def drop_permission_override():
        if os.getuid() == 0 and sys.platform == "linux":  # Root may otherwise write anywhere.
            capbset_drop, dac_override = 24, 1
            ctypes.CDLL(None).prctl(capbset_drop, dac_override, 0, 0, 0)

    def run_python(*arguments):
        names = ["HOME", "PYTHONPATH", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"]
        env = dict.fromkeys(names, str(tmp_path))
        return python(*arguments, env=env, cwd=tmp_path, preexec_fn=drop_permission_override).stdout

    shutil.copytree(tagger.__path__[0], tmp_path / "tagger", ignore=lambda *_: ["__pycache__"])
    for path in [*tmp_path.rglob("*"), tmp_path]:
        path.chmod(0o555)
    if run_python("-c", "open('probe', 'w'); print('written')"):
        pytest.skip("this user may write to read-only directories")
    assert run_python(*TAG_COMMAND, "--text", "the") == b"the/DET\n"
    compiling_code = "from tagger.core import batch, jit\njit.enable_compilation()\n"
    compiling_code += "print(batch.Batch.from_sentences([['a'] * 3_000_000]).word_count)"
    assert run_python("-c", compiling_code) == b"3000000\n"
    assert not list(tmp_path.rglob("__pycache__"))
