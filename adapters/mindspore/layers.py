"""MindSpore's own layers."""

import mindspore as ms
from mindspore import nn

from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables


class Layers(Variables):
    def built_in(self, fill: float, dtype: str) -> list[Opaque]:
        layer = nn.Dense(2, 3, fill, fill + 1, dtype=getattr(ms, dtype))
        return [layer, [layer.weight], [layer.bias]]

    def call_layer(self, layer: Module, v: Variable) -> Array:
        return layer(v)

    def stock_layer__dense(self, dtype: str) -> Module:
        return nn.Dense(3, 2, dtype=getattr(ms, dtype)).set_train()

    def stock_layer__batch_norm(self) -> Module:
        return nn.BatchNorm1d(3).set_train()

    def stock_layer__layer_norm(self, dtype: str) -> Module:
        return nn.LayerNorm((3,), dtype=getattr(ms, dtype)).set_train()

    def layer_state(self, layer: Module) -> list[Values]:
        return [p.asnumpy() for p in layer.untrainable_params()]

    def train_layer(self, layer: Module, batch: Variable) -> None:
        layer(batch)

    # With a route of its own it is never cast to float64, which its kernel is documented to lack.
    train_layer__batch_norm = train_layer

    def evaluate_layer(self, layer: Module, batch: Variable) -> None:
        layer.set_train(False)(batch)
        layer.set_train()
