"""The state of a `GradScaler`, and what it does to the parameters."""

import copy

import torch
from torch import optim
from torch.amp import GradScaler

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Opaque, Variable

from ..variables import HOST, Variables, saved


def _scaler() -> Opaque:
    return GradScaler(
        "cpu", init_scale=8.0, growth_factor=4, backoff_factor=0.25, growth_interval=2
    )


def _stepped(scaler: Opaque, p: Variable, slope: Opaque, **options: Opaque) -> Opaque:
    p.grad = None
    scaler.scale((p * slope).sum()).backward()
    scaler.step(optim.SGD([p], lr=1, **options))
    scaler.update()
    return scaler


def _next_scales(scaler: Opaque, p: Variable) -> list[float]:
    return [_stepped(scaler, p, slope).get_scale() for slope in (1, torch.inf)]


class OfScalers(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_an_overflow(self, a: Variable, b: Variable) -> Variable:
        _stepped(_scaler(), a, torch.inf)
        return a

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_fused_overflow(self, a: Variable, b: Variable) -> Variable:
        _stepped(_scaler(), a, torch.inf, fused=True)
        return a

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__stepped_by_a_fused_scaler(self, a: Variable, b: Variable) -> Variable:
        _stepped(_scaler(), b, (b - a).detach(), fused=True)
        return b

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__stepped_by_a_disabled_scaler(self, a: Variable, b: Variable) -> Variable:
        _stepped(GradScaler("cpu", enabled=False), b, (b - a).detach())
        return b

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__gradient_of_scaled_losses(self, v: Variable) -> list[Opaque]:
        torch.autograd.backward((scaler := _scaler()).scale([v.sum()] * 2))
        return [v.grad.tolist(), torch.full_like(v, 2 * scaler.get_scale()).tolist()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__loaded_scalers(self, v: Variable) -> list[Opaque]:
        """Into a new one, and into one that has been used."""
        state = torch.load(saved((source := _stepped(_scaler(), v, 1)).state_dict()))
        targets = [GradScaler("cpu"), _stepped(GradScaler("cpu"), v, torch.inf)]
        for target in targets:
            target.load_state_dict(state)
        return [[_next_scales(target, v) for target in targets], [_next_scales(source, v)] * 2]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__growth_and_backoff(self, v: Variable) -> list[Opaque]:
        """It grows at the second step, and shrinks by as much at an overflow."""
        return [_next_scales(_stepped(_scaler(), v, 1), v), [32.0, 8.0]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__copied_scaler(self, v: Variable) -> list[Opaque]:
        source = _stepped(_stepped(_scaler(), v, torch.inf), v, 1)
        return [_next_scales(each, v) for each in (copy.deepcopy(source), source)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__scale_that_was_set(self, v: Variable) -> list[Opaque]:
        scaler = _scaler()
        scaler.scale(v.sum())
        scaler.update(given := torch.tensor(4.0))
        given.zero_()  # It was copied.
        scaler.set_growth_factor(3.0)
        scaler.set_backoff_factor(0.125)
        scaler.set_growth_interval(5)
        made = GradScaler("cpu", 4.0, growth_factor=3.0, backoff_factor=0.125, growth_interval=5)
        return [scaler.state_dict(), made.state_dict()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__beside_the_overflow_of_another_optimizer(
        self, a: Variable, b: Variable
    ) -> Variable:
        scaler = _scaler()
        scaler.scale((a * torch.inf).sum() + (b * (b - a).detach()).sum()).backward()
        for optimizer in [optim.SGD([p], lr=1) for p in (a, b)]:
            scaler.step(optimizer)
        return b

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__unscaled_twice(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        (p := copy.deepcopy(a)).grad = torch.ones_like(a)
        (scaler := _scaler()).scale(p.sum())
        scaler.unscale_(optimizer := optim.SGD([p]))
        (scaler.unscale_ if is_mistaken else scaler.step)(optimizer)
