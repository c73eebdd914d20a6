"""The operations of a lone variable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import (
    FREEZE,
    LATE,
    MISMATCHES,
    OTHER_SHAPE,
    OUTWARDS,
    PLAIN,
    UNFREEZE,
    Declaration,
    Gives,
)
from varspec.protocol.operations.types import (
    Array,
    Context,
    DeclaredShape,
    Function,
    Module,
    Opaque,
    Procedure,
    Shape,
    Values,
    Variable,
)
from varspec.trace import Lambda


class Required(Protocol):
    """The five operations that every adapter has."""

    def array(self, values: Values, /, *, dtype: str, device: str) -> Array:
        """A native array with these values. Only bfloat16 makes `dtype` differ from theirs."""

    @Declaration(makes="variable")
    def variable(self, array: Array, /, *, requires_grad: bool, name: str | None) -> Variable:
        """A plain variable that holds the array, on the array's device and with its dtype."""

    @Declaration(reads="value", steps=(PLAIN,), result_name="value")
    def read(self, v: Variable, /) -> Values | None:
        """The stored value. This may force a lazy one. None or an exception if there is none."""

    @Declaration(reads="shape")
    def shape(self, v: Variable, /) -> DeclaredShape | None:
        """The shape that the variable reports, with None for what it calls unknown."""

    @Declaration(reads="dtype")
    def dtype(self, v: Variable, /) -> str | None:
        """The dtype that the variable reports, by NumPy's name or as `bfloat16`."""


class Making(Protocol):
    """Other ways to make a variable."""

    @Declaration(makes="parameter")
    def parameter(self, array: Array, /, *, requires_grad: bool, name: str | None) -> Variable:
        """A parameter that holds the array, on the array's device and with its dtype."""

    @Declaration(makes="variable")
    def default_variable(self, array: Array, /) -> Variable:
        """A plain variable made with no option given."""

    @Declaration(makes="parameter")
    def default_parameter(self, array: Array, /) -> Variable:
        """A parameter made with no option given."""

    @Declaration(gives=Gives.NO_VALUE, makes="variable")
    def empty_variable(self) -> Variable:
        """A plain variable with no value, initializer or device, as `Variable(None)`."""

    @Declaration(gives=Gives.NO_VALUE, makes="parameter")
    def empty_parameter(self) -> Variable:
        """A parameter with no value, initializer or device."""

    def construct(self, values: Values, /, *, dtype: str | None, device: str | None) -> Variable:
        """A variable straight from host data. An option that is None is not passed on."""

    def from_dlpack(self, values: Values, /) -> Variable:
        """A variable from an object that is read through DLPack."""

    @Declaration(valid=lambda fw: [fw.variable(plain.array(fw))])
    def wrap(self, v: Variable, /, *, dtype: str, device: str, requires_grad: bool) -> Variable:
        """A parameter made from another variable."""

    def constant(self, array: Array, /) -> Variable:
        """A variable that is declared never to be trained."""

    @Declaration(valid=lambda fw: [plain.array(fw), None, plain.shape(fw)])
    def declare(self, array: Array | None, fill: float | None, shape: Shape, /) -> Variable:
        """The constructor that takes a value, an initializer (`fill`, of `shape`) or neither."""


class Deferring(Protocol):
    """Values that are computed later. `compute` and the observers of metadata accept them."""

    @Declaration(gives=Gives.NO_VALUE)
    def defer(self, v: Variable, /) -> Variable:
        """The variable as an operand whose results wait. Itself, if all results wait."""

    @Declaration(
        pairs_with="defer",
        valid=lambda fw: [fw.compute(plain.DOUBLE, [fw.defer(plain.frozen(fw))])],
    )
    def evaluate(self, deferred: Variable, /) -> Variable:
        """Compute a deferred result, as an ordinary variable."""

    @Declaration(gives=Gives.NO_VALUE)
    def placeholder(self, shape: Shape, /, *, dtype: str, device: str) -> Variable:
        """An operand whose value is fed at each evaluation."""

    @Declaration(
        pairs_with="placeholder",
        valid=lambda fw: [
            fw.compute(plain.DOUBLE, fed := [fw.placeholder(plain.shape(fw))]),
            fed,
            [plain.array(fw)],
        ],
    )
    def feed(
        self, deferred: Variable, placeholders: list[Variable], arrays: list[Array], /
    ) -> Values:
        """Evaluate a result, feeding each of these placeholders its array."""

    def array_beside(self, v: Variable, /) -> Array:
        """A new array, made by passing on the shape, dtype and device that `v` reports."""

    @Declaration(reads="work")
    def work(self) -> int:
        """The framework's own count of what it has computed so far."""


class Laziness(Protocol):
    """Parameters whose value comes later."""

    @Declaration(gives=Gives.NO_VALUE, makes="parameter")
    def lazy(
        self, *, fill: float, dtype: str, device: str, requires_grad: bool, name: str | None
    ) -> Variable:
        """A parameter with no shape yet. With `fill`, its initializer is that constant."""

    @Declaration(gives=Gives.NO_VALUE, makes="parameter")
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

    @Declaration(gives=Gives.NO_VALUE, makes="parameter")
    def lazy_from_array(self, array: Array, shape: Shape | None, /) -> Variable:
        """A parameter whose initializer is this array, declared with this shape or with none."""

    @Declaration(
        gives=Gives.NO_VALUE,
        valid=lambda fw: [Lambda("lambda s: np.ones(s, 'float32')")],
        makes="parameter",
    )
    def lazy_from_function(self, function: Callable[[Shape], Values], /) -> Variable:
        """A float32 parameter with no shape yet, whose initializer takes `function(shape)`."""

    @Declaration(
        changes="shape",
        valid=lambda fw: [fw.lazy(), plain.shape(fw)],
        steps=(PLAIN,),
        varied_steps=(OTHER_SHAPE,),
    )
    def initialize(self, v: Variable, shape: Shape, /) -> Variable:
        """Give the parameter this shape and run its initializer, even if it has a value."""

    @Declaration(
        changes="shape",
        pairs_with="sized",
        valid=lambda fw: [fw.sized(plain.shape(fw))],
        steps=(PLAIN,),
    )
    def materialize(self, v: Variable, /) -> Variable:
        """Give a `sized` parameter its first value, where reading it does not."""

    @Declaration(valid=lambda fw: [4])
    def layer(self, outputs: int, /, *, fill: float, dtype: str, device: str) -> Module:
        """A dense layer with no input size yet. With `fill`, that is its weight and 0 its bias."""

    @Declaration(pairs_with="layer", valid=lambda fw: [fw.layer(4), plain.variable(fw)])
    def call_layer(self, layer: Module, v: Variable, /) -> Variable:
        """Apply such a layer to a matrix, whose rows are its inputs."""

    @Declaration(reads="shape")
    def is_lazy(self, v: Variable, /) -> bool:
        """Whether the framework says that it holds no value. This must force nothing."""


class Observing(Protocol):
    """What a variable says of itself, and what is so."""

    @Declaration(reads="device")
    def device(self, v: Variable, /) -> str | None:
        """The device that the variable reports, named as in `devices`."""

    @Declaration(reads="labels")
    def namespace(self, v: Variable, /) -> str | None:
        """The name of the array library that the variable reports."""

    @Declaration(reads="labels", result_name="name")
    def name_of(self, v: Variable, /) -> str | None:
        """The variable's name."""

    @Declaration(reads="flag")
    def requires_grad(self, v: Variable, /) -> bool:
        """The flag: whether the variable asks for a gradient."""

    @Declaration(reads="value")
    def storage(self, v: Variable, /) -> Array | None:
        """The native array that the variable stores."""

    @Declaration(reads="value", result_name="value")
    def to_numpy(self, array: Array, /) -> Values:
        """The values of a native array."""

    @Declaration(reads="device")
    def array_device(self, array: Array, /) -> str:
        """The device that a native array lies on, named as in `devices`."""

    @Declaration(reads="identity")
    def is_parameter(self, v: Variable, /) -> bool:
        """Whether it is of the framework's parameter class."""

    @Declaration(reads="identity")
    def unwrap(self, v: Variable, /) -> Opaque:
        """The framework's variable itself. Needed only where the handle wraps it."""


class Writing(Protocol):
    """Changing a variable. Each mutator returns the handle to use afterwards."""

    @Declaration(changes="value", steps=(PLAIN,), varied_steps=MISMATCHES)
    def write(self, v: Variable, array: Array, /) -> Variable:
        """Make the array the variable's value, outside of any gradient recording."""

    @Declaration(
        changes="value",
        valid=lambda fw: [plain.frozen(fw), plain.frozen(fw)],
        steps=(PLAIN, OUTWARDS),
        varied_steps=MISMATCHES,
    )
    def copydata(self, destination: Variable, source: Variable, /) -> Variable:
        """Copy one variable's value into another, in whatever gradient mode is on."""

    @Declaration(changes="device", gives=Gives.CONVERTED, steps=(PLAIN,), result_name="moved")
    def move(self, v: Variable, device: str, /) -> Variable:
        """Move the variable to a device, in place or as a new variable."""

    @Declaration(changes="dtype", gives=Gives.CONVERTED, steps=(PLAIN,), result_name="converted")
    def cast(self, v: Variable, dtype: str, /) -> Variable:
        """Convert the variable to a dtype, in place or as a new variable."""

    @Declaration(changes="value", valid=lambda fw: [plain.array(fw), 2.0])
    def fill_array(self, array: Array, value: float, /) -> None:
        """Overwrite a native array in place. Leave it out if arrays are immutable."""

    @Declaration(result_name="mode")
    def ambient(self) -> Context:
        """A mode that changes defaults while it lasts: autocast, a default dtype or device."""


class Gradients(Protocol):
    """Computing and differentiating."""

    @Declaration(result_name="y")
    def compute(self, function: Function, variables: list[Variable], /) -> Variable:
        """`function(*variables)`, in whatever gradient mode is on."""

    @Declaration(varied_steps=(PLAIN,), result_name="y")
    def forward(self, function: Function, variables: list[Variable], /) -> Opaque:
        """`function(*variables)`, recorded so that `backward` can follow."""

    @Declaration(
        changes="gradient",
        pairs_with="forward",
        valid=lambda fw: [fw.forward(plain.DOUBLE, [plain.variable(fw)])],
        steps=(PLAIN,),
        varied_steps=(LATE,),
    )
    def backward(self, result: Opaque, /) -> None:
        """Backpropagate from the sum of what `forward` gave, into stored gradients."""

    @Declaration(valid=lambda fw: [plain.DOUBLE, wrt := [plain.variable(fw)], wrt], steps=(PLAIN,))
    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable], /
    ) -> list[Array | None]:
        """The gradients of the sum of `function(*variables)`, one for each of `wrt`."""

    @Declaration(
        valid=lambda fw: [
            fw.function("lambda v: compute(lambda a: a + a, [v])"),
            wrt := [plain.variable(fw)],
            wrt,
        ],
        result_name="gradients",
    )
    def differentiate(
        self, procedure: Procedure, arguments: list[Variable | Array], wrt: list[Variable], /
    ) -> list[Array | None]:
        """As `gradients`, for `procedure(*arguments)`, which returns what `compute` gave it.

        Each of `wrt` is among the arguments. Where a handle is its own operand, it is `gradients`.
        """

    @Declaration(reads="gradient", valid=lambda fw: [plain.trained(fw)])
    def grad(self, v: Variable, /) -> Array | None:
        """The stored gradient itself, not a copy."""

    @Declaration(changes="gradient", steps=(PLAIN,))
    def set_grad(self, v: Variable, array: Array, /) -> Variable:
        """Make the array the stored gradient."""

    @Declaration(changes="gradient", valid=lambda fw: [plain.trained(fw)], steps=(PLAIN,))
    def clear_grad(self, v: Variable, /) -> Variable:
        """Remove or zero the stored gradient."""

    @Declaration(changes="gradient", valid=lambda fw: [plain.trained(fw), plain.trained(fw)])
    def add_grad(self, destination: Variable, source: Variable, /) -> Variable:
        """Add the source's stored gradient to the destination's."""

    @Declaration(
        changes="flag", valid=lambda fw: [plain.variable(fw), False], steps=(FREEZE, UNFREEZE)
    )
    def set_requires_grad(self, v: Variable, flag: bool, /) -> Variable:
        """Set the flag. Leave it out if the flag is read-only."""

    @Declaration(gives=Gives.DETACHED, steps=(PLAIN,), result_name="detached")
    def detach(self, v: Variable, /) -> Variable:
        """A variable with the same value, through which no gradient flows."""

    @Declaration(result_name="stopped")
    def stop_gradient(self, v: Variable, /) -> Array:
        """In place of `detach`, where the idiom gives no variable but an operand for `compute`."""

    @Declaration(result_name="mode")
    def no_grad(self) -> Context:
        """The mode in which nothing is recorded."""

    @Declaration(pairs_with="no_grad")
    def enable_grad(self) -> Context:
        """The mode that records again inside `no_grad`."""


class Copying(Protocol):
    """Whole copies of a variable."""

    @Declaration(gives=Gives.COPY, steps=(PLAIN,), result_name="clone")
    def clone(self, v: Variable, /) -> Variable:
        """An independent copy of the whole variable, or of a list of variables.

        Name the routes `deepcopy` and `pickle` where they are the standard library's.
        """

    def shallow_copy(self, v: Variable, /) -> Variable:
        """A copy that may share the value, as `copy.copy(v)`."""

    @Declaration(valid=lambda fw: [plain.variable(fw), {fw.case.device: fw.case.device}])
    def remap(self, v: Variable, device_map: dict[str, str], /) -> Variable:
        """Serialise the variable, and load it back with this map from device to device."""

    @Declaration(changes="labels", valid=lambda fw: [plain.variable(fw), 0.5])
    def set_quantization(self, v: Variable, scale: float, /) -> Variable:
        """Attach quantisation data with this scale."""

    @Declaration(reads="labels", pairs_with="set_quantization")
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


GROUPS = (
    Required,
    Making,
    Deferring,
    Laziness,
    Observing,
    Writing,
    Gradients,
    Copying,
    Housekeeping,
)
