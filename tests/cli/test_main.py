"""Tests of the behavior that `main` applies to every command."""

import errno
import sys

import pytest

from tagger.cli import inspect, main


def test_main_expands_wildcards(tmp_path, monkeypatch, capsys):
    (directory := tmp_path / "[old]").mkdir()
    for name, word in {"b.txt": "two", "a.txt": "one", "c.md": "three"}.items():
        (directory / name).write_text(word)
    monkeypatch.chdir(tmp_path)
    assert main(["tag", "[old]/*.txt"]) == 0
    assert [token.split("/")[0] for token in capsys.readouterr().out.split()] == ["one", "two"]
    assert main(["tag", "*.csv"]) == 1
    assert "*.csv" in capsys.readouterr().err


def test_main_does_not_expand_text_argument(tmp_path, monkeypatch, capsys):
    (tmp_path / "Whom").touch()
    monkeypatch.chdir(tmp_path)
    assert main(["explain", "Who?"]) == 0
    assert "Whom" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("platform", "file_name", "status"), [("win32", None, 0), ("win32", "a", 1), ("linux", None, 1)]
)
def test_main_windows_einval_is_broken_pipe(tmp_path, monkeypatch, platform, file_name, status):
    def raise_einval(_):
        raise OSError(errno.EINVAL, "Invalid argument", file_name)

    with open(tmp_path / "out", "w") as stdout, monkeypatch.context() as patch:
        patch.setattr(inspect, "run", raise_einval)
        patch.setattr(sys, "stdout", stdout)
        patch.setattr(sys, "platform", platform)
        assert main(["inspect"]) == status
