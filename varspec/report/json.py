"""The JSON report."""

from __future__ import annotations

from typing import Any

import msgspec

from varspec.results import Report


def render(report: Report) -> bytes:
    try:
        encoded = msgspec.json.encode(report)
    except UnicodeEncodeError:
        encoded = msgspec.json.encode(_without_surrogates(msgspec.to_builtins(report)))
    return msgspec.json.format(encoded, indent=1) + b"\n"


def _without_surrogates(data: Any) -> Any:
    """Python gives the undecodable bytes of a path or message as these; UTF-8 has none."""
    if isinstance(data, str):
        return data.encode("utf-8", "backslashreplace").decode()
    if isinstance(data, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [_without_surrogates(item) for item in data]
    return data
