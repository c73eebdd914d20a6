"""What surrounds a call, so that a script ends with status 0 once it leaves the recorded path."""

from __future__ import annotations

import re

from varspec.repro.layout import indent
from varspec.repro.symbols import imported, symbol
from varspec.trace import Accident, Call, Event, Mode

HANG_SECONDS = 30
LEAVE = "raise SystemExit"
SUPPRESS = f"{imported('contextlib')}.suppress(Exception)"

_FAULTHANDLER = imported("faulthandler")
_ERROR = symbol("error", 0, "e")
# Addresses, and the place where the stack ran out, differ from one process to the next.
_UNSTABLE = re.compile(r"0x[0-9a-fA-F]+|\n|(?<=recursion depth exceeded).+")


def guard(call: Call, following: Event | None) -> str:
    """What follows the call in a `try` statement. Nothing if it needs none."""
    caught = "(Exception, SystemExit)" if call.raised == "SystemExit" else "Exception"
    if isinstance(following, Accident):
        return f"except {caught} as {_ERROR}:\n{_reraise(following, call)}"
    if call.raised is None:
        may_refuse = call.mode is Mode.ATTEMPT
        return f"except Exception: {LEAVE}  # a refusal is fine" if may_refuse else ""
    if following is None:
        exits = call.raised == "SystemExit"  # with status 0, perhaps
        return "except SystemExit: raise AssertionError('the call exits')" if exits else ""
    if call.mode is not Mode.ATTEMPT:
        return f"except {caught}: pass  # another finding"
    return f"except {caught}: pass\nelse: {LEAVE}  # to accept it is fine"


def attempt(code: str, handlers: str) -> str:
    """On as few lines as Python allows, so that the guards do not drown the calls."""
    block = f"\n{indent(code)}" if "\n" in code else f" {code}"
    return f"try:{block}\n{handlers}"


def watchdog() -> str:
    """A trace does not tell a hang from a crash. This ends one even if it holds the GIL."""
    return f"{_FAULTHANDLER}.dump_traceback_later({HANG_SECONDS}, exit=True)  # in case it hangs"


def _reraise(accident: Accident, call: Call) -> str:
    stable = max(_UNSTABLE.split(accident.message), key=len)
    if not stable:
        test = f"type({_ERROR}).__name__ == {call.raised!r}"
    elif stable == accident.message:
        test = f"str({_ERROR}) == {stable!r}"
    else:
        test = f"{stable!r} in str({_ERROR})"
    return indent(f"if {test}: raise")
