"""The one way in which a test reaches the framework and judges it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from varspec.errors import AdapterError
from varspec.protocol.adapter import DTYPES, FLOATS
from varspec.protocol.routes import Route
from varspec.protocol.signatures import OPERATIONS
from varspec.testing import blame, differences, rounding, substitutes
from varspec.testing.cases import Case, Unsupported
from varspec.testing.conditions import plain
from varspec.trace import (
    Accident,
    Branch,
    Call,
    Check,
    Condition,
    Cost,
    Enter,
    Event,
    Exit,
    Lambda,
    Mode,
    Ref,
    Release,
    Seen,
    leaves_of,
    map_leaves,
    private_copy,
)

FILL = 1.5
"""The constant initializer's value where a test names none."""

_LITERALS = (type(None), bool, int, float, complex, str, bytes, slice, type(...), np.generic)


class Blocked(Exception):
    """The example's set-up failed, which another clause judges."""


class LeftOut(Exception):
    """The next call is known to end the process, so the example goes no further."""


class Stopped(Exception):
    """A call that had to succeed did not. The failure is recorded; the test cannot go on."""


@dataclass(frozen=True, slots=True)
class Failure:
    symptom: str
    expected: Any
    observed: Any
    end: int
    """How many events lead up to it, its own included."""
    example_class: str | None


class Caller:
    """Calls operations by name, as `fw.write(v, array)`, each by the case's route."""

    def __init__(self, fw: Recorder, mode: Mode | None, threaded: bool = False) -> None:
        self._fw, self._mode, self._threaded = fw, mode, threaded

    if TYPE_CHECKING:  # each is an `_Operation`

        def __getattr__(self, operation: str) -> Callable[..., Any]: ...

    def via(self, route: Route, /, *args: Any, **options: Any) -> Any:
        """Call one route. Options that the test leaves out are filled in from the case."""
        fw, operation = self._fw, route.operation
        case, name = fw.case, operation.name
        if route is case.substitute:
            substitutes.require_applicable(case, args, options, fw.events)
        if route.name != "default" and operation.types[:1] == ("Module",):
            substitutes.require_own_module(case.backend, route, args[0], fw.events)
        if name == "array" and case.backend.storage.is_limited:
            _require_holdable(args[0], case)
        if options or route.options:
            options = _complete(route, options, case)
        if name in ("read", "to_numpy") and _is_narrow(args[0], case):
            if (widened := self.call(case.backend.adapter.widen, args[0])) is None:
                return None
            args = (widened,)
        case.called.add(route)
        mode = self._mode or fw._default_mode
        call = Call(route.id, route.method, args, options, mode, self._threaded, operation.cost)
        value = fw._perform(call, route)
        if call.raised is None:
            call.result = _wrap(route, value)
            reads = operation.reads
            if reads in ("dtype", "device") and _is_undeclared(route, value, case):
                fw.raised.append((route, mode))
            if reads == "value" and operation.group == "Listings" and case.backend.storage.lossy:
                return rounding.identified(fw, call.result)  # type: ignore[arg-type]
        return call.result

    def call(self, function: Callable[..., Any], /, *args: Any, cost: Cost = Cost.ORDINARY) -> Any:
        """Call a plain function on the framework's objects, for an opaque result."""
        return self._plain(function, args, Ref, cost)

    def observe(self, function: Callable[..., Any], /, *args: Any) -> Any:
        """Call a plain function on the framework's objects, for plain data."""
        seen = partial(Seen, what=function.__name__.lstrip("_"))
        return self._plain(function, args, seen, Cost.ORDINARY)

    def _plain(
        self, function: Callable[..., Any], args: tuple[Any, ...], wrap: Any, cost: Cost
    ) -> Any:
        mode = self._mode or self._fw._default_mode
        call = Call(function.__name__, function, args, {}, mode, self._threaded, cost)
        value = self._fw._perform(call, None)
        if call.raised is None:
            call.result = wrap(value)
        return call.result


class _Operation:
    """A descriptor, because a lookup that falls through to `__getattr__` costs more than a call."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, caller: Caller | None, owner: type) -> object:
        if caller is None:
            return self
        return partial(caller.via, caller._fw.case.require(self._name))


for _name in OPERATIONS:
    setattr(Caller, _name, _Operation(_name))


class Recorder(Caller):
    """Runs and records one example. A test's first argument, by custom `fw`.

    A call that raises is a finding. Under `with fw.setup():` it blocks the example instead, and as
    `fw.attempt.OPERATION(...)` it is a refusal and gives None. A failed check ends nothing.
    """

    def __init__(
        self,
        case: Case,
        quarantined: Container[str] = (),
        before_call: Callable[[Sequence[Event]], None] | None = None,
        memo: dict[Any, Any] | None = None,
    ) -> None:
        self._mode, self._threaded = None, False
        self.case = case
        self.memo = {} if memo is None else memo
        """Shared by the examples of one process. It may save work, and never change a result."""
        self.events: list[Event] = []
        self.failures: list[Failure] = []
        self.choice: str | None = None
        self.example_class: str | None = None
        """Set this to class later findings by something other than the example's label."""
        self.raised: list[tuple[Route, Mode]] = []
        """The routes whose controls must hold for this example to count."""
        self.undecided = ""
        """Why a check could be neither passed nor failed. The example then counts as not run."""
        self.last_error: BaseException | None = None
        self._default_mode = Mode.REQUIRED
        self._expected = ("the call succeeds", False)
        self._quarantined = quarantined
        self._before_call = before_call
        self._settle = case.routes("settle") if "settle" in case.backend.every_route else []

    @property
    def _fw(self) -> Recorder:  # type: ignore[override]
        """An attribute would make a cycle, and leave all that an example made to the collector."""
        return self

    @property
    def attempt(self) -> Caller:
        return Caller(self, Mode.ATTEMPT)

    @property
    def in_thread(self) -> Caller:
        return Caller(self, None, threaded=True)

    @property
    def last_refusal(self) -> str:
        """The latest exception, for a message."""
        return "" if self.last_error is None else blame.describe(self.last_error)

    def aside(self, case: Case | None = None) -> Recorder:
        """A recorder for a trial run, whose calls and findings are no part of this example."""
        return Recorder(case or self.case, self._quarantined, self._before_call, self.memo)

    def ignore(self, *observations: Seen | Ref | None) -> None:
        """Let a reproducer leave out those of these observations that its check does not use."""
        self.events.append(Check("", Condition(True, "True", observations)))

    def has(self, *needs: str) -> bool:
        return all(map(self.case.has, needs))

    def at_least(self, version: str) -> bool:
        """Guards a check, and the calls that it needs, that a later version added to a law."""
        return self.case.at_least(version)

    def unwrap(self, v: Ref) -> Ref:
        route = self.case.route("unwrap")
        unwrapped: Ref = v if route is None else self.via(route, v)
        return unwrapped

    def function(self, source: str) -> Lambda:
        """A lambda that may call operations without options, as `lambda v, a: write(v, a)`."""
        routes = [self.case.require(name) for name in _operations_in(source)]
        self.case.called.update(routes)
        return Lambda(source, tuple((route.operation.name, route.method) for route in routes))

    def sees(self, condition: Condition) -> bool:
        """Whether the condition holds, for the test to branch on."""
        judged = self.as_stored(condition)
        if judged is None:  # Neither branch is safe to take.
            raise Unsupported(self.undecided)
        self.events.append(Branch(judged))
        return judged.holds

    def check(self, label: str, condition: Condition) -> None:
        """Demand the condition. The label is part of the finding's signature: keep it stable."""
        if (judged := self.as_stored(condition)) is not None:
            self.events.append(Check(label, judged))
            if not judged.holds:
                difference = differences.refine(judged, self.events, self._stored)
                self._record(label, difference, judged.expected, judged.observed)

    def _stored(self, values: Any) -> Any:
        return rounding.stored(self, values) if self.case.backend.storage.lossy else values

    def as_stored(self, condition: Condition) -> Condition | None:
        """The condition as it applies to the adapter's storage. None if it is `undecided`."""
        if condition.holds or not self.case.backend.storage.lossy:
            return condition
        try:
            return rounding.as_stored(self, condition)
        except rounding.Undecided as doubt:
            self.undecided = str(doubt)
            return None

    def fail(self, label: str, difference: str, expected: Any, observed: Any) -> None:
        """Record a breach that the calls and branches so far have already shown."""
        self.check(label, Condition(False, "False", (), difference, expected, observed))

    def check_deliberate(self, label: str) -> None:
        """Demand that the refusal just seen was a check, and no accident."""
        assert self.last_error is not None
        if blame.is_accident(self.last_error):
            self.events.append(Accident(str(self.last_error)))
            difference = f"accidental {type(self.last_error).__name__}"
            self._record(label, difference, "an error that says what is wrong", self.last_refusal)

    def choose(self, option: str) -> None:
        """Record which option of a CHOICE the framework takes."""
        self.choice = option

    def release(self, ref: Ref) -> None:
        """Drop the reference to an object, which the trace would keep alive."""
        self.events.append(Release(ref))
        ref.value = None

    def setup(self) -> _Setup:
        return _Setup(self)

    @contextmanager
    def expecting(self, label: str, *, refusal: bool = False) -> Iterator[None]:
        """Name the finding for a call in this block that raises, and go on after the block.

        With `refusal`, the signature leaves out the exception's type, which a framework is free
        to change in an error that it raises on purpose.
        """
        outer, self._expected = self._expected, (label, refusal)
        try:
            yield
        except Stopped:
            pass
        finally:
            self._expected = outer

    @contextmanager
    def inside(self, manager: Ref) -> Iterator[None]:
        """Run the block inside one of the framework's context managers."""
        self._guard(Enter(manager), "entering the mode", lambda: manager.value.__enter__())
        try:
            yield
        finally:
            leave = manager.value.__exit__
            self._guard(Exit(), "leaving the mode", lambda: leave(None, None, None))

    def _guard(self, event: Enter | Exit, name: str, action: Callable[[], object]) -> None:
        self.events.append(event)
        try:
            action()
        except BaseException as error:
            blame.require_ordinary(error)
            event.raised = type(error).__name__
            self._on_error(name, error, self._default_mode)

    def _perform(self, call: Call, route: Route | None) -> Any:
        if call.name in self._quarantined:
            raise Blocked(f"not run: {call.name} crashed or hung in other cases")
        self.events.append(call)
        if self._before_call is not None:
            self._before_call(self.events)
        args = []
        for each in call.args:  # A comprehension would cost a frame for every call.
            args.append(each.value if type(each) is Ref else map_leaves(_unwrap, each))
        try:
            if call.threaded:
                with ThreadPoolExecutor(1) as pool:
                    value = pool.submit(call.function, *args, **call.kwargs).result()
            else:
                value = call.function(*args, **call.kwargs)
            for settle in self._settle:
                settle.method()
        except BaseException as error:
            blame.require_ordinary(error)
            call.raised = type(error).__name__
            if route is not None:
                suspects = (route, *self._settle)
                if any(blame.is_adapter_mistake(error, r, call_was_valid=False) for r in suspects):
                    message = f"{blame.adapter_line(error)}: {blame.describe(error)}"
                    raise AdapterError(message, route.id) from error
                self.raised.append((route, call.mode))
            # A route that a compiler or a transformation called has to pass its control too.
            inner = (r for r in self.case.called if r is not route and blame.ends_in(error, r))
            self.raised += ((each, Mode.REQUIRED) for each in inner)
            self._on_error(call.name, error, call.mode)
            return None
        return value

    def _on_error(self, name: str, error: BaseException, mode: Mode) -> None:
        self.last_error = error
        if mode is Mode.SETUP:
            raise Blocked(f"set-up failed: {name} raised {blame.describe(error)}")
        if mode is Mode.REQUIRED:
            label, refusal = self._expected
            difference = f"{name} {'is refused' if refusal else f'raises {type(error).__name__}'}"
            self._record(label, difference, "no exception", blame.describe(error))
            raise Stopped

    def _record(self, label: str, difference: str, expected: Any, observed: Any) -> None:
        symptom = f"{label}: {difference}"
        end = len(self.events)
        self.failures.append(Failure(symptom, expected, observed, end, self.example_class))


class _Setup:
    """A class and no generator, because nearly every example enters it several times."""

    def __init__(self, fw: Recorder) -> None:
        self._fw = fw

    def __enter__(self) -> None:
        self._outer, self._fw._default_mode = self._fw._default_mode, Mode.SETUP

    def __exit__(self, *exception: object) -> None:
        self._fw._default_mode = self._outer


@cache
def _operations_in(source: str) -> list[str]:
    calls = (node.func for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    names = sorted({call.id for call in calls if isinstance(call, ast.Name)} & OPERATIONS.keys())
    if any(OPERATIONS[name].options for name in names):
        raise TypeError(f"{source!r} calls an operation that takes options")
    return names


def _complete(route: Route, given: dict[str, Any], case: Case) -> dict[str, Any]:
    # `array` needs no dtype but for bfloat16 and no device if there is one, so it may drop them.
    if route.operation.name != "array" and (missing := given.keys() - route.options):
        raise Unsupported(f"the adapter has no {route.id}({min(missing)})")
    options = {
        "fill": FILL,
        "dtype": case.dtype,
        "device": case.device,
        "requires_grad": given.get("dtype", case.dtype) in FLOATS,
        "name": None,
        **given,
    }
    return {name: options[name] for name in route.operation.options if name in route.options}


def _is_narrow(operand: Ref, case: Case) -> bool:
    """Whether the adapter would widen it. An error is left for the read itself to show."""
    try:
        return case.backend.adapter.widen(operand.value) is not operand.value
    except Exception:
        return False


def _require_holdable(values: Any, case: Case) -> None:
    storage, values = case.backend.storage, plain(values)
    if not storage.holds(values.shape):
        raise Unsupported(f"the adapter's storage holds no array of shape {values.shape}")
    if storage.lossy and not np.isfinite(values).all():
        raise Unsupported("lossy storage holds no NaN or infinity")


def _unwrap(argument: Any) -> Any:
    kind = type(argument)
    if kind is Ref:
        return argument.value
    if kind is np.ndarray:
        return private_copy(argument)
    if kind is Seen:
        return map_leaves(_unwrap, argument.value)
    if kind is Lambda:
        return argument.build()
    if isinstance(argument, _LITERALS):
        return argument
    raise TypeError(f"a law passed {kind.__name__}, which a trace cannot hold")


def _is_undeclared(route: Route, value: Any, case: Case) -> bool:
    """Whether it is a name that the adapter does not list. The control shows whose fault it is."""
    names = DTYPES if route.operation.reads == "dtype" else case.backend.found_devices
    return value is not None and value not in names


def _wrap(route: Route, value: Any) -> Ref | Seen:
    returned = route.operation.return_type
    try:
        taken = returned.take(value)
        return Seen(taken, route.operation.name) if returned.is_plain else Ref(taken)
    except TypeError:
        raise AdapterError(
            f"{route.location}: {route.id} returned {_type_of(value)}, "
            f"and must return {route.operation.returns}"
        ) from None


def _type_of(value: Any) -> str:
    name = type(value).__name__
    held = sorted({type(leaf).__name__ for leaf in leaves_of(value) if leaf is not value})
    return f"{name} of {' and '.join(held)}" if held else name
