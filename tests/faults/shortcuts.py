"""Small steps that the patches of several chapters take."""

import numpy as np

from varref._values import Value, copied, on_host, read

FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")


def is_full(state):
    return isinstance(state.content, Value)


def change(v, **fields):
    """Set fields of a variable's state, past every check."""
    v._state = v._state._replace(**fields)
    return v


def mapped(function, value):
    """A NumPy function of a value, on the value's device."""
    return copied(read(np.asarray(function(on_host(value)))), value.device)


def spoil(v, function):
    """Replace a variable's value, if it has one, by a NumPy function of it."""
    return change(v, content=mapped(function, v._value())) if v.is_initialized else v
