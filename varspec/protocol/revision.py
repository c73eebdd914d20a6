"""Which commit a package was imported from, if it lies in a git checkout of its own sources."""

from __future__ import annotations

import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

_LIMIT_SECONDS = 10


class Revision(NamedTuple):
    commit: str = ""
    is_dirty: bool = False


@cache
def revision(module_file: str) -> Revision:
    """Empty for an installed copy, and wherever git is absent or cannot tell."""
    file = Path(module_file).resolve()
    if not module_file or _is_installed(file):
        return Revision()
    try:
        # Fails for a file that merely lies below some repository, as a build's output does.
        _git(file.parent, "ls-files", "--error-unmatch", "--", file.name)
        commit = _git(file.parent, "rev-parse", "HEAD")
        changes = _git(file.parent, "status", "--porcelain", "--untracked-files=no")
    except (OSError, subprocess.SubprocessError):
        return Revision()
    return Revision(commit, bool(changes)) if re.fullmatch("[0-9a-f]+", commit) else Revision()


def _is_installed(file: Path) -> bool:
    """A repository may have committed a whole environment, and its commit is not the package's."""
    root = file.parents[1] if file.stem == "__init__" else file.parent
    return root.name in ("site-packages", "dist-packages") or any(root.glob("*.dist-info"))


def _git(folder: Path, *arguments: str) -> str:
    # In a git hook, these name the hook's repository, whichever folder git is asked about.
    redirecting = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    done = subprocess.run(
        ["git", "--no-optional-locks", *arguments],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name not in redirecting},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_LIMIT_SECONDS,
        check=True,
    )
    return done.stdout.decode(errors="replace").strip()
