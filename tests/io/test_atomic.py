import os

import pytest

from tagger.io.atomic import replace_atomically


def write_atomically(path, error=None):
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text("new")
        if error:
            raise error


def test_replace_atomically_symlink_keeps_link_and_mode(tmp_path):
    (target := tmp_path / "a").write_text("old")
    target.chmod(0o600)
    (tmp_path / "link").symlink_to(target)
    write_atomically(tmp_path / "link")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_replace_atomically_interrupted_leaves_only_old_file(tmp_path):
    (target := tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt, match="stop"):
        write_atomically(target, KeyboardInterrupt("stop"))
    assert (os.listdir(tmp_path), target.read_text()) == (["a"], "old")


@pytest.mark.parametrize("name", ["missing/out", "file/out"])
def test_replace_atomically_error_names_destination(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=name):
        write_atomically(tmp_path / name)
