"""SGD with momentum. A step or a load changes every parameter's part, or none."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from . import _state
from ._errors import ArgumentError
from ._lock import exclusive
from ._modes import ambient
from ._state import State
from ._tracing import Instruction, check_not_tracing, tracing
from ._types import Array
from ._values import Layout, Value, added, check_fit, copied
from ._variable import Variable, check_variable, commit, read_source


@dataclass
class _Entry:
    """What is kept for one parameter. It holds the parameter, so a copy of both stays paired."""

    parameter: Variable
    rate: float
    velocity: Variable  # Empty until the first step.


class SGD:
    """`velocity = momentum * velocity + grad`, and then `parameter -= rate * velocity`."""

    def __init__(self, parameters: Iterable[Variable], rate: float, momentum: float = 0.0) -> None:
        self.momentum = _as_factor("momentum", momentum)
        self.steps = 0
        self._entries: list[_Entry] = []
        self.add(parameters, rate)

    @exclusive
    def add(self, parameters: Iterable[Variable], rate: float) -> None:
        """Train these too, at this rate. One that it already has keeps its rate and velocity."""
        check_not_tracing()
        rate, entries = _as_factor("rate", rate), {id(e.parameter): e for e in self._entries}
        for parameter in parameters:
            check_variable("parameter", parameter)
            parameter._leaf_state()  # Refuses a recorded result.
            entries.setdefault(id(parameter), _Entry(parameter, rate, Variable()))
        self._entries = list(entries.values())

    @exclusive
    def set_rate(self, rate: float) -> None:
        """Give every parameter this rate."""
        check_not_tracing()
        rate = _as_factor("rate", rate)
        for entry in self._entries:
            entry.rate = rate

    @exclusive
    def step(self) -> None:
        """Update each parameter that requires a gradient and has one. The gradients stay."""
        if tracing.tape is not None:  # Each call of the compiled function takes the step.
            tracing.tape.append(Instruction(self.step, (), None, ambient.recording, self._remember))
            return
        updates: dict[Variable, State] = {}
        for entry in self._entries:
            if (grad := _gradient(entry)) is not None:
                updates |= _stepped(entry, grad, self.momentum)
        commit(updates)
        self.steps += 1

    def _remember(self) -> Callable[[], None]:
        steps = self.steps
        states = {v: v._state for e in self._entries for v in (e.parameter, e.velocity)}

        def restore() -> None:
            commit(states)
            self.steps = steps

        return restore

    def __getstate__(self) -> dict[str, Any]:
        """With plain tuples, since a pickle would name the private class of the entries."""
        return vars(self) | {"_entries": [(e.parameter, e.rate, e.velocity) for e in self._entries]}

    def __setstate__(self, record: dict[str, Any]) -> None:
        vars(self).update(record, _entries=[_Entry(*entry) for entry in record["_entries"]])

    def velocities(self) -> list[Array]:
        """The velocity of each parameter that has taken a step, as a native array."""
        return [entry.velocity.array for entry in self._entries if entry.velocity.is_initialized]

    @exclusive
    def state_dict(self) -> dict[str, Any]:
        """The count, and each parameter's rate and a copy of its velocity, in their order."""
        check_not_tracing()
        return {
            "steps": self.steps,
            "rates": [entry.rate for entry in self._entries],
            "velocities": [  # A step would drop one of another shape, and a load refuse it.
                _saved(entry.velocity) if entry.velocity.shape == entry.parameter.shape else None
                for entry in self._entries
            ],
        }

    @exclusive
    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take all of a `state_dict`, in each parameter's dtype and on its device, or nothing."""
        check_not_tracing()
        _check_state(state, len(self._entries))
        self._entries = [
            _Entry(entry.parameter, _as_factor("rate", rate), _loaded(velocity, entry.parameter))
            for entry, rate, velocity in zip(
                self._entries, state["rates"], state["velocities"], strict=True
            )
        ]
        self.steps = state["steps"]


def _as_factor(name: str, given: Any) -> float:
    if not isinstance(given, Real) or not 0 <= float(given) < float("inf"):
        raise ArgumentError(f"{name}={given!r}: pass a finite number that is not negative.")
    return float(given)


def _gradient(entry: _Entry) -> Value | None:
    state = entry.parameter._state
    return state.grad if state.requires_grad else None


def _stepped(entry: _Entry, grad: Value, momentum: float) -> dict[Variable, State]:
    """The next states of a parameter and its velocity."""
    state, earlier = entry.parameter._state, entry.velocity._state.content
    # A parameter that has been initialised anew in another shape starts again.
    if isinstance(earlier, Value) and earlier.shape == grad.shape and momentum:
        velocity = added(_scaled(_beside(earlier, grad), momentum), grad)
    else:
        velocity = copied(grad)
    value = added(_state.value_of(state), _scaled(velocity, -entry.rate))
    return {entry.parameter: _state.written(state, value, None), entry.velocity: State(velocity)}


def _scaled(value: Value, factor: float) -> Value:
    with value.device.current():
        return value._replace(array=value.device._convert(value.array * factor, value.dtype))


def _beside(velocity: Value, like: Value | Layout) -> Value:
    """A copy in the dtype and on the device that its parameter now has."""
    return copied(velocity, like.device, like.dtype)


def _saved(velocity: Variable) -> Array:
    return copied(velocity._value()).array if velocity.is_initialized else None


def _loaded(saved: Any, parameter: Variable) -> Variable:
    velocity, target = Variable(), parameter._state.content
    if saved is not None:
        value = read_source(saved, target)
        check_fit(Layout(target.shape), value)
        velocity._state = State(_beside(value, target))
    return velocity


def _check_state(state: Any, count: int) -> None:
    kinds = {"steps": int, "rates": list, "velocities": list}
    if not isinstance(state, Mapping) or {key: type(state[key]) for key in state} != kinds:
        raise ArgumentError("state is no optimizer's; pass what SGD.state_dict() gave.")
    if {len(state["rates"]), len(state["velocities"])} != {count}:
        raise ArgumentError(
            f"state has {len(state['velocities'])} velocities and {len(state['rates'])} rates for "
            f"{count} parameters; give the optimizer the parameters that the saved one had."
        )
