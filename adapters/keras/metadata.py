"""What a variable carries beside its value: its class, path, settings and a user's entries."""

import copy
import functools

import keras

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Context, Opaque, Variable

from .variables import Variables

if keras.backend.backend() == "jax":
    import jax


class Adapted(keras.Variable):  # type: ignore[misc]
    pass


class Block(keras.Layer):  # type: ignore[misc]
    """Has no `build`, so its child is built by a trial call."""

    def __init__(self, child: Opaque, name: str) -> None:
        super().__init__(name=name)
        self.child = child

    def call(self, inputs: Array) -> Array:
        return self.child(inputs)


class Metadata(Variables):
    @since("1.1")
    def set_metadata(self, v: Variable, key: str, value: Opaque) -> Variable:
        setattr(v, key, value)
        return v

    @since("1.1")
    def get_metadata(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def delete_metadata(self, v: Variable, key: str) -> Variable:
        delattr(v, key)
        return v

    @since("1.1")
    def metadata_keys(self, v: Variable) -> list[str]:
        return list(vars(v))

    @since("1.1")
    def shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    @since("1.1")
    def setting__aggregation(self) -> list[Opaque]:
        return ["sum", "mean", "only_first_replica"]

    @since("1.1")
    def setting__synchronization(self) -> list[Opaque]:
        return ["on_write", "on_read", "none"]

    @since("1.1")
    def setting__name(self) -> list[Opaque]:
        return ["w"]

    @since("1.1")
    def setting__regularizer(self) -> list[Opaque]:
        return [keras.ops.sum, keras.regularizers.L2()]

    @since("1.1")
    def setting__constraint(self) -> list[Opaque]:
        return [keras.ops.absolute, keras.constraints.NonNeg()]

    @since("1.1")
    def setting__overwrite_with_gradient(self) -> list[Opaque]:
        return [True]

    @since("1.1")
    def configured(self, array: Array, key: str, value: Opaque) -> Variable:
        v = keras.Layer().add_weight(shape=array.shape, initializer="zeros", **{key: value})
        v.assign(array)
        return v

    @since("1.1")
    def configured__aggregation(self, array: Array, key: str, value: Opaque) -> Variable:
        # Metrics, optimizers and layers each make variables, so the value passes through all three.
        total = keras.Metric().add_variable((), "zeros", aggregation=value)
        slot = keras.optimizers.SGD().add_variable((), aggregation=total.aggregation)
        return self.configured(array, key, slot.aggregation)

    @since("1.1")
    def configured__synchronization(self, array: Array, key: str, value: Opaque) -> Variable:
        # None is another spelling of "none", so the value passes through both.
        first = keras.Variable(0.0, synchronization=None if value == "none" else value)
        v = keras.Variable("zeros", array.shape, synchronization=first.synchronization)
        v.assign(array)
        return v

    @since("1.1")
    def get_setting(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    if keras.backend.backend() == "tensorflow":
        # TensorFlow's strategies ask the variable that stores the value.

        @since("1.1")
        def get_setting__aggregation(self, v: Variable, key: str) -> Opaque | None:
            return getattr(v.value, key).name.lower()

        get_setting__synchronization = get_setting__aggregation

    @since("1.1")
    def subclassed(self, array: Array, requires_grad: bool) -> Variable:
        return Adapted(array, trainable=requires_grad)

    @since("1.1")
    def name_scope(self, name: str) -> Context:
        return keras.name_scope(name)

    @since("1.1")
    def path_of(self, v: Variable) -> str:
        return v.path

    @since("1.1")
    def nested_paths__build(self, names: list[str]) -> list[str]:
        model = _nested(names)
        model.build((2, 3))
        return [weight.path for weight in model.weights]

    @since("1.1")
    def nested_paths__call(self, names: list[str]) -> list[str]:
        model = _nested(names)
        model(keras.ops.ones((2, 3)))
        return [weight.path for weight in model.weights]

    @since("1.1")
    def nested_paths__subclass(self, names: list[str]) -> list[str]:
        layer = keras.layers.Dense(3, kernel_initializer="zeros", name=names[-1])
        for name in reversed(names[:-1]):
            layer = Block(layer, name=name)
        layer(keras.ops.ones((2, 3)))
        return [weight.path for weight in layer.weights]

    @since("1.1")
    def nested_paths__lora(self, names: list[str]) -> list[str]:
        model = _nested(names)
        model.build((2, 3))
        dense = functools.reduce(keras.Model.get_layer, names[1:], model)
        dense.enable_lora(2, a_initializer="zeros")  # Outside the scopes of the models around it.
        return [dense.lora_kernel_a.path, dense.lora_kernel_b.path]

    @since("1.1")
    def nested_paths__config(self, names: list[str]) -> list[str]:
        model = keras.models.model_from_json(_nested(names).to_json())
        model.build((2, 3))
        return [weight.path for weight in model.weights]

    if keras.backend.backend() == "jax":

        @since("1.1")
        def free_storage__delete(self, v: Variable) -> Variable:
            v.value.delete()
            return v

        @since("1.1")
        def free_storage__donate(self, v: Variable) -> Variable:
            jax.jit(jax.numpy.negative, donate_argnums=0)(v.value)
            return v


def _nested(names: list[str]) -> Opaque:
    layer = keras.layers.Dense(3, kernel_initializer="zeros", name=names[-1])
    for name in reversed(names[:-1]):
        layer = keras.Sequential([layer], name=name)
    return layer
