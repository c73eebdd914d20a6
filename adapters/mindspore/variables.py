"""A lone parameter: making, reading, writing, converting, differentiating and copying it."""

import copy
import os
import pickle
import sys
import tempfile

import mindspore as ms
from mindspore import ops

from varspec import DTYPES, Adapter, raw
from varspec.protocol.operations import (
    Array,
    Function,
    Opaque,
    Procedure,
    Shape,
    Values,
    Variable,
)

ms.set_device("CPU")


class Variables(Adapter):
    framework_version = ms.__version__
    devices = ("CPU",)
    dtypes = tuple(dtype for dtype in DTYPES if dtype != "bfloat16")  # The CPU cannot assign it.
    # An initializer refuses an empty shape, and an optimizer compiles its step for each shape.
    shapes = ((), (3,), (1, 2, 2, 2))

    def __init__(self) -> None:
        # A failed compilation leaves a dump there, and otherwise in the current folder.
        os.environ.setdefault("MS_OM_PATH", tempfile.gettempdir())

    # The public `runtime.synchronize` does not support the CPU.
    if hasattr(sys.modules.get("mindspore.graph.api"), "_pynative_executor"):

        def settle(self) -> None:
            ms.graph.api._pynative_executor.sync()

    def array(self, values: Values) -> Array:
        return ms.Tensor(values)

    def variable(self, array: Array, requires_grad: bool, name: str | None) -> Variable:
        return ms.Parameter(array, name, requires_grad)

    def default_parameter(self, array: Array) -> Variable:
        return ms.Parameter(array)

    def read(self, v: Variable) -> Values:
        return v.asnumpy()

    def to_numpy(self, array: Array) -> Values:
        return array.asnumpy()

    def shape(self, v: Variable) -> Shape:
        return v.shape

    def dtype(self, v: Variable) -> str:
        return str(v.dtype).lower()

    def device(self, v: Variable) -> str:
        return v.device

    array_device = device

    def name_of(self, v: Variable) -> str:
        return v.name

    def storage(self, v: Variable) -> Array:
        return v.data

    def requires_grad(self, v: Variable) -> bool:
        return isinstance(v, ms.Parameter) and v.requires_grad  # A buffer has no flag.

    def write__set_data(self, v: Variable, array: Array) -> Variable:
        return v.set_data(array)

    def write__assign(self, v: Variable, array: Array) -> Variable:
        ops.assign(v, array)
        return v

    def write__setitem(self, v: Variable, array: Array) -> Variable:
        v[...] = array
        return v

    @raw
    def write__data(self, v: Variable, array: Array) -> Variable:
        v.data = array
        return v

    def copydata(self, destination: Variable, source: Variable) -> Variable:
        ops.assign(destination, source)
        return destination

    def cast(self, v: Variable, dtype: str) -> Variable:
        v.set_dtype(getattr(ms, dtype))
        return v

    def fill_array(self, array: Array, value: float) -> None:
        array.asnumpy()[...] = value  # The two share memory. `fill_` has no kernel for the CPU.

    def compute(self, function: Function, variables: list[Variable]) -> Array:
        return function(*variables)

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array | None]:
        return list(ms.grad(lambda: function(*variables), None, wrt)())

    def differentiate(
        self, procedure: Procedure, arguments: list[Opaque], wrt: list[Variable]
    ) -> list[Array | None]:
        return self.gradients(procedure, arguments, wrt)

    def transform(self, procedure: Procedure, variables: list[Variable], array: Array) -> Array:
        return ms.value_and_grad(lambda array: procedure(*variables, array))(array)[0]

    def set_requires_grad(self, v: Variable, flag: bool) -> Variable:
        v.requires_grad = flag
        return v

    def stop_gradient(self, v: Variable) -> Array:
        return ops.stop_gradient(v)

    def shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))

    def clone__clone(self, v: Variable) -> Variable:
        return v.clone()
