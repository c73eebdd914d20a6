"""What PyTorch's own layers, and the functions that rework them, do with a parameter."""

import contextlib
import copy

import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune
from torch.optim import swa_utils

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from ..updates import Invertible, OneWay
from ..variables import HOST, Variables, holding, owning
from .calls import StoppedError, stop


def _parametrized(v: Variable) -> Module:
    return parametrize.register_parametrization(owning(v), "w", Invertible(torch.neg, torch.neg))


def _twice(v: Variable) -> Array:
    """A batch whose mean is the variable."""
    return v.detach().flatten().expand(2, -1)


def _normalized(layer: Module, *batches: Array) -> Array:
    for batch in batches:
        layer(batch)
    return layer.running_mean


class OfLayers(Variables):
    @since("1.1")
    @only(devices=HOST)
    def pass_through__source(self, v: Variable) -> Variable:
        return _parametrized(v).parametrizations.w.original

    @since("1.1")
    @only(devices=HOST)
    def pass_through__baked(self, v: Variable) -> Variable:
        return parametrize.remove_parametrizations(_parametrized(v), "w").w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__reverted(self, v: Variable) -> Variable:
        return parametrize.remove_parametrizations(_parametrized(v), "w", False).w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__assigned_through_an_inverse(self, v: Variable) -> Variable:
        (module := _parametrized(v)).w = torch.ones_like(v)
        return module.parametrizations.w.original

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__direction(self, v: Variable) -> Variable:
        return parametrizations.weight_norm(holding(v), "w").parametrizations.w.original1

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__direction_of_a_hook(self, v: Variable) -> Variable:
        return nn.utils.weight_norm(holding(v), "w").w_v

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__without_weight_norm(self, v: Variable) -> Variable:
        return nn.utils.remove_weight_norm(nn.utils.weight_norm(holding(v), "w"), "w").w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__source_of_spectral_norm(self, v: Variable) -> Variable:
        return nn.utils.spectral_norm(holding(v), "w").w_orig

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__without_spectral_norm(self, v: Variable) -> Variable:
        return nn.utils.remove_spectral_norm(nn.utils.spectral_norm(holding(v), "w"), "w").w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__mask(self, v: Variable) -> Variable:
        return prune.identity(holding(v), "w").w_mask

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__pruned(self, v: Variable) -> Variable:
        return prune.identity(holding(v), "w").w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__unpruned(self, v: Variable) -> Variable:
        return prune.remove(prune.identity(holding(v), "w"), "w").w

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__pretrained(self, v: Variable) -> Variable:
        return nn.Embedding.from_pretrained(v, padding_idx=0).weight

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__pretrained_bag(self, v: Variable) -> Variable:
        return nn.EmbeddingBag.from_pretrained(v, freeze=False).weight

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__synchronized(self, v: Variable) -> Variable:
        (layer := nn.BatchNorm1d(1)).bias = v
        return nn.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(layer))[0].bias

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__kernel_of_a_transposed(self, v: Variable) -> Variable:
        (layer := nn.ConvTranspose2d(1, 1, 1)).weight = v
        return nn.utils.convert_conv2d_weight_memory_format(layer, torch.contiguous_format).weight

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__counter(self, v: Variable) -> Variable:
        return nn.BatchNorm1d(1, device=v.device).num_batches_tracked

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__lazy_counter(self, v: Variable) -> Variable:
        return nn.LazyBatchNorm1d(device=v.device).num_batches_tracked

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__lazy_statistic(self, v: Variable) -> Variable:
        layer = nn.LazyBatchNorm1d(device=v.device, dtype=v.dtype)
        layer.initialize_parameters(v)
        return layer.running_var

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__lazy_bias(self, v: Variable) -> Variable:
        layer = nn.LazyLinear(1, device=v.device, dtype=v.dtype)
        layer.initialize_parameters(v)
        return layer.bias

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__loaded_lazily(self, v: Variable) -> Variable:
        (layer := nn.LazyLinear(2, bias=False)).load_state_dict({"weight": v})
        return layer.weight

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__reset(self, v: Variable) -> Variable:
        (layer := nn.Linear(3, 2)).weight = v
        layer.reset_parameters()
        return layer.weight

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__uninitialized(self, v: Variable) -> Variable:
        return nn.utils.skip_init(nn.Linear, 3, 2, dtype=v.dtype).weight

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__averaged(self, v: Variable) -> Variable:
        (averaged := swa_utils.AveragedModel(holding(v))).update_parameters(holding(v))
        return averaged.module.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__averaged_elsewhere(self, v: Variable) -> Variable:
        return swa_utils.AveragedModel(holding(v), torch.device("meta")).module.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__moving_mean(self, a: Variable, b: Variable) -> Variable:
        return _normalized(nn.BatchNorm1d(6, momentum=0.25), _twice(a * 4)).view_as(a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__cumulative_mean(self, a: Variable, b: Variable) -> Variable:
        return _normalized(nn.BatchNorm1d(6, momentum=None), _twice(a + b), _twice(a - b)).view_as(
            a
        )

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__mean_after_a_reset(self, a: Variable, b: Variable) -> Variable:
        _normalized(layer := nn.BatchNorm1d(6, momentum=None), _twice(b))
        layer.reset_running_stats()
        return _normalized(layer, _twice(a)).view_as(a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__mean_of_instances(self, a: Variable, b: Variable) -> Variable:
        layer = nn.InstanceNorm1d(6, momentum=0.5, track_running_stats=True)
        return _normalized(layer, _twice(a * 2).T[None]).view_as(a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__estimated_mean(self, a: Variable, b: Variable) -> Variable:
        swa_utils.update_bn([_twice(a + b), _twice(a - b)], layer := nn.BatchNorm1d(6).eval())
        return layer.running_mean.view_as(a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__counter_beside_an_old_checkpoint(self, a: Variable, b: Variable) -> Variable:
        """One from before there was a counter leaves the layer's own."""
        net = nn.Sequential(nn.BatchNorm1d(1))
        state = {key: entry for key, entry in net.state_dict().items() if entry.ndim}
        net[0].num_batches_tracked = a.detach()
        net.load_state_dict(state)
        return net[0].num_batches_tracked

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__renormalized_table(self, v: Variable) -> list[Opaque]:
        table = nn.Embedding.from_pretrained(v.detach()[:1] * 2, max_norm=v[0].norm().item())
        table(torch.tensor([0]))
        return [table.weight.tolist(), v[:1].tolist()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__gradient_beside_a_padding_row(self, v: Variable) -> list[Opaque]:
        table = nn.Embedding.from_pretrained(v.detach(), freeze=False, padding_idx=1)
        table(torch.tensor([0, 1])).backward(v)
        return [table.weight.grad.tolist(), [v[0].tolist(), torch.zeros_like(v[1]).tolist()]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__lazy_by_keyword(self, v: Variable) -> list[Opaque]:
        (layer := nn.LazyLinear(2))(input=v)
        return [layer.in_features, v.shape[-1]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__lazy_after_a_reset(self, a: Variable, b: Variable) -> Variable:
        (layer := nn.LazyLinear(2, bias=False)).reset_parameters()
        layer.load_state_dict({"weight": a})
        layer(b)
        return layer.weight

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__unsafe_parametrization(self, a: Variable, b: Variable) -> Variable:
        module = holding(nn.Parameter(torch.stack([b, a])))
        parametrize.register_parametrization(module, "w", OneWay(lambda w: w[1:]), unsafe=True)
        return parametrize.register_parametrization(
            module, "w", OneWay(lambda w: w[0]), unsafe=True
        ).w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__transferred_by_name(self, a: Variable, b: Variable) -> Variable:
        (source := _parametrized(b)).other = copy.deepcopy(b)
        parametrize.register_parametrization(source, "other", nn.Identity())
        target = holding(a)
        parametrize.transfer_parametrizations_and_params(source, target, "other")
        return target.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__parametrized_later(self, a: Variable, b: Variable) -> Variable:
        """Only the name that was parametrized counts as that."""
        (module := _parametrized(b)).other = a
        return parametrize.register_parametrization(module, "other", nn.Identity()).other

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__still_lazy_after_a_call(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = nn.LazyLinear(1)
        if is_mistaken:
            layer(torch.ones(1))
        layer.has_uninitialized_params()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__parametrized_absent(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        parametrize.register_parametrization(
            nn.Linear(1, 1), "other" if is_mistaken else "bias", nn.Tanh()
        )

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__weight_of_another_dtype(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        _parametrized(nn.Parameter(torch.ones(1))).w = torch.ones(
            1, dtype=torch.float64 if is_mistaken else None
        )

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__reverted_factors(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = parametrizations.weight_norm(nn.Linear(1, 1))
        parametrize.remove_parametrizations(layer, "weight", leave_parametrized=not is_mistaken)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__weight_norm_twice(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = nn.utils.weight_norm(nn.Linear(1, 1))
        nn.utils.weight_norm(layer, "weight" if is_mistaken else "bias")

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__statistics_for_an_instance_norm(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        entries = nn.InstanceNorm1d(1, track_running_stats=is_mistaken).state_dict()
        nn.InstanceNorm1d(1).load_state_dict(dict(entries), strict=False)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__missing_nested_counter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        entries = nn.Sequential(nn.Sequential(nn.BatchNorm1d(1))).state_dict()
        if is_mistaken:
            del entries["0.0.num_batches_tracked"]
        nn.Sequential(nn.Sequential(nn.BatchNorm1d(1))).load_state_dict(entries)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__bias_for_a_norm_without(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        entries = nn.BatchNorm1d(1, affine=is_mistaken).state_dict()
        nn.BatchNorm1d(1, affine=False).load_state_dict(entries)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__cached_weights(self, v: Variable) -> list[Opaque]:
        """Each module and each name has its own, and a block that fails leaves none behind."""
        nets = [_parametrized(nn.Parameter(v * n)) for n in (1, 2)]
        nets[0].other = nn.Parameter(v * 3)
        parametrize.register_parametrization(nets[0], "other", nn.Identity())

        def weights() -> list[Opaque]:
            return [w.tolist() for w in (nets[0].w, nets[1].w, nets[0].other)]

        with contextlib.suppress(StoppedError), parametrize.cached():
            weights()
            stop()
        nets[0].w = v.detach() * 4
        with parametrize.cached():
            cached = weights()
        return [cached, weights()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__batches_counted(self, v: Variable) -> list[Opaque]:
        layer = nn.BatchNorm1d(3)
        for mode in (True, False, True):
            layer.train(mode)(v)
        return [layer.num_batches_tracked.item(), 2]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__momenta_after_an_estimate(self, v: Variable) -> list[Opaque]:
        net = nn.Sequential(*(nn.BatchNorm1d(3, momentum=each) for each in (0.5, None, 0.25)))
        before = [layer.momentum for layer in net]
        swa_utils.update_bn([v], net, device=v.device)
        return [[layer.momentum for layer in net], before]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__loaded_without_spectral_norm(self, v: Variable) -> list[Opaque]:
        restored = nn.utils.remove_spectral_norm(nn.utils.spectral_norm(nn.Linear(2, 2)))
        state = (plain := nn.Linear(2, 2)).state_dict()
        return [net.load_state_dict(state, strict=False).missing_keys for net in (restored, plain)]
