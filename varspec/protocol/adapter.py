"""The base class of adapters, and the marks that their methods can carry."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, TypeVar

PROTOCOL_VERSION = 1

FLOATS = ("float16", "bfloat16", "float32", "float64")
DTYPES = (*FLOATS, "int8", "uint8", "int32", "int64", "bool", "complex64")
"""The dtypes that the suite has examples for."""

_Method = TypeVar("_Method", bound=Callable[..., Any])


def hook(method: _Method) -> _Method:
    """Mark a method that is no operation, and that a derived adapter may override."""
    vars(method)["varspec_hook"] = True
    return method


class Adapter:
    """A phrase book from the suite's operations to one framework's API.

    Each public method is one operation of `varspec.protocol.operations`, written as one native
    idiom. It never validates, remembers, catches or emulates. The attributes say what can be
    called, never what should happen; each may also be a property.
    """

    protocol_version: int = 1
    """The version of the protocol that the adapter was written for."""

    name: str = ""
    """The adapter's name in reports and baselines. By default, the class's in lower case."""

    framework_version: str = ""
    """The framework's version, for reports. The gate never compares it."""

    backend: str = ""
    """What the framework itself runs on, where that can vary."""

    backend_variable: str = ""
    """The environment variable that selects `backend`. A reproducer sets it before its imports."""

    devices: Sequence[str] = ("cpu",)
    """The devices that hold data, by the framework's own names. The first is its default; if it
    is an accelerator, the first CPU may be the default instead."""

    device_kinds: Mapping[str, str] = MappingProxyType({})
    """The kind of a device, where it is not the first word of its name: `cuda` for `@cupy:0`."""

    devices_like: Mapping[str, str] = MappingProxyType({})
    """For a kind of device that the marks and `dtypes` do not name, the kind whose routes and
    dtypes it has, as `{"xpu": "cuda"}`."""

    missing_devices: Mapping[str, str] = MappingProxyType({})
    """Why there is no device of a kind, as `{"cuda": "CuPy is not installed"}`."""

    dtypes: Sequence[str] | Mapping[str, Sequence[str]] = ("float32",)
    """The dtypes that a variable can have: one list, or one for each kind of device."""

    shapes: Sequence[tuple[int, ...]] = ()
    """If given, examples keep to these and (2, 3). For frameworks that compile once a shape."""

    ranks: Sequence[int] = ()
    """If given, a variable can have only these numbers of axes. 2 must be among them."""

    multiples: Sequence[int] = ()
    """What the sizes of the last axes must be multiples of: `(32,)` for groups of 32 in a row."""

    lossy: bool = False
    """Whether a variable holds its values only roughly, as a quantised weight does."""

    without: Sequence[str] = ()
    """What the class inherits and does not offer: each an operation, `operation.route`, a group
    of operations such as `Layout`, or `arithmetic` for all that compute with a variable."""

    @hook
    def widen(self, value: Any) -> Any:
        """A bfloat16 variable or array as float32, and any other as the very same object.

        `read` and `to_numpy` are given the result, so they need no branch for a dtype that NumPy
        lacks. Only a reproducer that meets that dtype has the call.
        """
        return value


def raw(method: _Method) -> _Method:
    """Mark a route that the framework leaves unchecked on purpose; some MUSTs are SHOULDs on it."""
    vars(method)["varspec_raw"] = True
    return method


def only(
    *, kind: Literal["variable", "parameter"] | None = None, devices: Sequence[str] = ()
) -> Callable[[_Method], _Method]:
    """Mark a route that exists only for one kind of variable, or only on some kinds of device."""

    def mark(method: _Method) -> _Method:
        vars(method).update(varspec_kind=kind, varspec_devices=tuple(devices))
        return method

    return mark


def since(version: str) -> Callable[[_Method], _Method]:
    """Mark a route that a bundled adapter gained in this version of the specification.

    The cases and examples of earlier versions do without it, so it changes nothing that an older
    baseline holds. Your own routes need no mark: they are judged at once.
    """

    def mark(method: _Method) -> _Method:
        vars(method)["varspec_since"] = version
        return method

    return mark
