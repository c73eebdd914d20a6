"""Writes to a part of a variable, and adding and removing its hooks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _devices
from ._errors import ArgumentError
from ._hooks import Hook, Moment
from ._lock import exclusive
from ._types import Array
from ._values import Layout, check_fit, on_host
from ._variable import Variable, check_variable, read_source


def assign_at(variable: Variable, index: Any, source: Any) -> Variable:
    """Write to the elements that a NumPy index names. The source has their shape, or is 0-d."""
    return _update_at(variable, index, source, np.ndarray.__setitem__)


def add_at(variable: Variable, index: Any, source: Any) -> Variable:
    """As `assign_at`, but adding. An element that is named twice gets both."""
    return _update_at(variable, index, source, np.add.at)


@exclusive
def _update_at(variable: Variable, index: Any, source: Any, put: Callable[..., None]) -> Variable:
    """The change is made to a copy, so it is one whole write to every check and hook."""
    check_variable("variable", variable)
    values, where = variable.numpy(), _host_index(index)
    try:
        shape = np.shape(values[where])
    except (IndexError, TypeError, ValueError) as error:
        raise ArgumentError(f"index={index!r} does not fit shape={values.shape}: {error}") from None
    part = read_source(source, variable._value())
    check_fit(Layout(shape if part.shape else (), values.dtype), part)
    put(values, where, on_host(part))
    return variable.assign(values)


def _host_index(index: Any) -> Any:
    if isinstance(index, tuple):
        return tuple(map(_host_index, index))
    if isinstance(index, Variable):
        return index.numpy()
    return _devices.to_numpy(index) if _devices.find_device(index) else index


class HookHandle(NamedTuple):
    """A hook that a variable has been given."""

    variable: Variable
    hook: Hook

    @exclusive
    def remove(self) -> None:
        """Take the hook off the variable, if it is still on."""
        state = self.variable._leaf_state()
        others = tuple(hook for hook in state.hooks if hook is not self.hook)
        self.variable._state = state._replace(hooks=others)


def on_write(variable: Variable, function: Callable[[Array], Array]) -> HookHandle:
    """From now on, store `function(array)` in the place of each value that is written."""
    return _add_hook(variable, "write", function)


def on_gradient(variable: Variable, function: Callable[[Array], Array]) -> HookHandle:
    """From now on, let `backward` add `function(gradient)` to the stored gradient."""
    return _add_hook(variable, "gradient", function)


def after_gradient(variable: Variable, function: Callable[[Variable], object]) -> HookHandle:
    """From now on, call `function(variable)` when a backward pass has stored its gradients."""
    return _add_hook(variable, "after gradient", function)


@exclusive
def _add_hook(variable: Variable, moment: Moment, function: Callable[[Any], Any]) -> HookHandle:
    check_variable("variable", variable)
    check_function(function)
    state, hook = variable._leaf_state(), Hook(moment, function)
    variable._state = state._replace(hooks=(*state.hooks, hook))
    return HookHandle(variable, hook)


def check_function(function: object) -> None:
    if not callable(function):
        raise ArgumentError(f"function={function!r} cannot be called; pass a function.")
