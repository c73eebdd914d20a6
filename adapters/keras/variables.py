"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import os
import pickle

import keras

from varspec import DTYPES, Adapter
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Context,
    Function,
    Module,
    Opaque,
    Procedure,
    Shape,
    Values,
    Variable,
)

if keras.backend.backend() == "jax":
    import jax

    from .._xla import compile_cheaply
elif keras.backend.backend() == "tensorflow":
    import tensorflow as tf
elif keras.backend.backend() == "torch":
    import torch

RELEASE = tuple(map(int, keras.__version__.split(".")[:2]))
"""For the routes that need a newer argument or behaviour of a function that older releases have."""


def holding(**weights: Variable) -> Module:
    model = keras.Model()
    for key, weight in weights.items():
        setattr(model, key, weight)
    model.built = True
    return model


def autocast(dtype: str | None) -> Context:
    """The scope that a layer enters for each mixed-precision call. It has no public name."""
    from keras.src.backend.common import AutocastScope

    return AutocastScope(dtype)


class _Keras(Adapter):
    """What is the same on every backend. Keras leaves devices and gradients to each."""

    framework_version = keras.__version__
    backend = keras.backend.backend()
    backend_variable = "KERAS_BACKEND"
    device_kinds = {"gpu:0": "cuda", "gpu:1": "cuda"}
    dtypes: tuple[str, ...] = DTYPES
    _cpus: tuple[str, ...] = ("cpu",)

    @property
    def devices(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("gpu:0", "gpu:1")[: self._count_gpus()] + self._cpus

    @property
    def missing_devices(self) -> dict[str, str]:  # type: ignore[override]
        return {} if self._count_gpus() else {"cuda": f"{self.backend} finds no CUDA device"}

    def _count_gpus(self) -> int:
        return 0

    def array(self, values: Values, dtype: str, device: str) -> Array:
        return keras.ops.convert_to_tensor(values, dtype)

    def variable(self, array: Array, requires_grad: bool, name: str | None) -> Variable:
        return keras.Variable(array, dtype=array.dtype, trainable=requires_grad, name=name)

    def default_variable(self, array: Array) -> Variable:
        return keras.Variable(array)

    def construct(self, values: Values, dtype: str | None) -> Variable:
        return keras.Variable(values, dtype=dtype, trainable=False)

    def sized__add_weight(
        self, shape: Shape, fill: float, dtype: str, requires_grad: bool, name: str | None
    ) -> Variable:
        return keras.Layer().add_weight(
            shape=shape,
            initializer=keras.initializers.Constant(fill),
            dtype=dtype,
            trainable=requires_grad,
            name=name,
        )

    def sized__stateless(
        self, shape: Shape, fill: float, dtype: str, requires_grad: bool, name: str | None
    ) -> Variable:
        initializer = keras.initializers.Constant(fill)
        with keras.StatelessScope():  # The initializer runs as the scope ends.
            return keras.Variable(initializer, shape, dtype, requires_grad, name=name)

    def layer(self, outputs: int, fill: float, dtype: str) -> Module:
        initializer = keras.initializers.Constant(fill)
        return keras.layers.Dense(outputs, kernel_initializer=initializer, dtype=dtype)

    def call_layer(self, layer: Module, v: Variable) -> Array:
        return layer(v)

    def read(self, v: Variable) -> Values:
        return keras.ops.convert_to_numpy(v)

    to_numpy = read

    def shape(self, v: Variable) -> Shape:
        return tuple(v.shape)

    def dtype(self, v: Variable) -> str:
        return v.dtype

    def name_of(self, v: Variable) -> str:
        return v.name

    def requires_grad(self, v: Variable) -> bool:
        return v.trainable

    def storage(self, v: Variable) -> Array:
        return v.value

    def array_device(self, array: Array) -> str:
        return "cpu"

    def write__assign(self, v: Variable, array: Array) -> Variable:
        v.assign(array)
        return v

    def write__set_weights(self, v: Variable, array: Array) -> Variable:
        holding(w=v).set_weights([array])
        return v

    def copydata(self, destination: Variable, source: Variable) -> Variable:
        destination.assign(source)
        return destination

    def ambient__autocast(self) -> Context:
        return autocast("float16")

    @since("1.1")
    def constant__slot(self, array: Array) -> Variable:
        optimizer, like = keras.optimizers.SGD(), self.variable(array, True, None)
        return optimizer.add_optimizer_variables([like], "slot", lambda shape, dtype: array)[0]

    @since("1.1")
    def constant__second_slot(self, array: Array) -> Variable:
        optimizer, like = keras.optimizers.SGD(), self.variable(array, True, None)
        initializers = ["zeros", lambda shape, dtype: array]
        return optimizer.add_optimizer_variables([like], ["first", "second"], initializers)[1][0]

    @since("1.1")
    def constant__metric(self, array: Array) -> Variable:
        return keras.Metric().add_variable(array.shape, lambda shape, dtype: array, array.dtype)

    @since("1.1")
    def stop_gradient(self, v: Variable) -> Array:
        return keras.ops.stop_gradient(v)

    def set_requires_grad(self, v: Variable, flag: bool) -> Variable:
        v.trainable = flag
        return v

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))


class _OnJax(_Keras):
    # JAX has no 64-bit dtypes by default, and compiles each operation once a shape and dtype.
    dtypes = ("float16", "bfloat16", "float32", "int32", "bool")
    shapes = ((), (0, 2), (3,))
    _cpus = ("cpu:0", "cpu:1")

    def __init__(self) -> None:
        compile_cheaply()

    def _count_gpus(self) -> int:
        return sum(device.platform == "gpu" for device in jax.local_devices())

    def add_devices(self) -> None:
        flags = os.environ.get("XLA_FLAGS", "")
        os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count=2 {flags}"
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # workers share a GPU

    def array(self, values: Values, dtype: str, device: str) -> Array:
        # Under `keras.device` it would not be committed, and so drift to the default device.
        return jax.device_put(values.astype(dtype), jax.devices(device[:3])[int(device[4:])])

    @since("1.1")
    def construct__assigned(self, values: Values, dtype: str | None) -> Variable:
        """From what an assignment stores, since a variable reports its declared dtype anyway."""
        v = keras.Variable(values, dtype=dtype, trainable=False, autocast=False)
        v.assign(values)
        return keras.Variable(v.value, dtype=v.value.dtype, trainable=False)

    def array_device(self, array: Array) -> str:
        return ",".join(f"{d.platform}:{d.id}" for d in array.devices())

    @since("1.1")
    def compute(self, function: Function, variables: list[Variable]) -> Array:
        return function(*variables)

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array]:
        def total(values: list[Array]) -> Array:
            with keras.StatelessScope(list(zip(wrt, values, strict=True))):
                return function(*variables).sum()

        return jax.grad(total)([v.value for v in wrt])

    @since("1.1")
    def differentiate(
        self, procedure: Procedure, arguments: list[Opaque], wrt: list[Variable]
    ) -> list[Array]:
        return self.gradients(procedure, arguments, wrt)


class _OnTensorFlow(_Keras):
    _cpus = ("cpu:0", "cpu:1")

    def _count_gpus(self) -> int:
        return len(tf.config.list_physical_devices("GPU"))

    def add_devices(self) -> None:
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # workers share a GPU
        cpu = tf.config.list_physical_devices("CPU")[0]
        half = tf.config.LogicalDeviceConfiguration()
        tf.config.set_logical_device_configuration(cpu, [half, half])

    def array(self, values: Values, dtype: str, device: str) -> Array:
        with keras.device(device):
            return tf.identity(tf.constant(values, dtype))

    def variable(self, array: Array, requires_grad: bool, name: str | None) -> Variable:
        with tf.device(array.device):
            return keras.Variable(array, dtype=array.dtype, trainable=requires_grad, name=name)

    def array_device(self, array: Array) -> str:
        return array.device.rpartition("device:")[2].lower()

    @since("1.1")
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


class _OnTorch(_Keras):
    def _count_gpus(self) -> int:
        return torch.cuda.device_count()

    def array(self, values: Values, dtype: str, device: str) -> Array:
        with keras.device(device):
            return keras.ops.convert_to_tensor(values, dtype)

    def variable(self, array: Array, requires_grad: bool, name: str | None) -> Variable:
        with keras.device(str(array.device)):
            return keras.Variable(array, dtype=array.dtype, trainable=requires_grad, name=name)

    def array_device(self, array: Array) -> str:
        return str(array.device).replace("cuda", "gpu")

    def fill_array(self, array: Array, value: float) -> None:
        array.detach().fill_(value)

    def forward(self, function: Function, variables: list[Variable]) -> Array:
        return function(*variables)

    def backward(self, result: Array) -> None:
        result.sum().backward()

    def grad(self, v: Variable) -> Array | None:
        return v.value.grad

    def clear_grad(self, v: Variable) -> Variable:
        holding(w=v).zero_grad()
        return v


class _OnNumPy(_Keras):
    stop_gradient = None  # type: ignore[assignment]

    def fill_array(self, array: Array, value: float) -> None:
        array.fill(value)


_BACKENDS = {"jax": _OnJax, "numpy": _OnNumPy, "tensorflow": _OnTensorFlow, "torch": _OnTorch}


class Variables(_BACKENDS.get(keras.backend.backend(), _Keras)):  # type: ignore[misc]
    pass
