"""How Keras's own layers make their weights."""

import keras
from keras import layers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Shape

from .variables import Variables

DENSE, NORM = ["kernel", "bias"], ["gamma", "beta"]


def _configured(
    kind: Opaque, arguments: list[Opaque], roles: list[str], fill: float, dtype: str
) -> Opaque:
    """Made again from its configuration, as every layer of a loaded or cloned model is."""
    initializers = {
        f"{role}_initializer": keras.initializers.Constant(fill + n) for n, role in enumerate(roles)
    }
    return kind.from_config(kind(*arguments, dtype=dtype, **initializers).get_config())


def _made(
    kind: Opaque, arguments: list[Opaque], inputs: Shape, roles: list[str], fill: float, dtype: str
) -> list[Opaque]:
    layer = _configured(kind, arguments, roles, fill, dtype)
    layer.build(inputs)
    return [layer, *([getattr(layer, role)] for role in roles)]


class BuiltIn(Variables):
    @since("1.1")
    def built_in__dense(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.Dense, [3], (2, 2), DENSE, fill, dtype)

    @since("1.1")
    def built_in__einsum(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.EinsumDense, ["ab,bc->ac", 3, None, "c"], (2, 2), DENSE, fill, dtype)

    @since("1.1")
    def built_in__conv(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.Conv1D, [3, 1], (2, 2, 2), DENSE, fill, dtype)

    @since("1.1")
    def built_in__conv_transpose(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.Conv1DTranspose, [2, 1], (2, 2, 3), DENSE, fill, dtype)

    @since("1.1")
    def built_in__embedding(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.Embedding, [2, 3], (2,), ["embeddings"], fill, dtype)

    @since("1.1")
    def built_in__batch_norm(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.BatchNormalization, [], (2, 3), NORM, fill, dtype)

    @since("1.1")
    def built_in__layer_norm(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.LayerNormalization, [], (2, 3), NORM, fill, dtype)

    @since("1.1")
    def built_in__group_norm(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.GroupNormalization, [1], (2, 3), NORM, fill, dtype)

    @since("1.1")
    def built_in__prelu(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.PReLU, [], (2, 3), ["alpha"], fill, dtype)

    @since("1.1")
    def built_in__rnn(self, fill: float, dtype: str) -> list[Opaque]:
        layer = _configured(layers.SimpleRNN, [3], ["kernel", "recurrent", "bias"], fill, dtype)
        layer.build((2, 2, 2))
        return [layer, [layer.cell.kernel], [layer.cell.recurrent_kernel], [layer.cell.bias]]

    @since("1.1")
    def built_in__attention(self, fill: float, dtype: str) -> list[Opaque]:
        layer = _configured(layers.MultiHeadAttention, [1, 2], DENSE, fill, dtype)
        layer.build((2, 2, 2), (2, 2, 2))
        parts = [layer.query_dense, layer.key_dense, layer.value_dense, layer.output_dense]
        return [layer, *([getattr(part, role) for part in parts] for role in DENSE)]
