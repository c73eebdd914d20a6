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
"""A length for each axis."""
DeclaredShape: TypeAlias = tuple[int | None, ...]
"""A shape in which None stands for a length that is not known yet."""
Array: TypeAlias = Any
"""The framework's own array."""
Variable: TypeAlias = Any
"""A handle: the framework's variable, or a module that holds it."""
Module: TypeAlias = Any
"""The framework's container of named parameters."""
Opaque: TypeAlias = Any
"""Anything. The suite only passes it back to the adapter, or to Python's own functions."""
Function: TypeAlias = Callable[..., Any]
"""An expression over its arguments that uses only Python's operators."""
Context: TypeAlias = AbstractContextManager[Any]
"""A context manager that has not been entered."""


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

    def construct(self, values: Values, /, *, dtype: str | None, device: str | None) -> Variable:
        """A variable straight from host data. An option that is None is not passed on."""

    def from_dlpack(self, values: Values, /) -> Variable:
        """A variable from an object that is read through DLPack."""

    def wrap(self, v: Variable, /, *, dtype: str, device: str, requires_grad: bool) -> Variable:
        """A parameter made from another variable."""

    def constant(self, array: Array, /) -> Variable:
        """A variable that is declared never to be trained."""

    def declare(self, array: Array | None, fill: float | None, shape: Shape, /) -> Variable:
        """The constructor that takes a value, an initializer (`fill`, of `shape`) or neither."""


class Deferring(Protocol):
    """Values that are computed later. `compute` and the observers of metadata accept them."""

    def defer(self, v: Variable, /) -> Variable:
        """The variable as an operand whose results wait. Itself, if all results wait."""

    def evaluate(self, deferred: Variable, /) -> Variable:
        """Compute a deferred result, as an ordinary variable."""

    def placeholder(self, shape: Shape, /, *, dtype: str, device: str) -> Variable:
        """An operand whose value is fed at each evaluation."""

    def feed(
        self, deferred: Variable, placeholders: list[Variable], arrays: list[Array], /
    ) -> Values:
        """Evaluate a result, feeding each of these placeholders its array."""

    def array_beside(self, v: Variable, /) -> Array:
        """A new array, made by passing on the shape, dtype and device that `v` reports."""

    def work(self) -> int:
        """The framework's own count of what it has computed so far."""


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

    def layer(self, outputs: int, /, *, fill: float, dtype: str, device: str) -> Module:
        """A dense layer with no input size yet. With `fill`, that is its weight and 0 its bias."""

    def call_layer(self, layer: Module, v: Variable, /) -> Variable:
        """Apply such a layer to a matrix, whose rows are its inputs."""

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

    def is_parameter(self, v: Variable, /) -> bool:
        """Whether it is of the framework's parameter class."""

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

    def enable_grad(self) -> Context:
        """The mode that records again inside `no_grad`."""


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

    def keys(self, module: Module, /) -> list[str]:
        """The names of the module's registered parameters."""

    def slot(self, shape: Shape, /, *, dtype: str, device: str) -> Variable:
        """A parameter with a shape and dtype but no data, which waits for a load."""

    def open_slot(self) -> Module:
        """A module with one float32 parameter, whose shape is unknown until a load."""

    def compatible(self, v: Variable, array: Array, /) -> bool:
        """The framework's own check of whether a load of this array would be accepted."""

    def state(self, module: Module, /) -> Opaque:
        """The module's values, as the mapping that `load` takes."""

    def load(self, module: Module, mapping: dict[str, Array], /) -> list[str]:
        """Load values in place. Returns the keys that the framework reports as not loaded."""

    def save(self, module: Module, folder: str, /) -> None:
        """Write a checkpoint into an empty folder."""

    def restore(self, module: Module, folder: str, /) -> None:
        """Load in place what `save` wrote into the folder."""


class Copying(Protocol):
    """Whole copies of a variable."""

    def clone(self, v: Variable, /) -> Variable:
        """An independent copy of the whole variable, or of a list of variables.

        Name the routes `deepcopy` and `pickle` where they are the standard library's.
        """

    def shallow_copy(self, v: Variable, /) -> Variable:
        """A copy that may share the value, as `copy.copy(v)`."""

    def remap(self, v: Variable, device_map: dict[str, str], /) -> Variable:
        """Serialise the variable, and load it back with this map from device to device."""

    def set_quantization(self, v: Variable, scale: float, /) -> Variable:
        """Attach quantisation data with this scale."""

    def quantization(self, v: Variable, /) -> float | None:
        """The scale of the variable's quantisation data."""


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
    Deferring,
    Laziness,
    Observing,
    Writing,
    Gradients,
    Modules,
    Copying,
    Housekeeping,
)
