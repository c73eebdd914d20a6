"""Hetu: Variable, a node of a static graph, and the Executor that runs it.

Install: build https://github.com/PKU-DAIR/Hetu at 149095d (PyPI's `hetu` is another project)
"""

import hetu as ht
import numpy as np
from hetu.gpu_ops.executor import find_topo_sort

from varspec import Adapter
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Function,
    Module,
    Opaque,
    Shape,
    Values,
    Variable,
)

_CONTEXTS = {"cpu(0)": ht.cpu(0), "cpu(1)": ht.cpu(1)}


def _executor(nodes: list[Variable]) -> Module:
    # One device, never a group: for a group, Hetu starts MPI.
    return ht.Executor(nodes, ctx=find_topo_sort(nodes)[0].ctx or ht.cpu(0))


# An Executor takes over the values of its variables, so from then on it is the handle.
def _node(v: Variable) -> Variable:
    return v.eval_node_dict["default"][0] if isinstance(v, ht.Executor) else v


def _stored(v: Variable) -> Array:
    return v.run()[0] if isinstance(v, ht.Executor) else getattr(v, "tensor_value", None)


class Hetu(Adapter):
    devices = tuple(_CONTEXTS)
    missing_devices = {"gpu": "the adapter offers only Hetu's CPU devices"}
    # Hetu has no 0-d arrays: its scalars have the shape (1,).
    shapes = ((0, 2), (1,), (3,), (1, 2, 2, 2))

    def array(self, values: Values, device: str) -> Array:
        return ht.array(values, _CONTEXTS[device])

    # Hetu has no frozen parameters: what is not trainable is a constant, and is not saved.
    def variable(self, array: Array, name: str | None) -> Variable:
        return ht.Variable(name or "v", array, ctx=array.ctx)

    def default_variable(self, array: Array) -> Variable:
        return ht.Variable("v", array)

    def constant(self, array: Array) -> Variable:
        return ht.Variable("v", array, trainable=False, ctx=array.ctx)

    def construct(self, values: Values, dtype: str | None, device: str | None) -> Variable:
        ctx = _CONTEXTS[device] if device else None
        return _executor([ht.Variable("v", values, dtype=np.dtype(dtype or "float32"), ctx=ctx)])

    def declare(self, array: Array | None, fill: float | None, shape: Shape) -> Variable:
        return ht.Variable("v", array, None if fill is None else ht.init.ConstantInit(fill, shape))

    def sized(
        self, shape: Shape, fill: float, device: str, requires_grad: bool, name: str | None
    ) -> Variable:
        return ht.init.constant(shape, fill, name, requires_grad, _CONTEXTS[device])

    def materialize(self, v: Variable) -> Variable:
        return _executor([_node(v)])

    def is_lazy(self, v: Variable) -> bool:
        return _node(v).initializer is not None

    def placeholder(self, shape: Shape, device: str) -> Variable:
        return ht.Variable("x", ctx=_CONTEXTS[device])

    def feed(self, deferred: Variable, placeholders: list[Variable], arrays: list[Array]) -> Values:
        fed = dict(zip(placeholders, arrays, strict=True))
        return _executor([deferred]).run(feed_dict=fed)[0].asnumpy()

    def defer(self, v: Variable) -> Variable:
        return v

    def evaluate(self, deferred: Variable) -> Variable:
        array = _executor([deferred]).run()[0]
        return ht.Variable("result", array, ctx=array.ctx)

    def read(self, v: Variable) -> Values | None:
        array = _stored(v) or _executor([_node(v)]).run()[0]
        return array and array.asnumpy()

    def to_numpy(self, array: Array) -> Values:
        return array.asnumpy()

    def shape(self, v: Variable) -> Shape | None:
        return getattr(_node(v), "shape", None)

    def dtype(self, v: Variable) -> str | None:
        dtype = _node(v).dtype
        return None if dtype is None else np.dtype(dtype).name

    def device(self, v: Variable) -> str | None:
        return _node(v).ctx and repr(_node(v).ctx)

    def name_of(self, v: Variable) -> str:
        return _node(v).name

    def requires_grad(self, v: Variable) -> bool:
        return _node(v).trainable

    def storage(self, v: Variable) -> Array:
        return _stored(v)

    def array_device(self, array: Array) -> str:
        return repr(array.ctx)

    def unwrap(self, v: Variable) -> Variable:
        return _node(v)

    def write__from_host(self, v: Variable, array: Array) -> Variable:
        _stored(v)[:] = array.asnumpy()
        return v

    def write__from_array(self, v: Variable, array: Array) -> Variable:
        _stored(v)[:] = array
        return v

    def fill_array(self, array: Array, value: float) -> None:
        array[:] = np.full(array.shape, value)

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return function(*map(_node, variables))

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array]:
        result = function(*map(_node, variables))
        return _executor([result, *ht.gradients(result, [*map(_node, wrt)])]).run()[1:]

    def module(self, parameters: dict[str, Variable]) -> Module:
        for key, v in parameters.items():
            v.name = key
        return _executor(list(parameters.values()))

    def member(self, module: Module, key: str) -> Variable:
        return ht.Executor([v for v in module.topo_order if v.name == key], config=module.config)

    def save(self, module: Module, folder: str) -> None:
        module.save(folder)

    def restore(self, module: Module, folder: str) -> None:
        module.load(folder)

    @since("1.1")
    def set_metadata(self, v: Variable, key: str, value: Opaque) -> Variable:
        setattr(_node(v), key, value)
        return v

    @since("1.1")
    def get_metadata(self, v: Variable, key: str) -> Opaque | None:
        return getattr(_node(v), key, None)

    @since("1.1")
    def delete_metadata(self, v: Variable, key: str) -> Variable:
        delattr(_node(v), key)
        return v

    @since("1.1")
    def metadata_keys(self, v: Variable) -> list[str]:
        return list(vars(_node(v)))
