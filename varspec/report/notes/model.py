"""Release notes as plain data. `varspec diff --json` writes it as it is; the rest render it."""

from __future__ import annotations

from msgspec import Struct

from varspec.results import Change, ChangeKind, Level

DIFF_VERSION = 1


class Side(Struct, frozen=True, kw_only=True):
    """One of the two runs."""

    title: str
    name: str
    framework_version: str
    backend: str
    commit: str
    is_dirty: bool
    devices: tuple[str, ...]
    settings: str
    standing: str
    claim: str
    """What follows the title in the sentence on conformance."""


class Example(Struct, frozen=True, kw_only=True):
    """One finding."""

    clause: str
    case: str
    signature: str
    sentence: str
    facts: tuple[tuple[str, str], ...]
    """Where it was seen, and what was expected and observed, each after its label."""
    reproducer: str


class Item(Struct, frozen=True, kw_only=True):
    """The findings of one cause."""

    title: str
    level: Level
    is_regression: bool
    cases: tuple[tuple[str, str], ...]
    extent: str
    remark: str = ""
    """What keeps the heading from being the whole truth."""
    example: Example
    """From the old run if the cause is mended, and else from the new one."""
    before: Example | None = None
    """For a case that still fails, what the old run found there."""


class Answer(Struct, frozen=True, kw_only=True):
    """What a case makes of a CHOICE."""

    name: str
    text: str
    """Markdown."""


class Choice(Struct, frozen=True, kw_only=True):
    """The cases of a clause that went from one answer to another."""

    clause: str
    text: str
    """Markdown."""
    before: Answer
    after: Answer
    cases: tuple[str, ...]
    extent: str


class Remark(Struct, frozen=True, kw_only=True):
    """Changes that say the same, and are about what was judged and not about a finding."""

    kind: ChangeKind
    message: str
    extent: str
    is_regression: bool


class Notes(Struct, frozen=True, kw_only=True):
    diff_version: int
    old: Side
    new: Side
    compared: int
    """How many cases both runs have."""
    doubt: str
    """Why there may be regressions that these notes lack."""
    offers: tuple[Remark, ...]
    """Routes, devices and dtypes that were lost or gained."""
    broken: tuple[Item, ...]
    mended: tuple[Item, ...]
    changed: tuple[Item, ...]
    chosen: tuple[Choice, ...]
    revealed: tuple[Item, ...]
    coverage: tuple[Remark, ...]
    changes: tuple[Change, ...]
    """Each of which the lists above fold many into one."""
