"""A report names the commit of the framework's checkout, and never that of another repository."""

import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

from varspec.protocol.loading import load_backend
from varspec.protocol.revision import Revision, revision
from varspec.report.cleaning import Cleaner

ADAPTER = Path(__file__).parent / "miniature" / "adapters" / "reference.py"


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("")
    return str(folder / names[0])


def commit_all(folder):
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-C", str(folder)]
    for words in ("init -q", "add .", "commit -q --no-gpg-sign --no-verify -m All"):
        subprocess.run([*git, *words.split()], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def test_a_run_names_its_checkout_though_the_environment_holds_the_commit(tmp_path, monkeypatch):
    toy = ModuleType("toy")
    toy.__file__ = write(tmp_path, "src/toy/__init__.py", "setup.py")
    commit = commit_all(tmp_path)
    (tmp_path / "setup.py").write_text("# changed")
    monkeypatch.setitem(sys.modules, "toy", toy)
    monkeypatch.setenv("GITHUB_SHA", commit)
    info = load_backend(str(ADAPTER)).info()
    info = Cleaner(info)(info)
    assert info.commit == commit
    assert info.title.endswith(f" at {commit[:10]}-dirty")


def test_neither_a_report_in_the_tree_nor_a_hook_of_another_repository_counts(
    tmp_path, monkeypatch
):
    file = write(tmp_path, "toy/__init__.py")
    commit = commit_all(tmp_path)
    write(tmp_path, "run.json")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    assert revision(file) == Revision(commit, is_dirty=False)


@pytest.mark.parametrize(
    ("committed", "untracked"),
    [
        (["venv/lib/site-packages/toy/__init__.py"], []),
        (["vendor/toy/__init__.py", "vendor/toy-1.dist-info/RECORD"], []),
        (["README"], ["build/toy/__init__.py"]),
    ],
)
def test_a_copy_inside_another_repository_has_no_commit(tmp_path, committed, untracked):
    file = write(tmp_path, *committed)
    commit_all(tmp_path)
    assert revision(write(tmp_path, *untracked) if untracked else file) == Revision()


def test_without_git_there_is_no_commit(tmp_path, monkeypatch):
    file = write(tmp_path, "toy/__init__.py")
    commit_all(tmp_path)
    monkeypatch.setenv("PATH", "")
    assert revision(file) == Revision()
