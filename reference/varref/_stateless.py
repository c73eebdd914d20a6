"""A module's values as plain data: given to a call, split into parts, or stacked."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import ArgumentError
from ._module import Module, copy_with
from ._state import State
from ._types import Array
from ._values import copied, read
from ._variable import Variable


def call_with(
    module: Module, mapping: Mapping[str, Any], function: Callable[..., Any], *arguments: Any
) -> tuple[Any, dict[str, Array]]:
    """`function(module, *arguments)` with other values, and every value as the call leaves it.

    The function gets a copy of the module, so nothing has to be put back. An array in the mapping
    is copied too. A variable takes the member's place itself, and so gets its gradient.
    """
    twin = _with_values(module, mapping)
    result = function(twin, *arguments)
    return result, _given_values(module, mapping) | _values(twin)


def _with_values(module: Module, mapping: Mapping[str, Any]) -> Module:
    if not isinstance(mapping, Mapping):
        raise ArgumentError(f"type(mapping)={type(mapping).__name__}: pass {{name: array}}.")
    members = module._members()
    if unknown := [name for name in mapping if name not in members]:
        raise ArgumentError(f"{unknown=}: the module has no such members; pass only its names.")
    given: dict[Variable, Any] = {}
    for name, source in mapping.items():
        if given.setdefault(members[name], source) is not source:
            raise ArgumentError(f"name={name!r} is tied to one that has another value; give one.")
    return copy_with(module, {v: _stand_in(v, source) for v, source in given.items()})


def _stand_in(member: Variable, source: Any) -> State | Variable:
    value = source._value() if isinstance(source, Variable) else read(source)
    if (value.shape, value.dtype) != (member.shape, member.dtype):
        raise ArgumentError(
            f"shape={value.shape}, dtype={value.dtype} cannot stand in for "
            f"shape={member.shape}, dtype={member.dtype}; convert the data."
        )
    if isinstance(source, Variable):
        return source
    return member._state._replace(content=copied(value, member.device), grad=None)


def _values(module: Module) -> dict[str, Array]:
    members = module._members().items()
    return {name: copied(v._value()).array for name, v in members if v.is_initialized}


def _given_values(module: Module, mapping: Mapping[str, Any]) -> dict[str, Array]:
    """Those of the variables that stand in, since a module lists none that is plain."""
    members = module._members()
    given = {members[name]: v for name, v in mapping.items() if isinstance(v, Variable)}
    return {name: copied(given[v]._value()).array for name, v in members.items() if v in given}


def split(module: Module, *groups: Container[str]) -> list[dict[str, Array]]:
    """A copy of each value, in the part of the first group that has its name or else in a last."""
    if any(isinstance(group, str) for group in groups):
        raise ArgumentError(f"{groups=}: a string is no group of names; put it in a list.")
    parts: list[dict[str, Array]] = [{} for _ in range(len(groups) + 1)]
    for name, member in module._members().items():
        array = copied(member._value()).array
        parts[next((n for n, group in enumerate(groups) if name in group), -1)][name] = array
    return parts


def stack(modules: Sequence[Module]) -> dict[str, Variable]:
    """For each name, a new leaf that has the modules' values along its first axis."""
    members = [module._members() for module in modules]
    layouts = [
        {name: (v.shape, v.dtype, v.requires_grad) for name, v in each.items()} for each in members
    ]
    if not layouts or any(layout != layouts[0] for layout in layouts):
        raise ArgumentError("modules: pass one or more, alike in names, shapes, dtypes and flags.")
    return {name: _stacked([each[name] for each in members]) for name in members[0]}


def _stacked(variables: list[Variable]) -> Variable:
    values, like = np.stack([v.numpy() for v in variables]), variables[0]
    return Variable(values, device=like.device, requires_grad=like.requires_grad)
