"""The steps between a state that has a value and one that only describes it."""

import numpy as np

from . import _state
from ._devices import Device
from ._errors import NoValueError
from ._state import State
from ._values import Layout, Value, copied, read


def described(state: State) -> State:
    """Without value or gradient: lazy if it has an initializer, and a slot if not."""
    layout = Layout(state.content.shape, state.content.dtype, state.content.device)
    return state._replace(content=layout, grad=None)


def allocated(state: State, device: Device) -> State:
    """On `device`, with zeros if it had no value."""
    state = _state.converted(state, device, None)
    if isinstance(state.content, Value):
        return state
    shape, dtype = state.content.shape, state.content.dtype
    if shape is None or dtype is None:
        raise NoValueError(f"{shape=}, {dtype=}: its size is unknown; declare both, or assign().")
    value = copied(read(np.zeros(shape, dtype)), device)
    return state._replace(content=value, grad=_state.first_grad(state, value))
