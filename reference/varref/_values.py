"""Arrays with their metadata: reading them from outside, copying them, and checking a fit."""

from typing import Any, NamedTuple

import numpy as np

from ._devices import CPU, Device, as_native, is_array
from ._errors import DeviceError, DTypeError, ShapeError
from ._types import Array, DType, HostArray, Shape


class Layout(NamedTuple):
    """What is known of an array that may not exist yet. None stands for "anything"."""

    shape: Shape | None = None
    dtype: DType | None = None
    device: Device | None = None


class Value(NamedTuple):
    """An array that exists."""

    array: Array
    dtype: DType
    device: Device

    @property
    def shape(self) -> Shape:
        shape: Shape = self.array.shape
        return shape

    def __reduce__(self) -> tuple[Any, ...]:
        # CuPy would unpickle its array on whichever device is current.
        return unpack, (pack(self), self.device)


def check_fit(target: Layout | Value, source: Layout | Value) -> None:
    """Refuse a source of another shape or dtype."""
    if target.shape is not None and source.shape != target.shape:
        raise ShapeError(
            f"shape={source.shape} does not fit shape={target.shape}; "
            "reshape the data, or make a new variable."
        )
    if target.dtype is not None and source.dtype != target.dtype:
        raise DTypeError(
            f"dtype={source.dtype} does not fit dtype={target.dtype}; "
            "convert the data, or cast() the variable first."
        )


def check_same_device(target: Layout | Value, source: Layout | Value) -> None:
    if target.device is not None and source.device is not target.device:
        raise DeviceError(
            f"device={source.device} does not fit device={target.device}; "
            "transfer the data with Device.asarray(), or write a value with assign() or rebind()."
        )


def copied(value: Value, device: Device | None = None, dtype: DType | None = None) -> Value:
    """A copy that shares no memory with `value`, on another device or in another dtype if given."""
    device = device or value.device
    dtype = value.dtype if dtype is None else dtype
    return Value(device._copy_from(value.array, value.dtype, value.device, dtype), dtype, device)


def is_column_major(content: Layout | Value) -> bool:
    """Whether there is an array, and its first axis rather than its last is contiguous."""
    return isinstance(content, Value) and content.device is CPU and content.array.flags.fnc


def ordered(value: Value, *, column_major: bool) -> Value:
    """`value` in this order, or itself if it is so already. Only `cpu` has a choice of orders."""
    if value.device is not CPU or is_column_major(value) == column_major:
        return value
    return value._replace(array=np.asarray(value.array, order="F" if column_major else "C"))


def added(left: Value, right: Value) -> Value:
    with left.device.current():
        total = left.device._convert(left.array + right.array, left.dtype)
    return Value(total, left.dtype, left.device)


def filled(like: Value, number: int) -> Value:
    with like.device.current():
        return Value(like.device.xp.full_like(like.array, number), like.dtype, like.device)


def on_host(value: Value) -> HostArray:
    """The values in NumPy, for reading only: they may share memory with `value`."""
    return value.device._download(value.array)


def read(data: Any, dtype: DType | None = None, device: Device | None = None) -> Value:
    """Outside data as a `Value`, which may share its memory.

    An array keeps its dtype and device. Python data has neither, and a NumPy scalar no device:
    they take those given here, as far as they can without changing kind.
    """
    value = Value(*as_native(data, dtype))
    return value if device in (None, CPU) or is_array(data) else copied(value, device)


def pack(value: Value) -> tuple[str, Shape, bytes]:
    """The values as plain data. NumPy's own pickles do not open in its older versions."""
    return value.dtype.str, value.shape, on_host(value).tobytes()


def unpack(packed: tuple[str, Shape, bytes], device: Device) -> Value:
    dtype, shape, content = packed
    return copied(read(np.frombuffer(content, dtype).reshape(shape)), device)
