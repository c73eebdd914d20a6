"""What PyTorch leaves to a user's subclasses of tensors, parameters and modules."""

import pickle

import torch
from torch import nn

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Opaque, Variable

from ..metadata import Tagged
from ..variables import HOST, Variables, holding
from .roles import entries_of
from .tensors import Slotted


class Packing(torch.Tensor):  # type: ignore[misc]
    def __getstate__(self) -> Opaque:
        return {"packed": self.partner}

    def __setstate__(self, state: Opaque) -> None:
        self.partner = state["packed"]


class Negating(nn.Module):  # type: ignore[misc]
    def register_buffer(self, name: str, tensor: Array, persistent: bool = True) -> None:
        super().register_buffer(name, -tensor, persistent)


class Keeping:
    def __init__(self, w: Variable) -> None:
        self.w = w


class Cooperating(nn.Module, Keeping):  # type: ignore[misc]
    call_super_init = True


class OfSubclasses(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__own_state_of_a_pickle(self, a: Variable, b: Variable) -> Variable:
        (holder := b.detach().as_subclass(Packing)).partner = a
        return pickle.loads(pickle.dumps(holder)).partner

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__slot_of_one_side_after_a_swap(self, v: Variable) -> list[Opaque]:
        first, second = (v.detach().clone().as_subclass(Slotted).detach() for _ in range(2))
        first.partner, found = 1, []
        for _ in range(2):
            torch.utils.swap_tensors(first, second)
            found.append([hasattr(first, "partner"), hasattr(second, "partner")])
        return [found, [[False, True], [True, False]]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__backward_of_a_subclass(self, v: Variable) -> list[Opaque]:
        def gradient(kind: type) -> list[Opaque]:
            p, other = (v.detach().as_subclass(kind).requires_grad_() for _ in range(2))
            result = p * p * other
            result.backward(v.detach(), retain_graph=True, inputs=[p])
            result.backward(v.detach(), create_graph=True, inputs=[p])
            return [p.grad.tolist(), p.grad.requires_grad, other.grad is None]

        return [gradient(Tagged), gradient(torch.Tensor)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__own_registration_of_buffers(self, v: Variable) -> list[Opaque]:
        assigned, registered = Negating(), Negating()
        for name, persistent in (("kept", True), ("transient", False)):
            setattr(assigned, name, nn.Buffer(v.detach(), persistent=persistent))
            registered.register_buffer(name, v.detach(), persistent)
        return [
            [entries_of(net), [t.tolist() for t in net.buffers()]] for net in (assigned, registered)
        ]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__member_from_a_second_base(self, v: Variable) -> list[Opaque]:
        return [entries_of(Cooperating(v)), entries_of(holding(v))]
