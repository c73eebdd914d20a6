"""Variable and Parameter: a mutable handle on an immutable state (see `_state`)."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, TypeVar

import numpy as np

from . import _creation, _devices, _engine, _hooks, _pickling, _rules, _state
from ._devices import Device, DeviceLike
from ._engine import Scalar, Term
from ._errors import ArgumentError, GradientError, ShapeError, VarrefError
from ._graph import Node, totals
from ._lock import exclusive, lock
from ._modes import ambient, no_grad
from ._naming import scoped
from ._operand import Operand, apply
from ._quantization import Quantization
from ._rules import Rule
from ._state import State
from ._tracing import check_not_tracing
from ._types import Array, DType, DTypeLike, HostArray, Shape, ShapeLike, as_dtype, as_shape
from ._values import Layout, Value, check_fit, check_same_device, copied, filled, read

Self = TypeVar("Self", bound="Variable")


@dataclass(frozen=True)
class Compatibility:
    """True if a value would be accepted. If not, `reason` says why."""

    reason: str | None = None

    def __bool__(self) -> bool:
        return self.reason is None


class Variable(Operand["Variable"]):
    """An array with a gradient, or the promise of one.

    With a `value` it holds a copy of that. With an `initializer` (a number, an array, or a
    callable of shape and dtype) it is lazy: its first use fills it if it has a `shape`, and
    `initialize(shape)` otherwise. With neither it is empty until it is written to.
    """

    # The instance dictionary holds the user's attributes, and nothing else.
    __slots__ = ("__dict__", "__weakref__", "_node", "_quantization", "_state", "name")
    _trainable_by_default: ClassVar[bool] = False

    _state: State
    _node: Node | None  # How the value was computed; None in a leaf.
    _quantization: Quantization | None
    name: str | None

    def __init__(
        self,
        value: Any = None,
        *,
        initializer: Any = None,
        shape: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
        requires_grad: bool | None = None,
        name: str | None = None,
        grad_initializer: Any = None,
    ) -> None:
        if value is not None and initializer is not None:
            raise ArgumentError(f"initializer={initializer!r} came with a value; pass only one.")
        asked = _creation.as_layout(shape, dtype, device)
        first_grad = _creation.as_initializer(grad_initializer)
        flag = None if requires_grad is None else _creation.as_flag(requires_grad)
        if value is None:
            given = initializer._value().array if isinstance(initializer, Variable) else initializer
            state = _creation.declared(_creation.as_initializer(given), asked, first_grad)
        else:
            if isinstance(value, Variable):  # A refusal must leave a lazy source lazy.
                _creation.check_source(_state.prospect(value._state), asked, bool(flag))
            source = read_source(value, Layout(dtype=asked.dtype))
            state = _creation.holding(source, asked, first_grad)
        if flag is None:
            flag = self._trainable_by_default and _creation.is_trainable(state)
        self._start(_state.with_flag(state, flag), name=scoped(name))

    def _start(
        self: Self,
        state: State,
        node: Node | None = None,
        name: str | None = None,
        quantization: Quantization | None = None,
    ) -> Self:
        self._state, self._node, self.name, self._quantization = state, node, name, quantization
        return self

    # What it says of itself. None of this runs an initializer.

    @property
    def shape(self) -> Shape | None:
        return self._state.content.shape

    @property
    def dtype(self) -> DType | None:
        return self._state.content.dtype

    @property
    def device(self) -> Device | None:
        """Where the value is or will be; None if the variable was never placed."""
        return self._state.content.device

    @property
    def xp(self) -> ModuleType | None:
        """The array library of its device."""
        return None if self.device is None else self.device.xp

    @property
    def is_initialized(self) -> bool:
        return isinstance(self._state.content, Value)

    @property
    def is_leaf(self) -> bool:
        """False for a recorded result, which passes gradients on and cannot be written to."""
        return self._node is None

    @property
    def requires_grad(self) -> bool:
        return self._state.requires_grad

    @requires_grad.setter
    @exclusive
    def requires_grad(self, requires_grad: bool) -> None:
        self._state = _state.with_flag(self._leaf_state(), _creation.as_flag(requires_grad))

    @property
    def quantization(self) -> Quantization | None:
        return self._quantization

    @quantization.setter
    def quantization(self, quantization: Quantization | None) -> None:
        if quantization is not None and not isinstance(quantization, Quantization):
            raise ArgumentError(f"quantization={quantization!r}: pass a Quantization, or None.")
        self._quantization = quantization

    def compatible_with(self, source: Any) -> Compatibility:
        """Whether `assign(source)`, and so a load, would be accepted. Materialises nothing."""
        try:
            _state.check_write(self._leaf_state(), _peek(source, self._state.content), self.device)
        except VarrefError as refusal:
            return Compatibility(str(refusal))
        return Compatibility()

    def __repr__(self) -> str:
        if self.is_initialized:
            content = np.array2string(self.numpy(), separator=", ", threshold=20)
        else:
            content = "<empty>" if self._state.initializer is None else "<lazy>"
        name = "" if self.name is None else f", name={self.name!r}"
        return (
            f"{type(self).__name__}({content}, shape={self.shape}, dtype={self.dtype}, "
            f"device={self.device}, requires_grad={self.requires_grad}{name})"
        )

    # The value

    def _value(self) -> Value:
        """The value, for any use of it."""
        check_not_tracing()
        if not self.is_initialized:
            with lock:
                self._state = _state.materialized(self._state)
        return _state.value_of(self._state)

    def _leaf_state(self) -> State:
        """The state, for any change to it."""
        check_not_tracing()
        if self._node is not None:
            raise GradientError(
                "is_leaf=False: a recorded result cannot change; detach() it first."
            )
        return self._state

    @property
    def array(self) -> Array:
        """The native array, or None. A leaf gives its own storage, a recorded result a copy.

        Setting it copies the source, and refuses another shape, dtype or device.
        """
        state = self._state
        if isinstance(state.content, Layout) and not _state.can_materialize(state):
            return None
        return (self._value() if self.is_leaf else copied(self._value())).array

    @array.setter
    @exclusive
    def array(self, source: Any) -> None:
        check_same_device(self._state.content, _peek(source, self._state.content))
        self._state = self._written(source, self.device)

    def numpy(self) -> HostArray:
        """A NumPy copy of the value."""
        array: HostArray = copied(self._value(), _devices.CPU).array
        return array

    def item(self) -> Any:
        """The only element, as a Python number."""
        if (values := self.numpy()).size != 1:
            raise ShapeError(f"shape={self.shape} is not one number; reduce it, or use numpy().")
        return values.item()

    def __float__(self) -> float:
        return float(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ArgumentError("copy=False cannot be met; read .array for the storage itself.")
        return np.asarray(self.numpy(), dtype)

    @exclusive
    def initialize(self: Self, shape: ShapeLike | None = None) -> Self:
        """Run the initializer, and start the gradient afresh. Calling it again resets.

        If the variable was declared without a shape and has been written to since, the first
        call keeps that value.
        """
        asked = None if shape is None else as_shape(shape)
        self._state = _state.initialized(self._leaf_state(), asked)
        return self

    # Writes. Each copies its source, records nothing, and refuses another shape or dtype.

    def _written(self, source: Any, device: Device | None) -> State:
        state = self._leaf_state()
        if isinstance(source, Variable):  # A refusal must leave a lazy source lazy.
            _state.check_write(state, _state.prospect(source._state), device)
        return _state.written(state, read_source(source, state.content), device)

    @exclusive
    def assign(self: Self, source: Any) -> Self:
        """Write a value. One from another device is transferred to this variable's."""
        self._state = self._written(source, self.device)
        return self

    @exclusive
    def rebind(self: Self, source: Any) -> Self:
        """Write a value and follow it to its device, taking the gradient along."""
        self._state = self._written(source, None)
        return self

    @exclusive
    def copydata(self: Self, source: "Variable") -> Self:
        """Take another variable's value, as `assign` does."""
        check_variable("source", source)
        if source is not self:
            self._state = self._written(source, self.device)
        return self

    # Moves, casts and copies

    @exclusive
    def move(self: Self, device: DeviceLike) -> Self:
        """Move this variable, with its gradient."""
        self._state = _state.converted(self._leaf_state(), _devices.device(device), None)
        return self

    @exclusive
    def cast(self: Self, dtype: DTypeLike) -> Self:
        """Convert this variable, with its gradient if the new dtype can have one."""
        self._state = _state.converted(self._leaf_state(), None, as_dtype(dtype))
        return self

    def to(self: Self, device: DeviceLike | None = None, dtype: DTypeLike | None = None) -> Self:
        """A moved or cast copy: a new leaf of the same class, which shares no array."""
        check_not_tracing()
        asked = _creation.as_layout(None, dtype, device)
        old = self._state
        state = _state.converted(old, asked.device, asked.dtype)
        state = state._replace(hooks=tuple(_hooks.due(state.hooks, "write")))  # as in a pickle
        new = object.__new__(type(self))
        vars(new).update(vars(self))
        return new._start(_state.unshared(state, old), None, self.name, self.quantization)

    def detach(self) -> "Variable":
        """A copy of the value that requires no gradient."""
        return from_term(Term(copied(self._value())))

    def __getstate__(self) -> dict[str, Any]:
        check_not_tracing()
        labels = {"name": self.name, "quantization": self.quantization, "attributes": vars(self)}
        return _pickling.encode(self._state) | labels

    def __setstate__(self, record: dict[str, Any]) -> None:
        self._start(_pickling.decode(record), None, record["name"], record["quantization"])
        vars(self).update(record["attributes"])

    # The stored gradient

    @property
    def grad(self) -> Array:
        """The gradient as a native array, or None. Setting it copies, and checks the fit."""
        check_not_tracing()
        grad = self._state.grad
        return None if grad is None else grad.array

    @grad.setter
    @exclusive
    def grad(self, grad: Any) -> None:
        if grad is None:
            self.clear_grad()
        else:
            _state.check_grad(self._leaf_state(), _peek(grad, self._state.content))
            self._state = _state.with_grad(self._state, read_source(grad, self._state.content))

    @exclusive
    def clear_grad(self) -> None:
        """Drop the gradient."""
        check_not_tracing()
        self._state = _state.without_grad(self._state)

    @exclusive
    def zero_grad(self) -> None:
        """Set the gradient to zeros."""
        state = _state.materialized(self._leaf_state())
        self._state = _state.with_grad(state, filled(_state.value_of(state), 0))

    @exclusive
    def add_grad(self, other: "Variable") -> None:
        """Add another variable's gradient, from any device, to this one's. None adds nothing."""
        check_variable("other", other)
        if (grad := other._state.grad) is not None:
            state = self._leaf_state()
            self._state = _state.with_grad_added(state, copied(grad, _state.prospect(state).device))

    def backward(self, gradient: Any = None) -> None:
        """Add the gradient of this value to every leaf that it depends on and that requires one.

        `gradient` weights the elements, and may be left out if there is only one.
        """
        seed = self._seed(gradient)
        found = totals(self._node or Node(leaf=self), seed, lambda node: node.leaf)
        updates: dict[Variable, State] = {}
        with lock:
            for leaf, grad in found:
                if leaf.requires_grad:
                    check_unchanged(leaf, grad)
                    grad = _hooks.passed(grad, leaf._state.hooks, "gradient")
                    updates[leaf] = _state.with_grad_added(leaf._state, grad)
            commit(updates)
        for leaf, state in updates.items():
            for hook in _hooks.due(state.hooks, "after gradient"):
                hook.function(leaf)

    def _seed(self, gradient: Any) -> Value:
        if not self.requires_grad:
            raise GradientError(
                "requires_grad=False: there is nothing to differentiate; "
                "compute it outside no_grad(), from a variable that requires a gradient."
            )
        target = _state.prospect(self._state)
        if gradient is not None:
            seed = read_source(gradient, target)
            _state.check_grad(self._state, seed)
            return seed
        if any(size != 1 for size in target.shape or ()):
            raise GradientError(
                f"shape={self.shape} is not one number; sum() it, or pass gradient."
            )
        return filled(self._value(), 1)

    # Arithmetic

    def _term(self, *, kept: bool) -> Term:
        """This variable as an operand. What is `kept` for later must not see writes to `.array`."""
        value = self._value()
        if self._node is not None:
            return Term(value, self._node)
        return Term(
            copied(value) if kept else value, Node(leaf=self) if self.requires_grad else None
        )

    @classmethod
    def _apply(cls, rule: Rule, operands: tuple[Any, ...]) -> "Variable":
        given = list(map(_as_operand, operands))
        plan = _plan(rule, given)
        kept = plan.records and rule.saves_arrays
        terms = [x._term(kept=kept) if isinstance(x, Variable) else x for x in given]
        # Planned again, since another thread may have moved, cast or reset an operand meanwhile.
        values = [x.value if isinstance(x, Term) else x for x in terms]
        plan = _engine.plan(rule, values, plan.records)
        return from_term(_engine.compute(rule, plan, terms))

    @exclusive
    def _update(self: Self, rule: Rule, other: Any) -> Self:
        """In-place arithmetic: a write to a leaf, and one more recorded step for a result."""
        other = _as_operand(other)
        check_fit(self._state.content, _plan(rule, [self, other]).result)
        if self._node is not None and ambient.recording:
            result = apply(rule, self, other)
            self._state, self._node = result._state, result._node
            return self
        if ambient.recording and _is_live(other):
            raise GradientError(
                "requires_grad=True on the operand, but a write to a leaf passes no gradient on; "
                "write `v = v + x`, or update under no_grad()."
            )
        with no_grad():
            return self.assign(apply(rule, self, other))

    def __iadd__(self: Self, other: Any) -> Self:
        return self._update(_rules.Add(), other)

    def __isub__(self: Self, other: Any) -> Self:
        return self._update(_rules.Subtract(), other)

    def __imul__(self: Self, other: Any) -> Self:
        return self._update(_rules.Multiply(), other)

    def __itruediv__(self: Self, other: Any) -> Self:
        return self._update(_rules.Divide(), other)


class Parameter(Variable):
    """A variable that a `Module` registers and that, if floating, requires a gradient by default.

    With neither value nor initializer it is a slot, which takes only its declared shape and dtype.
    """

    __slots__ = ()
    _trainable_by_default = True


def commit(updates: dict[Variable, State]) -> None:
    """Change several variables at once, when all their next states exist."""
    for variable, state in updates.items():
        variable._state = state


def from_term(term: Term) -> Variable:
    return object.__new__(Variable)._start(State(term.value, term.node is not None), term.node)


def _plan(rule: Rule, operands: list[Variable | Scalar]) -> _engine.Plan:
    prospects = [_state.prospect(x._state) if isinstance(x, Variable) else x for x in operands]
    return _engine.plan(rule, prospects, ambient.recording and any(map(_is_live, operands)))


def _as_operand(given: Any) -> Variable | Scalar:
    """An array is wrapped without a copy, so the result must not be handed out."""
    if isinstance(given, Variable | Scalar):
        return given
    _devices.device_of(given)  # Refuses what is no array.
    return from_term(Term(read(given)))


def read_source(source: Any, target: Layout | Value) -> Value:
    if isinstance(source, Variable):
        return source._value()
    return read(source, target.dtype, target.device)


def _peek(source: Any, target: Layout | Value) -> Layout | Value:
    """As `read_source`, but a lazy source stays lazy."""
    return (
        _state.prospect(source._state)
        if isinstance(source, Variable)
        else read_source(source, target)
    )


def _is_live(operand: Any) -> bool:
    return isinstance(operand, Variable) and operand._state.requires_grad


def check_variable(name: str, given: object) -> None:
    if not isinstance(given, Variable):
        raise ArgumentError(f"type({name})={type(given).__name__}: wrap it in Variable().")


def check_unchanged(leaf: Variable, grad: Value) -> None:
    now = _state.prospect(leaf._state)
    if (now.shape, now.dtype, now.device) != (grad.shape, grad.dtype, grad.device):
        raise GradientError(
            f"A variable (name={leaf.name!r}) had shape={grad.shape}, dtype={grad.dtype}, "
            f"device={grad.device} in the forward pass, and has been reset, cast or moved since; "
            "run the forward pass again."
        )
