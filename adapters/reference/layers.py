"""The library's own layers, and its averaging of weights."""

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque, Values, Variable

from .variables import Variables


class Layers(Variables):
    @since("1.1")
    def built_in(self, fill: float, dtype: str, device: str) -> list[Opaque]:
        layer = varref.Linear(3, initializer=fill, dtype=dtype, device=device)
        return [layer, [layer.weight.initialize((2, 3))]]

    @since("1.1")
    def stock_layer__center(self, dtype: str) -> Module:
        return varref.Center(3, dtype=dtype)

    @since("1.1")
    def convert_layer__center(self, layer: Module) -> Module:
        return layer.as_linear()

    @since("1.1")
    def reset_layer__center(self, layer: Module) -> None:
        layer.reset()

    @since("1.1")
    def stock_layer__linear(self, dtype: str) -> Module:
        return varref.Linear(2, dtype=dtype)

    @since("1.1")
    def layer_state(self, layer: Module) -> list[Values]:
        return [v.numpy() for v in (*layer.parameters(), *layer.buffers()) if not v.requires_grad]

    @since("1.1")
    def train_layer(self, layer: Module, batch: Variable) -> None:
        layer(batch)

    @since("1.1")
    def evaluate_layer(self, layer: Module, batch: Variable) -> None:
        layer.train(False)(batch)
        layer.train()

    @since("1.1")
    def train_layer_stateless(self, layer: Module, batch: Variable) -> list[Values]:
        _, state = varref.call_with(layer, layer.state_dict(), lambda f: f(batch))
        return [varref.to_numpy(state[name]) for name, _ in layer.named_buffers()]

    @since("1.1")
    def average(self, modules: list[Module], decay: float | None) -> Module:
        return varref.average(modules, decay)

    @since("1.1")
    def average__buffers(self, modules: list[Module], decay: float | None) -> Module:
        return varref.average(modules, decay, buffers=True)
