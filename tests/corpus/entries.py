"""Reads the corpus. README.md describes the keys of an entry."""

from pathlib import Path

import msgspec
import tomlkit

HERE = Path(__file__).resolve().parent


class Found(msgspec.Struct, forbid_unknown_fields=True):
    """The finding whose reproducer shows the very fault."""

    clause: str
    case: str
    signature: str


class Bug(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    link: str
    framework: str
    buggy: list[str]
    fixed: list[str] | None = None
    adapter: str = ""
    found: Found | None = None
    missed: str = ""
    first_try: bool | None = None

    def __post_init__(self):
        if bool(self.found) == bool(self.missed):
            raise ValueError(f"{self.name} needs one of `found` and `missed`")

    @property
    def script(self):
        return HERE / "bugs" / f"{self.name}.py"


def bugs():
    return [
        msgspec.convert({"name": path.stem, **tomlkit.parse(path.read_text("utf-8")).unwrap()}, Bug)
        for path in sorted(HERE.glob("bugs/*.toml"))
    ]
