"""The hooks around a module's call, which may supply its weights, and compiled modules."""

import contextlib
import copy

import torch
from torch import nn
from torch.func import functional_call
from torch.nn.modules import module as registry

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Module, Opaque, Variable

from ..variables import HOST, Variables
from .modules import Giving


class StoppedError(Exception):
    """A user's own, so its type is none of PyTorch's business."""


def stop(*_: Opaque, **__: Opaque) -> None:
    raise StoppedError


def _giving(v: Variable) -> Module:
    (net := Giving()).w = v
    return net


def _setting(v: Variable) -> Opaque:
    return lambda net, *_: setattr(net, "w", v)


class OfCalls(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__set_before_a_call(self, a: Variable, b: Variable) -> Variable:
        (net := _giving(b)).register_forward_pre_hook(_setting(a))
        net.register_forward_pre_hook(_setting(b), prepend=True)
        net.register_forward_pre_hook(_setting(b)).remove()
        return net()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__set_after_a_call(self, a: Variable, b: Variable) -> Variable:
        (net := _giving(b)).register_forward_hook(_setting(a))
        net.register_forward_hook(_setting(b), prepend=True)
        net.register_forward_hook(_setting(b)).remove()
        net()
        return net.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__set_after_a_failed_call(self, a: Variable, b: Variable) -> Variable:
        (net := _giving(b)).register_forward_hook(_setting(a), always_call=True)
        net.register_forward_hook(_setting(b))
        net.forward = stop
        with contextlib.suppress(StoppedError):
            net()
        return net.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__set_by_a_global_hook(self, a: Variable, b: Variable) -> Variable:
        with registry.register_module_forward_pre_hook(_setting(a)):
            return _giving(b)()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__set_by_the_hook_of_a_copy(self, a: Variable, b: Variable) -> Variable:
        (net := _giving(b)).register_forward_pre_hook(_setting(a))
        return copy.deepcopy(net)()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__beside_the_hook_of_a_copy(self, a: Variable, b: Variable) -> Variable:
        copy.deepcopy(net := _giving(a)).register_forward_pre_hook(_setting(b))
        return net()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__lent_to_a_hook(self, a: Variable, b: Variable) -> Variable:
        (net := _giving(b)).register_forward_hook(lambda net, *_: net.w * 1)
        return functional_call(net, {"w": a})

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__lent_beside_keywords(self, a: Variable, b: Variable) -> Variable:
        return functional_call(nn.Identity(), {}, kwargs={"input": a})

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_failed_loan(self, a: Variable, b: Variable) -> Variable:
        (net := _giving(a)).forward = stop
        with contextlib.suppress(StoppedError):
            functional_call(net, {"w": b})
        return net.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__loaded_after_compiling_in_place(self, a: Variable, b: Variable) -> Variable:
        (net := nn.Linear(3, 2, bias=False)).compile(backend="eager")
        net(torch.eye(3))
        net.load_state_dict({"weight": a})
        return net(torch.eye(3)).T

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__copy_after_compiling_in_place(self, a: Variable, b: Variable) -> Variable:
        (net := nn.Linear(3, 2, bias=False)).compile(backend="eager")
        (twin := copy.deepcopy(net)).load_state_dict({"weight": a})
        return twin(torch.eye(3)).T

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__set_through_a_compiled_module(self, a: Variable, b: Variable) -> Variable:
        torch.compile(net := _giving(b), backend="eager").w = a
        return net.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__loaded_through_a_compiled_module(self, a: Variable, b: Variable) -> Variable:
        source, target = (torch.compile(_giving(p), backend="eager") for p in (a, b))
        target.load_state_dict(source.state_dict())
        return b
