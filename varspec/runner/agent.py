"""The far end of a `--tx` gateway. It is the parent of that gateway's workers and retries."""

from __future__ import annotations

import os
import threading
import time
import typing
from contextlib import closing, suppress
from typing import Any

from varspec.errors import VarspecError
from varspec.runner.plan import decode, encode
from varspec.runner.seal import sealed
from varspec.runner.site import Here


def serve(channel: Any) -> None:
    """Take calls of a `Site`'s methods until the controller hangs up, or is lost."""
    folder = os.getcwd()
    with sealed(folder) as scratch, closing(Here(scratch)) as site, suppress(EOFError):
        channel.send(encode((folder, time.time())))
        for request in channel:  # in threads, so that a long retry does not hide a hang-up
            threading.Thread(target=_answer, args=(site, *request), daemon=True).start()


def _answer(site: Here, reply: Any, name: str, text: str) -> None:
    method = getattr(site, name)
    kinds = typing.get_type_hints(method)
    try:
        arguments = {key: decode(value, kinds[key]) for key, value in decode(text, dict).items()}
        answer = ("", encode(method(**arguments)))
    except Exception as error:
        answer = (str(error) if isinstance(error, VarspecError) else repr(error), "")
    with suppress(OSError):
        reply.send(encode(answer))
