"""Changing the learning rate, by hand and by schedulers."""

from torch.optim import lr_scheduler

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque

from .variables import Variables


def _factor(optimizer: Opaque, rate: float) -> float:
    return rate / float(optimizer.param_groups[0]["lr"])


def _resumed(first: Opaque, second: Opaque) -> None:
    """The first scheduler takes a step, and the second takes the next from its saved state."""
    first.step()
    second.load_state_dict(first.state_dict())
    second.step()


class Rates(Variables):
    @since("1.1")
    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        for group in optimizer.param_groups:
            group["lr"] = rate

    @since("1.1")
    def set_rate__lambda(self, optimizer: Opaque, rate: float) -> None:
        """The factor applies to the first rate, which an earlier scheduler may have noted."""
        group = optimizer.param_groups[0]
        first = float(group.get("initial_lr", group["lr"]))
        lr_scheduler.LambdaLR(optimizer, lambda _: rate / first)

    @since("1.1")
    def set_rate__exponential(self, optimizer: Opaque, rate: float) -> None:
        lr_scheduler.ExponentialLR(optimizer, _factor(optimizer, rate)).step()

    @since("1.1")
    def set_rate__resumed(self, optimizer: Opaque, rate: float) -> None:
        first = lr_scheduler.StepLR(optimizer, 2, _factor(optimizer, rate))
        _resumed(first, lr_scheduler.StepLR(optimizer, 9))

    @since("1.1")
    def set_rate__chained(self, optimizer: Opaque, rate: float) -> None:
        def chain(factor: float) -> Opaque:
            halving = lr_scheduler.MultiplicativeLR(optimizer, lambda _: 0.5)
            rest = lr_scheduler.MultiStepLR(optimizer, [2], factor)
            return lr_scheduler.ChainedScheduler([halving, rest])

        _resumed(chain(4 * _factor(optimizer, rate)), chain(1.0))
