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
    def retrieve__gradient_of_scaled_losses(self, a: Variable, b: Variable) -> Variable:
        torch.autograd.backward(_scaler().scale([(b * a.detach()).sum()] * 2))
        return b.grad / 16

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__scale_of_a_loaded_scaler(self, a: Variable, b: Variable) -> Variable:
        """It grows at the second step, and shrinks by as much at an overflow."""
        state = torch.load(saved(_stepped(_scaler(), b, 1).state_dict()))
        (scaler := GradScaler("cpu")).load_state_dict(state)
        return a * _stepped(_stepped(scaler, b, 1), b, torch.inf).get_scale() / 8

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__scale_of_a_used_scaler(self, a: Variable, b: Variable) -> Variable:
        scaler = _stepped(GradScaler("cpu"), b, torch.inf)
        scaler.load_state_dict(_stepped(_scaler(), b, 1).state_dict())
        return a * _stepped(scaler, b, 1).get_scale() / 32

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__scale_of_a_copied_scaler(self, a: Variable, b: Variable) -> Variable:
        scaler = copy.deepcopy(_stepped(_stepped(_scaler(), b, torch.inf), b, 1))
        return a * _stepped(scaler, b, 1).get_scale() / 8
