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
from .roles import entries_of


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

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__order_of_call_hooks(self, v: Variable) -> list[Opaque]:
        net, seen = nn.Linear(3, 1), []
        kinds = ["forward_pre", "forward", "full_backward_pre", "full_backward"]
        with contextlib.ExitStack() as stack:
            for kind in kinds:
                register = getattr(net, f"register_{kind}_hook")
                for place, prepend in ((2, False), (1, True), (3, False)):
                    register(lambda *_, mark=(kind, place): seen.append(mark), prepend=prepend)
                register(lambda *_: seen.append(("removed", 0))).remove()
                register = getattr(registry, f"register_module_{kind}_hook")
                stack.enter_context(register(lambda *_, mark=(kind, 0): seen.append(mark)))
            net(v).sum().backward()
        return [seen, [(kind, place) for kind in kinds for place in range(4)]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__keyword_of_a_hook(self, a: Variable, b: Variable) -> Variable:
        net = nn.Identity()
        net.register_forward_pre_hook(lambda *_: ((), {"input": a}), with_kwargs=True)
        net.register_forward_hook(lambda net, args, result: b)
        net.register_forward_hook(
            lambda net, args, kwargs, result: kwargs["input"], with_kwargs=True
        )
        return net(input=b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__set_by_a_global_hook_after_a_failed_call(
        self, a: Variable, b: Variable
    ) -> Variable:
        (net := _giving(b)).forward = stop
        with (
            registry.register_module_forward_hook(_setting(a), always_call=True),
            registry.register_module_forward_hook(_setting(b)),
            contextlib.suppress(StoppedError),
        ):
            net()
        return net.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__gradient_from_a_hook_of_a_module(self, a: Variable, b: Variable) -> Variable:
        (net := nn.Linear(3, 2, bias=False)).register_full_backward_pre_hook(
            lambda *_: (a.T.detach(),)
        )
        net(torch.eye(3, requires_grad=True)).backward(b.T)
        return net.weight.grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__hook_removed_from_a_copy(self, a: Variable, b: Variable) -> Variable:
        handle = (net := _giving(a)).register_forward_pre_hook(_setting(b))
        twin, handle = copy.deepcopy([net, handle])
        handle.remove()
        return twin()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__lent_to_a_tied_buffer(self, a: Variable, b: Variable) -> Variable:
        net = Giving()
        net.register_buffer("first", shared := b.detach())
        net.register_buffer("w", shared)
        return functional_call(net, {"first": a})

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__beside_an_untied_loan(self, a: Variable, b: Variable) -> Variable:
        (net := _giving(a)).twin = a
        return nn.utils.stateless.functional_call(net, {"twin": b}, tie_weights=False)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__deprecated_call_lacks_a_weight(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        nn.utils.stateless.functional_call(_giving(a), {} if is_mistaken else {"w": b}, strict=True)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__lazy_layer_through_a_compiled_module(self, v: Variable) -> list[Opaque]:
        plain, wrapped = nn.LazyLinear(2), nn.LazyLinear(2)
        for call in (plain, torch.compile(wrapped, backend="eager")):
            torch.default_generator.manual_seed(1)
            call(v.detach())
        return [entries_of(wrapped), entries_of(plain)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_nested_loan(self, a: Variable, b: Variable) -> Variable:
        def forward() -> Variable:
            functional_call(net[0], {"w": b * 2})
            return net[0].w

        (net := nn.Sequential(_giving(b))).forward = forward
        return functional_call(net, {"0.w": a})

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__order_after_a_loan(self, v: Variable) -> list[Opaque]:
        before = list((net := nn.Linear(3, 2)).state_dict())
        functional_call(net, {"weight": v}, v)
        return [list(net.state_dict()), before]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__mode_through_a_compiled_module(self, v: Variable) -> list[Opaque]:
        (wrapper := torch.compile(net := _giving(v), backend="eager")).training = False
        return [[net.training, wrapper.training], [False, False]]
