"""PyTorch's own layers, and its averaging of weights."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune
from torch.optim import swa_utils

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables, as_numpy

_DEVICES = ("cpu",)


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


class Caching(nn.Sequential):  # type: ignore[misc]
    def forward(self, matrix: Array) -> Array:
        with parametrize.cached():
            return super().forward(matrix)


def _ranks(matrix: Array) -> list[Array]:
    return [matrix.argsort()]


def _once(matrix: Array) -> list[Array]:
    return [matrix]


def _twice(matrix: Array) -> list[Array]:
    return [matrix] * 2


def _thrice(matrix: Array) -> list[Array]:
    return [matrix] * 3


def _as(dtype: str) -> dict[str, Opaque]:
    return {"dtype": getattr(torch, dtype)}


def _dense(dtype: str, inputs: int = 3) -> Module:
    return nn.Linear(inputs, 2, **_as(dtype))


def _slowly_converging(dtype: str) -> Module:
    """Its singular values are close, so that each turn of a power iteration shows."""
    layer = _dense(dtype)
    layer.load_state_dict({"weight": torch.tensor([[1, 0, 0], [0, 0.99, 0]])}, strict=False)
    torch.manual_seed(0)  # for the vectors from which the iteration starts
    return layer


def _drawn(layer: Module) -> Module:
    """With random parameters, which a conversion could not get right by making new ones."""
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, 2, 3)
    return layer


def _table(dtype: str) -> Array:
    return torch.randn(3, 2, **_as(dtype))


def _on_planes(*layers: Module) -> Module:
    return nn.Sequential(nn.Unflatten(1, (3, 1, 1)), *layers)


def _averaged(modules: list[Module], **options: Opaque) -> Module:
    averaged = swa_utils.AveragedModel(modules[-1], **options)
    for module in modules:
        averaged.update_parameters(module)
    return averaged.module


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
    @only(devices=_DEVICES)
    def stock_layer__fused(self, dtype: str) -> Module:
        return nn.Sequential(_dense(dtype), _drawn(nn.BatchNorm1d(2, **_as(dtype))))

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__fused(self, layer: Module) -> Module:
        return nn.utils.fuse_linear_bn_eval(*layer)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__fused_convolution(self, dtype: str) -> Module:
        return _on_planes(
            nn.Conv2d(3, 2, 1, bias=False, **_as(dtype)), _drawn(nn.BatchNorm2d(2, **_as(dtype)))
        )

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__fused_convolution(self, layer: Module) -> Module:
        return _on_planes(nn.utils.fuse_conv_bn_eval(*layer[1:]))

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__synchronized(self, dtype: str) -> Module:
        return nn.Sequential(_drawn(nn.BatchNorm1d(3, momentum=None, **_as(dtype))))

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__synchronized(self, layer: Module) -> Module:
        return nn.SyncBatchNorm.convert_sync_batchnorm(layer)

    @since("1.1")
    @only(devices=_DEVICES)
    def reset_layer__synchronized(self, layer: Module) -> None:
        swa_utils.update_bn([torch.eye(3), [torch.eye(3) * 2]], layer)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__batch_norm(self, dtype: str) -> Module:
        return nn.BatchNorm1d(3, affine=False, **_as(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def reset_layer__batch_norm(self, layer: Module) -> None:
        layer.reset_parameters()

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__untracked_norm(self, dtype: str) -> Module:
        return nn.BatchNorm1d(3, track_running_stats=False, **_as(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__instance_norm(self, dtype: str) -> Module:
        return nn.InstanceNorm1d(2, affine=True, track_running_stats=True, **_as(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__other_norms(self, dtype: str) -> Module:
        return nn.Sequential(
            nn.LayerNorm(3, **_as(dtype)),
            nn.GroupNorm(1, 3, **_as(dtype)),
            nn.PReLU(3, **_as(dtype)),
        )

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__lazy_norm(self, dtype: str) -> Module:
        return nn.LazyBatchNorm1d(**_as(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__lazy_dense(self, dtype: str) -> Module:
        return nn.LazyLinear(2, **_as(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__lazy_convolution(self, dtype: str) -> Module:
        return _on_planes(
            nn.LazyConv2d(4, 1, **_as(dtype)), nn.LazyConvTranspose2d(2, 1, groups=2, **_as(dtype))
        )

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__embedding(self, dtype: str) -> Module:
        return Feeding(nn.Embedding(3, 2, padding_idx=0, **_as(dtype)), _ranks)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__pretrained(self, dtype: str) -> Module:
        return Feeding(nn.Embedding.from_pretrained(_table(dtype)), _ranks, _dense(dtype, 2))

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__pretrained_live(self, dtype: str) -> Module:
        return Feeding(nn.Embedding.from_pretrained(_table(dtype), freeze=False), _ranks)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__pretrained_bag(self, dtype: str) -> Module:
        return Feeding(nn.EmbeddingBag.from_pretrained(_table(dtype)), _ranks, _dense(dtype, 2))

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__bilinear(self, dtype: str) -> Module:
        return Feeding(nn.Bilinear(3, 3, 2, **_as(dtype)), _twice)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__recurrent(self, dtype: str) -> Module:
        return Feeding(nn.LSTM(3, 2, 2, bidirectional=True, proj_size=1, **_as(dtype)), _once)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__cell(self, dtype: str) -> Module:
        return nn.GRUCell(3, 2, **_as(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__attention(self, dtype: str) -> Module:
        return Feeding(nn.MultiheadAttention(3, 1, add_bias_kv=True, **_as(dtype)), _thrice)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__encoder(self, dtype: str) -> Module:
        block = nn.TransformerEncoderLayer(3, 1, 2, dropout=0.0, **_as(dtype))
        return nn.TransformerEncoder(block, 2, enable_nested_tensor=False)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__pruned(self, dtype: str) -> Module:
        layer = prune.l1_unstructured(_dense(dtype), "weight", amount=1)
        return prune.ln_structured(layer, "weight", amount=1, n=2, dim=1)

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__pruned(self, layer: Module) -> Module:
        return prune.remove(layer, "weight")

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__pruned_globally(self, dtype: str) -> Module:
        layer = _dense(dtype)
        members = [(layer, "weight"), (layer, "bias")]
        prune.global_unstructured(members, prune.L1Unstructured, amount=2)
        return layer

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__pruned_globally(self, layer: Module) -> Module:
        return prune.remove(layer, "bias")

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__weight_norm_hook(self, dtype: str) -> Module:
        return nn.utils.weight_norm(_dense(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__weight_norm_hook(self, layer: Module) -> Module:
        return nn.utils.remove_weight_norm(layer)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__spectral_norm_hook(self, dtype: str) -> Module:
        return nn.utils.spectral_norm(_slowly_converging(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__spectral_norm_hook(self, layer: Module) -> Module:
        return nn.utils.remove_spectral_norm(layer)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__spectral_norm(self, dtype: str) -> Module:
        return parametrizations.spectral_norm(_slowly_converging(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__spectral_norm(self, layer: Module) -> Module:
        return parametrize.remove_parametrizations(layer, "weight")

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__orthogonal(self, dtype: str) -> Module:
        return parametrizations.orthogonal(_dense(dtype))

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__orthogonal(self, layer: Module) -> Module:
        return parametrize.remove_parametrizations(layer, "weight")

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__initialized(self, dtype: str) -> Module:
        fills = (nn.init.trunc_normal_, nn.init.orthogonal_, nn.init.eye_, nn.init.kaiming_normal_)
        layers = [nn.Linear(3, 3, **_as(dtype)) for _ in fills]
        for layer, fill in zip(layers, fills, strict=True):
            fill(layer.weight)
        return nn.Sequential(*layers)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__cached(self, dtype: str) -> Module:
        layer = parametrizations.weight_norm(_dense(dtype))
        return Caching(parametrize.register_parametrization(layer, "bias", nn.Tanh()))

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__traced(self, dtype: str) -> Module:
        return nn.Sequential(_dense(dtype), nn.BatchNorm1d(2, **_as(dtype)))

    @since("1.1")
    @only(devices=_DEVICES)
    def convert_layer__traced(self, layer: Module) -> Module:
        return torch.fx.symbolic_trace(layer)

    @since("1.1")
    @only(devices=_DEVICES)
    def stock_layer__lazy_instance_norm(self, dtype: str) -> Module:
        return nn.Sequential(nn.Unflatten(0, (1, 2)), nn.LazyInstanceNorm1d(**_as(dtype)))

    @since("1.1")
    @only(devices=_DEVICES)
    def average(self, modules: list[Module], decay: float | None) -> Module:
        return _averaged(modules, avg_fn=decay and swa_utils.get_ema_avg_fn(decay))

    @since("1.1")
    @only(devices=_DEVICES)
    def average__buffers(self, modules: list[Module], decay: float | None) -> Module:
        rule = swa_utils.get_ema_multi_avg_fn(decay) if decay else swa_utils.get_swa_multi_avg_fn()
        return _averaged(modules, multi_avg_fn=rule, use_buffers=True)
