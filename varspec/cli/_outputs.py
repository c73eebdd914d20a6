"""The files that a command was asked to write: none replaces an input or a stranger's file."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from varspec.errors import SetupError
from varspec.files import check_writable, is_stream
from varspec.results import Report

if TYPE_CHECKING:
    from varspec.report.notes.model import Notes

# Not `dir_okay` or `exists`: reading and writing name the cause and the fix themselves.
PATH = click.Path(path_type=Path, readable=False)

# How each kind has begun in every release.
_OF_A_RUN = {
    "json": rb'\s*\{\s*"schema_version":\s*\d+,\s*"spec_version"',
    "junit": rb'<\?xml[^>]*>\s*<testsuites name="varspec"',
    "markdown": rb"## varspec(: `.*`\s+\*\*[A-Z]+\*\*|\s+\| Framework \|)",
    "html": rb'(?s)\s*<!DOCTYPE html>.{,500}<meta name="generator" content="varspec ',
    "badge": rb'<svg [^>]*aria-label="[^"]*, varspec [^"]*: ',
}
_OF_A_DIFF = {
    "json": rb'\s*\{\s*"diff_version":\s*\d+,',
    "markdown": rb"<!-- varspec diff -->",
    "html": rb'(?s)\s*<!DOCTYPE html>.{,500}<meta name="generator" content="varspec-diff ',
}
_HEAD = 100_000


class CommandWithOutputs(click.Command):
    """Deletes the outputs of an earlier call, even when this one cannot be parsed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [part for word in args for part in _split(word)]
        try:
            return super().parse_args(ctx, args)
        except click.UsageError:
            flags = {f"--{p.name}" for p in self.params if p.name in _OF_A_RUN}
            named = {n + 1: word[2:] for n, word in enumerate(words[:-1]) if word in flags}
            others = [Path(w) for n, w in enumerate(words) if n not in named and w[:1] != "-"]
            paths = {kind: Path(words[n]) for n, kind in named.items()}
            runs = [p for p in others if p.suffix == ".json"] if self.name == "report" else None
            inputs = dict.fromkeys(others, "an input")
            Outputs(paths, inputs, of_diff=self.name == "diff").delete_stale(runs)
            raise


class Outputs:
    """`paths` are by kind. `inputs` says of each other file of the call what it is."""

    def __init__(
        self, paths: Mapping[str, Path | None], inputs: Mapping[Path, str], *, of_diff: bool = False
    ) -> None:
        self.paths = {kind: path for kind, path in paths.items() if path is not None}
        self._inputs = inputs
        self._beginnings = _OF_A_DIFF if of_diff else _OF_A_RUN
        self._modes: dict[str, int] = {}

    def delete_stale(self, runs: Sequence[Path] | None = None) -> None:
        """Delete the earlier outputs, which would pass for this call's if it failed or was killed.

        `runs` are those that `varspec report` is to read.
        """
        for kind, path in self.paths.items():
            with suppress(OSError, ValueError):  # `check` says what is wrong with the path
                if is_stream(path) or _same(path, self._inputs) or not self._is_ours(kind, path):
                    continue
                is_saved = kind == "json" and runs is not None and _may_be_saved_run(path, runs)
                if os.access(path, os.W_OK) and not is_saved:
                    self._modes[kind] = stat.S_IMODE(path.stat().st_mode)
                    os.unlink(os.path.realpath(path))

    def check(self) -> None:
        """Raise now the `SetupError` that would otherwise come after the work."""
        taken = dict(self._inputs)
        for kind, path in self.paths.items():
            check_writable(path)
            if other := _same(path, taken):
                raise SetupError(
                    f"--{kind} {path} is given twice: it is also {taken[other]}; name another file"
                )
            self._refuse_foreign(kind, path)
            taken[path] = f"the file of --{kind}"

    def write(self, report: Report, *others: Report) -> None:
        from varspec.report.outputs import write_output

        self._each(lambda kind, path, mode: write_output(kind, report, path, *others, mode=mode))

    def write_notes(self, notes: Notes) -> None:
        from varspec.report.outputs import write_notes

        self._each(lambda kind, path, mode: write_notes(kind, notes, path, mode))

    def _each(self, write: Callable[[str, Path, int | None], None]) -> None:
        """One output that cannot be written does not cost the rest."""
        errors = []
        for kind, path in self.paths.items():
            try:
                self._refuse_foreign(kind, path)  # it may have appeared since the check
                write(kind, path, self._modes.get(kind))
            except SetupError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _refuse_foreign(self, kind: str, path: Path) -> None:
        if is_stream(path) or not path.exists() or self._is_ours(kind, path):
            return
        head = _head(path)
        if head.strip() or not path.is_file() or path.stat().st_size > len(head):
            raise SetupError(
                f"--{kind} {path} would replace a file that --{kind} did not write; "
                "name another file, or delete that one"
            )

    def _is_ours(self, kind: str, path: Path) -> bool:
        return re.match(self._beginnings[kind], _head(path)) is not None


def _is_shard(path: Path) -> bool:
    return re.search(rb'"shard":\s*\[', _head(path)) is not None


def _may_be_saved_run(path: Path, runs: Sequence[Path]) -> bool:
    """Whether `report --json FILE` may have taken its first input for the output's name."""
    return _is_shard(path) or all(_is_run(run) and not _is_shard(run) for run in runs)


def _is_run(path: Path) -> bool:
    return re.match(_OF_A_RUN["json"], _head(path)) is not None


def _head(path: Path) -> bytes:
    """Empty for what is no readable file. A pipe is left unread."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_HEAD)
    return b""


def _same(path: Path, others: Iterable[Path]) -> Path | None:
    """The first of them that is the same file, by whatever name or link."""
    for other in others:
        with suppress(OSError, ValueError):
            if os.path.realpath(path) == os.path.realpath(other) or path.samefile(other):
                return other
    return None


def _split(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]
