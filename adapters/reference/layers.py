"""The library's own layers, and its averaging of weights."""

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables, holding


class Layers(Variables):
    @since("1.1")
    def built_in(self, fill: float, dtype: str, device: str) -> list[Opaque]:
        layer = varref.Linear(
            3, initializer=fill, bias_initializer=fill + 1, dtype=dtype, device=device
        )
        return [layer, [layer.weight.initialize((2, 3))], [layer.bias]]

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

    @since("1.1")
    def running_statistics(self, batches: list[Array]) -> dict[str, Values]:
        layer, seen = varref.Center(1), 0
        for batch in batches:
            layer.decay, seen = seen / (seen + batch.shape[0]), seen + batch.shape[0]
            layer(varref.Variable(batch, device=layer.mean.device))
        return {"mean": layer.mean.numpy()}

    @since("1.1")
    def moving_statistics(self, batches: list[Array], decay: float) -> dict[str, Values]:
        layer = varref.Center(1, decay=decay)
        for batch in batches:
            layer(varref.Variable(batch, device=layer.mean.device))
        return {"mean": layer.mean.numpy()}

    @since("1.1")
    def streams(self, seeds: dict[str, int]) -> Opaque:
        return {name: varref.Stream(seed) for name, seed in seeds.items()}

    @since("1.1")
    def draw(self, streams: Opaque, name: str) -> list[int]:
        return [streams[name]()]

    @since("1.1")
    def draw__fork(self, streams: Opaque, name: str) -> list[int]:
        return [streams[name].fork()()]

    @since("1.1")
    def reseed(self, streams: Opaque, name: str, seed: int) -> None:
        streams[name].reseed(seed)

    @since("1.1")
    def examine(self, module: Module) -> None:
        varref.split(module, [])

    @since("1.1")
    def guarded__name_for_a_group(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        varref.split(holding({"a": a, "b": b}), "a" if is_mistaken else ["a"])

    @since("1.1")
    def guarded__unknown_name(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        varref.split(holding({"a": a, "b": b}), ["c" if is_mistaken else "a"])
