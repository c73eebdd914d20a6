"""Writes a run's files. A renderer is imported only when its output is asked for."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from varspec.files import is_stream, write_atomically
from varspec.report.json import encode
from varspec.report.reproducers import write_reproducers
from varspec.report.text import defused
from varspec.results import Report

if TYPE_CHECKING:
    from varspec.report.notes.model import Notes

__all__ = ["write_notes", "write_output", "write_reproducers"]

_ESCAPES = {"json": "\\u{:04x}", "markdown": "\\x{:02x}"}
_MARKUP_ESCAPE = "&#{};"


def write_output(
    kind: str, report: Report, path: Path, *others: Report, mode: int | None = None
) -> None:
    """Write the file atomically, or raise `SetupError`. HTML and Markdown take `others` too."""
    renderer = import_module(f"varspec.report.{kind}")
    if kind == "markdown" and others:
        content = renderer.render_matrix([report, *others])
    else:
        content = renderer.render(report, *others)
    _write(kind, content, path, mode)


def write_notes(kind: str, notes: Notes, path: Path, mode: int | None = None) -> None:
    """As `write_output`, for what changed between two runs."""
    # The JSON is the model itself.
    render = encode if kind == "json" else import_module(f"varspec.report.notes.{kind}").render
    _write(kind, render(notes), path, mode)


def _write(kind: str, content: str | bytes, path: Path, mode: int | None) -> None:
    if is_stream(path):  # which may be a CI service's log
        text = content if isinstance(content, str) else content.decode()
        content = defused(text, _ESCAPES.get(kind, _MARKUP_ESCAPE))
    write_atomically(path, content, mode=mode)
