"""An optimizer's groups, hooks and slots."""

import copy

import torch
from torch import nn, optim
from torch.optim.optimizer import register_optimizer_step_post_hook

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Opaque, Variable

from ..variables import HOST, Variables, holding


def _stepped(optimizer: Opaque) -> Opaque:
    for p in optimizer.param_groups[0]["params"]:
        p.grad = torch.ones_like(p)
    optimizer.step()
    return optimizer


def _reloaded(optimizer: Opaque) -> Opaque:
    successor = type(optimizer)(optimizer.param_groups[0]["params"])
    successor.load_state_dict(optimizer.state_dict())
    return successor


def _first(optimizer: Opaque) -> Variable:
    return optimizer.param_groups[0]["params"][0]


class OfOptimizers(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__optimized(self, v: Variable) -> Variable:
        return _first(optim.Adam([v]))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__stepped(self, v: Variable) -> Variable:
        return _first(_stepped(optim.SGD([v], momentum=0.5)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__stepped_by_adam(self, v: Variable) -> Variable:
        return _first(_stepped(optim.Adam([v], 0.5, amsgrad=True)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__stepped_at_once(self, v: Variable) -> Variable:
        return _first(_stepped(optim.Adam([v], 0.5, foreach=True)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__stepped_differentiably(self, v: Variable) -> Variable:
        return _first(_stepped(optim.SGD([v * 1], differentiable=True)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__after_a_step(self, v: Variable) -> Variable:
        with torch.no_grad():
            _stepped(optim.SGD([nn.Parameter(torch.ones(1))]))
            return v * 1

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__copied_with_its_optimizer(self, v: Variable) -> Variable:
        return _first(copy.deepcopy(optim.SGD([v])))

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__velocity(self, v: Variable) -> Variable:
        (p := nn.Parameter(torch.zeros_like(v))).grad = v
        (optimizer := optim.SGD([p], momentum=0.5, foreach=True)).step()
        return optimizer.state[p]["momentum_buffer"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__second_moment(self, v: Variable) -> Variable:
        return _stepped(optim.Adam([v])).state[v]["exp_avg_sq"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__loaded_moment(self, v: Variable) -> Variable:
        return _reloaded(_stepped(optim.Adam([v]))).state[v]["exp_avg"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__step_count(self, v: Variable) -> Variable:
        return _stepped(optim.Adam([v])).state[v]["step"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__loaded_step_count(self, v: Variable) -> Variable:
        return _reloaded(_stepped(optim.Adam([v], fused=True))).state[v]["step"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__names_of_parameters(self, v: Variable) -> list[Opaque]:
        """A load brings the names that were saved, and leaves the present ones if none were."""
        other = nn.Parameter()
        named, renamed = [("z", other), ("y", v)], [("y", other), ("z", v)]
        made = [optim.SGD(named)]
        for own, loaded in ((named, [other, v]), (renamed, named), ([other, v], named)):
            made.append(optim.SGD(own))
            made[-1].load_state_dict(optim.SGD(loaded).state_dict())
        return [[each.param_groups[0].get("param_names") for each in made], [["z", "y"]] * 4]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__own_entries_after_a_load(self, v: Variable) -> list[Opaque]:
        """The new optimizer has neither key before it."""
        (optimizer := optim.SGD([{"params": [v], "own": 2}])).state["own"] = 3
        successor = _reloaded(optimizer)
        return [[successor.param_groups[0].get("own"), successor.state.get("own")], [2, 3]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__nested_slot(self, a: Variable, b: Variable) -> Variable:
        (optimizer := optim.SGD([b])).state[b]["own"] = {"history": [b.double(), a.double()]}
        return _reloaded(optimizer).state[b]["own"]["history"][1] @ torch.eye(3)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__slot_by_number(self, v: Variable) -> list[Opaque]:
        (optimizer := optim.SGD([nn.Parameter(), v])).state[v]["own"] = 2
        state = optimizer.state_dict()
        return [state["state"], {state["param_groups"][0]["params"][1]: optimizer.state[v]}]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__default_of_a_copy(self, v: Variable) -> list[Opaque]:
        (optimizer := copy.deepcopy(optim.SGD([v], lr=0.5))).add_param_group({"params": v})
        return [optimizer.param_groups[1]["lr"], 0.5]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__first_sum(self, v: Variable) -> list[Opaque]:
        slots = optim.Adagrad([v], initial_accumulator_value=2).state[v]
        return [slots["sum"].tolist(), torch.full_like(v, 2).tolist()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__order_of_optimizer_hooks(self, v: Variable) -> list[Opaque]:
        """A copy has no hooks, and takes new ones."""
        optimizer, seen = copy.deepcopy(optim.SGD([v])), []
        kinds = ["state_dict_pre", "state_dict_post", "load_state_dict_pre", "load_state_dict_post"]
        for kind in kinds:
            register = getattr(optimizer, f"register_{kind}_hook")
            for place, prepend in ((1, False), (0, True), (2, False)):
                register(lambda *_, mark=(kind, place): seen.append(mark), prepend=prepend)
            register(lambda *_: seen.append(("removed", 0))).remove()
        optimizer.load_state_dict(optimizer.state_dict())
        return [seen, [(kind, place) for kind in kinds for place in range(3)]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__optimizer_hook_before_a_save(self, a: Variable, b: Variable) -> Variable:
        optimizer = optim.SGD([b])
        optimizer.register_state_dict_pre_hook(lambda each: each.state.update(own=a))
        return optimizer.state_dict()["state"]["own"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__optimizer_hook_after_a_load(self, a: Variable, b: Variable) -> Variable:
        optimizer = optim.SGD([b])
        optimizer.register_load_state_dict_post_hook(lambda each: each.state.update(own=a))
        optimizer.register_load_state_dict_post_hook(lambda each: each.state.update(own=b), True)
        optimizer.load_state_dict(optimizer.state_dict())
        return optimizer.state["own"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__state_beside_a_hook(self, a: Variable, b: Variable) -> Variable:
        state = (optimizer := optim.SGD([b])).state_dict() | {"own": a}
        optimizer.register_load_state_dict_pre_hook(lambda _, state: state.update(own=b))
        optimizer.load_state_dict(state)
        return state["own"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__hook_that_outlasts_a_load(self, a: Variable, b: Variable) -> Variable:
        optimizer, seen = optim.SGD([b]), []
        optimizer.register_step_post_hook(lambda *_: seen.append(a))
        optimizer.load_state_dict(optimizer.state_dict())
        optimizer.step()
        (found,) = seen
        return found

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__global_hook_after_a_step(self, a: Variable, b: Variable) -> Variable:
        optimizer, seen = optim.SGD([b]), []
        optimizer.register_step_post_hook(lambda *_: seen.append(b))
        with register_optimizer_step_post_hook(lambda *_: seen.append(a)):
            optimizer.step()
        return seen[-1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__list_that_changes_later(self, a: Variable, b: Variable) -> Variable:
        optimizer = optim.SGD([{"params": (given := [a])}])
        given[0] = b
        return _first(optimizer)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__step_count_of_an_old_checkpoint(self, v: Variable) -> list[Opaque]:
        """It has a number for a count, and lacks the newer options."""
        state = _stepped(optim.Adam([v])).state_dict()
        state["state"][0]["step"] = 2
        for option in ("amsgrad", "maximize", "foreach", "decoupled_weight_decay"):
            del state["param_groups"][0][option]
        (optimizer := optim.Adam([v])).load_state_dict(state)
        return [_stepped(optimizer).state[v]["step"].item(), 3]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__step_counts_after_a_pause(self, v: Variable) -> list[Opaque]:
        (optimizer := _stepped(optim.Adam([v, p := nn.Parameter(torch.ones(1))]))).zero_grad()
        v.grad = torch.ones_like(v)
        optimizer.step()
        return [[optimizer.state[each]["step"].item() for each in (v, p)], [2, 1]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__ascent(self, a: Variable, b: Variable) -> Variable:
        (p := nn.Parameter(torch.zeros_like(a))).grad = a.detach()
        optim.SGD([p], lr=1.0, maximize=True).step()
        return p

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__first_moment(self, a: Variable, b: Variable) -> Variable:
        b.grad = a.detach() * 2
        (optimizer := optim.AdamW([b], betas=(0.5, 0.25))).step()
        return optimizer.state[b]["exp_avg"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__largest_second_moment(self, v: Variable) -> list[Opaque]:
        optimizer = optim.Adam([v], betas=(0.5, 0.0), amsgrad=True)
        largest = v.detach().clone()
        for gradient in (largest.clone(), largest / 2):
            v.grad = gradient
            optimizer.step()
        return [optimizer.state[v]["max_exp_avg_sq"].tolist(), largest.square().tolist()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__imaginary_moment(self, v: Variable) -> list[Opaque]:
        (p := nn.Parameter(torch.complex(v, v).detach())).grad = torch.complex(2 * v, v).detach()
        (optimizer := optim.Adam([p], betas=(0.5, 0.0))).step()
        return [_reloaded(optimizer).state[p]["exp_avg_sq"].imag.tolist(), v.square().tolist()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__module_as_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([holding(a) if is_mistaken else a], differentiable=True)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__retained_result(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        result = a * 2
        if not is_mistaken:
            result.retain_grad()
        optim.SGD([result])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__twice_in_one_group(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([a, a if is_mistaken else b])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__negative_momentum(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([a], momentum=-0.5 if is_mistaken else 0.5)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__negative_decay(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.Adam([a], weight_decay=-0.5 if is_mistaken else 0.5)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__beta_of_one(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.Adam([a], betas=(0.5, 1.0 if is_mistaken else 0.5))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__sparse_gradient_for_adam(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        (p := nn.Parameter(torch.ones(1))).grad = torch.ones(1).to_sparse()
        (optim.Adam if is_mistaken else optim.SparseAdam)([p]).step()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__decayed_at_once(self, a: Variable, b: Variable) -> Variable:
        p = nn.Parameter(2 * a.detach())
        p.grad = torch.zeros_like(p)
        optim.SGD([p], torch.tensor(1.0), weight_decay=0.5, foreach=True, maximize=True).step()
        return p
