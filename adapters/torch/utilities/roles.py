"""Utilities that rework a whole module, after which each member has the role that it had."""

import torch
from torch import nn

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Module, Opaque, Variable

from ..variables import CAN_SWAP, HOST, Variables, future


def with_each_role(a: Variable, b: Variable) -> Module:
    """The saved entries add up to `a`, and the parameters to `3 * a`. What is not saved is `b`."""
    net = nn.Sequential(nn.Module())
    net.w, net[0].w = nn.Parameter(4 * a.detach()), nn.Parameter(-a.detach(), requires_grad=False)
    for module in (net, net[0]):
        module.register_parameter("no_parameter", None)
        module.register_buffer("no_buffer", None)
        module.register_buffer("transient", b.detach().clone(), persistent=False)
        module.register_buffer("kept", -a.detach())
        module.plain = b.detach().clone()
    return net


def entries_of(net: Module) -> dict[str, Opaque]:
    return {key: entry.tolist() for key, entry in net.state_dict().items()}


def sum_of_saved(net: Module) -> Variable:
    return torch.stack(list(net.state_dict().values())).sum(0)


class OfRoles(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_after_allocation(self, a: Variable, b: Variable) -> Variable:
        net = with_each_role(b, b).to("meta").to_empty(device=a.device)
        net.load_state_dict(with_each_role(a, b).state_dict())
        return sum_of_saved(net)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_after_a_stateless_call(self, a: Variable, b: Variable) -> Variable:
        net = with_each_role(a, b)
        net.forward = lambda: None
        names = [name for name, _ in (*net.named_parameters(), *net.named_buffers())]
        torch.func.functional_call(net, dict.fromkeys([*names, "plain"], b.detach()))
        return sum_of_saved(net)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_after_a_parametrization(self, a: Variable, b: Variable) -> Variable:
        net = with_each_role(a, b)
        for name in ("w", "kept"):
            nn.utils.parametrize.register_parametrization(net, name, nn.Identity())
            nn.utils.parametrize.remove_parametrizations(net, name)
        return sum_of_saved(net)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_by_an_average(self, a: Variable, b: Variable) -> Variable:
        average = torch.optim.swa_utils.AveragedModel(with_each_role(b, a), use_buffers=True)
        average.update_parameters(with_each_role(a, b))
        return sum_of_saved(average.module)

    if CAN_SWAP:

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def retrieve__saved_after_a_swapping_cast(self, a: Variable, b: Variable) -> Variable:
            with future(torch.__future__.set_swap_module_params_on_conversion):
                return sum_of_saved(with_each_role(a, b).double().to(a.dtype))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__names_under_a_prefix(self, v: Variable) -> list[Opaque]:
        net = with_each_role(v, v)
        (outer := nn.Module()).register_module("model", net)
        return [
            [[name for name, _ in listing] for listing in listings]
            for listings in (
                (net.named_parameters("model"), net.named_buffers("model")),
                (outer.named_parameters(), outer.named_buffers()),
            )
        ]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__keys_without_the_prefix(self, v: Variable) -> list[Opaque]:
        """They stay as they are, and so do those that only begin with the same letters."""
        state = {"module.w": 1, "modules.w": 2, "head.module.w": 3}
        nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
        return [state, {"w": 1, "modules.w": 2, "head.module.w": 3}]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__distributed_state_of_a_compiled_module(self, v: Variable) -> list[Opaque]:
        from torch.distributed.checkpoint.state_dict import get_model_state_dict

        net = with_each_role(v, v)
        state = get_model_state_dict(torch.compile(net, backend="eager"))
        return [{key: entry.tolist() for key, entry in state.items()}, entries_of(net)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__distributed_state_without_the_frozen(self, v: Variable) -> list[Opaque]:
        from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict

        net = with_each_role(v, v)
        state = get_model_state_dict(net, options=StateDictOptions(ignore_frozen_params=True))
        del net[0].w
        return [sorted(state), sorted(net.state_dict())]
