"""Modules: trees of parameters that move, cast and load all together or not at all."""

import copy
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from . import _abstract, _devices, _ownership, _state
from ._buffer import Buffer
from ._creation import as_flag
from ._devices import DeviceLike
from ._errors import ArgumentError, ShapeError, VarrefError
from ._lock import exclusive, lock
from ._state import State
from ._tracing import check_not_tracing
from ._types import Array, DTypeLike, as_dtype, as_shape, is_differentiable
from ._values import copied, pack
from ._variable import Parameter, Variable, commit
from .initializers import GlorotUniform, Zeros

Self = TypeVar("Self", bound="Module")
Member = TypeVar("Member", bound=Variable)


class Module(_ownership.Owner):
    """Owns the parameters, buffers and modules in its attributes, and in containers there."""

    training = True

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Each parameter once, under its first dotted name."""
        return self._named(Parameter)

    def parameters(self) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters())

    def trainable_parameters(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def named_buffers(self) -> Iterator[tuple[str, Buffer]]:
        return self._named(Buffer)

    def buffers(self) -> Iterator[Buffer]:
        return (buffer for _, buffer in self.named_buffers())

    def modules(self) -> list["Module"]:
        """This module and each one below it, once."""
        return [self, *(m for m in _ownership.owners_below(self) if isinstance(m, Module))]

    def train(self: Self, training: bool = True) -> Self:
        """Set `training`, here and in every module below."""
        for module in Module.modules(self):  # A subclass may have an attribute of that name.
            module.training = training
        return self

    @exclusive
    def set_trainable(self: Self, requires_grad: bool) -> Self:
        """Freeze or unfreeze the floating parameters."""
        floating = (p for p in self.parameters() if not _is_not_floating(p._state))
        commit({p: _state.with_flag(p._state, as_flag(requires_grad)) for p in floating})
        return self

    @exclusive
    def state_dict(self) -> dict[str, Array]:
        """A copy of each persistent value, under every name that it has."""
        slots = self._slots()
        _ownership.check_all_owned(self, slots)
        for name, parameter in slots.items():
            with _blaming(name):
                _state.prospect(parameter._state)
        return {name: copied(parameter._value()).array for name, parameter in slots.items()}

    @exclusive
    def load_state_dict(self, mapping: Mapping[str, Any]) -> None:
        """`assign` to every parameter or, if any key or value does not fit, to none."""
        slots = self._slots()
        _check_keys(slots, mapping)
        updates: dict[Variable, State] = {}
        for name, parameter in slots.items():
            with _blaming(name):
                state = parameter._written(mapping[name], parameter.device)
                _check_tie(updates.setdefault(parameter, state), state)
        commit(updates)

    def move(self: Self, device: DeviceLike) -> Self:
        """Move every parameter and buffer in place."""
        target = _devices.device(device)
        self._change(lambda state: _state.converted(state, target, None))
        return self

    def cast(self: Self, dtype: DTypeLike) -> Self:
        """Cast the floating variables in place. Counters and masks keep their dtype."""
        target = as_dtype(dtype)
        self._change(lambda s: s if _is_not_floating(s) else _state.converted(s, None, target))
        return self

    def abstract(self: Self) -> Self:
        """A copy whose variables lack only their values, until a load or an initializer."""
        return copy_with(self, {v: _abstract.described(v._state) for v in self._members().values()})

    def allocate(self: Self, device: DeviceLike, *, recurse: bool = True) -> Self:
        """Move the variables, and give zeros to those with no value.

        Without `recurse`, those that only submodules hold are left alone.
        """
        target = _devices.device(device)
        members = self._members().values()
        reached = members if recurse else _ownership.own_members(self)
        spared = {*map(id, members)} - {*map(id, reached)}
        self._change(lambda state: _abstract.allocated(state, target), spared)
        return self

    def materialize(self: Self) -> Self:
        """Run the initializer of each lazy variable whose shape is known."""
        self._change(_state.materialized)
        return self

    def clear_grads(self) -> None:
        self._change(_state.without_grad)

    @exclusive
    def _change(self, step: Callable[[State], State], spared: Container[int] = ()) -> None:
        updates: dict[Variable, State] = {}
        for name, member in (*self.named_parameters(), *self.named_buffers()):
            if id(member) not in spared:
                with _blaming(name):
                    updates[member] = step(member._state)
        commit(updates)

    def _members(self) -> dict[str, Variable]:
        check_not_tracing()
        return _ownership.members_by_name(self)

    def _named(self, kind: type[Member]) -> Iterator[tuple[str, Member]]:
        first: dict[Member, str] = {}
        for name, member in self._members().items():
            if isinstance(member, kind) and first.setdefault(member, name) == name:
                yield name, member

    def _slots(self) -> dict[str, Variable]:
        """What is saved and loaded, under every name that it has."""
        members = self._members().items()
        return {name: v for name, v in members if not isinstance(v, Buffer) or v.persistent}


def copy_with(module: Self, replacements: Mapping[Variable, State | Variable]) -> Self:
    """A deep copy in which these members have another state, or give way to another variable."""
    memo: dict[int, Any] = {}
    for v, new in replacements.items():
        if isinstance(new, State):
            new = object.__new__(type(v))._start(new, None, v.name, v.quantization)
        memo[id(v)] = new
    for v in (v for v, new in replacements.items() if isinstance(new, State)):
        vars(memo[id(v)]).update(copy.deepcopy(vars(v), memo))
    return copy.deepcopy(module, memo)


def _is_not_floating(state: State) -> bool:
    """Whether it is a counter, a mask or anything else that can have no gradient."""
    return state.content.dtype is not None and not is_differentiable(state.content.dtype)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except VarrefError as refusal:
        raise type(refusal)(f"parameter={name!r}: {refusal}") from refusal.__cause__


def _check_keys(slots: dict[str, Variable], mapping: Mapping[str, Any]) -> None:
    if not isinstance(mapping, Mapping):
        raise ArgumentError(f"type(mapping)={type(mapping).__name__}: pass {{name: array}}.")
    missing = [name for name in slots if name not in mapping]
    unexpected = [name for name in mapping if name not in slots]
    if missing or unexpected:
        raise ArgumentError(f"{missing=}, {unexpected=}; pass exactly the module's names.")


def _check_tie(first: State, second: State) -> None:
    if first is not second and pack(_state.value_of(first)) != pack(_state.value_of(second)):
        raise ArgumentError("it is tied to one that is given another value; give both the same.")


class Linear(Module):
    """`x @ weight + bias`, which learns its number of inputs from the first `x`."""

    def __init__(
        self,
        out_features: int,
        *,
        initializer: Any = None,
        bias_initializer: Any = None,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        (self.out_features,) = as_shape([out_features])
        initializer = GlorotUniform() if initializer is None else initializer
        self.weight = Parameter(initializer=initializer, dtype=dtype, device=device)
        like = self.weight._state.content
        bias_initializer = Zeros() if bias_initializer is None else bias_initializer
        self.bias = Parameter(
            initializer=bias_initializer, shape=out_features, dtype=like.dtype, device=like.device
        )

    def __call__(self, x: Any) -> Any:
        """Apply the layer to a variable, an array or a deferred value."""
        if not self.weight.is_initialized:
            if not (shape := getattr(x, "shape", None)):
                raise ShapeError(f"shape={shape} gives no number of inputs; pass (..., inputs).")
            with lock:  # A second thread's first call must not reset the weight.
                if not self.weight.is_initialized:
                    self.weight.initialize((shape[-1], self.out_features))
        # Reflected, because array-api-strict's own operator raises where it should give way.
        return self.weight.__rmatmul__(x) + self.bias
