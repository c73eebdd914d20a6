"""The state of a variable, and every step from one state to the next.

A state is immutable. Each step is a function that refuses or returns the next state, so a
variable changes by one assignment, after every check has passed. The steps keep three invariants:

- the value and the gradient share memory with nothing that came from outside;
- a gradient exists only beside a floating value, and has its shape, dtype and device;
- no dtype but a real floating one requires a gradient.
"""

from typing import NamedTuple

from ._devices import CPU, Device, check_holds
from ._errors import GradientError, InitializerError, NoValueError, ShapeError, VarrefError
from ._hooks import Hook, passed
from ._modes import ambient
from ._placement import placement
from ._types import DType, Shape, check_cast, is_differentiable
from ._values import (
    Layout,
    Value,
    added,
    check_fit,
    check_same_device,
    copied,
    is_column_major,
    ordered,
    read,
)
from .initializers import FromArray, Initializer


class State(NamedTuple):
    content: Value | Layout  # The value or, until there is one, what is declared about it.
    requires_grad: bool = False
    grad: Value | None = None
    initializer: Initializer | None = None
    grad_initializer: Initializer | None = None
    awaits_initialize: bool = False  # Declared without a shape, and initialize() is yet to come.
    hooks: tuple[Hook, ...] = ()


def value_of(state: State) -> Value:
    if isinstance(state.content, Value):
        return state.content
    if state.initializer is None:
        raise NoValueError("array=None: the variable is empty; write a value with assign() first.")
    raise NoValueError("shape=None: the variable is lazy; call initialize(shape) first.")


def check_flag(requires_grad: bool, dtype: DType | None) -> None:
    if requires_grad and dtype is not None and not is_differentiable(dtype):
        raise GradientError(
            f"dtype={dtype} cannot have requires_grad=True; "
            "use a real floating dtype, or requires_grad=False."
        )


def with_flag(state: State, requires_grad: bool) -> State:
    check_flag(requires_grad, state.content.dtype)
    return state._replace(requires_grad=requires_grad)


# Initialisation


def can_materialize(state: State) -> bool:
    """Whether the variable is lazy, and knows all that it needs to fill itself."""
    content = state.content
    is_lazy = isinstance(content, Layout) and state.initializer is not None
    return is_lazy and content.shape is not None


def materialized(state: State) -> State:
    return initialized(state, None) if can_materialize(state) else state


def prospect(state: State) -> Value | Layout:
    """What using the variable would give, found without running an initializer."""
    if not can_materialize(state):
        return value_of(state)
    return Layout(state.content.shape, state.content.dtype, _home(state))


def initialized(state: State, shape: Shape | None) -> State:
    if state.initializer is None:
        raise InitializerError(
            "initializer=None: there is nothing to initialise from; "
            "write a value with assign(), or make the variable with an initializer."
        )
    shape = _known_shape(state) if shape is None else shape
    if state.awaits_initialize and isinstance(state.content, Value):
        value = _written_early(state.content, shape)
    else:
        dtype = state.content.dtype
        assert dtype is not None, "an initializer always comes with a dtype"
        value = _run(state.initializer, shape, dtype, _home(state))
    return state._replace(content=value, grad=first_grad(state, value), awaits_initialize=False)


def _home(state: State) -> Device:
    return state.content.device or placement.device or CPU


def _known_shape(state: State) -> Shape:
    if state.content.shape is not None:
        return state.content.shape
    if isinstance(state.initializer, FromArray):
        return state.initializer._value.shape
    raise ShapeError("shape=None, and the variable has none yet; call initialize(shape).")


def _written_early(value: Value, shape: Shape) -> Value:
    """A value that was written, or loaded, ahead of the first initialisation outlives it."""
    if shape != value.shape:
        raise ShapeError(
            f"shape={shape} would discard the value of shape={value.shape} that was written before "
            "the first initialisation; pass that shape, or none."
        )
    return value


def first_grad(state: State, value: Value) -> Value | None:
    if state.grad_initializer is None or not is_differentiable(value.dtype):
        return None
    return _run(state.grad_initializer, value.shape, value.dtype, value.device)


def _run(initializer: Initializer, shape: Shape, dtype: DType, device: Device) -> Value:
    check_holds(device, dtype)
    ambient.operations += 1
    try:
        made = read(initializer(shape, dtype), dtype)
    except VarrefError:
        raise
    except Exception as error:
        raise InitializerError(
            f"initializer={initializer!r} raised {error!r}; "
            f"it must return an array when called with shape={shape} and dtype={dtype}."
        ) from error
    if made.shape != shape:
        raise InitializerError(
            f"initializer={initializer!r} gave shape={made.shape}; it must give shape={shape}."
        )
    return copied(made, device, dtype)


# Writes


def check_write(state: State, source: Value | Layout, device: Device | None) -> None:
    """Refuse a source that cannot become the value, on `device` or else on its own."""
    check_fit(state.content, source)
    check_flag(state.requires_grad, source.dtype)
    check_holds(device, source.dtype)


def written(state: State, source: Value, device: Device | None) -> State:
    """Hold a copy of `source`, on `device` or else on the source's own."""
    check_write(state, source, device)
    value = passed(copied(source, device), state.hooks, "write")
    if isinstance(state.content, Layout):
        return state._replace(content=value, grad=first_grad(state, value))
    value = ordered(value, column_major=is_column_major(state.content))
    return state._replace(content=value, grad=_carried(state.grad, value))


def _carried(grad: Value | None, value: Value) -> Value | None:
    if grad is None or not is_differentiable(value.dtype):
        return None
    return _converted(grad, value.device, value.dtype)


# Moves and casts


def converted(state: State, device: Device | None, dtype: DType | None) -> State:
    """Move, cast or both. None keeps what there is."""
    content = state.content
    device = device or content.device
    dtype = content.dtype if dtype is None else dtype
    check_holds(device, dtype)
    check_flag(state.requires_grad, dtype)
    if dtype is not None:
        check_cast(content.dtype, dtype)
    if isinstance(content, Layout):
        return state._replace(content=Layout(content.shape, dtype, device))
    value = _converted(content, device, dtype)
    return state._replace(content=value, grad=_carried(state.grad, value))


def _converted(value: Value, device: Device | None, dtype: DType | None) -> Value:
    unchanged = device is value.device and dtype == value.dtype
    return value if unchanged else copied(value, device, dtype)


def unshared(state: State, original: State) -> State:
    """`state`, with its own copy of each array that it shares with `original`."""
    if isinstance(state.content, Value) and state.content is original.content:
        state = state._replace(content=copied(state.content))
    if state.grad is not None and state.grad is original.grad:
        state = state._replace(grad=copied(state.grad))
    return state


# Gradients


def check_grad(state: State, grad: Value | Layout) -> None:
    target = prospect(state)
    check_flag(True, target.dtype)
    check_fit(target, grad)
    check_same_device(target, grad)


def with_grad(state: State, grad: Value) -> State:
    check_grad(state, grad)
    return materialized(state)._replace(grad=copied(grad))


def with_grad_added(state: State, grad: Value) -> State:
    check_grad(state, grad)
    state = materialized(state)
    return state._replace(grad=copied(grad) if state.grad is None else added(state.grad, grad))


def without_grad(state: State) -> State:
    if state.grad_initializer is not None:
        state = materialized(state)  # Or the first use would undo the clearing.
    return state._replace(grad=None)
