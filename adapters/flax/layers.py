"""Flax's own layers."""

import inspect

from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque

from .metadata import Adapted
from .variables import Variables


def asking(roles: list[str], fill: float, suffix: str = "init") -> dict[str, Opaque]:
    """The options that give each role its initializer, and its name as a tag."""
    options: dict[str, Opaque] = {"rngs": nnx.Rngs(0)}
    for n, role in enumerate(roles):
        options[f"{role}_{suffix}"] = nnx.initializers.constant(fill + n)
        options[f"{role}_metadata"] = {"tag": role}
    return options


def with_roles(layer: Module, roles: list[str], kind: type = nnx.Param) -> list[Opaque]:
    states = (nnx.state(layer, nnx.All(kind, role)) for role in roles)
    return [layer, *(nnx.to_flat_state(state).leaves for state in states)]


def made(layer: Opaque, sizes: Opaque, roles: list[str], fill: float, dtype: str) -> list[Opaque]:
    return with_roles(layer(*sizes, param_dtype=dtype, **asking(roles, fill)), roles)


DENSE = ["kernel", "bias"]
NORM = ["scale", "bias"]
RECURRENT = ["kernel", "recurrent_kernel", "bias"]


class Layers(Variables):
    if "kernel_metadata" in inspect.signature(nnx.Linear.__init__).parameters:

        @since("1.1")
        def built_in__linear(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.Linear, [2, 3], DENSE, fill, dtype)

        @since("1.1")
        def built_in__linear_general(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.LinearGeneral, [2, (3, 2)], DENSE, fill, dtype)

        @since("1.1")
        def built_in__einsum(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.Einsum, ["ab,bc->ac", (2, 3), (3,)], DENSE, fill, dtype)

        @since("1.1")
        def built_in__conv(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.Conv, [2, 3, (1,)], DENSE, fill, dtype)

        @since("1.1")
        def built_in__conv_transpose(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.ConvTranspose, [2, 3, (1,)], DENSE, fill, dtype)

        @since("1.1")
        def built_in__embed(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.Embed, [2, 3], ["embedding"], fill, dtype)

        @since("1.1")
        def built_in__batch_norm(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.BatchNorm, [3], NORM, fill, dtype)

        @since("1.1")
        def built_in__layer_norm(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.LayerNorm, [3], NORM, fill, dtype)

        @since("1.1")
        def built_in__rms_norm(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.RMSNorm, [3], ["scale"], fill, dtype)

        @since("1.1")
        def built_in__group_norm(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.GroupNorm, [3, 1], NORM, fill, dtype)

        @since("1.1")
        def built_in__instance_norm(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.InstanceNorm, [3], NORM, fill, dtype)

        @since("1.1")
        def built_in__attention(self, fill: float, dtype: str) -> list[Opaque]:
            return made(
                nnx.MultiHeadAttention, [1, 3], [*DENSE, "out_kernel", "out_bias"], fill, dtype
            )

        @since("1.1")
        def built_in__attention_one_initializer(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.MultiHeadAttention, [1, 3], DENSE, fill, dtype)

        @since("1.1")
        def built_in__lstm(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.LSTMCell, [2, 3], RECURRENT, fill, dtype)

        @since("1.1")
        def built_in__optimized_lstm(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.OptimizedLSTMCell, [2, 3], RECURRENT, fill, dtype)

        @since("1.1")
        def built_in__gru(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.GRUCell, [2, 3], RECURRENT, fill, dtype)

        @since("1.1")
        def built_in__simple_cell(self, fill: float, dtype: str) -> list[Opaque]:
            return made(nnx.SimpleCell, [2, 3], RECURRENT, fill, dtype)

        @since("1.1")
        def built_in__lora(self, fill: float, dtype: str) -> list[Opaque]:
            options = asking(["a", "b"], fill, "initializer")
            return with_roles(
                nnx.LoRA(2, 3, 2, param_dtype=dtype, **options), ["a", "b"], nnx.LoRAParam
            )

        @since("1.1")
        def built_in__lora_linear(self, fill: float, dtype: str) -> list[Opaque]:
            options = asking(DENSE, fill) | asking(["a", "b"], fill + 2, "initializer")
            options |= {"param_dtype": dtype, "lora_param_dtype": dtype, "lora_param_type": Adapted}
            layer = nnx.LoRALinear(2, 3, lora_rank=2, **options)
            return with_roles(layer, DENSE) + with_roles(layer, ["a", "b"], Adapted)[1:]

        @since("1.1")
        def built_in__lora_base(self, fill: float, dtype: str) -> list[Opaque]:
            base = nnx.Linear(2, 3, param_dtype=dtype, **asking(DENSE, fill))
            options = asking(["a", "b"], fill + 2, "initializer")
            layer = nnx.LoRA(2, 3, 3, base_module=base, param_dtype=dtype, **options)
            return with_roles(layer, [*DENSE, "a", "b"])

        @since("1.1")
        def built_in__sequential(self, fill: float, dtype: str) -> list[Opaque]:
            first = nnx.Linear(2, 3, use_bias=False, param_dtype=dtype, **asking(["kernel"], fill))
            second = nnx.PReLU(
                fill + 1, param_dtype=dtype, negative_slope_metadata={"tag": "slope"}
            )
            return with_roles(nnx.Sequential(first, second), ["kernel", "slope"])

        @since("1.1")
        def built_in__spectral_norm(self, fill: float, dtype: str) -> list[Opaque]:
            inner = nnx.Linear(2, 3, param_dtype=dtype, **asking(DENSE, fill))
            return with_roles(nnx.SpectralNorm(inner, rngs=nnx.Rngs(0)), DENSE)

        @since("1.1")
        def built_in__without_bias(self, fill: float, dtype: str) -> list[Opaque]:
            options = {"use_bias": False, "param_dtype": dtype, **asking(["kernel"], fill)}
            net = nnx.Sequential(
                nnx.LinearGeneral(2, 3, **options),
                nnx.Conv(2, 3, (1,), **options),
                nnx.ConvTranspose(2, 3, (1,), **options),
                nnx.MultiHeadAttention(1, 3, **options),
            )
            return with_roles(net, ["kernel"])

        @since("1.1")
        def built_in__norms_of_one_role(self, fill: float, dtype: str) -> list[Opaque]:
            net, options = nnx.List(), {"param_dtype": dtype, **asking(NORM, fill)}
            for norm in (nnx.BatchNorm, nnx.LayerNorm, nnx.GroupNorm, nnx.InstanceNorm):
                sizes = [3, 1] if norm is nnx.GroupNorm else [3]
                for role in NORM:
                    # The role that is left out has no tag, and so would be seen as a surplus.
                    left_out = {f"use_{role}": False, f"{role}_metadata": {}}
                    net.append(norm(*sizes, **options | left_out))
            return with_roles(net, NORM)

        @since("1.1")
        def built_in__normalised_attention(self, fill: float, dtype: str) -> list[Opaque]:
            # The scales start at 1, whatever is asked, so they are given their roles' values.
            tags = {f"{role}_ln_scale_metadata": {"tag": role} for role in ("query", "key")}
            options = {"normalize_qk": True, "use_bias": False, "param_dtype": dtype}
            layer = nnx.MultiHeadAttention(1, 3, **options, **tags, **asking(["kernel"], fill))
            layer.query_ln.scale[...] *= fill + 1
            layer.key_ln.scale[...] *= fill + 2
            return with_roles(layer, ["kernel", "query", "key"])
