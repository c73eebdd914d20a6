"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import os
import pickle

import tensorflow as tf

from varspec import DTYPES, Adapter
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Context,
    DeclaredShape,
    Function,
    Opaque,
    Procedure,
    Shape,
    Values,
    Variable,
)

_GPUS = [f"GPU:{n}" for n in range(min(len(tf.config.list_physical_devices("GPU")), 2))]


class Variables(Adapter):
    framework_version = tf.__version__
    devices = (*_GPUS, "CPU:0", "CPU:1")
    device_kinds = dict.fromkeys(_GPUS, "cuda")
    missing_devices = {} if _GPUS else {"cuda": "TensorFlow finds no CUDA device"}
    # TensorFlow keeps int32 tensors in host memory.
    dtypes = {"cpu": DTYPES, "cuda": [dtype for dtype in DTYPES if dtype != "int32"]}

    def add_devices(self) -> None:
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # workers share a GPU
        cpu = tf.config.list_physical_devices("CPU")[0]
        half = tf.config.LogicalDeviceConfiguration()
        tf.config.set_logical_device_configuration(cpu, [half, half])

    def array(self, values: Values, dtype: str, device: str) -> Array:
        with tf.device(device):
            return tf.identity(tf.constant(values, dtype))

    def variable(self, array: Array, requires_grad: bool, name: str | None) -> Variable:
        with tf.device(array.device):
            return tf.Variable(array, requires_grad, name=name)

    def variable__unknown_dims(
        self, array: Array, requires_grad: bool, name: str | None
    ) -> Variable:
        with tf.device(array.device):
            return tf.Variable(array, requires_grad, name=name, shape=[None] * array.ndim)

    def variable__unknown_rank(
        self, array: Array, requires_grad: bool, name: str | None
    ) -> Variable:
        with tf.device(array.device):
            return tf.Variable(array, requires_grad, name=name, shape=tf.TensorShape(None))

    def default_variable(self, array: Array) -> Variable:
        return tf.Variable(array)

    def construct(self, values: Values, dtype: str | None, device: str | None) -> Variable:
        with tf.device(device):
            return tf.Variable(values, dtype=dtype)

    def sized(
        self,
        shape: Shape,
        fill: float,
        dtype: str,
        device: str,
        requires_grad: bool,
        name: str | None,
    ) -> Variable:
        with tf.device(device):
            return tf.Variable(lambda: tf.constant(fill, dtype, shape), requires_grad, name=name)

    def read(self, v: Variable) -> Values:
        return v.numpy()

    def to_numpy(self, array: Array) -> Values:
        return array.numpy()

    def shape(self, v: Variable) -> DeclaredShape | None:
        return None if v.shape.rank is None else tuple(v.shape)

    def dtype(self, v: Variable) -> str:
        return v.dtype.name

    def device(self, v: Variable) -> str:
        return v.device.rpartition("device:")[2]

    def name_of(self, v: Variable) -> str:
        return v.name.removesuffix(":0")

    def requires_grad(self, v: Variable) -> bool:
        return v.trainable

    def storage(self, v: Variable) -> Array:
        return v.value()

    def array_device(self, array: Array) -> str:
        return array.device.rpartition("device:")[2]

    def write__assign(self, v: Variable, array: Array) -> Variable:
        v.assign(array)
        return v

    def write__assign_numpy(self, v: Variable, array: Array) -> Variable:
        v.assign(array.numpy())
        return v

    def write__slice(self, v: Variable, array: Array) -> Variable:
        v[...].assign(array)
        return v

    def copydata(self, destination: Variable, source: Variable) -> Variable:
        destination.assign(source)
        return destination

    def ambient(self) -> Context:
        return tf.device(tf.config.list_logical_devices("CPU")[-1].name)

    def compute(self, function: Function, variables: list[Variable]) -> Array:
        return function(*variables)

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array | None]:
        with tf.GradientTape() as tape:
            result = function(*variables)
        return tape.gradient(result, wrt)

    @since("1.1")
    def differentiate(
        self, procedure: Procedure, arguments: list[Opaque], wrt: list[Variable]
    ) -> list[Array | None]:
        return self.gradients(procedure, arguments, wrt)

    @since("1.1")
    def stop_gradient(self, v: Variable) -> Array:
        return tf.stop_gradient(v)

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))
