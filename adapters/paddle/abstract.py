"""Modules that are built without data."""

import paddle

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Shape, Variable

from .variables import Variables


class Abstract(Variables):
    @since("1.1")
    def abstract(self, shape: Shape, fill: float, dtype: str, requires_grad: bool) -> Variable:
        constant = paddle.nn.initializer.Constant(fill)
        attr = paddle.ParamAttr(initializer=constant, trainable=requires_grad)
        with paddle.LazyGuard():
            return paddle.create_parameter(list(shape), dtype, attr=attr)

    @since("1.1")
    def is_abstract(self, v: Variable) -> bool:
        return not v._is_dense_tensor_hold_allocation()

    @since("1.1")
    def run_initializers(self, module: Module) -> None:
        for parameter in module.parameters():
            parameter.initialize()
