import errno
import os
import stat
import subprocess
import sys

import pytest

from varspec.errors import SetupError
from varspec.files import check_writable, write_atomically

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def test_missing_folders_are_made_by_the_write_and_not_by_the_check(tmp_path):
    path = tmp_path / "a" / "é" / "out.txt"
    check_writable(path)
    assert not list(tmp_path.iterdir())
    write_atomically(path, "变\r\n")
    assert path.read_bytes() == "变\r\n".encode()
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "out"
    path.write_text("old")
    monkeypatch.setattr(type(path), "write_bytes", fill_the_disk)
    with pytest.raises(SetupError, match="no space left"):
        write_atomically(path, "new")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize("act", [check_writable, lambda path: write_atomically(path, "")])
@pytest.mark.parametrize("name", [".", "file/out", "x" * 300])
def test_a_path_that_cannot_be_a_file(tmp_path, act, name):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="cannot write"):
        act(tmp_path / name)


@posix
def test_a_link_and_permissions_survive(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write_atomically(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o600)


@posix
def test_a_new_file_has_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    write_atomically(tmp_path / "ours", "")
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "usual").stat().st_mode


@posix
def test_standard_output_is_written_to_and_not_replaced():
    code = "from varspec.files import *; write_atomically(Path('/dev/stdout'), 'hello')"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"hello"
