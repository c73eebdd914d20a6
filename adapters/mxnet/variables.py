"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import pickle

import mxnet as mx
import numpy as np

from varspec import Adapter, raw
from varspec.protocol.operations import Array, Context, Function, Module, Shape, Values, Variable

_GPUS = ("gpu(0)", "gpu(1)")[: mx.context.num_gpus()]
REQUESTS = {True: "write", False: "null"}


def context_of(device: str) -> Context:
    return mx.Context(device[:3], 1 if "1" in device else 0)


def holding(**parameters: Variable) -> Module:
    module = mx.gluon.ParameterDict()
    module.update(parameters)
    return module


class Variables(Adapter):
    framework_version = mx.__version__
    devices = ("cpu(0)", "cpu(1)", *_GPUS)
    device_kinds = dict.fromkeys(_GPUS, "cuda")
    missing_devices = {} if _GPUS else {"cuda": "MXNet finds no CUDA device"}
    dtypes = ("float16", "float32", "float64", "int8", "uint8", "int32", "int64")
    shapes = ((1,), (3,), (1, 2, 2, 2))

    def settle(self) -> None:
        mx.nd.waitall()

    def array(self, values: Values, dtype: str, device: str) -> Array:
        return mx.nd.array(values, context_of(device), dtype)

    def variable(self, array: Array, requires_grad: bool, name: str | None) -> Variable:
        v = mx.gluon.Parameter(name or "w", REQUESTS[requires_grad], array.shape, array.dtype)
        v.initialize(mx.init.Constant(array), array.context)
        return v

    def default_parameter(self, array: Array) -> Variable:
        v = mx.gluon.Parameter("w", shape=array.shape, dtype=array.dtype)
        v.initialize(mx.init.Constant(array), array.context)
        return v

    def empty_variable(self) -> Variable:
        return mx.gluon.Parameter("w")

    def constant(self, array: Array) -> Variable:
        v = mx.gluon.Constant("w", array)
        v.initialize(ctx=array.context)
        return v

    def lazy(self, fill: float, dtype: str, device: str, requires_grad: bool) -> Variable:
        request, init = REQUESTS[requires_grad], mx.init.Constant(fill)
        v = mx.gluon.Parameter("w", request, dtype=dtype, init=init, allow_deferred_init=True)
        v.initialize(ctx=context_of(device))
        return v

    def sized(self, shape: Shape, fill: float, dtype: str, device: str) -> Variable:
        v = mx.gluon.Parameter("w", shape=shape, dtype=dtype, init=mx.init.Constant(fill))
        v.initialize(ctx=context_of(device))
        return v

    def initialize(self, v: Variable, shape: Shape) -> Variable:
        v.shape = shape
        if v._deferred_init:
            v._finish_deferred_init()  # what a block's first forward pass calls
        else:
            v.initialize(force_reinit=True)
        return v

    def is_lazy(self, v: Variable) -> bool:
        return v._data is None  # The only public sign is that `data` raises.

    def read(self, v: Variable) -> Values:
        return v.data().asnumpy()

    def to_numpy(self, array: Array) -> Values:
        return array.asnumpy()

    def shape(self, v: Variable) -> Shape | None:
        return v.shape

    def dtype(self, v: Variable) -> str:
        return np.dtype(v.dtype).name

    def device(self, v: Variable) -> str:
        return str(v.list_ctx()[0])

    def name_of(self, v: Variable) -> str:
        return v.name

    def storage(self, v: Variable) -> Array:
        # A hybridized block is handed a symbol for each of its parameters.
        return v if isinstance(v, mx.sym.Symbol) else v.data()

    def array_device(self, array: Array) -> str:
        return str(array.context)

    def requires_grad(self, v: Variable) -> bool:
        return v.grad_req != "null"

    def write__set_data(self, v: Variable, array: Array) -> Variable:
        v.set_data(array)
        return v

    def write__load_dict(self, v: Variable, array: Array) -> Variable:
        holding(w=v).load_dict({"w": array})
        return v

    @raw
    def write__setitem(self, v: Variable, array: Array) -> Variable:
        v.data()[:] = array
        return v

    def move(self, v: Variable, device: str) -> Variable:
        v.reset_ctx(context_of(device))
        return v

    def cast(self, v: Variable, dtype: str) -> Variable:
        v.cast(dtype)
        return v

    def fill_array(self, array: Array, value: float) -> None:
        array[:] = value

    def ambient(self) -> Context:
        return mx.cpu(1)

    def forward(self, function: Function, variables: list[Variable]) -> Array:
        with mx.autograd.record():
            return function(*[v.data() for v in variables])

    def backward(self, result: Array) -> None:
        result.backward()

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array]:
        with mx.autograd.record():
            result = function(*[v.data() for v in variables])
        return mx.autograd.grad(result, [v.data() for v in wrt])

    def grad(self, v: Variable) -> Array | None:
        return None if v.grad_req == "null" else v.grad()

    @raw
    def set_grad(self, v: Variable, array: Array) -> Variable:
        v.grad()[:] = array
        return v

    def clear_grad__parameter(self, v: Variable) -> Variable:
        v.zero_grad()
        return v

    def clear_grad__dict(self, v: Variable) -> Variable:
        holding(w=v).zero_grad()
        return v

    def set_requires_grad(self, v: Variable, flag: bool) -> Variable:
        v.grad_req = REQUESTS[flag]
        return v

    def shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))
