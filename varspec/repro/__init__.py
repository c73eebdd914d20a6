"""Prints a trace as a script in the framework's own API.

`slicing` picks the events. `body` writes each, with code from `inlining` and `guards`, and `layout`
nests the statements. `preamble` adds what they use, and `symbols` then chooses the names.
"""

from collections.abc import Sequence

from varspec.protocol.backend import Backend
from varspec.repro.body import Body
from varspec.repro.layout import lay_out
from varspec.repro.operands import SET_UP
from varspec.repro.preamble import (
    globals_in,
    preamble,
    sibling_path,
    tidy_imports,
    with_dependencies,
)
from varspec.repro.slicing import leaves, relevant
from varspec.repro.symbols import DEFINITIONS, give_names
from varspec.trace import Call, Event, Lambda, SetUp

__all__ = ["reproducer"]


def reproducer(
    events: Sequence[Event], backend: Backend, title: str, later: Sequence[Event] = ()
) -> str:
    """A script that fails as the last event did, and exits 0 after any legal fix.

    `later` is what followed the failure. Observations that were made for it are left out.
    """
    try:
        code = _script(relevant(events, later, is_lazy="defer" in backend.routes), backend)
    except Exception as error:  # a finding must not be lost for want of its reproducer
        code = _apology(events, error)
    # Python would take `coding:` in a first comment for the file's encoding.
    if backend.adapter.backend:
        title = f"{title} (on the {backend.adapter.backend} backend)"
    heading = " ".join(title.split()).replace("coding:", "coding :").replace("coding=", "coding =")
    return f"# {heading}\n{code}\n"


def _script(events: Sequence[Event], backend: Backend) -> str:
    body, set_up, text = _parts(events, backend)
    starts = (n for n, event in enumerate(events) if SetUp in map(type, leaves(event)))
    if (start := next(starts, None)) is not None:
        # Another Python needs what made the objects so far, and none of the objects.
        _, so_far, _ = _parts(events[:start], backend)
        text = f"{SET_UP} = {_quoted(so_far)}\n{text}"
    return tidy_imports(give_names(sibling_path(set_up) + set_up + text, body.inner_names))


def _parts(events: Sequence[Event], backend: Backend) -> tuple[Body, str, str]:
    """The body, the text that has to come before it, and its own text."""
    body = Body(events, [route.method for route in backend.routes.get("settle", ())])
    devices, text = "", lay_out(body.statements)
    for route in reversed(backend.routes.get("add_devices", ())):
        code = body.code_of(route.method)
        is_needed = _uses_second_device(body, backend) or _lays_out(events)
        if code and (is_needed or _share_state(code, devices + text)):
            devices = f"{code}\n{devices}"
    adapter: type = type(backend.adapter)
    return body, preamble(adapter, globals_in(devices + text)) + devices, text


def _quoted(code: str) -> str:
    escaped = code.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return f'"""\n{escaped}"""'


def _uses_second_device(body: Body, backend: Backend) -> bool:
    sources = " ".join(value.source for value in body.given if type(value) is Lambda)
    texts = {value for value in body.given if type(value) is str}
    return any(device in texts or device in sources for device in backend.found_devices[1:])


def _lays_out(events: Sequence[Event]) -> bool:
    """Whether a variable is given a layout, which may span devices that no argument names."""
    return any(type(e) is Call and e.name.startswith("lay_out") for e in events)


def _share_state(one: str, other: str) -> bool:
    """Whether both pieces of code reach a variable of the adapter, which one may have to set."""
    own = {name for name in with_dependencies(globals_in(one)) if not DEFINITIONS[name].is_import}
    return bool(own) and not own.isdisjoint(with_dependencies(globals_in(other)))


def _apology(events: Sequence[Event], error: Exception) -> str:
    calls = ", ".join(event.name for event in events if isinstance(event, Call))
    reason = f"no script could be printed: {error}"
    return f"# The calls were: {calls}\nraise NotImplementedError({reason!r})"
