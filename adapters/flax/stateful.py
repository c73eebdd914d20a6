"""Layers that change their own variables. Between calls, each is in training mode."""

import functools

import numpy as np
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .listings import leaves
from .statistics import compiled_call, decoder
from .trees import Net
from .variables import RELEASE, Variables

EVALUATING = {"deterministic": True, "use_running_average": True}


def kept(layer: Module) -> list[Values]:
    """A random stream keeps its key, and counts its draws."""
    return leaves(nnx.state(layer, nnx.Not([nnx.Param, nnx.RngKey])))


_measure = nnx.jit(
    lambda metrics, x: metrics.update(values=x, logits=x, labels=np.ones(x.shape, "int32"))
)
_results = nnx.jit(lambda metrics: metrics.compute())


def _loss(layer: Module, batch: Array) -> Array:
    return layer(batch).sum()


def _scanned(layer: Module, batch: Array) -> None:
    axes = nnx.StateAxes({nnx.Param: None, ...: nnx.Carry})
    nnx.scan(_loss, in_axes=(axes, 0), out_axes=0)(layer, batch[None])


def _differentiated_tree(layer: Module, batch: Array) -> None:
    graph, parameters, rest = nnx.split(layer, nnx.Param, ..., graph=False)
    gradient = nnx.grad(lambda *states: _loss(nnx.merge(graph, *states), batch), graph=False)
    gradient(parameters, rest)


@functools.cache
def _compiled(function: Opaque, **mode: bool) -> Opaque:
    return nnx.jit(function, **mode)


def _differentiated(layer: Module, batch: Array) -> None:
    nnx.grad(nnx.remat(_loss))(layer, batch)


def with_copied_parameters(layer: Module) -> Module:
    """A call normalises the wrapped layer's kernel in place, by design. It shares the rest."""
    graph, parameters, rest = nnx.split(layer, nnx.Param, ...)
    return nnx.merge(graph, nnx.clone(parameters), rest)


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

        @since("1.1")
        def stock_layer__metrics(self) -> Module:
            mean, accuracy = nnx.metrics.Average(), nnx.metrics.Accuracy(threshold=0.0)
            metrics = nnx.MultiMetric(mean=mean, accuracy=accuracy, spread=nnx.metrics.Welford())
            return Net(metrics=metrics)

        @since("1.1")
        def train_layer__metrics(self, layer: Module, batch: Variable) -> None:
            _measure(layer.metrics, batch[...])

        @since("1.1")
        def evaluate_layer__metrics(self, layer: Module, batch: Variable) -> None:
            _results(layer.metrics)

        @since("1.1")
        def train_layer_stateless__metrics(self, layer: Module, batch: Variable) -> list[Values]:
            self.train_layer__metrics(twin := nnx.clone(layer), batch)
            return kept(twin)

        @since("1.1")
        def reset_layer__metrics(self, layer: Module) -> None:
            layer.metrics.reset()

        @since("1.1")
        def stock_layer__cached_attention(self) -> Module:
            return decoder(4, dropout_rate=0.5, deterministic=False)

        @since("1.1")
        def train_layer__cached_attention(self, layer: Module, batch: Variable) -> None:
            layer(np.asarray(batch[...])[:1, :1])

        @since("1.1")
        def evaluate_layer__cached_attention(self, layer: Module, batch: Variable) -> None:
            layer.eval(decode=False)
            self.train_layer__cached_attention(layer, batch)
            layer.train(decode=True)
            self.train_layer__cached_attention(
                nnx.view(layer, decode=False, deterministic=True), batch
            )

        @since("1.1")
        def train_layer_stateless__cached_attention(
            self, layer: Module, batch: Variable
        ) -> list[Values]:
            self.train_layer__cached_attention(twin := nnx.clone(layer), batch)
            return kept(twin)

        @since("1.1")
        def reset_layer__cached_attention(self, layer: Module) -> None:
            layer.init_cache((4, 1))
            nnx.reseed(layer, dropout=0)

        @since("1.1")
        def train_layer__compiled(self, layer: Module, batch: Variable) -> None:
            compiled_call(layer, batch[...])

        @since("1.1")
        def evaluate_layer__compiled(self, layer: Module, batch: Variable) -> None:
            compiled_call(nnx.view(layer, **EVALUATING), batch[...])

        @since("1.1")
        def train_layer__past_filters(self, layer: Module, batch: Variable) -> None:
            # No layer is linear, so none of these changes a mode.
            unchanged = {"raise_if_not_found": False, **EVALUATING}
            layer.set_attributes(nnx.Linear, **unchanged)
            view = nnx.view(layer, only=nnx.Linear, **unchanged)
            nnx.with_attributes(view, only=nnx.Linear, **unchanged)(batch[...])

        @since("1.1")
        def evaluate_layer__given_streams(self, layer: Module, batch: Variable) -> None:
            nnx.view(layer, use_running_average=True)(batch[...], rngs=nnx.Rngs(1))

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def train_layer__differentiated(self, layer: Module, batch: Variable) -> None:
            _compiled(_differentiated)(layer, batch[...])

        @since("1.1")
        def train_layer__differentiated_tree(self, layer: Module, batch: Variable) -> None:
            _compiled(_differentiated_tree, graph=False)(layer, batch[...])

        @since("1.1")
        def train_layer__scanned(self, layer: Module, batch: Variable) -> None:
            _compiled(_scanned)(layer, batch[...])

        @since("1.1")
        def evaluate_layer__tree_view(self, layer: Module, batch: Variable) -> None:
            nnx.view(layer, graph=False, **EVALUATING)(batch[...])

        @since("1.1")
        def stock_layer__spectral_norm(self) -> Module:
            return nnx.SpectralNorm(nnx.Linear(3, 3, rngs=nnx.Rngs(0)), rngs=nnx.Rngs(1))

        @since("1.1")
        def train_layer__spectral_norm(self, layer: Module, batch: Variable) -> None:
            compiled_call(with_copied_parameters(layer), batch[...])

        @since("1.1")
        def evaluate_layer__spectral_norm(self, layer: Module, batch: Variable) -> None:
            nnx.jit(lambda net: net(batch[...], update_stats=False))(with_copied_parameters(layer))
            (evaluating := with_copied_parameters(layer)).eval()
            compiled_call(evaluating, batch[...])

        @since("1.1")
        def train_layer_stateless__spectral_norm(
            self, layer: Module, batch: Variable
        ) -> list[Values]:
            compiled_call(twin := nnx.clone(layer), batch[...])
            return kept(twin)

        @since("1.1")
        def stock_layer__dense(self) -> Module:
            rngs = nnx.Rngs(0)
            return nnx.Sequential(nnx.Linear(3, 3, rngs=rngs), nnx.LinearGeneral(3, 3, rngs=rngs))

        @since("1.1")
        def stock_layer__lora(self) -> Module:
            return nnx.LoRALinear(3, 3, lora_rank=3, rngs=nnx.Rngs(0))

        @since("1.1")
        def stock_layer__layer_norm(self) -> Module:
            return nnx.LayerNorm(3, rngs=nnx.Rngs(0))

        @since("1.1")
        def stock_layer__group_norm(self) -> Module:
            rngs = nnx.Rngs(0)
            return nnx.Sequential(nnx.GroupNorm(3, 1, rngs=rngs), nnx.RMSNorm(3, rngs=rngs))
