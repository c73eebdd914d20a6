"""How PyTorch's own layers make their parameters."""

import torch
from torch import nn

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque

from .variables import Variables


def _made(fill: float, *layers: tuple[Module, str]) -> list[Opaque]:
    """Each layer comes with the names of the parameters that it is documented to have."""
    roles = [[layer.get_parameter(name)] for layer, names in layers for name in names.split()]
    for n, (parameter,) in enumerate(roles):
        nn.init.constant_(parameter, fill + n)
    return [nn.ModuleList(layer for layer, _ in layers), *roles]


def _options(dtype: str, device: str) -> dict[str, Opaque]:
    return {"dtype": getattr(torch, dtype), "device": device}


class BuiltIn(Variables):
    @since("1.1")
    def built_in__dense(self, fill: float, dtype: str, device: str) -> list[Opaque]:
        options = _options(dtype, device)
        return _made(
            fill,
            (nn.Linear(2, 3, **options), "weight bias"),
            (nn.Linear(2, 3, bias=False, **options), "weight"),
            (nn.Bilinear(2, 2, 3, **options), "weight bias"),
            (nn.Bilinear(2, 2, 3, bias=False, **options), "weight"),
            (nn.PReLU(2, **options), "weight"),
        )

    @since("1.1")
    def built_in__convolutions(self, fill: float, dtype: str, device: str) -> list[Opaque]:
        options = _options(dtype, device)
        return _made(
            fill,
            (nn.Conv1d(2, 2, 1, **options), "weight bias"),
            (nn.Conv2d(2, 2, 1, **options), "weight bias"),
            (nn.Conv3d(2, 2, 1, **options), "weight bias"),
            (nn.ConvTranspose1d(2, 2, 1, **options), "weight bias"),
            (nn.ConvTranspose2d(2, 2, 1, bias=False, **options), "weight"),
            (nn.ConvTranspose3d(2, 2, 1, **options), "weight bias"),
        )

    @since("1.1")
    def built_in__norms(self, fill: float, dtype: str, device: str) -> list[Opaque]:
        options = _options(dtype, device)
        return _made(
            fill,
            (nn.BatchNorm1d(2, **options), "weight bias"),
            (nn.SyncBatchNorm(2, **options), "weight bias"),
            (nn.InstanceNorm1d(2, **options), ""),
            (nn.InstanceNorm1d(2, affine=True, **options), "weight bias"),
            (nn.LayerNorm(2, **options), "weight bias"),
            (nn.LayerNorm(2, bias=False, **options), "weight"),
            (nn.LayerNorm(2, elementwise_affine=False, **options), ""),
            (nn.GroupNorm(1, 2, **options), "weight bias"),
            (nn.GroupNorm(1, 2, affine=False, **options), ""),
            (nn.RMSNorm(2, **options), "weight"),
            (nn.RMSNorm(2, elementwise_affine=False, **options), ""),
        )

    @since("1.1")
    def built_in__tables(self, fill: float, dtype: str, device: str) -> list[Opaque]:
        options = _options(dtype, device)
        return _made(
            fill,
            (nn.Embedding(2, 3, **options), "weight"),
            (nn.EmbeddingBag(2, 3, **options), "weight"),
        )

    @since("1.1")
    def built_in__recurrent(self, fill: float, dtype: str, device: str) -> list[Opaque]:
        options = _options(dtype, device)
        return _made(
            fill,
            (nn.RNN(2, 2, bias=False, **options), "weight_ih_l0 weight_hh_l0"),
            (nn.GRU(2, 2, **options), "weight_ih_l0 weight_hh_l0 bias_ih_l0 bias_hh_l0"),
            (nn.LSTMCell(2, 2, **options), "weight_ih weight_hh bias_ih bias_hh"),
            (nn.RNNCell(2, 2, bias=False, **options), "weight_ih weight_hh"),
        )

    @since("1.1")
    def built_in__attention(self, fill: float, dtype: str, device: str) -> list[Opaque]:
        options = _options(dtype, device)
        return _made(
            fill,
            (nn.MultiheadAttention(2, 1, bias=False, **options), "in_proj_weight out_proj.weight"),
            (
                nn.MultiheadAttention(2, 1, kdim=3, **options),
                "q_proj_weight k_proj_weight v_proj_weight "
                "in_proj_bias out_proj.weight out_proj.bias",
            ),
        )
