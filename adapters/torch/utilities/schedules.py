"""What the schedulers keep, and the rates that they leave in an optimizer's groups."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn, optim
from torch.optim import lr_scheduler, swa_utils

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Opaque, Variable

from ..variables import HOST, Variables, saved


class Halving:
    """A factor with state of its own, which is saved because it is no function."""

    factor = 2.0

    def __call__(self, _: int) -> float:
        self.factor /= 2
        return self.factor


def _parts(optimizer: Opaque) -> list[Opaque]:
    return [lr_scheduler.LinearLR(optimizer), lr_scheduler.StepLR(optimizer, 2, 0.5)]


_SCHEDULES: dict[str, Callable[[Opaque], Opaque]] = {
    "constant": partial(lr_scheduler.ConstantLR, total_iters=4),
    "linear": lr_scheduler.LinearLR,
    "exponential": partial(lr_scheduler.ExponentialLR, gamma=0.5),
    "milestones": partial(lr_scheduler.MultiStepLR, milestones=[1, 4, 4]),
    "polynomial": lr_scheduler.PolynomialLR,
    "cosine": partial(lr_scheduler.CosineAnnealingLR, T_max=4),
    "restarts": partial(lr_scheduler.CosineAnnealingWarmRestarts, T_0=2, T_mult=2),
    "cyclic": partial(lr_scheduler.CyclicLR, base_lr=0.25, max_lr=[1, 2], step_size_up=2),
    "one cycle": partial(lr_scheduler.OneCycleLR, max_lr=[1, 2], total_steps=9),
    "averaging": partial(swa_utils.SWALR, swa_lr=0.125, anneal_epochs=5),
    "plateau": partial(lr_scheduler.ReduceLROnPlateau, patience=1, cooldown=1),
    "lambda": lambda each: lr_scheduler.LambdaLR(each, [Halving(), Halving()]),
    "product": lambda each: lr_scheduler.MultiplicativeLR(each, [Halving(), Halving()]),
    "chained": lambda each: lr_scheduler.ChainedScheduler(_parts(each)),
    "early switch": lambda each: lr_scheduler.SequentialLR(each, _parts(each), [2]),
    "late switch": lambda each: lr_scheduler.SequentialLR(each, _parts(each), [4]),
}


def _scheduled(name: str, rate: Callable[[float], Opaque] = float) -> Opaque:
    groups = [{"params": nn.Parameter(), "lr": rate(first)} for first in (1.0, 0.5)]
    return _SCHEDULES[name](optim.SGD(groups, momentum=0.5))


def _stepped(scheduler: Opaque) -> Opaque:
    loss = [1.0] if isinstance(scheduler, lr_scheduler.ReduceLROnPlateau) else []
    for _ in range(3):
        scheduler.optimizer.step()
        scheduler.step(*loss)
    return scheduler


def _option(scheduler: Opaque, key: str) -> list[float]:
    return [float(group[key]) for group in scheduler.optimizer.param_groups]


def _of_each_schedule(*ways: Callable[[str], Opaque]) -> list[Opaque]:
    return [{name: way(name) for name in _SCHEDULES} for way in ways]


def _went_on(scheduler: Opaque) -> list[float]:
    return _option(_stepped(scheduler), "lr") + _option(scheduler, "momentum")


class OfSchedules(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__resumed_schedules(self, v: Variable) -> list[Opaque]:
        def resumed(name: str) -> Opaque:
            old, new = _stepped(_scheduled(name)), _scheduled(name)
            new.optimizer.load_state_dict(old.optimizer.state_dict())
            new.load_state_dict(torch.load(saved(old.state_dict()), weights_only=False))
            return _went_on(new)

        return _of_each_schedule(resumed, lambda name: _went_on(_stepped(_scheduled(name))))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__last_rates(self, v: Variable) -> list[Opaque]:
        return _of_each_schedule(
            lambda name: _stepped(_scheduled(name)).get_last_lr(),
            lambda name: _option(_stepped(_scheduled(name)), "lr"),
        )

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__scheduled_tensors(self, v: Variable) -> list[Opaque]:
        """A rate that is a tensor is changed in place, for a compiled step to see."""

        def in_tensors(name: str) -> Opaque:
            scheduler = _scheduled(name, torch.tensor)
            rates = [group["lr"] for group in scheduler.optimizer.param_groups]
            _stepped(scheduler)
            return [float(rate) for rate in rates]

        return _of_each_schedule(in_tensors, lambda name: _option(_stepped(_scheduled(name)), "lr"))
