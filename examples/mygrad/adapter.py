"""MyGrad: Tensor. docs/adapters.md builds this adapter step by step."""

import copy
import pickle

import mygrad as mg

from varspec import Adapter, raw
from varspec.protocol.operations import Array, Context, Function, Shape, Values, Variable


class MyGrad(Adapter):
    framework_version = mg.__version__
    dtypes = ("float16", "float32", "float64", "int32", "bool")

    def array(self, values: Values) -> Array:
        return values  # MyGrad computes on NumPy's arrays

    def variable(self, array: Array, requires_grad: bool) -> Variable:
        return mg.tensor(array, constant=not requires_grad)

    def default_variable(self, array: Array) -> Variable:
        return mg.tensor(array)

    def construct(self, values: Values, dtype: str | None) -> Variable:
        return mg.tensor(values, dtype)

    def read(self, v: Variable) -> Values:
        return v.data

    def shape(self, v: Variable) -> Shape:
        return v.shape

    def dtype(self, v: Variable) -> str:
        return v.dtype.name

    def requires_grad(self, v: Variable) -> bool:
        return not v.constant

    def storage(self, v: Variable) -> Array:
        return v.data

    def to_numpy(self, array: Array) -> Values:
        return array

    def fill_array(self, array: Array, value: float) -> None:
        array.fill(value)

    def write__setitem(self, v: Variable, array: Array) -> Variable:
        with mg.no_autodiff:
            v[...] = array
        return v

    @raw
    def write__data(self, v: Variable, array: Array) -> Variable:
        v.data = array
        return v

    def cast(self, v: Variable, dtype: str) -> Variable:
        return v.astype(dtype)

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return function(*variables)

    forward = compute

    def backward(self, result: Variable) -> None:
        result.sum().backward()

    def grad(self, v: Variable) -> Array | None:
        return v.grad

    def clear_grad(self, v: Variable) -> Variable:
        return v.null_grad()

    def no_grad(self) -> Context:
        return mg.no_autodiff

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))

    def shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)
