"""Whose fault an exception is, and whether it was meant."""

from __future__ import annotations

import dis
import inspect
import re
import sys
from types import ModuleType, TracebackType

from varspec.errors import AdapterError, cause_of
from varspec.protocol.adapter import DTYPES, Adapter
from varspec.protocol.routes import Route

_READ_ONLY = re.compile(r"has no setter|can't set attribute|not writable|read-?only")
_KEYWORD = re.compile(r"unexpected keyword argument '(\w+)'")
_ATTRIBUTE_HOOKS = ("__getattr__", "__setattr__")
_RAISE = dis.opmap["RAISE_VARARGS"]


def require_ordinary(error: BaseException) -> None:
    """Raise unless the exception is one with which a framework may fail or refuse a call."""
    # A skip would pass for a refusal, or take the whole test out of a host's run.
    if isinstance(error, _test_outcomes()):
        raise AdapterError(
            f"a route tried to end its test ({describe(error)}): "
            "mark it with @only, or leave it out"
        ) from None
    if not isinstance(error, Exception | SystemExit):
        raise error


def _test_outcomes() -> tuple[type[BaseException], ...]:
    """Only a module that is loaded can have raised one, and a retry does without both."""
    outcomes = []
    if pytest := sys.modules.get("pytest"):
        outcomes += [pytest.skip.Exception, pytest.fail.Exception, pytest.exit.Exception]
    if unittest := sys.modules.get("unittest"):
        outcomes.append(unittest.SkipTest)
    return tuple(outcomes)


def is_accident(error: BaseException) -> bool:
    """Whether a refusal looks like code that fell over, and not like a check."""
    last = _innermost(error)
    explicit = _is_explicit(last)
    if isinstance(error, AttributeError):
        in_fallback = last.tb_frame.f_code.co_name == "__getattr__"
        return not (explicit and not in_fallback) and not _READ_ONLY.search(str(error))
    if isinstance(error, TypeError):
        return not explicit and "NoneType" in str(error)
    return isinstance(error, NameError | RecursionError) and not explicit


def is_adapter_mistake(error: BaseException, route: Route, *, call_was_valid: bool) -> bool:
    """Whether the adapter's own line is at fault.

    An extension module has no frames, so its refusals also end on that line. A TypeError there is
    therefore a mistake only when the call was the route's control.
    """
    last = _origin(error)
    if last.tb_frame.f_code.co_filename not in route.files:
        return False
    if _is_explicit(last) or _is_misspelling(error):
        return True
    if "pickle" in str(error):  # the object's fault, though it ends on the caller's line
        return False
    return call_was_valid and isinstance(error, AttributeError | TypeError | KeyError)


def ends_in(error: BaseException, route: Route) -> bool:
    """Whether it would be the mistake of this very route, had the call been valid."""
    is_own = _origin(error).tb_frame.f_code is inspect.unwrap(route.method).__code__
    return is_own and is_adapter_mistake(error, route, call_was_valid=True)


def adapter_line(error: BaseException) -> str:
    last = _origin(error)
    return f"{last.tb_frame.f_code.co_filename}:{last.tb_lineno}"


def describe(error: BaseException) -> str:
    """The exception on one line, with its cause."""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:200]}".removesuffix(": ") + cause_of(error)


def _is_misspelling(error: BaseException) -> bool:
    """Whether a name was not found, where no state of a variable could explain that."""
    if isinstance(error, AttributeError):
        return isinstance(error.obj, ModuleType | Adapter)
    if isinstance(error, KeyError):
        return any(isinstance(key, str) and key in DTYPES for key in error.args)
    return isinstance(error, NameError | ImportError)


def _origin(error: BaseException) -> TracebackType:
    """The innermost frame, but for those that only passed on a name that their caller wrote."""
    frames = [error.__traceback__]
    while frames[-1] is not None:
        frames.append(frames[-1].tb_next)
    inside_out = [frame for frame in reversed(frames) if frame is not None]
    if isinstance(error, AttributeError):
        return next(f for f in inside_out if f.tb_frame.f_code.co_name not in _ATTRIBUTE_HOOKS)
    if isinstance(error, TypeError) and (keyword := _KEYWORD.search(str(error))):
        return next((f for f in inside_out if _spells(f, keyword[1])), inside_out[0])
    return inside_out[0]


def _spells(traceback: TracebackType, keyword: str) -> bool:
    # The names of a call's keywords are compiled to one tuple, or else to a string each.
    constants = traceback.tb_frame.f_code.co_consts
    return any(keyword in (c if isinstance(c, tuple) else (c,)) for c in constants)


def _innermost(error: BaseException) -> TracebackType:
    traceback = error.__traceback__
    assert traceback is not None
    while traceback.tb_next is not None:
        traceback = traceback.tb_next
    return traceback


def _is_explicit(traceback: TracebackType) -> bool:
    # Cython invents frames for its tracebacks, and those have no bytecode.
    code = traceback.tb_frame.f_code.co_code
    return 0 <= traceback.tb_lasti < len(code) and code[traceback.tb_lasti] == _RAISE
