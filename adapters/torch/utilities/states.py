"""The keys, versions and hooks of the state of a module or an optimizer."""

import copy

import torch
from torch import nn, optim
from torch.optim import optimizer as registry

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Module, Opaque, Variable

from ..variables import HOST, Variables, holding, saved
from .roles import entries_of


class Revised(nn.Module):  # type: ignore[misc]
    _version = 3  # Despite its underscore, this is how the documentation has a class say so.


class Inheriting(optim.SGD):  # type: ignore[misc]
    pass


def _alike_in_name(v: Variable) -> Module:
    """Each child's name begins with that of the one before."""
    names = ("a", "ab", "ab_w")
    return nn.ModuleDict({name: holding(nn.Parameter(v * n)) for n, name in enumerate(names)})


def _groups(rate: float) -> Opaque:
    first, *rest = ((name, nn.Parameter(torch.ones(1))) for name in "zyx")
    return optim.SGD([{"params": rest, "lr": rate}, {"params": [first], "marks": [rate]}], 2 * rate)


def _by_name(optimizer: Opaque) -> dict[str, Opaque]:
    return {
        name: [group["lr"], optimizer.state[p]]
        for group in optimizer.param_groups
        for name, p in zip(group["param_names"], group["params"], strict=True)
    }


class OfStates(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__report_among_like_names(self, v: Variable) -> list[Opaque]:
        state = _alike_in_name(v).state_dict()
        del state["ab.w"]
        stray = ["a.w2", "ab.inner.w", "abc.w", "w"]
        report = _alike_in_name(v).load_state_dict(state | dict.fromkeys(stray, v), strict=False)
        return [[report.missing_keys, sorted(report.unexpected_keys)], [["ab.w"], stray]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__version_in_a_file(self, v: Variable) -> list[Opaque]:
        net, seen = nn.Sequential(nn.Sequential(Revised())), []
        net[0][0].register_state_dict_post_hook(lambda *given: given[3].update(own=1))
        net[0][0].register_load_state_dict_pre_hook(
            lambda *given: seen.append({key: given[3].get(key) for key in ("version", "own")})
        )
        for assign in (False, True):
            net.load_state_dict(torch.load(saved(net.state_dict())), assign=assign)
        return [seen, [{"version": Revised._version, "own": 1}] * 2]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__order_of_state_hooks(self, v: Variable) -> list[Opaque]:
        net, seen = nn.Sequential(holding(v)), []
        kinds = ["state_dict_pre", "state_dict_post", "load_state_dict_pre", "load_state_dict_post"]
        for kind in kinds:
            register = getattr(net[0], f"register_{kind}_hook")
            for place in range(2):
                register(lambda *_, mark=(kind, place): seen.append(mark))
            register(lambda *_: seen.append(("removed", 0))).remove()
        net.load_state_dict(net.state_dict())
        return [seen, [(kind, place) for kind in kinds for place in range(2)]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__options_for_a_hook_before_a_save(self, v: Variable) -> list[Opaque]:
        net, seen = nn.Sequential(holding(v)), []
        net[0].register_state_dict_pre_hook(
            lambda _, prefix, keep_vars: seen.append([prefix, keep_vars])
        )
        for keep_vars in (True, False):
            net.state_dict(prefix="model.", keep_vars=keep_vars)
        return [seen, [["model.0.", True], ["model.0.", False]]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__loaded_into_a_shared_child(self, v: Variable) -> list[Opaque]:
        """Each of its names has an entry, and none is stray or missing."""
        source, net = (nn.Sequential(*[holding(nn.Parameter(v * n))] * 2) for n in (1, 2))
        net.load_state_dict(source.state_dict())
        return [entries_of(net), dict.fromkeys(["0.w", "1.w"], v.tolist())]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__slots_of_several_groups(self, v: Variable) -> list[Opaque]:
        source, target = _groups(0.5), _groups(0.25)
        for n, group in enumerate(reversed(source.param_groups)):
            source.state[group["params"][-1]]["own"] = n
        target.load_state_dict(source.state_dict())
        return [_by_name(target), _by_name(source)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__groups_beside_their_state(self, v: Variable) -> list[Opaque]:
        """Later changes to either optimizer do not reach a state that was saved and loaded."""
        before = copy.deepcopy(state := (source := _groups(0.5)).state_dict())
        (target := _groups(0.25)).load_state_dict(state)
        target.param_groups[1]["marks"].clear()
        for group in (*source.param_groups, *target.param_groups):
            group["lr"] = 8.0
        return [state, before]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__order_of_step_hooks(self, v: Variable) -> list[Opaque]:
        """Each runs once, also in a subclass, and however many optimizers there have been."""
        optim.SGD([v])
        optimizer, seen = copy.deepcopy(Inheriting([v])), []
        optimizer.register_step_pre_hook(lambda *_: seen.append(1))
        optimizer.register_step_post_hook(lambda *_: seen.append(3))
        optimizer.register_step_post_hook(lambda *_: seen.append(4))
        Inheriting([v]).register_step_pre_hook(lambda *_: seen.append(-1))
        with registry.register_optimizer_step_pre_hook(lambda *_: seen.append(0)):
            optimizer.step(lambda: seen.append(2))
        return [seen, list(range(5))]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__in_two_groups(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([{"params": a}, {"params": b}]).add_param_group(
            {"params": a if is_mistaken else copy.deepcopy(a)}
        )
