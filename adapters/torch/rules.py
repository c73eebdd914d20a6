"""The other rules of a step, each for one parameter at a time and for all at once."""

from functools import partial

import torch
from torch import optim

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Module, Opaque

from .variables import Variables

_adamw = partial(optim.AdamW, amsgrad=True)
_decayed = partial(optim.SGD, momentum=0.5, weight_decay=0.125, nesterov=True)
_damped = partial(optim.SGD, momentum=0.5, dampening=0.125, maximize=True)
_adam_decayed = partial(optim.Adam, weight_decay=0.125, maximize=True, amsgrad=True)
_adagrad = partial(optim.Adagrad, lr_decay=0.5, weight_decay=0.125, initial_accumulator_value=0.5)
_rmsprop = partial(optim.RMSprop, momentum=0.5, centered=True, weight_decay=0.125)
_nadam = partial(optim.NAdam, weight_decay=0.125, decoupled_weight_decay=True)
_adamax = partial(optim.Adamax, weight_decay=0.125)
_adadelta = partial(optim.Adadelta, weight_decay=0.125, maximize=True)
_asgd = partial(optim.ASGD, t0=0, weight_decay=0.125)
_radam = partial(optim.RAdam, weight_decay=0.125)
_rprop = partial(optim.Rprop, etas=(0.25, 1.5))


class Rules(Variables):
    @since("1.1")
    def optimizer__adamw(self, module: Module, rate: float) -> Opaque:
        return _adamw(module.parameters(), rate)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def other_form__adamw(self, module: Module, rate: float) -> Opaque:
        return _adamw(module.parameters(), torch.tensor(rate), fused=True)

    @since("1.1")
    def optimizer__decayed(self, module: Module, rate: float) -> Opaque:
        return _decayed(module.parameters(), rate)

    @since("1.1")
    def other_form__decayed(self, module: Module, rate: float) -> Opaque:
        return _decayed(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__damped(self, module: Module, rate: float) -> Opaque:
        return _damped(module.parameters(), rate)

    @since("1.1")
    def other_form__damped(self, module: Module, rate: float) -> Opaque:
        return _damped(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__adam_decayed(self, module: Module, rate: float) -> Opaque:
        return _adam_decayed(module.parameters(), rate)

    @since("1.1")
    def other_form__adam_decayed(self, module: Module, rate: float) -> Opaque:
        return _adam_decayed(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__adagrad(self, module: Module, rate: float) -> Opaque:
        return _adagrad(module.parameters(), rate)

    @since("1.1")
    def other_form__adagrad(self, module: Module, rate: float) -> Opaque:
        return _adagrad(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__rmsprop(self, module: Module, rate: float) -> Opaque:
        return _rmsprop(module.parameters(), rate)

    @since("1.1")
    def other_form__rmsprop(self, module: Module, rate: float) -> Opaque:
        return _rmsprop(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__nadam(self, module: Module, rate: float) -> Opaque:
        return _nadam(module.parameters(), rate)

    @since("1.1")
    def other_form__nadam(self, module: Module, rate: float) -> Opaque:
        return _nadam(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__adamax(self, module: Module, rate: float) -> Opaque:
        return _adamax(module.parameters(), rate)

    @since("1.1")
    def other_form__adamax(self, module: Module, rate: float) -> Opaque:
        return _adamax(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__adadelta(self, module: Module, rate: float) -> Opaque:
        return _adadelta(module.parameters(), rate)

    @since("1.1")
    def other_form__adadelta(self, module: Module, rate: float) -> Opaque:
        return _adadelta(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__asgd(self, module: Module, rate: float) -> Opaque:
        return _asgd(module.parameters(), rate)

    @since("1.1")
    def other_form__asgd(self, module: Module, rate: float) -> Opaque:
        return _asgd(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__radam(self, module: Module, rate: float) -> Opaque:
        return _radam(module.parameters(), rate)

    @since("1.1")
    def other_form__radam(self, module: Module, rate: float) -> Opaque:
        return _radam(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__rprop(self, module: Module, rate: float) -> Opaque:
        return _rprop(module.parameters(), rate)

    @since("1.1")
    def other_form__rprop(self, module: Module, rate: float) -> Opaque:
        return _rprop(module.parameters(), rate, foreach=True)

    @since("1.1")
    def optimizer__nesterov_foreach(self, module: Module, rate: float) -> Opaque:
        return optim.SGD(module.parameters(), rate, 0.5, nesterov=True, foreach=True)
