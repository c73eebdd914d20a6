"""What a tensor shares with those that are made from it, and what stays its caller's own."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch.func import functional_call

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Opaque, Variable

from ..variables import HOST, Variables, buffering, holding
from .modules import Giving


def _before_a_write(a: Variable, b: Variable, snapshot: Callable[[Array], Opaque]) -> Array:
    taken = snapshot(source := a.detach().clone())
    source.copy_(b.detach())
    return torch.as_tensor(taken)


def _after_a_write(a: Variable, b: Variable, alias: Callable[[Array], Opaque]) -> Array:
    return _before_a_write(b, a, alias)


class OfSharing(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dlpack_copy(self, a: Variable, b: Variable) -> Variable:
        return _before_a_write(a, b, lambda t: torch.from_dlpack(t, copy=True))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__unversioned_dlpack_copy(self, a: Variable, b: Variable) -> Variable:
        return _before_a_write(a, b, lambda t: torch.from_dlpack(t.__dlpack__(copy=True)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dlpack_alias(self, a: Variable, b: Variable) -> Variable:
        return _after_a_write(a, b, lambda t: torch.from_dlpack(t, device="cpu", copy=False))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__unversioned_dlpack_alias(self, a: Variable, b: Variable) -> Variable:
        return _after_a_write(a, b, lambda t: torch.from_dlpack(t.__dlpack__()))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__numpy_copy(self, a: Variable, b: Variable) -> Variable:
        return _before_a_write(a, b, np.array)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__numpy_alias(self, a: Variable, b: Variable) -> Variable:
        return _after_a_write(a, b, lambda t: np.asarray(np.asarray(t)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__typed_numpy_alias(self, a: Variable, b: Variable) -> Variable:
        return _after_a_write(a, b, lambda t: np.asarray(t, t.numpy().dtype))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__copied_storage(self, a: Variable, b: Variable) -> Variable:
        def rebuilt(t: Array) -> Array:
            return t.new_empty(0).set_(copy.copy(t.untyped_storage()), 0, t.shape, t.stride())

        return _before_a_write(a, b, rebuilt)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__vector_copy(self, a: Variable, b: Variable) -> Variable:
        return _before_a_write(a, b, lambda t: nn.utils.parameters_to_vector([t]).view(t.shape))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__stack_of_one(self, a: Variable, b: Variable) -> Variable:
        return _before_a_write(
            a, b, lambda t: torch.func.stack_module_state([buffering(t)])[1]["w"][0]
        )

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__two_buffers_of_one_tensor(self, a: Variable, b: Variable) -> Variable:
        """Each has its own setting, and the tensor itself stays a plain attribute."""
        data, net = a.detach(), nn.Module()
        kept, transient = nn.Buffer(data), nn.Buffer(data, persistent=False)
        net.kept, net.transient, net.plain = kept, transient, data
        return sum(net.state_dict().values(), b.detach() * 0)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__tensor_that_others_wrap(self, v: Variable) -> list[Opaque]:
        """It becomes neither a parameter nor a buffer, nor trainable."""
        data = v.detach()
        for wrap in (nn.Parameter, nn.Buffer, buffering, lambda t: nn.ParameterList([t])):
            wrap(data)
        return [[list(holding(t).state_dict()), t.requires_grad] for t in (data, v.detach())]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__mapping_beside_tied_weights(self, a: Variable, b: Variable) -> Variable:
        """A call does not add the other names of a tie to its caller's mapping."""
        net = Giving()
        net.w = net.twin = b
        functional_call(net, lent := {"w": a})
        return sum(lent.values())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__first_of_two_mappings(self, a: Variable, b: Variable) -> Variable:
        (net := Giving()).w = b
        functional_call(net, (first := {"w": a}, {"other": b}))
        return sum(first.values())
