"""A baseline's file, in the encoding and with the line ends that an editor gave it."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from tomlkit.exceptions import ParseError, TOMLKitError

from varspec.errors import SetupError
from varspec.gate.document import Document

_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",  # what `>` writes in Windows PowerShell
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}
_CONFLICT = re.compile(r"^(<{7}|={7}|>{7}|\|{7})( |$)", re.M)


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    """With `\\n` for line ends."""
    mark: bytes = b""
    newline: str = "\n"

    @classmethod
    def read(cls, path: Path) -> Source:
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            raise SetupError(
                f"{path}: no such baseline: check the path, or create it with --update-baseline"
            ) from None
        except OSError as error:
            raise SetupError(f"{path}: {error.strerror}: name a readable TOML file") from None
        mark = next(mark for mark in _ENCODINGS if data.startswith(mark))
        try:
            text = data.removeprefix(mark).decode(_ENCODINGS[mark])
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise SetupError(f"{path}:{line}: this is not UTF-8: save the file as UTF-8") from None
        newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        return cls(path, text.replace("\r\n", "\n"), mark, newline)

    def encode(self, text: str) -> bytes:
        return self.mark + text.replace("\n", self.newline).encode(_ENCODINGS[self.mark], "replace")

    def error(self, line: int, message: str) -> SetupError:
        return SetupError(f"{self.path}:{line}: {message}")

    def document(self) -> Document:
        try:
            tomlkit.parse(self.text)
        except TOMLKitError as error:
            raise self._syntax_error(error) from None
        return Document(self.text)

    def _syntax_error(self, error: TOMLKitError) -> SetupError:
        if conflict := _CONFLICT.search(self.text):
            return self.error(
                self.text.count("\n", 0, conflict.start()) + 1,
                "a merge conflict is unresolved: keep either side, then run --update-baseline",
            )
        cause = re.sub(r"\.? at line \d+ col \d+$|\.$", "", str(error))
        line = error.line if isinstance(error, ParseError) else 1
        if "already exists" in cause:
            line = self._repeated_line(cause)
        return self.error(line, f"this is not valid TOML ({cause}): correct the line")

    def _repeated_line(self, cause: str) -> int:
        """tomlkit gives a repeated key no line, or a later one."""
        lines = self.text.splitlines(keepends=True)
        for count in range(1, len(lines)):
            try:
                tomlkit.parse("".join(lines[:count]))
            except TOMLKitError as error:
                if str(error).startswith(cause):
                    return count
        return len(lines)
