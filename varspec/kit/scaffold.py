"""Writes the files that a new adapter starts from."""

from __future__ import annotations

import os
import re
from importlib import resources
from pathlib import Path
from string import Template

from varspec.errors import SetupError
from varspec.protocol import catalogue
from varspec.protocol.adapter import PROTOCOL_VERSION

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[_-][A-Za-z0-9]+)*")
_TEMPLATES = resources.files("varspec.kit") / "templates"


def scaffold(name: str, parent: str | None = None) -> tuple[Path, Path]:
    """Write an adapter and a CI workflow into the current folder: both of them, or neither.

    With `parent`, the adapter derives from that bundled one.
    """
    if not _NAME.fullmatch(name):
        raise SetupError(
            f"{name!r} cannot name an adapter: start with a letter, and use letters and digits, "
            "joined by - or _"
        )
    words = re.split("[_-]", name)
    # Never the framework's own name: a file of that name would hide the framework from `import`.
    adapter = Path(f"{'_'.join(words).lower()}_adapter.py")
    workflow = Path(f"{'-'.join(words).lower()}-varspec.yml")
    fields: dict[str, object] = {
        "name": name.lower(),
        "title": name,
        "class": "".join(word[0].upper() + word[1:] for word in words) + "Adapter",
        "adapter": adapter,
        "protocol": PROTOCOL_VERSION,
        "record": f"varspec run {adapter} --baseline varspec.toml --update-baseline",
        "recorded": "varspec.toml",
    }
    template = "adapter.py.txt"
    if parent is not None:
        if parent == name.lower():
            raise SetupError(f"{name} is the name of its parent: choose another")
        fields |= {
            "parent": parent,
            "base": catalogue.class_of(parent),
            "record": f"varspec run {parent} --baseline {parent}.toml --update-baseline\n"
            f"#      {fields['record']} --extends {parent}.toml",
            "recorded": "both files",
        }
        own = f"from_{parent}.py.txt"
        template = own if (_TEMPLATES / own).is_file() else "derived.py.txt"
    _create({adapter: _fill(template, fields), workflow: _fill("workflow.yml", fields)})
    return adapter, workflow


def _fill(template: str, fields: dict[str, object]) -> str:
    return Template((_TEMPLATES / template).read_text("utf-8")).substitute(fields)


def _create(files: dict[Path, str]) -> None:
    created: list[Path] = []
    try:
        for path, text in files.items():
            with path.open("x", encoding="utf-8") as file:
                created.append(path)
                file.write(text)
    except OSError as error:
        for mine in created:
            mine.unlink()
        if os.path.lexists(path):
            raise SetupError(f"{path} exists: move it away, or choose another name") from None
        cause = (error.strerror or str(error)).lower()
        raise SetupError(f"cannot write {path}: {cause}; run in another folder") from None
