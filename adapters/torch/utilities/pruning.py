"""Which elements pruning masks, and what it leaves in a module."""

import contextlib
import copy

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
    def both_ways__pruned_by_a_fraction(self, v: Variable) -> list[Opaque]:
        (net := nn.Module()).w = nn.Parameter(torch.cat([v, v / 100]).detach())
        prune.l1_unstructured(net, "w", amount=0.5)
        return [net.w.tolist(), torch.cat([v, torch.zeros_like(v)]).tolist()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__pruned_along_the_last_axis(self, v: Variable) -> list[Opaque]:
        (net := nn.Module()).w = nn.Parameter(torch.cat([v, v / 100], dim=1).detach())
        prune.ln_structured(net, "w", amount=3, n=2, dim=-1)
        return [net.w.tolist(), torch.cat([v, torch.zeros_like(v)], dim=1).tolist()]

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

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__pruned_by_scores(self, v: Variable) -> list[Opaque]:
        """The scores go against the magnitudes. Each way masks the two lowest."""
        scores, nets = 1 / v.detach(), [holding(copy.deepcopy(v)) for _ in range(2)]
        prune.l1_unstructured(nets[0], "w", 2, importance_scores=scores)
        member = (nets[1], "w")
        prune.global_unstructured([member], prune.L1Unstructured, {member: scores}, amount=2)
        found = [nets[0].w, nets[1].w, prune.L1Unstructured(2).prune(v, importance_scores=scores)]
        by_hand = v * (scores > scores.flatten().kthvalue(2).values)
        return [[each.tolist() for each in found], [by_hand.tolist()] * 3]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__pruned_in_turns(self, v: Variable) -> list[Opaque]:
        """Each turn takes its amount from what is left."""
        net, at_once = holding(v), prune.l1_unstructured(holding(v), "w", 3)
        for _ in range(3):
            prune.l1_unstructured(net, "w", 1)
        return [[entries_of(each), each.w.tolist()] for each in (net, at_once)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__pruned_beside_a_mask(self, v: Variable) -> list[Opaque]:
        mask = torch.ones_like(v).triu()
        found = prune.L1Unstructured(1).prune(v, default_mask=mask)
        return [found.tolist(), (prune.L1Unstructured(1).prune(v) * mask).tolist()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__is_pruned(self, v: Variable) -> list[Opaque]:
        net = nn.Sequential(layer := holding(v))
        layer.register_forward_pre_hook(lambda *_: None)
        answers = [prune.is_pruned(net)]
        for step in (prune.identity, prune.remove):
            step(layer, "w")
            answers.append(prune.is_pruned(net))
        return [answers, [False, True, False]]
