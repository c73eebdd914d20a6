"""The methods of `Module`, and stateless calls."""

import contextlib
import copy

import torch
from torch import nn
from torch.func import functional_call
from torch.nn.modules import module as registry
from torch.nn.modules.utils import consume_prefix_in_state_dict_if_present

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Module, Variable

from ..trees import Deferring
from ..variables import HOST, Variables, buffering, future, holding, owning


class Giving(nn.Module):  # type: ignore[misc]
    def forward(self) -> Variable:
        return self.w


def _nested(v: Variable) -> Module:
    return nn.Sequential(owning(v))


def _blank(v: Variable) -> Module:
    """A module with an ordinary parameter of this shape."""
    return holding(nn.Parameter(torch.zeros(v.shape)))


class OfModules(Variables):
    @since("1.1")
    @only(devices=HOST)
    def pass_through__to_empty(self, v: Variable) -> Variable:
        return _nested(v).to_empty(device="cpu")[0].w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__to_meta(self, v: Variable) -> Variable:
        return _nested(v).to("meta")[0].w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__to_its_device(self, v: Variable) -> Variable:
        return _nested(v).to(v.device, non_blocking=True).cpu()[0].w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__to_float32(self, v: Variable) -> Variable:
        return _nested(v).to(torch.float32)[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__to_complex(self, v: Variable) -> Variable:
        return _nested(v).to(torch.complex128)[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__to_a_format_and_dtype(self, v: Variable) -> Variable:
        return _nested(v).to(torch.float32, memory_format=torch.contiguous_format)[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__type(self, v: Variable) -> Variable:
        return _nested(v).type(torch.float32)[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__float(self, v: Variable) -> Variable:
        return _nested(v).float()[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__double(self, v: Variable) -> Variable:
        return _nested(v).double()[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__half(self, v: Variable) -> Variable:
        return _nested(v).half()[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__bfloat16(self, v: Variable) -> Variable:
        return _nested(v).bfloat16()[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__swapping_cast(self, v: Variable) -> Variable:
        with future(torch.__future__.set_swap_module_params_on_conversion):
            return _nested(v).to(v.dtype)[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__overwriting_cast(self, v: Variable) -> Variable:
        with future(torch.__future__.set_overwrite_module_params_on_conversion):
            return _nested(v).to(v.dtype)[0].w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__module_in_shared_memory(self, v: Variable) -> Variable:
        return _nested(v).share_memory()[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__modes(self, v: Variable) -> Variable:
        return _nested(v).eval().train().apply(id)[0].w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__unfrozen(self, v: Variable) -> Variable:
        return _nested(v).requires_grad_()[0].w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__cleared(self, v: Variable) -> Variable:
        (net := _nested(v)).zero_grad()
        return net[0].w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__state(self, v: Variable) -> Variable:
        return _nested(v).state_dict()["0.w"]

    @since("1.1")
    @only(devices=HOST)
    def pass_through__kept_state(self, v: Variable) -> Variable:
        return _nested(v).state_dict(keep_vars=True)["0.w"]

    @since("1.1")
    @only(devices=HOST)
    def pass_through__lazy_state(self, v: Variable) -> Variable:
        (module := Deferring({})).register_buffer("w", v)
        return module.state_dict()["w"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__lazy_parameter_state(self, v: Variable) -> Variable:
        return Deferring({"w": v}).state_dict()["w"]

    @since("1.1")
    @only(devices=HOST)
    def pass_through__loaded(self, v: Variable) -> Variable:
        (module := owning(v)).load_state_dict({"w": torch.ones(v.shape)})
        return module.w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__loaded_by_assignment(self, v: Variable) -> Variable:
        (module := owning(v)).load_state_dict({"w": torch.ones(v.shape)}, assign=True)
        return module.w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__loaded_by_swapping(self, v: Variable) -> Variable:
        with future(torch.__future__.set_swap_module_params_on_conversion):
            (module := owning(v)).load_state_dict({"w": torch.ones(v.shape)})
        return module.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__entry(self, v: Variable) -> Variable:
        (module := _blank(v)).load_state_dict({"w": v})
        return module.w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__assigned_entry(self, v: Variable) -> Variable:
        (module := _blank(v)).load_state_dict({"w": v}, assign=True)
        return module.w

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__assigned_to_a_buffer(self, v: Variable) -> Variable:
        (module := buffering(torch.zeros(v.shape))).load_state_dict({"w": v}, assign=True)
        return module.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__swapped_entry(self, v: Variable) -> Variable:
        with future(torch.__future__.set_swap_module_params_on_conversion):
            (module := _blank(v)).load_state_dict({"w": v}, assign=True)
        return module.w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__over_a_buffer(self, v: Variable) -> Variable:
        (module := buffering(torch.zeros(1))).w = v
        return module.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__compiled(self, v: Variable) -> Variable:
        return torch.compile(holding(v), backend="eager").w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__lent(self, v: Variable) -> Variable:
        (module := Giving()).w = nn.Parameter()
        return functional_call(module, {"w": v})

    @since("1.1")
    @only(devices=HOST)
    def pass_through__replaced_for_a_call(self, v: Variable) -> Variable:
        (module := Giving()).register_buffer("w", v)
        functional_call(module, {"w": torch.zeros(1)})
        return module.w

    @since("1.1")
    @only(devices=HOST)
    def pass_through__stacked(self, v: Variable) -> Variable:
        parameters, buffers = torch.func.stack_module_state([owning(v), owning(v)])
        return (parameters | buffers)["w"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__vector(self, v: Variable) -> Variable:
        return nn.utils.parameters_to_vector([v]).view(v.shape)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__filled_from_a_vector(self, v: Variable) -> Variable:
        nn.utils.vector_to_parameters(torch.ones(v.numel()), [v])
        return v

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__emptied_parameter(self, a: Variable, b: Variable) -> Variable:
        """A member that is set to None keeps its place."""
        net = nn.Module()
        net.first, net.second = b, b
        net.first = None
        net.first = a
        return next(net.parameters())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__emptied_buffer(self, a: Variable, b: Variable) -> Variable:
        net = buffering(b.detach())
        net.register_buffer("second", b.detach())
        net.w = None
        net.w = a.detach()
        return next(net.buffers())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__emptied_module(self, a: Variable, b: Variable) -> Variable:
        net = nn.Module()
        net.first, net.second = holding(b), holding(b)
        net.first = None
        net.first = holding(a)
        return next(net.parameters())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__replaced_in_its_place(self, a: Variable, b: Variable) -> Variable:
        net = nn.Module()
        net.first, net.second = holding(b), holding(b)
        net.first = holding(a)
        return next(net.parameters())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_tied_buffer(self, a: Variable, b: Variable) -> Variable:
        return list(nn.Sequential(buffering(b), buffering(b), buffering(a)).buffers())[1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_both_names_of_a_buffer(self, a: Variable, b: Variable) -> Variable:
        net = nn.Sequential(buffering(b), buffering(b), buffering(a))
        return list(net.named_buffers(remove_duplicate=False))[2][1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_shared_child(self, a: Variable, b: Variable) -> Variable:
        return list(nn.Sequential(*[holding(b)] * 2, holding(a)).children())[1].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_shared_module(self, a: Variable, b: Variable) -> Variable:
        return list(nn.Sequential(*[holding(b)] * 2, holding(a)).modules())[2].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__outside_a_memo(self, a: Variable, b: Variable) -> Variable:
        net = nn.Sequential(holding(b), holding(a))
        return list(net.named_modules(memo={net[0]}))[1][1].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__own_buffer(self, a: Variable, b: Variable) -> Variable:
        (net := buffering(a)).inner = buffering(b)
        return list(net.buffers(recurse=False))[-1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__own_parameter(self, a: Variable, b: Variable) -> Variable:
        (net := holding(a)).inner = holding(b)
        return list(net.parameters(recurse=False))[-1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__applied_to_children_first(self, a: Variable, b: Variable) -> Variable:
        (net := holding(b)).inner = holding(a)
        seen: list[Module] = []
        net.apply(seen.append)
        return seen[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__deep_submodule(self, a: Variable, b: Variable) -> Variable:
        net = holding(holding(holding(holding(b))))
        net.set_submodule("w.w.w", holding(a), strict=True)
        return net.get_submodule("").get_submodule("w.w").w.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__own_submodule(self, a: Variable, b: Variable) -> Variable:
        (net := holding(holding(b))).set_submodule("w", holding(a))
        return net.w.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__first_entry(self, a: Variable, b: Variable) -> Variable:
        (net := buffering(b)).inner = holding(b)
        net.own = a
        return next(iter(net.state_dict().values()))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__state_by_position(self, a: Variable, b: Variable) -> Variable:
        return holding(a).state_dict({"model.w": b}, "model.", True)["model.w"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__prefix_of_a_hook(self, a: Variable, b: Variable) -> Variable:
        net, seen = nn.Sequential(holding(b), holding(a)), []
        net[1].register_state_dict_pre_hook(lambda _, prefix, keep_vars: seen.append(prefix))
        return net.state_dict()[f"{seen[0]}w"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__last_hook_of_a_state(self, a: Variable, b: Variable) -> Variable:
        net = holding(b)
        net.register_state_dict_post_hook(lambda _, state, *__: state.update(w=b))
        net.register_state_dict_post_hook(lambda _, state, *__: state.update(w=a))
        net.register_state_dict_post_hook(lambda _, state, *__: state.update(w=b)).remove()
        return net.state_dict()["w"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__hook_after_a_load(self, a: Variable, b: Variable) -> Variable:
        net, seen = nn.Sequential(nn.Sequential(holding(b))), []
        net[0].register_load_state_dict_post_hook(lambda inner, _: seen.append(inner[0].w * 1))
        net.load_state_dict({"0.0.w": a})
        return seen[0]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__hook_before_a_load(self, a: Variable, b: Variable) -> Variable:
        net = nn.Sequential(holding(b))
        net[0].register_load_state_dict_pre_hook(
            lambda _, state, prefix, *__: state.update({f"{prefix}w": a})
        )
        net.load_state_dict({})
        return net[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__mapping_beside_a_hook(self, a: Variable, b: Variable) -> Variable:
        net, state = holding(b), {"w": a}
        net.register_load_state_dict_pre_hook(lambda _, state, *__: state.update(w=b))
        net.load_state_dict(state)
        return state["w"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_misfit(self, a: Variable, b: Variable) -> Variable:
        """A load goes on after an entry that it refuses."""
        net = nn.Sequential(holding(nn.Parameter()), holding(b))
        with contextlib.suppress(Exception):
            net.load_state_dict({"0.w": a, "1.w": a})
        return net[1].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__registered_by_a_hook(self, a: Variable, b: Variable) -> Variable:
        net = buffering(b)
        with registry.register_module_buffer_registration_hook(lambda *_: a):
            net.w = b.detach()
        with registry.register_module_module_registration_hook(lambda *_: net):
            return nn.Sequential(holding(b))[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__lent_as_an_attribute(self, a: Variable, b: Variable) -> Variable:
        (net := Giving()).w = b.detach()
        return functional_call(net, {"w": a.detach()})

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__attribute_after_a_call(self, a: Variable, b: Variable) -> Variable:
        (net := Giving()).w = a.detach()
        functional_call(net, {"w": b.detach()})
        return net.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__lent_to_a_gap(self, a: Variable, b: Variable) -> Variable:
        (net := Giving()).register_parameter("w", None)
        return functional_call(net, {"w": a})

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_refused_loan(self, a: Variable, b: Variable) -> Variable:
        (net := Giving()).w = a
        with contextlib.suppress(Exception):
            functional_call(net, {"w": b, "other": "no tensor"})
        return net.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__lone_argument(self, a: Variable, b: Variable) -> Variable:
        return functional_call(nn.Identity(), {}, a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__missing_key(self, a: Variable, b: Variable) -> Variable:
        net = nn.Sequential(holding(a), holding(b))
        (key,) = net.load_state_dict({"1.w": b, "2.w": b}, strict=False).missing_keys
        return net.get_parameter(key)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__unexpected_key(self, a: Variable, b: Variable) -> Variable:
        state = {"0.w": b, "0.other": a}
        net = nn.Sequential(holding(b), holding(b))
        (key,) = net.load_state_dict(state, strict=False).unexpected_keys
        return state[key]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__child_with_its_own_modes(self, a: Variable, b: Variable) -> Variable:
        child = holding(b)
        child.train = lambda mode: child.register_parameter("w", b if mode else a)
        return nn.Sequential(nn.Sequential(child)).eval()[0][0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_shared_parameter(self, a: Variable, b: Variable) -> Variable:
        return list(nn.Sequential(holding(b), holding(b), holding(a)).parameters())[1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__hook_before_a_save(self, a: Variable, b: Variable) -> Variable:
        (net := holding(b)).register_state_dict_pre_hook(lambda net, *_: setattr(net, "w", a))
        return net.state_dict()["w"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__buffer_hides_a_method(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).register_buffer("train" if is_mistaken else "b", b.detach())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__module_hides_a_method(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).add_module("train" if is_mistaken else "b", holding(b))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__nameless_module(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).add_module("" if is_mistaken else "b", holding(b))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__buffer_over_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).register_buffer("w" if is_mistaken else "b", b.detach())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__computed_member(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        p = nn.Parameter(a.detach().clone(), requires_grad=False)
        holding(p.add_(b) if is_mistaken else p)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__tensor_over_emptied_parameter(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        (module := holding(a)).w = None
        module.w = b.detach() if is_mistaken else b

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__tensor_as_submodule(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(holding(a)).set_submodule("b", b if is_mistaken else holding(b))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__attribute_is_no_buffer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        (module := buffering(a.detach())).b = b.detach()
        module.get_buffer("b" if is_mistaken else "w")

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__state_is_no_mapping(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        pairs = [("w", b)]
        holding(copy.deepcopy(a)).load_state_dict(pairs if is_mistaken else dict(pairs))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__key_below_a_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(copy.deepcopy(a)).load_state_dict({"w": b} | ({"w.w": b} if is_mistaken else {}))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__key_of_a_submodule(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        net = holding(holding(copy.deepcopy(a)))
        net.load_state_dict({"w.w": b} | ({"w": b} if is_mistaken else {}))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__hook_returns_a_state(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        (net := holding(a)).register_state_dict_post_hook(lambda *_: {} if is_mistaken else None)
        net.state_dict()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__stray_name_in_a_strict_call(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        (net := Giving()).w = a
        functional_call(net, {"w": b} | ({"b": b} if is_mistaken else {}), strict=True)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__attribute_outlives_its_call(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        functional_call(net := Giving(), {"w": b.detach()})
        getattr(net, "w" if is_mistaken else "training")

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__stack_of_two_classes(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        (second := Giving() if is_mistaken else nn.Module()).w = b
        torch.func.stack_module_state([holding(a), second])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__missing_counter_without_a_prefix(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        entries = nn.Sequential(nn.Sequential(nn.BatchNorm1d(1))).state_dict(prefix="module.")
        consume_prefix_in_state_dict_if_present(entries, "module.")
        if is_mistaken:
            del entries["0.0.num_batches_tracked"]
        nn.Sequential(nn.Sequential(nn.BatchNorm1d(1))).load_state_dict(entries)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__row_for_a_scalar(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        entry = torch.ones(1, 1) if is_mistaken else torch.ones(1)
        holding(nn.Parameter(torch.zeros(()))).load_state_dict({"w": entry})
