"""Says in a sentence what went wrong, where a finding's symptom names the check that failed."""

from __future__ import annotations

import re
from functools import cache
from importlib import resources

import tomlkit

_CALL = re.compile(
    r"(?P<route>[\w.]+|\w+ the mode) (?P<outcome>is refused|raises \w+|crashes|hangs)"
)
_ABOUT_THE_CALL = ("the call succeeds", "the process survives")
"""The call and its outcome say all that these labels do."""


@cache
def tables() -> dict[str, dict[str, str]]:
    text = resources.files("varspec.conformance").joinpath("wording.toml").read_text("utf-8")
    return tomlkit.parse(text).unwrap()


@cache
def sentence(symptom: str) -> str:
    """With no full stop. The symptom itself, if this release of the suite has no such check."""
    label, _, difference = symptom.rpartition(": ")
    check, suffixes = split_label(label)
    if check not in tables()["checks"]:
        return symptom
    detail = _call(difference)
    if detail and check in _ABOUT_THE_CALL:
        return detail[0].upper() + detail[1:]
    circumstances = [tables()["circumstances"].get(suffix, suffix) for suffix in suffixes]
    wrong = tables()["checks"][check]
    if not detail and difference not in wrong:
        detail = tables()["differences"].get(difference, "")
    text = ", ".join([wrong, *circumstances])
    return f"{text}: {detail}" if detail else text


def split_label(label: str) -> tuple[str, list[str]]:
    """`it stays (gradient), other shape` is the check `it stays`, with two suffixes."""
    if label in tables()["checks"]:
        return label, []
    if part := re.fullmatch(r"(.*) \((\w+)\)", label) or re.fullmatch(r"(.*), (.*)", label):
        check, suffixes = split_label(part[1])
        return check, [*suffixes, part[2]]
    return label, []


def _call(difference: str) -> str:
    """What a call did, if that is the difference."""
    if not (call := _CALL.fullmatch(difference)):
        return ""
    route, outcome = call["route"], call["outcome"]
    operation, _, variant = route.partition(".")
    if doing := tables()["calls"].get(operation):
        return f"{doing} by `{variant}` {outcome}" if variant else f"{doing} {outcome}"
    return f"{route} {outcome}" if " " in route else f"`{route.lstrip('_')}` {outcome}"
