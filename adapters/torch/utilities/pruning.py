"""Which elements pruning masks, and what it leaves in a module."""

import contextlib

import torch
from torch import nn
from torch.nn.utils import prune

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Opaque, Variable

from ..variables import HOST, Variables, holding
from .calls import StoppedError, stop
from .roles import entries_of


class Stopping(prune.BasePruningMethod):  # type: ignore[misc]
    PRUNING_TYPE = "unstructured"
    compute_mask = stop


class OfPruning(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__pruned_by_a_fraction(self, a: Variable, b: Variable) -> Variable:
        (net := nn.Module()).w = nn.Parameter(torch.cat([a, a / 100]).detach())
        prune.l1_unstructured(net, "w", amount=0.5)
        return net.w[:2] + 100 * net.w[2:]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__pruned_along_the_last_axis(self, a: Variable, b: Variable) -> Variable:
        (net := nn.Module()).w = nn.Parameter(torch.cat([a, a / 100], dim=1).detach())
        prune.ln_structured(net, "w", amount=3, n=2, dim=-1)
        return net.w[:, :3] + 100 * net.w[:, 3:]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__after_a_failed_pruning(self, v: Variable) -> list[Opaque]:
        before = entries_of(net := holding(v))
        with contextlib.suppress(StoppedError):
            Stopping.apply(net, "w")
        return [entries_of(net), before]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__pruning_too_much(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        prune.l1_unstructured(nn.Linear(1, 1), "weight", amount=2 if is_mistaken else 1)
