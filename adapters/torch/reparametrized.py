"""Stock layers whose weights are pruned, normalised or otherwise computed."""

import pickle

import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Module

from .layers import Feeding, dense, once
from .variables import HOST, Variables


class Caching(nn.Sequential):  # type: ignore[misc]
    def forward(self, matrix: Array) -> Array:
        with parametrize.cached():
            return super().forward(matrix)


def _slowly_converging(dtype: str) -> Module:
    """Its singular values are close, so that each turn of a power iteration shows."""
    layer = dense(dtype)
    layer.load_state_dict({"weight": torch.tensor([[1, 0, 0], [0, 0.99, 0]])}, strict=False)
    torch.manual_seed(0)  # for the vectors from which the iteration starts
    return layer


class Reparametrized(Variables):
    @since("1.1")
    @only(devices=HOST)
    def stock_layer__pruned(self, dtype: str) -> Module:
        layer = prune.l1_unstructured(dense(dtype), "weight", amount=1)
        return prune.ln_structured(layer, "weight", amount=1, n=2, dim=1)

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__pruned(self, layer: Module) -> Module:
        return prune.remove(layer, "weight")

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__pruned_globally(self, dtype: str) -> Module:
        layer = dense(dtype)
        members = [(layer, "weight"), (layer, "bias")]
        prune.global_unstructured(members, prune.L1Unstructured, amount=2)
        return layer

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__pruned_globally(self, layer: Module) -> Module:
        return prune.remove(layer, "bias")

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__weight_norm_hook(self, dtype: str) -> Module:
        return nn.utils.weight_norm(dense(dtype))

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__weight_norm_hook(self, layer: Module) -> Module:
        return nn.utils.remove_weight_norm(layer)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__spectral_norm_hook(self, dtype: str) -> Module:
        return nn.utils.spectral_norm(_slowly_converging(dtype))

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__spectral_norm_hook(self, layer: Module) -> Module:
        return nn.utils.remove_spectral_norm(layer)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__spectral_norm(self, dtype: str) -> Module:
        return parametrizations.spectral_norm(_slowly_converging(dtype))

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__spectral_norm(self, layer: Module) -> Module:
        return parametrize.remove_parametrizations(layer, "weight")

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__orthogonal(self, dtype: str) -> Module:
        return parametrizations.orthogonal(dense(dtype))

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__orthogonal(self, layer: Module) -> Module:
        """Only a layer that is plain again can be pickled."""
        return pickle.loads(pickle.dumps(parametrize.remove_parametrizations(layer, "weight")))

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__cached(self, dtype: str) -> Module:
        layer = parametrizations.weight_norm(dense(dtype))
        return Caching(parametrize.register_parametrization(layer, "bias", nn.Tanh()))

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__masked(self, dtype: str) -> Module:
        layer = prune.random_unstructured(dense(dtype), "bias", amount=1)
        return prune.random_structured(layer, "weight", amount=1, dim=1)

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__masked(self, layer: Module) -> Module:
        """Pruning nothing more keeps what was pruned before."""
        prune.custom_from_mask(layer, "weight", torch.ones_like(layer.weight))
        prune.global_unstructured([(layer, "bias")], prune.L1Unstructured, amount=0)
        return prune.l1_unstructured(prune.identity(layer, "bias"), "weight", amount=0)

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__to_prune(self, dtype: str) -> Module:
        return dense(dtype)

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__to_prune(self, layer: Module) -> Module:
        return prune.identity(layer, "weight")

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__to_normalize(self, dtype: str) -> Module:
        return Feeding(nn.GRU(3, 2, dtype=getattr(torch, dtype)), once)

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__to_normalize(self, layer: Module) -> Module:
        nn.utils.weight_norm(layer.layer, "weight_ih_l0", dim=1)
        nn.utils.weight_norm(layer.layer, "weight_hh_l0", dim=None)
        nn.utils.remove_weight_norm(layer.layer, "weight_hh_l0")
        # A parametrization takes the layer's mode, in which this one does nothing.
        parametrize.register_parametrization(layer.layer, "bias_ih_l0", nn.Dropout())
        return layer

    @since("1.1")
    @only(devices=HOST)
    def stock_layer__old_checkpoint(self, dtype: str) -> Module:
        return nn.Sequential(nn.utils.weight_norm(dense(dtype)))

    @since("1.1")
    @only(devices=HOST)
    def convert_layer__old_checkpoint(self, layer: Module) -> Module:
        """The parametrization reads what the older hook saved."""
        successor = nn.Sequential(parametrizations.weight_norm(nn.Linear(3, 2))).eval()
        successor.load_state_dict(layer.state_dict())
        return successor
