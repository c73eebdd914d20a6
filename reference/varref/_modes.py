"""Ambient modes. Each belongs to one thread, nests, and ends with its `with` block."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from . import _devices
from ._devices import Device, DeviceLike
from ._errors import ArgumentError, DTypeError
from ._types import DType, DTypeLike, as_dtype, is_differentiable


class _Ambient(threading.local):
    recording: bool = True
    dtype: DType = np.dtype("float32")
    device: Device | None = None
    relocate: Callable[[str], DeviceLike | None] | None = None
    operations: int = 0


ambient = _Ambient()


@contextmanager
def _setting(name: str, value: object) -> Iterator[None]:
    previous = getattr(ambient, name)
    setattr(ambient, name, value)
    try:
        yield
    finally:
        setattr(ambient, name, previous)


def no_grad() -> AbstractContextManager[None]:
    """Record no graph: results require no gradient."""
    return _setting("recording", False)


def enable_grad() -> AbstractContextManager[None]:
    """Record again inside `no_grad()`."""
    return _setting("recording", True)


def is_grad_enabled() -> bool:
    return ambient.recording


def default_device(device: DeviceLike) -> AbstractContextManager[None]:
    """Place new variables on `device`, unless they name one or their data is on an accelerator."""
    return _setting("device", _devices.device(device))


def default_dtype(dtype: DTypeLike) -> AbstractContextManager[None]:
    """Give `dtype`, in place of float32, to Python floats and to initializers that have none."""
    chosen = as_dtype(dtype)
    if not is_differentiable(chosen):
        raise DTypeError(f"dtype={chosen} cannot be the default; use float16, float32 or float64.")
    return _setting("dtype", chosen)


def device_map(
    mapping: Mapping[str, DeviceLike] | Callable[[str], DeviceLike | None],
) -> AbstractContextManager[None]:
    """Place unpickled and copied variables by the name of the device that they were on.

    A name that is missing from the mapping, or for which the callable gives None, stays.
    """
    if isinstance(mapping, Mapping):
        # The keys stay names: they may be devices that this machine lacks.
        targets = {str(name): _devices.device(target) for name, target in mapping.items()}
        return _setting("relocate", targets.get)
    if not callable(mapping):
        raise ArgumentError(f"mapping={mapping!r} is no device map; pass a dict or a callable.")
    return _setting("relocate", mapping)


def operation_count() -> int:
    """How many operations this thread has computed, plus how many initializers it has run."""
    return ambient.operations
