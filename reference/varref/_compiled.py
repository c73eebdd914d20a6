"""Compiled functions: the Python body runs once, on tracers, and each call replays its tape."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from . import _devices
from ._errors import ArgumentError, TraceError
from ._lock import lock
from ._modes import ambient, setting
from ._module import Module
from ._operand import Operand
from ._rules import Rule
from ._tracing import Instruction, tracing
from ._variable import Variable, check_variable, commit


def _substituted(replace: Callable[["Tracer"], Any], x: Any) -> Any:
    """The same lists, tuples and dicts, with each tracer replaced."""
    if type(x) in (list, tuple):
        return type(x)(_substituted(replace, item) for item in x)
    if type(x) is dict:
        return {key: _substituted(replace, item) for key, item in x.items()}
    return replace(x) if isinstance(x, Tracer) else x


def _checked(tracer: "Tracer") -> "Tracer":
    if tracer._tape is not tracing.tape:
        raise TraceError("A tracer has left its compiled function; return it from there instead.")
    return tracer


def _record(function: Callable[..., Any], *operands: Any) -> "Tracer":
    operands, tape = _substituted(_checked, operands), tracing.tape
    assert tape is not None, "a tracer is among the operands, and is on this tape"
    result = Tracer(tape)
    tape.append(Instruction(function, operands, result, ambient.recording))
    return result


def _method(name: str) -> Callable[..., "Tracer"]:
    return lambda self, *arguments, **options: _record(_call, self, name, arguments, options)


def _attribute(name: str) -> Any:
    read, write = _method("__getattribute__"), _method("__setattr__")

    def setter(self: "Tracer", value: Any) -> None:
        write(self, name, value)

    return property(lambda self: read(self, name), setter)


def _call(variable: Any, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    check_variable("argument", variable)
    return getattr(variable, name)(*arguments, **options)


def _member(module: Any, name: str) -> Any:
    if not isinstance(module, Module):
        raise TraceError(f"attribute={name!r} cannot be traced; use it outside the function.")
    return getattr(module, name)


def _computed(rule: Rule, *operands: Any) -> Any:
    """Arrays alone give an array, as they do outside a compiled function."""
    result = Variable._apply(rule, operands)
    return result if any(isinstance(x, Variable) for x in operands) else result.array


class Tracer(Operand["Tracer"]):
    """Stands for an argument or a result. It knows nothing of it, so one tape serves any call."""

    __slots__ = ("_tape",)
    _defers = True

    def __init__(self, tape: list[Instruction]) -> None:
        self._tape = tape

    @classmethod
    def _apply(cls, rule: Rule, operands: tuple[Any, ...]) -> "Tracer":
        return _record(_computed, rule, *operands)

    assign, rebind, copydata = map(_method, ("assign", "rebind", "copydata"))
    move, cast, to, detach = map(_method, ("move", "cast", "to", "detach"))
    backward, clear_grad, zero_grad = map(_method, ("backward", "clear_grad", "zero_grad"))
    __iadd__, __isub__ = map(_method, ("__iadd__", "__isub__"))
    __imul__, __itruediv__ = map(_method, ("__imul__", "__itruediv__"))
    array, grad, requires_grad = map(_attribute, ("array", "grad", "requires_grad"))

    def __getattr__(self, name: str) -> "Tracer":
        """The member of a module."""
        if name.startswith("_"):  # Python and NumPy look for their protocols in this way.
            raise AttributeError(name)
        return _record(_member, self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(type(self), name):
            raise TraceError(f"attribute={name!r} cannot be set while tracing; assign() to it.")
        super().__setattr__(name, value)

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TraceError("A tracer cannot be called; call this outside the compiled function.")

    def __bool__(self) -> NoReturn:
        raise TraceError("A tracer has no truth value; branch outside the compiled function.")

    def __reduce__(self) -> NoReturn:
        raise TraceError("A tracer cannot be copied or pickled; call to() for a copy.")


class _Program(NamedTuple):
    parameters: list[Tracer]
    tape: list[Instruction]
    results: Any


def _traced(function: Callable[..., Any], count: int) -> _Program:
    tape: list[Instruction] = []
    parameters = [Tracer(tape) for _ in range(count)]
    with setting("tape", tape):
        return _Program(parameters, tape, _substituted(_checked, function(*parameters)))


def _replayed(program: _Program, arguments: tuple[Any, ...]) -> Any:
    values = dict(zip(program.parameters, arguments, strict=True))
    for function, operands, result, recording, _ in program.tape:
        with setting("recording", recording):
            values[result] = function(*_substituted(values.__getitem__, operands))
    return _substituted(values.__getitem__, program.results)


def _variables_in(argument: Any) -> list[Variable]:
    if isinstance(argument, Module):
        return list(argument._members().values())
    if isinstance(argument, Variable):
        return [argument]
    _devices.device_of(argument)  # Refuses what is no array.
    return []


def compile(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that does what `function` does, without running it again.

    It takes variables, modules and arrays. A call that is refused halfway leaves them as they were.
    """
    if not callable(function):
        raise ArgumentError(f"function={function!r} cannot be called; pass a function.")
    programs: dict[tuple[int, bool], _Program] = {}

    def compiled(*arguments: Any) -> Any:
        if tracing.tape is not None:  # Its steps go onto the tape of the function that calls it.
            return function(*arguments)
        variables = [v for argument in arguments for v in _variables_in(argument)]
        if (key := (len(arguments), ambient.recording)) not in programs:
            programs[key] = _traced(function, len(arguments))
        with lock:
            before = {v: v._state for v in variables}
            restorers = [step.remember() for step in programs[key].tape if step.remember]
            try:
                return _replayed(programs[key], arguments)
            except BaseException:
                commit(before)
                for restore in restorers:
                    restore()
                raise

    return compiled


def repeat(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    """A compiled loop. Each turn passes its result to the next, in place of the last argument."""
    if not isinstance(count, int) or count < 0:
        raise ArgumentError(f"count={count!r} is no number of turns; pass 0 or more.")

    def loop(*arguments: Any) -> Any:
        *state, carried = arguments
        for _ in range(count):
            carried = function(*state, carried)
        return carried

    return compile(loop)
