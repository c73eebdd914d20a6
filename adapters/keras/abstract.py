"""Modules that are built without data."""

import contextlib

import keras

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Shape, Variable

from .variables import Variables


def _policy_for(dtype: str) -> str:
    """A mixed one where there is one, so that the dtype of the computation is another."""
    return "mixed_float16" if dtype == "float32" else dtype


def _weight_of(layer: Module, shape: Shape, fill: float) -> Variable:
    """One that takes its dtype and its flag from the layer."""
    with keras.StatelessScope(initialize_variables=False):
        return layer.add_weight(shape, keras.initializers.Constant(fill))


class Abstract(Variables):
    @since("1.1")
    def reset__deferred(self) -> None:
        # The list of the variables that wait for their initializers has no public name.
        with contextlib.suppress(ImportError):
            from keras.src.backend.common.global_state import set_global_attribute

            set_global_attribute("uninitialized_variables", None)  # As in a new process.

    @since("1.1")
    def abstract(self, shape: Shape, fill: float, dtype: str, requires_grad: bool) -> Variable:
        with keras.StatelessScope(initialize_variables=False):
            return keras.Variable(keras.initializers.Constant(fill), shape, dtype, requires_grad)

    @since("1.1")
    def abstract__layer(
        self, shape: Shape, fill: float, dtype: str, requires_grad: bool
    ) -> Variable:
        layer = keras.Layer(dtype=_policy_for(dtype), trainable=requires_grad)
        return _weight_of(layer, shape, fill)

    @since("1.1")
    def abstract__config(
        self, shape: Shape, fill: float, dtype: str, requires_grad: bool
    ) -> Variable:
        layer = keras.Layer()
        layer.dtype_policy, layer.trainable = _policy_for(dtype), requires_grad
        return _weight_of(keras.Layer.from_config(layer.get_config()), shape, fill)

    @since("1.1")
    def abstract__add_variable(
        self, shape: Shape, fill: float, dtype: str, requires_grad: bool
    ) -> Variable:
        initializer = keras.initializers.Constant(fill)
        with keras.StatelessScope(initialize_variables=False):
            return keras.Layer().add_variable(shape, initializer, dtype, requires_grad)

    @since("1.1")
    def abstract__positional(
        self, shape: Shape, fill: float, dtype: str, requires_grad: bool
    ) -> Variable:
        with keras.StatelessScope(initialize_variables=False):
            return keras.Layer().add_weight(
                shape, keras.initializers.Constant(fill), dtype, trainable=requires_grad
            )

    @since("1.1")
    def is_abstract(self, v: Variable) -> bool:
        return v._value is None

    @since("1.1")
    def run_initializers(self, module: Module) -> None:
        with keras.StatelessScope():  # They run as the scope ends.
            pass
