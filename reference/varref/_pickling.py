"""A state as plain, versioned data, which any supported version of NumPy can read back."""

from typing import Any

from . import _devices
from ._devices import Device, check_holds
from ._errors import DeviceError, FormatError
from ._hooks import Hook, due
from ._placement import placement
from ._state import State
from ._types import as_dtype
from ._values import Layout, Value, is_column_major, ordered, pack, unpack

VERSION = 1


def encode(state: State) -> dict[str, Any]:
    content = state.content
    return {
        "version": VERSION,
        "shape": content.shape,
        "dtype": None if content.dtype is None else content.dtype.str,
        "device": None if content.device is None else str(content.device),
        "array": pack(content) if isinstance(content, Value) else None,
        "grad": None if state.grad is None else pack(state.grad),
        "column_major": is_column_major(content),
        "requires_grad": state.requires_grad,
        "initializer": state.initializer,
        "grad_initializer": state.grad_initializer,
        "awaits_initialize": state.awaits_initialize,
        # A gradient hook belongs to one training loop, and stays behind.
        "write_hooks": [hook.function for hook in due(state.hooks, "write")],
    }


def decode(record: dict[str, Any]) -> State:
    if record.get("version") != VERSION:
        raise FormatError(
            f"version={record.get('version')!r} of a pickled variable is unknown, as this varref "
            f"reads version {VERSION}; upgrade varref."
        )
    dtype = None if record["dtype"] is None else as_dtype(record["dtype"])
    device = None if record["device"] is None else _relocated(record["device"])
    check_holds(device, dtype)
    value, grad = (
        unpack(record[key], device) if device and record[key] else None for key in ("array", "grad")
    )
    if record.get("column_major"):  # Older pickles do not say.
        value, grad = (each and ordered(each, column_major=True) for each in (value, grad))
    return State(
        content=value or Layout(record["shape"], dtype, device),
        requires_grad=record["requires_grad"],
        grad=grad,
        initializer=record["initializer"],
        grad_initializer=record["grad_initializer"],
        awaits_initialize=record["awaits_initialize"],
        hooks=tuple(Hook("write", function) for function in record.get("write_hooks", ())),
    )


def _relocated(name: str) -> Device:
    if placement.relocate is not None and (target := placement.relocate(name)) is not None:
        return _devices.device(target)
    try:
        return _devices.device(name)
    except DeviceError as error:
        raise DeviceError(
            f"{error} To load it elsewhere, use `with varref.device_map({{{name!r}: 'cpu'}}):`."
        ) from None
