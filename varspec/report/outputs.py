"""Writes a run's files. A renderer is imported only when its output is asked for."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Literal

from varspec.files import write_atomically
from varspec.report.reproducers import write_reproducers
from varspec.results import Report

__all__ = ["Kind", "write_output", "write_reproducers"]

Kind = Literal["json", "junit", "markdown", "html"]


def write_output(kind: Kind, report: Report, path: Path) -> None:
    """Write the file atomically, or raise `SetupError`."""
    write_atomically(path, import_module(f"varspec.report.{kind}").render(report))
