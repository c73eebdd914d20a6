"""varref: variables and parameters that keep their state straight, on NumPy and CuPy."""

from . import initializers
from ._averaging import average
from ._buffer import Buffer
from ._checkpoint import load, save
from ._compiled import compile, repeat
from ._computed import Computed
from ._deferred import Deferred, defer, placeholder
from ._devices import Device, device, device_of, devices, to_numpy, unavailable_devices
from ._errors import (
    ArgumentError,
    DeviceError,
    DTypeError,
    FormatError,
    GradientError,
    InitializerError,
    NoValueError,
    ShapeError,
    TraceError,
    VarrefError,
)
from ._functions import constant, from_dlpack, gradients
from ._layers import Center
from ._modes import (
    default_dtype,
    enable_grad,
    is_grad_enabled,
    no_grad,
    operation_count,
)
from ._module import Linear, Module
from ._naming import name_scope
from ._optimizer import SGD
from ._order import column_major
from ._placement import default_device, device_map
from ._quantization import Quantization
from ._stateless import call_with, split, stack
from ._streams import Stream
from ._updates import HookHandle, add_at, after_gradient, assign_at, on_gradient, on_write
from ._variable import Compatibility, Parameter, Variable
from ._variants import replace

__all__ = [
    "SGD",
    "ArgumentError",
    "Buffer",
    "Center",
    "Compatibility",
    "Computed",
    "DTypeError",
    "Deferred",
    "Device",
    "DeviceError",
    "FormatError",
    "GradientError",
    "HookHandle",
    "InitializerError",
    "Linear",
    "Module",
    "NoValueError",
    "Parameter",
    "Quantization",
    "ShapeError",
    "Stream",
    "TraceError",
    "Variable",
    "VarrefError",
    "add_at",
    "after_gradient",
    "assign_at",
    "average",
    "call_with",
    "column_major",
    "compile",
    "constant",
    "default_device",
    "default_dtype",
    "defer",
    "device",
    "device_map",
    "device_of",
    "devices",
    "enable_grad",
    "from_dlpack",
    "gradients",
    "initializers",
    "is_grad_enabled",
    "load",
    "name_scope",
    "no_grad",
    "on_gradient",
    "on_write",
    "operation_count",
    "placeholder",
    "repeat",
    "replace",
    "save",
    "split",
    "stack",
    "to_numpy",
    "unavailable_devices",
]

# A pickle names the module of what it holds: keep the private layout out of stored files.
for _stored in (
    SGD,
    Buffer,
    Center,
    Computed,
    Linear,
    Module,
    Parameter,
    Quantization,
    Stream,
    Variable,
    device,
):
    _stored.__module__ = __name__
del _stored
