"""Layers that change their own variables. Between calls, each is in training mode."""

from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Values, Variable

from .listings import leaves
from .variables import Variables

EVALUATING = {"deterministic": True, "use_running_average": True}


def kept(layer: Module) -> list[Values]:
    """A random stream keeps its key, and counts its draws."""
    return leaves(nnx.state(layer, nnx.Not([nnx.Param, nnx.RngKey])))


class Stateful(Variables):
    @since("1.1")
    def stock_layer__batch_norm_and_dropout(self) -> Module:
        rngs = nnx.Rngs(0, dropout=1)
        return nnx.Sequential(nnx.BatchNorm(3, rngs=rngs), nnx.Dropout(0.5, rngs=rngs))

    @since("1.1")
    def layer_state(self, layer: Module) -> list[Values]:
        return kept(layer)

    @since("1.1")
    def train_layer__call(self, layer: Module, batch: Variable) -> None:
        layer(batch[...])

    @since("1.1")
    def evaluate_layer__eval(self, layer: Module, batch: Variable) -> None:
        layer.eval()
        layer(batch[...])
        layer.train()

    @since("1.1")
    def evaluate_layer__arguments(self, layer: Module, batch: Variable) -> None:
        norm, dropout = layer.layers
        dropout(norm(batch[...], use_running_average=True), deterministic=True)

    @since("1.1")
    def train_layer_stateless(self, layer: Module, batch: Variable) -> list[Values]:
        (twin := nnx.clone(layer))(batch[...])
        return kept(twin)

    if hasattr(nnx, "view"):

        @since("1.1")
        def evaluate_layer__view(self, layer: Module, batch: Variable) -> None:
            nnx.view(layer, **EVALUATING)(batch[...])

    if hasattr(nnx, "with_attributes"):

        @since("1.1")
        def evaluate_layer__with_attributes(self, layer: Module, batch: Variable) -> None:
            nnx.with_attributes(layer, **EVALUATING)(batch[...])

        @since("1.1")
        def train_layer__through_views(self, layer: Module, batch: Variable) -> None:
            evaluating = nnx.with_attributes(layer, **EVALUATING)
            norm = nnx.view(evaluating, only=nnx.BatchNorm, use_running_average=False)
            nnx.with_attributes(norm, only=nnx.Dropout, deterministic=False)(batch[...])
