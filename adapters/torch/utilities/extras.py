"""State that is no tensor: extra state, options and attributes, false and private ones too."""

import copy
import pickle
from collections.abc import Callable

import torch
from torch import nn, optim

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Opaque, Variable

from ..metadata import Tagged
from ..variables import HOST, Variables, holding, saved

_FALSE: tuple[Opaque, ...] = (None, False, 0, "", (), {})
_COPIES: tuple[Callable[[Opaque], Opaque], ...] = (
    copy.copy,
    copy.deepcopy,
    lambda content: pickle.loads(pickle.dumps(content)),
    lambda content: torch.load(saved(content), weights_only=False),
)


class Noting(nn.Module):  # type: ignore[misc]
    def __init__(self, note: Opaque) -> None:
        super().__init__()
        self.note = note.detach() if torch.is_tensor(note) else note  # so that it is no parameter

    def get_extra_state(self) -> Opaque:
        return self.note

    def set_extra_state(self, state: Opaque) -> None:
        self.note = state


def _copied_in_each_way(content: Opaque) -> Opaque:
    for through in _COPIES:
        content = through(content)
    return content


def _private_entry(holder: Opaque, a: Variable, b: Variable) -> Array:
    holder._partner = a
    return getattr(_copied_in_each_way(holder), "_partner", b)


def _last_tensor(found: list[Opaque]) -> Array:
    return [each for each in found if torch.is_tensor(each)][-1]


class OfExtras(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__false_extra_state(self, a: Variable, b: Variable) -> Variable:
        """Each false note replaces the tensor that was there."""
        notes = [a, *_FALSE]
        net = nn.Sequential(*(Noting(b) for _ in notes))
        net.load_state_dict(nn.Sequential(*map(Noting, notes)).state_dict(), strict=False)
        return _last_tensor([each.note for each in net])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__assigned_extra_state(self, a: Variable, b: Variable) -> Variable:
        state = torch.load(saved(nn.Sequential(Noting(a), Noting(None)).state_dict()))
        (net := nn.Sequential(Noting(b), Noting(b))).load_state_dict(state, assign=True)
        return _last_tensor([each.note for each in net])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__extra_state_left_out(self, a: Variable, b: Variable) -> Variable:
        (net := Noting(a)).load_state_dict({}, strict=False)
        return _last_tensor([b, net.note])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__false_options(self, a: Variable, b: Variable) -> Variable:
        """Each false option replaces the tensor that was there."""
        options = {f"own{n}": value for n, value in enumerate([a.detach(), *_FALSE])}
        optimizer = optim.SGD([{"params": [b], **dict.fromkeys(options, b.detach())}])
        optimizer.load_state_dict(optim.SGD([{"params": [b], **options}]).state_dict())
        return _last_tensor([b, *map(optimizer.param_groups[0].get, options)])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__options_of_zero(self, a: Variable, b: Variable) -> Variable:
        optimizer = optim.SGD([{"params": [b], "lr": 0, "weight_decay": 0}], 1, weight_decay=1)
        group = _copied_in_each_way(optimizer).param_groups[0]
        return a + group["lr"] + group["weight_decay"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__false_slots(self, a: Variable, b: Variable) -> Variable:
        slots = {f"own{n}": value for n, value in enumerate(_FALSE)}
        (optimizer := optim.SGD([b])).state[b].update(slots)
        (successor := optim.SGD([b])).load_state_dict(optimizer.state_dict())
        return _last_tensor([a, *(successor.state[b].get(key, b) for key in slots)])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__state_of_an_unstepped_optimizer(self, a: Variable, b: Variable) -> Variable:
        (optimizer := optim.SGD([b])).state[b]["own"] = b.detach()
        optimizer.load_state_dict(optim.SGD([b]).state_dict())
        return optimizer.state[b].get("own", a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__false_entries(self, a: Variable, b: Variable) -> Variable:
        entries = {f"own{n}": value for n, value in enumerate(_FALSE)}
        vars(holder := b.detach()).update(entries)
        twin = _copied_in_each_way(holder)
        return _last_tensor([a, *(getattr(twin, key, b) for key in entries)])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__private_entry(self, a: Variable, b: Variable) -> Variable:
        return _private_entry(b.detach(), a, b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__private_entry_of_a_subclass(self, a: Variable, b: Variable) -> Variable:
        return _private_entry(b.detach().as_subclass(Tagged), a, b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__private_entry_of_a_parameter(self, a: Variable, b: Variable) -> Variable:
        (holder := nn.Parameter(b.detach()))._partner = a
        return getattr(pickle.loads(pickle.dumps(holder)), "_partner", b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__private_member(self, a: Variable, b: Variable) -> Variable:
        net = nn.Module()
        net._inner = nn.Module()
        net._inner._partner = a
        return _copied_in_each_way(net).state_dict().get("_inner._partner", b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__private_attribute(self, a: Variable, b: Variable) -> Variable:
        return _private_entry(nn.Module(), a.detach(), b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__copied_buffers(self, a: Variable, b: Variable) -> Variable:
        """A copy is still a buffer, and as persistent."""
        net = holding(_copied_in_each_way(nn.Buffer(a.detach())))
        net.transient = _copied_in_each_way(nn.Buffer(b.detach(), persistent=False))
        return _last_tensor([b, *net.state_dict().values()])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__entry_after_a_swap(self, a: Variable, b: Variable) -> Variable:
        first, second = torch.zeros(1), torch.zeros(1)
        first.partner, second.partner = a, b
        torch.utils.swap_tensors(first, second)
        return second.partner
