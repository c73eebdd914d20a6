"""Accumulating and partial writes, hooks, and computed weights."""

import copy

import torch
from torch.nn.utils import parametrizations, parametrize

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Context,
    Function,
    Opaque,
    Procedure,
    Variable,
)
from varspec.protocol.operations.updates import Index

from .variables import CAN_SWAP, Variables, future, owning


class OneWay(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, function: Function) -> None:
        super().__init__()
        self.forward = function


class Invertible(OneWay):
    def __init__(self, function: Function, inverse: Function) -> None:
        super().__init__(function)
        self.right_inverse = inverse


class Updates(Variables):
    @since("1.1")
    def add_to(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            return v.add_(array)

    @since("1.1")
    def subtract_from(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            return v.sub_(array)

    @since("1.1")
    def multiply_by(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            return v.mul_(array)

    @since("1.1")
    def write_part(self, v: Variable, index: Index, array: Array) -> Variable:
        with torch.no_grad():
            v[index] = array
        return v

    @since("1.1")
    def add_to_part(self, v: Variable, index: Index, array: Array) -> Variable:
        with torch.no_grad():
            v[index] += array
        return v

    @since("1.1")
    def write_view(self, v: Variable, index: Index, array: Array) -> Variable:
        v.detach()[index].copy_(array)
        return v

    @since("1.1")
    def write_rows(self, v: Variable, rows: Array, array: Array) -> Variable:
        with torch.no_grad():
            return v.index_copy_(0, rows.long(), array)

    @since("1.1")
    def add_to_rows(self, v: Variable, rows: Array, array: Array) -> Variable:
        with torch.no_grad():
            return v.index_add_(0, rows, array)

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def buffer_of(self, v: Variable) -> Opaque:
        return v.untyped_storage()

    @since("1.1")
    def on_gradient(self, v: Variable, function: Function) -> Opaque:
        return v.register_hook(function)

    if hasattr(torch.Tensor, "register_post_accumulate_grad_hook"):  # since 2.1

        @since("1.1")
        def after_gradient(self, v: Variable, procedure: Procedure) -> Opaque:
            return v.register_post_accumulate_grad_hook(procedure)

    @since("1.1")
    def remove_hook(self, hook: Opaque) -> None:
        hook.remove()

    @only(devices=("cpu", "cuda"))  # The lazy device has no `set_`.
    @since("1.1")
    def parametrize(self, v: Variable, function: Function, inverse: Function) -> Opaque:
        return parametrize.register_parametrization(owning(v), "w", Invertible(function, inverse))

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def parametrize__one_of_two(self, v: Variable, function: Function, inverse: Function) -> Opaque:
        """The module's other weight is parametrized first, and removed afterwards."""
        module = owning(v)
        module.register_buffer("other", torch.zeros(1))
        parametrize.register_parametrization(module, "other", torch.nn.Identity())
        parametrize.register_parametrization(module, "w", Invertible(function, inverse))
        del parametrize.remove_parametrizations(module, "other").other
        return module

    if CAN_SWAP:

        @only(devices=("cpu", "cuda"))
        @since("1.1")
        def parametrize__swap(self, v: Variable, function: Function, inverse: Function) -> Opaque:
            with future(torch.__future__.set_swap_module_params_on_conversion):
                return parametrize.register_parametrization(
                    owning(v), "w", Invertible(function, inverse)
                )

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def derive(self, v: Variable, function: Function) -> Opaque:
        return parametrize.register_parametrization(owning(v), "w", OneWay(function))

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def factorize__pair(self, v: Variable) -> Opaque:
        pair = Invertible(lambda a, b: a - b * 2, lambda w: (w * 5, w * 2))
        return parametrize.register_parametrization(owning(v), "w", pair)

    if hasattr(parametrizations, "weight_norm"):  # since 2.1

        @only(devices=("cpu", "cuda"))
        @since("1.1")
        def factorize__weight_norm(self, v: Variable) -> Opaque:
            return parametrizations.weight_norm(owning(v), "w")

        @only(devices=("cpu", "cuda"))
        @since("1.1")
        def factorize__whole_norm(self, v: Variable) -> Opaque:
            return parametrizations.weight_norm(owning(v), "w", dim=None)

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def compose(self, holder: Opaque, function: Function, inverse: Function | None) -> Opaque:
        further = Invertible(function, inverse) if inverse else OneWay(function)
        return parametrize.register_parametrization(holder, "w", further)

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def weight_of(self, holder: Opaque) -> Variable:
        return holder.w

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def sources(self, holder: Opaque) -> list[Variable]:
        return [*holder.parameters(), *holder.buffers()]

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def assign_weight(self, holder: Opaque, array: Array) -> Opaque:
        holder.w = array
        return holder

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def caching(self, holder: Opaque) -> Context:
        return parametrize.cached()

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def bake(self, holder: Opaque) -> Variable:
        return parametrize.remove_parametrizations(holder, "w").w

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def revert(self, holder: Opaque) -> Variable:
        return parametrize.remove_parametrizations(holder, "w", leave_parametrized=False).w

    @only(devices=("cpu", "cuda"))
    @since("1.1")
    def duplicate__deepcopy(self, holder: Opaque) -> Opaque:
        return copy.deepcopy(holder)

    @only(kind="parameter", devices=("cpu", "cuda"))
    @since("1.1")
    def duplicate__transfer(self, holder: Opaque) -> Opaque:
        twin = parametrize.type_before_parametrizations(holder)()
        return parametrize.transfer_parametrizations_and_params(holder, twin)
