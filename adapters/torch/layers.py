"""PyTorch's own layers."""

import copy
import functools
from collections.abc import Callable

import torch
from torch import nn
from torch.optim import swa_utils

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Module, Values, Variable

from .variables import HOST, Variables, as_numpy

_FILLS = (
    *(nn.init.trunc_normal_, nn.init.orthogonal_, nn.init.eye_, nn.init.ones_),
    *(nn.init.kaiming_normal_, nn.init.xavier_normal_, nn.init.xavier_uniform_),
    functools.partial(nn.init.sparse_, sparsity=0.3),
)


class Feeding(nn.Module):  # type: ignore[misc]
    """Makes a layer's arguments from one matrix, and passes its first result on."""

    def __init__(
        self, layer: Module, arguments: Callable[[Array], list[Array]], *then: Module
    ) -> None:
        super().__init__()
        self.layer, self.arguments, self.then = layer, arguments, nn.Sequential(*then)

    def forward(self, matrix: Array) -> Array:
        result = self.layer(*self.arguments(matrix))
        return self.then(result[0] if isinstance(result, tuple) else result)


def _ranks(matrix: Array) -> list[Array]:
    return [matrix.argsort()]


def once(matrix: Array) -> list[Array]:
    return [matrix]


def _twice(matrix: Array) -> list[Array]:
    return [matrix] * 2


def _thrice(matrix: Array) -> list[Array]:
    return [matrix] * 3


def dense(dtype: str, inputs: int = 3) -> Module:
    return nn.Linear(inputs, 2, dtype=getattr(torch, dtype))


def _drawn(layer: Module) -> Module:
    """With random parameters, which a conversion could not get right by making new ones."""
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, 2, 3)
    return layer


def _table(dtype: str) -> Array:
    return torch.randn(3, 2, dtype=getattr(torch, dtype))


def _on_planes(*layers: Module) -> Module:
    return nn.Sequential(nn.Unflatten(1, (3, 1, 1)), *layers)


class Layers(Variables):
    @since("1.1")
    def layer_state(self, layer: Module) -> list[Values]:
        return [
            as_numpy(self.to_plain(v))
            for v in (*layer.parameters(), *layer.buffers())
            if not v.requires_grad
        ]

    @since("1.1")
    def train_layer(self, layer: Module, batch: Variable) -> None:
        layer(batch)

    @since("1.1")
    def evaluate_layer(self, layer: Module, batch: Variable) -> None:
        layer.eval()(batch)
        layer.train()

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__fused(self, dtype: str) -> Module:
        return nn.Sequential(dense(dtype), _drawn(nn.BatchNorm1d(2, dtype=getattr(torch, dtype))))

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__fused(self, layer: Module) -> Module:
        return nn.utils.fuse_linear_bn_eval(*layer)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__fused_convolution(self, dtype: str) -> Module:
        return _on_planes(
            nn.Conv2d(3, 2, 1, bias=False, dtype=getattr(torch, dtype)),
            _drawn(nn.BatchNorm2d(2, dtype=getattr(torch, dtype))),
        )

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__fused_convolution(self, layer: Module) -> Module:
        return _on_planes(nn.utils.fuse_conv_bn_eval(*layer[1:]))

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__fused_transposed(self, dtype: str) -> Module:
        return _on_planes(
            nn.ConvTranspose2d(3, 2, 1, dtype=getattr(torch, dtype)),
            nn.BatchNorm2d(2, affine=False, dtype=getattr(torch, dtype)),
        )

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__fused_transposed(self, layer: Module) -> Module:
        return _on_planes(nn.utils.fuse_conv_bn_eval(*layer[1:], transpose=True))

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__synchronized(self, dtype: str) -> Module:
        return nn.Sequential(
            _drawn(nn.BatchNorm1d(3, eps=0.5, momentum=0.5, dtype=getattr(torch, dtype)))
        )

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__synchronized(self, layer: Module) -> Module:
        return nn.SyncBatchNorm.convert_sync_batchnorm(layer)

    @since("1.1")
    @only(devices=HOST)
    def reset_layer__synchronized(self, layer: Module) -> None:
        swa_utils.update_bn([torch.eye(3), [torch.eye(3) * 2]], layer)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__batch_norm(self, dtype: str) -> Module:
        return nn.BatchNorm1d(3, affine=False, dtype=getattr(torch, dtype))

    @since("1.1")
    @only(devices=HOST)
    def reset_layer__batch_norm(self, layer: Module) -> None:
        layer.reset_parameters()

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__untracked_norm(self, dtype: str) -> Module:
        return nn.BatchNorm1d(3, track_running_stats=False, dtype=getattr(torch, dtype))

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__stopped_norm(self, dtype: str) -> Module:
        layer = nn.BatchNorm1d(3, dtype=getattr(torch, dtype))
        layer.track_running_stats = False  # It keeps its statistics, and no longer moves them.
        return layer

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__stopped_norm(self, layer: Module) -> Module:
        """A copy of a layer that was compiled in place does not call the original."""
        (compiled := copy.deepcopy(layer)).compile(backend="eager")
        return copy.deepcopy(compiled)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__instance_norm(self, dtype: str) -> Module:
        return nn.InstanceNorm1d(
            2, affine=True, track_running_stats=True, dtype=getattr(torch, dtype)
        )

    @since("1.1")
    @only(devices=HOST)
    def reset_layer__instance_norm(self, layer: Module) -> None:
        layer.reset_running_stats()

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__other_norms(self, dtype: str) -> Module:
        return nn.Sequential(
            nn.LayerNorm(3, dtype=getattr(torch, dtype)),
            nn.GroupNorm(1, 3, dtype=getattr(torch, dtype)),
            nn.PReLU(3, dtype=getattr(torch, dtype)),
        )

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__lazy_norm(self, dtype: str) -> Module:
        return nn.Sequential(
            nn.LazyBatchNorm1d(dtype=getattr(torch, dtype)),
            nn.LazyBatchNorm1d(affine=False, dtype=getattr(torch, dtype)),
        )

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__lazy_dense(self, dtype: str) -> Module:
        return copy.deepcopy(nn.LazyLinear(2, dtype=getattr(torch, dtype)))

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__lazy_convolution(self, dtype: str) -> Module:
        return _on_planes(
            nn.LazyConv2d(4, 1, dtype=getattr(torch, dtype)),
            nn.LazyConvTranspose2d(2, 1, groups=2, dtype=getattr(torch, dtype)),
        )

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__embedding(self, dtype: str) -> Module:
        return Feeding(nn.Embedding(3, 2, padding_idx=-3, dtype=getattr(torch, dtype)), _ranks)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__pretrained(self, dtype: str) -> Module:
        return Feeding(nn.Embedding.from_pretrained(_table(dtype)), _ranks, dense(dtype, 2))

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__pretrained_live(self, dtype: str) -> Module:
        return Feeding(nn.Embedding.from_pretrained(_table(dtype), False, padding_idx=1), _ranks)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__pretrained_bag(self, dtype: str) -> Module:
        return Feeding(
            nn.EmbeddingBag.from_pretrained(_table(dtype), padding_idx=1), _ranks, dense(dtype, 2)
        )

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__bag(self, dtype: str) -> Module:
        bag = nn.EmbeddingBag(3, 2, padding_idx=0, dtype=getattr(torch, dtype))
        return Feeding(bag, _ranks, nn.RMSNorm(2, dtype=getattr(torch, dtype)))

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__bilinear(self, dtype: str) -> Module:
        return Feeding(nn.Bilinear(3, 3, 2, dtype=getattr(torch, dtype)), _twice)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__recurrent(self, dtype: str) -> Module:
        return Feeding(
            nn.LSTM(3, 2, 2, bidirectional=True, proj_size=1, dtype=getattr(torch, dtype)), once
        )

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__cell(self, dtype: str) -> Module:
        return nn.GRUCell(3, 2, dtype=getattr(torch, dtype))

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__attention(self, dtype: str) -> Module:
        return Feeding(
            nn.MultiheadAttention(3, 1, add_bias_kv=True, dtype=getattr(torch, dtype)), _thrice
        )

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__encoder(self, dtype: str) -> Module:
        block = nn.TransformerEncoderLayer(3, 1, 2, dropout=0.0, dtype=getattr(torch, dtype))
        return nn.TransformerEncoder(block, 2, enable_nested_tensor=False)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__initialized(self, dtype: str) -> Module:
        """Each weight is made without a value, and then filled."""
        layers = [
            nn.utils.skip_init(nn.Linear, 3, 3, bias=False, dtype=getattr(torch, dtype))
            for _ in _FILLS
        ]
        for layer, fill in zip(layers, _FILLS, strict=True):
            fill(layer.weight)
        return nn.Sequential(*layers)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__traced(self, dtype: str) -> Module:
        return nn.Sequential(dense(dtype), nn.BatchNorm1d(2, dtype=getattr(torch, dtype)))

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__traced(self, layer: Module) -> Module:
        return torch.fx.symbolic_trace(layer)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__lazy_instance_norm(self, dtype: str) -> Module:
        return nn.Sequential(
            nn.Unflatten(0, (1, 2)), nn.LazyInstanceNorm1d(dtype=getattr(torch, dtype))
        )
