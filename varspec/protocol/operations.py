"""Every operation that an adapter may offer, with its signature and meaning.

An adapter does not inherit these. It defines a method of the same name, or one named
`operation__route` for each of several spellings. Parameters before the `/` are positional and
all needed. Those after the `*` are options: a method names the ones that its idiom takes.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]
"""A NumPy array. bfloat16 travels as float32."""
Shape: TypeAlias = tuple[int, ...]
DeclaredShape: TypeAlias = tuple[int | None, ...]
Array: TypeAlias = Any
"""The framework's own array."""
Variable: TypeAlias = Any
"""A handle: the framework's variable, or a module that holds it."""
Module: TypeAlias = Any
Opaque: TypeAlias = Any
Function: TypeAlias = Callable[..., Any]
"""An expression over its arguments that uses only Python's operators."""
Context: TypeAlias = AbstractContextManager[Any]


class Required(Protocol):
    """The five operations that every adapter has."""

    def array(self, values: Values, /, *, dtype: str, device: str) -> Array:
        """A native array with these values. Only bfloat16 makes `dtype` differ from theirs."""

    def variable(self, array: Array, /, *, requires_grad: bool, name: str | None) -> Variable:
        """A plain variable that holds the array, on the array's device and with its dtype."""

    def read(self, v: Variable, /) -> Values | None:
        """The stored value. This may force a lazy one. None or an exception if there is none."""

    def shape(self, v: Variable, /) -> DeclaredShape | None:
        """The shape that the variable reports, with None for what it calls unknown."""

    def dtype(self, v: Variable, /) -> str | None:
        """The dtype that the variable reports, by NumPy's name or as `bfloat16`."""


class Making(Protocol):
    """Other ways to make a variable."""

    def parameter(self, array: Array, /, *, requires_grad: bool, name: str | None) -> Variable:
        """A parameter that holds the array, on the array's device and with its dtype."""

    def default_variable(self, array: Array, /) -> Variable:
        """A plain variable made with no option given."""

    def default_parameter(self, array: Array, /) -> Variable:
        """A parameter made with no option given."""

    def empty_variable(self) -> Variable:
        """A plain variable with no value, initializer or device, as `Variable(None)`."""

    def empty_parameter(self) -> Variable:
        """A parameter with no value, initializer or device."""


class Laziness(Protocol):
    """Parameters whose value comes later."""

    def lazy(
        self, *, fill: float, dtype: str, device: str, requires_grad: bool, name: str | None
    ) -> Variable:
        """A parameter with no shape yet. With `fill`, its initializer is that constant."""

    def sized(
        self,
        shape: Shape,
        /,
        *,
        fill: float,
        dtype: str,
        device: str,
        requires_grad: bool,
        name: str | None,
    ) -> Variable:
        """As `lazy`, with the shape given at once. The framework may fill it now or later."""

    def lazy_from_array(self, array: Array, shape: Shape | None, /) -> Variable:
        """A parameter whose initializer is this array, declared with this shape or with none."""

    def lazy_from_function(self, function: Callable[[Shape], Values], /) -> Variable:
        """A float32 parameter with no shape yet, whose initializer takes `function(shape)`."""

    def initialize(self, v: Variable, shape: Shape, /) -> Variable:
        """Give the parameter this shape and run its initializer, even if it has a value."""

    def materialize(self, v: Variable, /) -> Variable:
        """Give a `sized` parameter its first value, where reading it does not."""

    def is_lazy(self, v: Variable, /) -> bool:
        """Whether the framework says that it holds no value. This must force nothing."""


class Observing(Protocol):
    """What a variable says of itself, and what is so."""

    def device(self, v: Variable, /) -> str | None:
        """The device that the variable reports, named as in `devices`."""

    def namespace(self, v: Variable, /) -> str | None:
        """The name of the array library that the variable reports."""

    def name_of(self, v: Variable, /) -> str | None:
        """The variable's name."""

    def requires_grad(self, v: Variable, /) -> bool:
        """The flag: whether the variable asks for a gradient."""

    def storage(self, v: Variable, /) -> Array | None:
        """The native array that the variable stores."""

    def to_numpy(self, array: Array, /) -> Values:
        """The values of a native array."""

    def array_device(self, array: Array, /) -> str:
        """The device that a native array lies on, named as in `devices`."""

    def unwrap(self, v: Variable, /) -> Opaque:
        """The framework's variable itself. Needed only where the handle wraps it."""


class Writing(Protocol):
    """Changing a variable. Each mutator returns the handle to use afterwards."""

    def write(self, v: Variable, array: Array, /) -> Variable:
        """Make the array the variable's value, outside of any gradient recording."""

    def copydata(self, destination: Variable, source: Variable, /) -> Variable:
        """Copy one variable's value into another, in whatever gradient mode is on."""

    def move(self, v: Variable, device: str, /) -> Variable:
        """Move the variable to a device, in place or as a new variable."""

    def cast(self, v: Variable, dtype: str, /) -> Variable:
        """Convert the variable to a dtype, in place or as a new variable."""

    def fill_array(self, array: Array, value: float, /) -> None:
        """Overwrite a native array in place. Leave it out if arrays are immutable."""

    def ambient(self) -> Context:
        """A mode that changes defaults while it lasts: autocast, a default dtype or device."""


class Gradients(Protocol):
    """Computing and differentiating."""

    def compute(self, function: Function, variables: list[Variable], /) -> Variable:
        """`function(*variables)`, in whatever gradient mode is on."""

    def forward(self, function: Function, variables: list[Variable], /) -> Opaque:
        """`function(*variables)`, recorded so that `backward` can follow."""

    def backward(self, result: Opaque, /) -> None:
        """Backpropagate from the sum of what `forward` gave, into stored gradients."""

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable], /
    ) -> list[Array | None]:
        """The gradients of the sum of `function(*variables)`, one for each of `wrt`."""

    def grad(self, v: Variable, /) -> Array | None:
        """The stored gradient itself, not a copy."""

    def set_grad(self, v: Variable, array: Array, /) -> Variable:
        """Make the array the stored gradient."""

    def clear_grad(self, v: Variable, /) -> Variable:
        """Remove or zero the stored gradient."""

    def add_grad(self, destination: Variable, source: Variable, /) -> Variable:
        """Add the source's stored gradient to the destination's."""

    def set_requires_grad(self, v: Variable, flag: bool, /) -> Variable:
        """Set the flag. Leave it out if the flag is read-only."""

    def detach(self, v: Variable, /) -> Variable:
        """A variable with the same value, through which no gradient flows."""

    def no_grad(self) -> Context:
        """The mode in which nothing is recorded."""


class Modules(Protocol):
    """Containers of parameters."""

    def module(self, parameters: dict[str, Variable], /) -> Module:
        """A module that holds these very parameters under these names."""

    def member(self, module: Module, key: str, /) -> Variable:
        """The parameter that the module now holds under a name."""

    def move_module(self, module: Module, device: str, /) -> Module:
        """Move all of the module's parameters."""

    def cast_module(self, module: Module, dtype: str, /) -> Module:
        """Convert all of the module's parameters."""


class Copying(Protocol):
    """Whole copies of a variable."""

    def clone(self, v: Variable, /) -> Variable:
        """An independent copy of the whole variable: `deepcopy`, or a trip through pickle."""


class Housekeeping(Protocol):
    """What the harness calls around the tests."""

    def add_devices(self) -> None:
        """Make the devices after the first usable. Called once, before any other operation."""

    def settle(self) -> None:
        """Wait for asynchronous work, so that its errors belong to the call that caused them."""

    def reset(self) -> None:
        """Put global modes back to their defaults. Called after each example."""


GROUPS: tuple[type, ...] = (
    Required,
    Making,
    Laziness,
    Observing,
    Writing,
    Gradients,
    Modules,
    Copying,
    Housekeeping,
)
