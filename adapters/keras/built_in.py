"""How Keras's own layers make their weights."""

import keras
from keras import layers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Shape, Variable

from .variables import Variables

DENSE, NORM = ["kernel", "bias"], ["gamma", "beta"]
RECURRENT = ["kernel", "recurrent", "bias"]


def _has_role(weight: Variable, n: int) -> bool:
    limit, factor = getattr(weight.constraint, "max_value", 0), getattr(weight.regularizer, "l2", 0)
    return bool(limit == factor == n + 1)


def _made(
    kind: Opaque, arguments: list[Opaque], inputs: Shape, roles: list[str], fill: float, dtype: str
) -> list[Opaque]:
    return _rebuilt(kind(*arguments, dtype=dtype, **_asking(roles, fill)), [inputs], roles)


def _asking(roles: list[str], fill: float) -> dict[str, Opaque]:
    """The options that give each role an initializer, a constraint and a regularizer of its own."""
    options = {}
    for n, role in enumerate(roles):
        options[f"{role}_initializer"] = keras.initializers.Constant(fill + n)
        options[f"{role}_constraint"] = keras.constraints.MaxNorm(n + 1)
        options[f"{role}_regularizer"] = keras.regularizers.L2(n + 1)
    return options


def _rebuilt(layer: Opaque, inputs: list[Shape], roles: list[str]) -> list[Opaque]:
    """Made again from its configuration, as every layer of a loaded or cloned model is."""
    layer.build(*inputs)
    twin = type(layer).from_config(layer.get_config())
    twin.build_from_config(layer.get_build_config())
    return [twin, *([w for w in twin.weights if _has_role(w, n)] for n in range(len(roles)))]


class BuiltIn(Variables):
    @since("1.1")
    def built_in__dense(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.Dense, [3], (2, 2), DENSE, fill, dtype)

    @since("1.1")
    def built_in__policy_map(self, fill: float, dtype: str) -> list[Opaque]:
        policies = keras.dtype_policies.DTypePolicyMap("bfloat16")
        policies["head"] = keras.DTypePolicy(dtype)
        layer = layers.Dense(3, name="head", dtype=policies, **_asking(DENSE, fill))
        return _rebuilt(layer, [(2, 2)], DENSE)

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
    def built_in__depthwise(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.DepthwiseConv1D, [1], (2, 2, 3), ["depthwise", "bias"], fill, dtype)

    @since("1.1")
    def built_in__separable(self, fill: float, dtype: str) -> list[Opaque]:
        roles = ["depthwise", "pointwise", "bias"]
        return _made(layers.SeparableConv1D, [3, 1], (2, 2, 2), roles, fill, dtype)

    @since("1.1")
    def built_in__rnn(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.SimpleRNN, [3], (2, 2, 2), RECURRENT, fill, dtype)

    @since("1.1")
    def built_in__gru(self, fill: float, dtype: str) -> list[Opaque]:
        return _made(layers.GRU, [1], (2, 2, 2), RECURRENT, fill, dtype)

    @since("1.1")
    def built_in__lstm(self, fill: float, dtype: str) -> list[Opaque]:
        lstm = layers.LSTM(1, unit_forget_bias=False, dtype=dtype, **_asking(RECURRENT, fill))
        return _rebuilt(layers.Bidirectional(lstm), [(2, 2, 2)], RECURRENT)

    @since("1.1")
    def built_in__attention(self, fill: float, dtype: str) -> list[Opaque]:
        layer = layers.MultiHeadAttention(1, 2, dtype=dtype, **_asking(DENSE, fill))
        return _rebuilt(layer, [(2, 2, 2)] * 2, DENSE)

    @since("1.1")
    def built_in__grouped_attention(self, fill: float, dtype: str) -> list[Opaque]:
        layer = layers.GroupQueryAttention(2, 1, 1, dtype=dtype, **_asking(DENSE, fill))
        return _rebuilt(layer, [(2, 2, 2)] * 2, DENSE)

    @since("1.1")
    def built_in__time_distributed(self, fill: float, dtype: str) -> list[Opaque]:
        dense = layers.Dense(3, dtype=dtype, **_asking(DENSE, fill))
        return _rebuilt(layers.TimeDistributed(dense), [(2, 2, 2)], DENSE)

    @since("1.1")
    def built_in__spectral_norm(self, fill: float, dtype: str) -> list[Opaque]:
        dense = layers.Dense(3, dtype=dtype, **_asking(DENSE, fill))
        return _rebuilt(layers.SpectralNormalization(dense), [(2, 2)], DENSE)

    @since("1.1")
    def built_in__conv_lstm(self, fill: float, dtype: str) -> list[Opaque]:
        options = _asking(RECURRENT, fill)
        layer = layers.ConvLSTM1D(1, 1, unit_forget_bias=False, dtype=dtype, **options)
        return _rebuilt(layer, [(2, 2, 2, 2)], RECURRENT)

    @since("1.1")
    def both_ways__optional_weights(self, v: Variable) -> list[Opaque]:
        """What a layer is asked to do without is absent, also if it is made from a config."""
        with_bias = ["Dense", "SimpleRNN", "GRU", "LSTM"]
        convolutions = ["Conv1D", "Conv1DTranspose", "DepthwiseConv1D", "SeparableConv1D"]
        norms = ["BatchNormalization", "LayerNormalization", "GroupNormalization"]
        made = [
            *((getattr(layers, name)(1, use_bias=False), "bias") for name in with_bias),
            *((getattr(layers, name)(1, 1, use_bias=False), "bias") for name in convolutions),
            *((getattr(layers, name)(center=False), "beta") for name in norms),
            *((getattr(layers, name)(scale=False), "gamma") for name in norms),
        ]
        surplus = []
        for layer, absent in made:
            twin = type(layer).from_config(layer.get_config())
            with keras.StatelessScope(initialize_variables=False):
                twin.build((2, 2, 32))
            surplus += [w.path for w in twin.weights if w.name == absent]
        return [surplus, []]

    @since("1.1")
    def both_ways__default_lora(self, v: Variable) -> list[Opaque]:
        """Its scale is 1, so `lora_alpha` is the rank."""
        options = {"kernel_initializer": "zeros", "lora_rank": 2}
        made = [
            layers.Dense(3, **options),
            layers.EinsumDense("ab,bc->ac", 3, **options),
            layers.Embedding(2, 3, "zeros", lora_rank=2),
        ]
        for layer in made:
            layer.build((None, 2))
        return [[layer.get_config()["lora_alpha"] for layer in made], [2] * 3]
