"""Calls that PyTorch checks, each made rightly or with one mistake."""

import copy

import torch
from torch import nn, optim

from varspec.protocol.adapter import since
from varspec.protocol.operations import Variable

from .variables import Variables, buffering, holding, saved
from .wrappers import Unlisted


class Idle(nn.Sequential):  # type: ignore[misc]
    def forward(self) -> None:
        pass


class Mistakes(Variables):
    @since("1.1")
    def guarded__tensor_over_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).w = b.detach() if is_mistaken else b

    @since("1.1")
    def guarded__tensor_over_module(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(holding(a)).w = b.detach() if is_mistaken else holding(b)

    @since("1.1")
    def guarded__number_over_buffer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        buffering(a.detach()).w = 1.0 if is_mistaken else b.detach()

    @since("1.1")
    def guarded__tensor_as_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).register_parameter("b", b.detach() if is_mistaken else b)

    @since("1.1")
    def guarded__number_as_buffer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).register_buffer("b", 1.0 if is_mistaken else b.detach())

    @since("1.1")
    def guarded__parameter_as_module(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).add_module("b", b if is_mistaken else holding(b))

    @since("1.1")
    def guarded__dotted_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).register_parameter("b.c" if is_mistaken else "b", b)

    @since("1.1")
    def guarded__dotted_buffer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).register_buffer("b.c" if is_mistaken else "b", b.detach())

    @since("1.1")
    def guarded__dotted_module(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).add_module("b.c" if is_mistaken else "b", holding(b))

    @since("1.1")
    def guarded__nameless_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).register_parameter("" if is_mistaken else "b", b)

    @since("1.1")
    def guarded__nameless_buffer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).register_buffer("" if is_mistaken else "b", b.detach())

    @since("1.1")
    def guarded__parameter_hides_a_method(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        holding(a).register_parameter("train" if is_mistaken else "b", b)

    @since("1.1")
    def guarded__buffer_is_no_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        (buffering(a.detach()) if is_mistaken else holding(a)).get_parameter("w")

    @since("1.1")
    def guarded__parameter_is_no_buffer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        (holding(a) if is_mistaken else buffering(a.detach())).get_buffer("w")

    @since("1.1")
    def guarded__parameter_is_no_module(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a if is_mistaken else holding(a)).get_submodule("w")

    @since("1.1")
    def guarded__strict_submodule_is_new(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(holding(a)).set_submodule("b" if is_mistaken else "w", holding(b), strict=True)

    @since("1.1")
    def guarded__submodule_over_parameter(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        holding(a).set_submodule("w" if is_mistaken else "b", holding(b))

    @since("1.1")
    def guarded__index_before_the_start(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        nn.Sequential(holding(a), holding(b))[-3 if is_mistaken else -2].w.detach()

    @since("1.1")
    def guarded__list_of_one_tensor(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        nn.ParameterList().extend(a if is_mistaken else [a])

    @since("1.1")
    def guarded__integer_module(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(copy.deepcopy(a).requires_grad_(False)).to(
            torch.int64 if is_mistaken else torch.float64
        )

    @since("1.1")
    def guarded__mode_is_no_flag(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(a).train("eval" if is_mistaken else False)

    @since("1.1")
    def guarded__entry_is_no_tensor(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(copy.deepcopy(a)).load_state_dict(
            {"w": b.tolist() if is_mistaken else b}, strict=False
        )

    @since("1.1")
    def guarded__stray_extra_state(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(copy.deepcopy(a)).load_state_dict(
            {"w": b} | ({"_extra_state": b} if is_mistaken else {})
        )

    @since("1.1")
    def guarded__stray_nested_key(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        net = holding(holding(copy.deepcopy(a)))
        net.load_state_dict({"w.w": b} | ({"w.b": b} if is_mistaken else {}))

    @since("1.1")
    def guarded__missing_nested_key(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        holding(holding(copy.deepcopy(a))).load_state_dict({} if is_mistaken else {"w.w": b})

    @since("1.1")
    def guarded__missing_buffer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        buffering(a.detach().clone()).load_state_dict({} if is_mistaken else {"w": b})

    @since("1.1")
    def guarded__entry_for_a_transient(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        module = nn.Module()
        module.register_buffer("w", a.detach().clone(), persistent=not is_mistaken)
        module.load_state_dict({"w": b})

    @since("1.1")
    def guarded__stack_of_two_flags(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        second = copy.deepcopy(b).requires_grad_(not is_mistaken)
        torch.func.stack_module_state([holding(a), holding(second)])

    @since("1.1")
    def guarded__stack_of_two_modes(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        torch.func.stack_module_state([holding(a), holding(b).train(not is_mistaken)])

    @since("1.1")
    def guarded__name_in_two_mappings(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        mappings = [{"0.w": b}, {"0.w" if is_mistaken else "1.w": a}]
        torch.func.functional_call(Idle(holding(a), holding(b)), mappings)

    @since("1.1")
    def guarded__lazy_weight_is_normalized(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        nn.utils.weight_norm(nn.LazyLinear(1) if is_mistaken else nn.Linear(1, 1))

    @since("1.1")
    def guarded__spectral_norm_twice(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = nn.utils.spectral_norm(nn.Linear(1, 1))
        nn.utils.spectral_norm(layer, "weight" if is_mistaken else "bias")

    @since("1.1")
    def guarded__table_of_another_shape(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        nn.Embedding(3 if is_mistaken else 2, 3, _weight=a.detach())

    @since("1.1")
    def guarded__fusing_while_training(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        nn.utils.fuse_linear_bn_eval(nn.Linear(1, 1).eval(), nn.BatchNorm1d(1).train(is_mistaken))

    @since("1.1")
    def guarded__no_parameters(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([] if is_mistaken else [a])

    @since("1.1")
    def guarded__bare_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD(a if is_mistaken else [a], differentiable=True)

    @since("1.1")
    def guarded__unordered_group(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([{"params": {a, b} if is_mistaken else [a, b]}])

    @since("1.1")
    def guarded__computed_parameter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([a, b * 2 if is_mistaken else b])

    @since("1.1")
    def guarded__negative_rate(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([a], -0.5 if is_mistaken else 0.5)

    @since("1.1")
    def guarded__nesterov_without_momentum(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        optim.SGD([a], momentum=0.0 if is_mistaken else 0.5, nesterov=True)

    @since("1.1")
    def guarded__some_have_names(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([("a", a), b if is_mistaken else ("b", b)])

    @since("1.1")
    def guarded__one_group_has_names(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        optim.SGD([("a", a)]).add_param_group({"params": [b if is_mistaken else ("b", b)]})

    @since("1.1")
    def guarded__state_of_more_groups(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        saved = optim.SGD([{"params": a}, {"params": b}]).state_dict()
        optim.SGD(
            [{"params": a}] if is_mistaken else [{"params": b}, {"params": a}]
        ).load_state_dict(saved)

    @since("1.1")
    def guarded__state_grouped_otherwise(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        c = copy.deepcopy(a)
        saved = optim.SGD([{"params": [a, b]}, {"params": c}]).state_dict()
        groups = [[a], [b, c]] if is_mistaken else [[a, c], [b]]
        optim.SGD([{"params": group} for group in groups]).load_state_dict(saved)

    @since("1.1")
    def guarded__infinite_norm(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        p = copy.deepcopy(a)
        p.grad = b.detach() * (torch.inf if is_mistaken else 1)
        nn.utils.clip_grad_norm_(p, 1.0, error_if_nonfinite=True)

    @since("1.1")
    def guarded__entry_for_an_absent_bias(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        entries = nn.Linear(1, 1, bias=is_mistaken).state_dict()
        nn.Linear(1, 1, bias=False).load_state_dict(entries)

    @since("1.1")
    def guarded__entry_for_absent_statistics(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        entries = nn.BatchNorm1d(1, track_running_stats=is_mistaken).state_dict()
        nn.BatchNorm1d(1, track_running_stats=False).load_state_dict(entries)

    @since("1.1")
    def guarded__missing_counter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        entries = nn.BatchNorm1d(1).state_dict()
        if is_mistaken:
            del entries["num_batches_tracked"]
        nn.BatchNorm1d(1).load_state_dict(entries)

    @since("1.1")
    def guarded__lazy_entry(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        lazy, full = holding(nn.LazyLinear(1)), holding(nn.Linear(1, 1))
        target, source = (full, lazy) if is_mistaken else (lazy, full)
        target.load_state_dict(source.state_dict())

    @since("1.1")
    def guarded__misshapen_buffer(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        entry = b.detach()[0] if is_mistaken else b.detach()
        buffering(a.detach()).load_state_dict({"w": entry}, assign=True)

    @since("1.1")
    def guarded__module_as_weights(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        torch.load(saved(holding(a) if is_mistaken else holding(a).state_dict()))

    @since("1.1")
    def guarded__copy_of_a_result(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        copy.deepcopy(a * 2 if is_mistaken else a)

    @since("1.1")
    def guarded__pickled_parametrization(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        layer = nn.Linear(1, 1)
        saved(nn.utils.parametrizations.weight_norm(layer) if is_mistaken else layer)

    @since("1.1")
    def guarded__swap_under_a_view(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        first, second = copy.deepcopy([a, b])
        _views = [first[0], first[1]] if is_mistaken else []
        torch.utils.swap_tensors(first, second)

    @since("1.1")
    def guarded__two_values_for_a_tie(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        net, values = Idle(holding(a), holding(a)), {"0.w": a * 2, "1.w": b}
        torch.func.functional_call(net, values, tie_weights=is_mistaken)

    @since("1.1")
    def guarded__stateless_call_lacks_a_buffer(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        net = Idle(holding(a), buffering(b.detach()))
        torch.func.functional_call(
            net, {"0.w": b} | ({} if is_mistaken else {"1.w": a}), strict=True
        )

    @since("1.1")
    def guarded__missing_extra_state(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        Unlisted(nn.Identity()).load_state_dict({} if is_mistaken else {"_extra_state": {}})
