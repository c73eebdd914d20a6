"""Chapter 9, continued: saving, and checkpoints as files."""

from __future__ import annotations

import pathlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, Unsupported, equal, law, same

from .support import given, then
from .support.axes import also_frozen, is_plain
from .support.checkpoints import (
    FILES,
    attempt_restore,
    files_in,
    have_changed,
    media,
    temporary_folder,
    transfer,
)
from .support.examples import ORDINARY, VALUES, Sample
from .support.given import MODULES
from .support.values import ramp


def _updates(case: Case) -> list[Route | None]:
    """How the module gets its values, if it was saved once before with others."""
    return [None, *(case.routes("load") if is_plain(case) else [])]


@law(
    "load.round-trip",
    needs=MODULES,
    device=EACH,
    through=media,
    dtype=EACH,
    flag=also_frozen,
    updated=_updates,
    x=VALUES,
)
def test_round_trip(fw: Recorder, through: str, updated: Route | None, x: Sample) -> None:
    case = fw.case
    is_further_format = through == "file" and case.route("save") is not case.first_route("save")
    is_varied = updated or "flag" in case.axes or case.device != case.backend.devices[0]
    if is_varied and case.substitute and case.substitute.operation.name in FILES:
        raise Unsupported("files are slow, so further routes meet each dtype and example once")
    fresh = given.module(fw, a=x.other, b=x.values)
    if updated is None:
        saved = given.module(fw, a=x.values, b=x.other)
    else:
        saved = given.module(fw, a=x.other, b=x.values)
        with fw.setup():
            transfer(fw, through, saved, fresh)
            fw.via(updated, saved, given.arrays(fw, a=x.values, b=x.other))
    if is_further_format:
        with temporary_folder(fw) as folder:
            if fw.attempt.save(saved, folder) is None:  # `load.format` records that.
                return
            fw.restore(fresh, folder)
    else:
        transfer(fw, through, saved, fresh)
    then.members_are(fw, "the values come back bit for bit", fresh, a=x.values, b=x.other)
    then.members_are(fw, "saving changes nothing", saved, a=x.values)


def _truncate(folder: str) -> None:
    for file in pathlib.Path(folder).rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


@law("load.truncated-file", needs=[*FILES, *MODULES], x=ORDINARY)
def test_truncated_file(fw: Recorder, x: Sample) -> None:
    module = given.module(fw, a=x.other, b=x.other)
    with temporary_folder(fw) as folder:
        with fw.setup():
            fw.save(given.module(fw, a=x.values, b=x.values), folder)
            fw.call(_truncate, folder)
        restored = fw.attempt.restore(module, folder)
    if restored is not None:
        fw.fail("a truncated file is refused", "accepted", "a refusal", "no exception")
    then.members_are(fw, "it changes no parameter", module, a=x.other, b=x.other)


def _flip(folder: str, values: Values, back: int) -> bool:
    """Flip a bit, so many bytes before the values, and say whether it is one of theirs."""
    files = {f: f.read_bytes() for f in sorted(pathlib.Path(folder).rglob("*")) if f.is_file()}
    mark = values.tobytes()[1:24]  # Without the first byte, so that a second flip undoes the first.
    file = max(files, key=lambda f: (mark in files[f], len(files[f])))
    content = bytearray(files[file])
    found = content.find(mark)  # Compressed values lie somewhere around the middle.
    content[max(0, (found - 1 if found >= 0 else len(content) // 2) - back)] ^= 2
    file.write_bytes(content)
    return found >= 0 and back == 0


def _large_shape(case: Case) -> tuple[int, ...]:
    return case.backend.storage.padded((2, 3) if case.backend.shapes else (64, 64))


def _counting(shape: tuple[int, int], start: int) -> Any:
    return np.arange(start, start + shape[0] * shape[1], dtype="float32").reshape(shape)


def _damaged_restores(fw: Recorder, places: Iterable[int]) -> int | None:
    """The first place at which a flipped bit goes unnoticed, which is a finding."""
    # Large, since a reader may compare a checksum only if its buffer reaches the array's end.
    shape = _large_shape(fw.case)
    with fw.setup():
        values, other = (fw.observe(_counting, shape, start) for start in (1, 2))
        module = given.module(fw, w=other)
    # What may be refused is attempted; nothing else is judged here.
    with fw.setup(), temporary_folder(fw) as folder:
        fw.save(given.module(fw, w=values), folder)
        for back in places:
            hit_values = fw.observe(_flip, folder, values, back)
            if fw.attempt.restore(module, folder) is not None:
                if fw.sees(equal(hit_values, True)):
                    # Not read: a lazy reader that meets the damage may give any memory at all.
                    fw.fail("damaged values are refused", "accepted", "a refusal", "no exception")
                    return back
                loaded = then.value(fw, fw.member(module, "w"))
                if loaded is None or not fw.sees(same(loaded, values)):
                    fw.fail(
                        "a damaged header does no harm", "accepted", "a refusal", "other values"
                    )
                    return back
            fw.call(_flip, folder, values, back)
    return None


@law("load.damaged-file", needs=[*FILES, *MODULES])
def test_damaged_file(fw: Recorder) -> None:
    if fw.case.backend.storage.lossy:
        raise Unsupported("rounded values cannot be told from a header in the file")
    # The values come first, so a format with no checksum is never given a damaged header. The
    # search is made aside, to keep the reproducer to one flip.
    back = _damaged_restores(fw.aside(), range(129))
    _damaged_restores(fw, [back or 0])


SIMILAR_NAMES = {
    "suffix": ("w", "w.npy"),
    "case": ("w", "W"),
    "separator": ("a/b", "a_b"),
    "prefix": ("a", "a/b"),
}


@law(
    "load.similar-names",
    needs=[*FILES, *MODULES],
    names=tuple(SIMILAR_NAMES),
    x=ORDINARY,
)
def test_similar_names(fw: Recorder, names: str, x: Sample) -> None:
    members = dict(zip(SIMILAR_NAMES[names], (x.values, x.other), strict=True))
    saved = fw.attempt.module({key: given.variable(fw, each) for key, each in members.items()})
    if saved is None:
        return
    fresh = given.module(fw, **dict.fromkeys(members, ramp(x.shape, start=40)))
    with temporary_folder(fw) as folder:
        if fw.attempt.save(saved, folder) is None or fw.attempt.restore(fresh, folder) is None:
            return
    then.members_are(fw, "each parameter gets its own values back", fresh, **members)


@law(
    "load.file-keys",
    needs=["save", *MODULES],
    restore=EACH,
    key=("missing", "unexpected"),
    x=ORDINARY,
)
def test_file_keys(fw: Recorder, restore: Route, key: str, x: Sample) -> None:
    entries, members = ("a", "ab") if key == "missing" else ("ab", "a")
    saved = given.module(fw, **dict.fromkeys(entries, x.values))
    module = given.module(fw, **dict.fromkeys(members, x.other))
    is_accepted = attempt_restore(fw, restore, saved, module)
    if key == "missing":
        then.members_are(fw, "a parameter with no entry stays", module, b=x.other)
    if not is_accepted:
        fw.choose("refused")
    elif fw.sees(same(fw.read(fw.member(module, "a")), x.other)):
        fw.choose("nothing")
    else:
        then.members_are(fw, "the keys that match are loaded", module, a=x.values)
        fw.choose("partial")


@law(
    "load.save-again",
    needs=["restore", *MODULES],
    save=EACH,
    second=("same-keys", "fewer-keys", "just-restored"),
    x=ORDINARY,
)
def test_save_again(fw: Recorder, second: str, x: Sample) -> None:
    blank = ramp(x.shape, start=40)
    old = {"a": x.values, "b": x.other}
    new = {
        "same-keys": {"a": x.other, "b": x.values},
        "fewer-keys": {"a": x.other},
        "just-restored": old,
    }[second]
    with temporary_folder(fw) as folder:
        with fw.setup():
            fw.save(given.module(fw, **old), folder)
            if second == "just-restored":  # A lazy reader has yet to read what it now overwrites.
                fw.restore(module := given.module(fw, a=blank, b=blank), folder)
            else:
                module = given.module(fw, **new)
        is_accepted = fw.attempt.save(module, folder) is not None
        held = new if is_accepted else old
        fw.restore(fresh := given.module(fw, **dict.fromkeys(held, blank)), folder)
        then.members_are(fw, "the files hold the last save that was accepted", fresh, **held)
        then.members_are(fw, "saving changes nothing", module, **new)
    fw.choose("replaced" if is_accepted else "refused")


@law("load.leaves-files", needs=["save", *MODULES], restore=EACH, x=ORDINARY)
def test_leaves_files(fw: Recorder, x: Sample) -> None:
    module = given.module(fw, w=x.other)
    with temporary_folder(fw) as folder:
        with fw.setup():
            fw.save(given.module(fw, w=x.values), folder)
            before = fw.call(files_in, folder)
            fw.restore(module, folder)
            if fw.has("write"):
                fw.read(fw.write(fw.member(module, "w"), given.array(fw, x.other)))
        has_changed = fw.observe(have_changed, folder, before)
    fw.check("the files stay as they were", equal(has_changed, False))


def _zero(folder: str) -> None:
    for file in filter(pathlib.Path.is_file, pathlib.Path(folder).rglob("*")):
        with file.open("r+b") as stream:  # In place, as `cp` would, and with no change of size.
            stream.write(bytes(file.stat().st_size))


@law("load.outlives-files", needs=["save", *MODULES], restore=EACH)
def test_outlives_files(fw: Recorder) -> None:
    shape = _large_shape(fw.case)  # Larger than a reader's buffer.
    with fw.setup():
        values, other = (fw.observe(_counting, shape, start) for start in (1, 2))
        module = given.module(fw, w=other)
    with temporary_folder(fw) as folder:
        with fw.setup():
            fw.save(given.module(fw, w=values), folder)
            fw.restore(module, folder)
            fw.call(_zero, folder)
        loaded = then.value(fw, fw.member(module, "w"))
        if loaded is None or not fw.sees(same(loaded, values)):  # It may be any memory at all.
            fw.fail("the values outlive the files", "lost", "the saved values", "other values")
