"""The one layout that varref has: the order of a value's axes in host memory."""

from ._devices import CPU
from ._errors import DeviceError
from ._lock import lock
from ._state import materialized, prospect, value_of
from ._values import ordered
from ._variable import Self, check_variable


def column_major(v: Self) -> Self:
    """Store the variable's value and gradient with the first axis contiguous, as Fortran does.

    Writes, loads, casts and copies keep that order.
    """
    check_variable("v", v)
    with lock:
        state = v._leaf_state()
        if (device := prospect(state).device) is not CPU:
            raise DeviceError(f"device={device} has no choice of orders; move() it to cpu first.")
        state = materialized(state)
        v._state = state._replace(
            content=ordered(value_of(state), column_major=True),
            grad=state.grad and ordered(state.grad, column_major=True),
        )
    return v
