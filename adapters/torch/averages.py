"""Averaging the weights that a module has had."""

from torch.optim import swa_utils

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Module, Opaque

from .variables import Variables

_DEVICES = ("cpu", "cuda")


def _averaged(modules: list[Module], **options: Opaque) -> Module:
    """It starts as a copy of a module that is neither the first nor, of three, the last."""
    averaged = swa_utils.AveragedModel(modules[1], **options)
    for module in modules:
        averaged.update_parameters(module)
    return averaged.module


class Averages(Variables):
    @since("1.1")
    @only(devices=_DEVICES)
    def average(self, modules: list[Module], decay: float | None) -> Module:
        return _averaged(modules, avg_fn=decay and swa_utils.get_ema_avg_fn(decay))

    @since("1.1")
    @only(devices=_DEVICES)
    def average__buffers(self, modules: list[Module], decay: float | None) -> Module:
        rule = swa_utils.get_ema_multi_avg_fn(decay) if decay else swa_utils.get_swa_multi_avg_fn()
        return _averaged(modules, multi_avg_fn=rule, use_buffers=True)

    @since("1.1")
    @only(devices=_DEVICES)
    def average__resumed(self, modules: list[Module], decay: float | None) -> Module:
        """A new average takes over the saved state of the old one before each update."""
        rule = swa_utils.get_ema_avg_fn(decay) if decay else swa_utils.get_swa_avg_fn()
        averaged = swa_utils.AveragedModel(modules[0], avg_fn=rule, use_buffers=True)
        for module in modules:
            state = averaged.state_dict()
            averaged = swa_utils.AveragedModel(module, avg_fn=rule, use_buffers=True)
            averaged.load_state_dict(state)
            averaged.update_parameters(module)
        return averaged.module
