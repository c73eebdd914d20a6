"""Modules that are built without data."""

import keras

# The list of the variables that wait for their initializers has no public name.
from keras.src.backend.common import global_state

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Shape, Variable

from .variables import Variables


class Abstract(Variables):
    @since("1.1")
    def reset__deferred(self) -> None:
        global_state.set_global_attribute("uninitialized_variables", [])

    @since("1.1")
    def abstract(self, shape: Shape, fill: float, dtype: str, requires_grad: bool) -> Variable:
        with keras.StatelessScope(initialize_variables=False):
            return keras.Variable(keras.initializers.Constant(fill), shape, dtype, requires_grad)

    @since("1.1")
    def abstract__layer(
        self, shape: Shape, fill: float, dtype: str, requires_grad: bool
    ) -> Variable:
        # The weight takes its dtype and its flag from the layer.
        policy = "mixed_float16" if dtype == "float32" else dtype
        layer = keras.Layer(dtype=policy, trainable=requires_grad)
        with keras.StatelessScope(initialize_variables=False):
            return layer.add_weight(shape, keras.initializers.Constant(fill))

    @since("1.1")
    def abstract__add_variable(
        self, shape: Shape, fill: float, dtype: str, requires_grad: bool
    ) -> Variable:
        initializer = keras.initializers.Constant(fill)
        with keras.StatelessScope(initialize_variables=False):
            return keras.Layer().add_variable(shape, initializer, dtype, requires_grad)

    @since("1.1")
    def is_abstract(self, v: Variable) -> bool:
        return v._value is None

    @since("1.1")
    def run_initializers(self, module: Module) -> None:
        with keras.StatelessScope():  # They run as the scope ends.
            pass
