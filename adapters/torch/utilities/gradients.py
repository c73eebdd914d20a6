"""The options of a backward pass, the modes of recording, and what clears or limits a gradient."""

import copy
from collections.abc import Iterator

import torch
from torch import autograd, nn

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Opaque, Variable

from ..variables import HOST, Variables, future, holding


def _owner(gradient: Array) -> Variable:
    """A new parameter, which has this very tensor as its gradient."""
    p = nn.Parameter(torch.zeros_like(gradient))
    p.grad = gradient
    return p


def _stored(*parameters: Variable) -> Array:
    return sum(p.grad for p in parameters if p.grad is not None)


def _echo(v: Variable) -> Iterator[Variable]:
    try:
        yield v
    except KeyError:
        yield v * 1


class OfGradients(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__enabled_by_a_decorator(self, v: Variable) -> Variable:
        with torch.no_grad():
            return torch.enable_grad()(torch.clone)(v)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__switched_on_by_a_decorator(self, v: Variable) -> Variable:
        with torch.no_grad():
            return torch.set_grad_enabled(True)(torch.clone)(v)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__inference_decorator(self, v: Variable) -> Variable:
        return torch.inference_mode(torch.clone)(v)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__inference_switched_off(self, v: Variable) -> Variable:
        return torch.inference_mode(False)(torch.clone)(v)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__thrown_into_a_generator(self, v: Variable) -> Variable:
        next(generator := torch.no_grad()(_echo)(v))
        return generator.throw(KeyError())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__beside_a_generator(self, v: Variable) -> Variable:
        next(generator := torch.no_grad()(_echo)(v))
        result = v * 1
        generator.close()
        return result

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__stored_with_a_graph(self, v: Variable) -> Variable:
        p = torch.ones_like(v, requires_grad=True)
        (p * v).sum().backward(create_graph=True, inputs=p)
        return p.grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__returned_with_a_graph(self, v: Variable) -> Variable:
        p = torch.ones_like(v, requires_grad=True)
        return autograd.grad((p * v).sum(), p, create_graph=True)[0]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__unused_as_zeros(self, v: Variable) -> Variable:
        loss = torch.ones((), requires_grad=True) * 2
        return autograd.grad(loss, v, create_graph=True, materialize_grads=True)[0]

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__gradient_of_a_cast(self, v: Variable) -> Variable:
        return holding(_owner(v)).half().w.grad

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__gradient_of_a_swap(self, v: Variable) -> Variable:
        with future(torch.__future__.set_swap_module_params_on_conversion):
            return holding(_owner(v)).half().w.grad

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__gradient_of_an_overwrite(self, v: Variable) -> Variable:
        with future(torch.__future__.set_overwrite_module_params_on_conversion):
            return holding(_owner(v)).half().w.grad

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__zeroed_by_a_module(self, v: Variable) -> Variable:
        holding(_owner(v)).zero_grad(set_to_none=False)
        return v

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__result_zeroed_by_a_module(self, v: Variable) -> Variable:
        holding(p := _owner(v * 1)).zero_grad(set_to_none=False)
        return p.grad

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__zeroed_by_an_optimizer(self, v: Variable) -> Variable:
        torch.optim.SGD([_owner(v)]).zero_grad(set_to_none=False)
        return v

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__result_zeroed_by_an_optimizer(self, v: Variable) -> Variable:
        p = _owner(v * 1)
        torch.optim.SGD([_owner(torch.ones(1)), p], foreach=True).zero_grad(set_to_none=False)
        return p.grad

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__clipped_by_norm(self, v: Variable) -> Variable:
        nn.utils.clip_grad_norm_([nn.Parameter(), p := _owner(v)], 1.0)
        return p.grad

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__clipped_by_value(self, v: Variable) -> Variable:
        nn.utils.clip_grad_value_([nn.Parameter(), p := _owner(v)], 1.0)
        return p.grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__marked_as_changed(self, v: Variable) -> Variable:
        autograd.graph.increment_version(v)
        return v

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__gradient_of_one_input(self, a: Variable, b: Variable) -> Variable:
        (a * b).sum().backward(inputs=b)
        return _stored(a, b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__gradient_of_listed_inputs(self, a: Variable, b: Variable) -> Variable:
        autograd.backward((a * b).sum(), inputs=[b])
        return _stored(a, b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__gradients_of_two_results(self, a: Variable, b: Variable) -> Variable:
        autograd.backward([b * 1, b * 1], [a * 3, a * -2])
        return b.grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__weighted_gradient(self, a: Variable, b: Variable) -> Variable:
        return autograd.grad(b * 1, b, grad_outputs=a)[0]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__batched_gradient(self, a: Variable, b: Variable) -> Variable:
        return autograd.grad(b * 1, b, torch.stack([b, a]), is_grads_batched=True)[0][1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__gradient_beside_an_unused(self, a: Variable, b: Variable) -> Variable:
        return autograd.grad((a * b).sum(), [nn.Parameter(), b], allow_unused=True)[1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__retained_gradient(self, a: Variable, b: Variable) -> Variable:
        (result := b * 1).retain_grad()
        result.backward(a)
        return result.grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__largest_element(self, a: Variable, b: Variable) -> Variable:
        parameters = [_owner(a * 2), _owner(a * 1)]
        nn.utils.clip_grad_norm_(parameters, a.abs().max().item(), norm_type="inf")
        return parameters[0].grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sum_of_magnitudes(self, a: Variable, b: Variable) -> Variable:
        parameters = [_owner(a * 2), _owner(a * -2)]
        nn.utils.clip_grad_norm_(parameters, a.abs().sum().item() * 2, norm_type=1, foreach=False)
        return parameters[0].grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_removed_hook(self, a: Variable, b: Variable) -> Variable:
        b.register_hook(torch.neg)
        with b.register_hook(torch.zeros_like):
            b.register_hook(torch.neg)
        b.backward(a.detach())
        return b.grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__gradient_for_a_joint_hook(self, a: Variable, b: Variable) -> Variable:
        seen: list[Array] = []
        with autograd.graph.register_multi_grad_hook([a, b], seen.extend):
            (a * b).sum().backward()
        return seen[1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__gradient_at_the_saved_value(self, a: Variable, b: Variable) -> Variable:
        with autograd.graph.allow_mutation_on_saved_tensors():
            loss = ((factor := a.detach().clone()) * b).sum()
            factor.zero_()
            return autograd.grad(loss, b)[0]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__second_backward(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        loss = copy.deepcopy(a).exp().sum()
        loss.backward(retain_graph=None if is_mistaken else True)
        loss.backward()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__second_backward_with_a_graph(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        loss = copy.deepcopy(a).exp().sum()
        loss.backward(create_graph=not is_mistaken)
        loss.backward()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__second_gradient(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        autograd.grad(loss := a.exp().sum(), a, retain_graph=None if is_mistaken else True)
        autograd.grad(loss, a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__second_gradient_with_a_graph(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        autograd.grad(loss := a.exp().sum(), a, create_graph=not is_mistaken)
        autograd.grad(loss, a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__gradient_of_an_unused(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        autograd.grad(a.sum(), b if is_mistaken else a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__gradient_of_a_matrix(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        autograd.grad(a * 2 if is_mistaken else a.sum(), a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__gradient_of_a_complex_loss(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        autograd.grad(a.sum() * (1j if is_mistaken else 1), a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__weights_of_another_shape(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        autograd.grad(a[0] * 2, a, b if is_mistaken else b[0])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__no_inputs(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        copy.deepcopy(a).sum().backward(inputs=[] if is_mistaken else None)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__late_hook_on_a_result(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        (a * 2 if is_mistaken else a).register_post_accumulate_grad_hook(id).remove()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__late_hook_on_a_frozen(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        (a.detach() if is_mistaken else a).register_post_accumulate_grad_hook(id).remove()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__undefined_norm(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        gradient = b.detach() * (torch.nan if is_mistaken else 1)
        nn.utils.clip_grad_norm_(_owner(gradient), 1.0, error_if_nonfinite=True)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__lone_gradient_clipped(self, a: Variable, b: Variable) -> Variable:
        b.grad = 2 * a.detach()
        nn.utils.clip_grad_norm_(b, a.detach().norm().item())
        return b.grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__gradient_clipped_through_a_generator(self, a: Variable, b: Variable) -> Variable:
        b.grad = 2 * a.detach()
        nn.utils.clip_grad_norm_(iter([a, b]), a.detach().norm().item(), foreach=False)
        return b.grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__total_norms(self, v: Variable) -> list[Opaque]:
        given: list[Opaque] = [v, iter([v[0], v[1]]), []]
        found = [nn.utils.get_total_norm(each).item() for each in given]
        for p in (_owner(v.detach().clone()), v):  # The second has no gradient.
            found.append(nn.utils.clip_grad_norm_(p, 1.0).item())
        return [found, [norm := v.norm().item(), norm, 0.0, norm, 0.0]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__backward_after_a_swap(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        loss = (p := copy.deepcopy(a)).sum()
        if is_mistaken:
            torch.utils.swap_tensors(p, copy.deepcopy(b))
        loss.backward()
