"""State that is no tensor: extra state, options and attributes, false and private ones too."""

import copy
import pickle
from collections.abc import Callable

import torch
from torch import nn, optim

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Opaque, Variable

from ..metadata import Tagged
from ..variables import HOST, Variables, holding, saved
from .roles import entries_of

_FALSE: tuple[Opaque, ...] = (None, False, 0, "", (), {})
_ENTRIES = {f"false{n}": value for n, value in enumerate(_FALSE)} | {"_private": 1, "true": 2}
_COPIES: tuple[Callable[[Opaque], Opaque], ...] = (
    copy.copy,
    copy.deepcopy,
    lambda content: pickle.loads(pickle.dumps(content)),
    lambda content: torch.load(saved(content), weights_only=False),
)


class Noting(nn.Module):  # type: ignore[misc]
    def __init__(self, note: Opaque) -> None:
        super().__init__()
        self.note = note

    def get_extra_state(self) -> Opaque:
        return self.note

    def set_extra_state(self, state: Opaque) -> None:
        self.note = state


def _copied_in_each_way(content: Opaque) -> Opaque:
    for through in _COPIES:
        content = through(content)
    return content


def _with_entries(holder: Opaque) -> Opaque:
    for key, value in _ENTRIES.items():
        setattr(holder, key, value)
    return holder


def _own(entries: dict[str, Opaque]) -> dict[str, Opaque]:
    """Without those that PyTorch keeps in the same place."""
    return {key: entry for key, entry in entries.items() if key in _ENTRIES}


def _loaded_slots(v: Variable, slots: dict[str, Opaque]) -> Opaque:
    (optimizer := optim.SGD([v])).state[v].update(slots)
    (successor := optim.SGD([v])).load_state_dict(optimizer.state_dict())
    return successor.state[v]


class OfExtras(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__extra_state(self, v: Variable) -> list[Opaque]:
        source = nn.ModuleDict({key: Noting(note) for key, note in _ENTRIES.items()})
        net = nn.ModuleDict({key: Noting("old") for key in _ENTRIES})
        net.load_state_dict(source.state_dict(), strict=False)
        return [{key: each.note for key, each in net.items()}, _ENTRIES]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__assigned_extra_state(self, v: Variable) -> list[Opaque]:
        state = torch.load(saved(nn.Sequential(Noting(v.detach()), Noting(None)).state_dict()))
        (net := nn.Sequential(Noting(-v), Noting("old"))).load_state_dict(state, assign=True)
        return [[net[0].note.tolist(), net[1].note], [v.tolist(), None]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__extra_state_left_out(self, v: Variable) -> list[Opaque]:
        (net := Noting("old")).load_state_dict({}, strict=False)
        return [net.note, "old"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__own_options(self, v: Variable) -> list[Opaque]:
        optimizer = optim.SGD([{"params": [v], **dict.fromkeys(_ENTRIES, "old")}])
        optimizer.load_state_dict(optim.SGD([{"params": [v], **_ENTRIES}]).state_dict())
        return [_own(optimizer.param_groups[0]), _ENTRIES]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__options_of_zero(self, v: Variable) -> list[Opaque]:
        options = {"lr": 0, "weight_decay": 0}
        optimizer = optim.SGD([{"params": [v], **options}], 1, weight_decay=1)
        group = _copied_in_each_way(optimizer).param_groups[0]
        return [{key: entry for key, entry in group.items() if key in options}, options]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__own_slots(self, v: Variable) -> list[Opaque]:
        """Text has a route of its own, so that its known breach hides no other."""
        slots = {key: entry for key, entry in _ENTRIES.items() if not isinstance(entry, str)}
        return [_loaded_slots(v, slots), slots]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__slot_of_text(self, v: Variable) -> list[Opaque]:
        slots = {"phase": "warm-up"}
        return [_loaded_slots(v, slots), slots]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__state_of_an_unstepped_optimizer(self, v: Variable) -> list[Opaque]:
        (optimizer := optim.SGD([v])).state[v]["own"] = 1
        optimizer.load_state_dict((source := optim.SGD([v])).state_dict())
        return [optimizer.state[v], source.state[v]]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__entries(self, v: Variable) -> list[Opaque]:
        holders = [v.detach(), v.detach().as_subclass(Tagged), nn.Module()]
        twins = [_copied_in_each_way(_with_entries(holder)) for holder in holders]
        twins.append(pickle.loads(pickle.dumps(_with_entries(v))))
        return [[_own(vars(twin)) for twin in twins], [_ENTRIES] * len(twins)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__private_member(self, v: Variable) -> list[Opaque]:
        net = nn.Module()
        net._inner = nn.Module()
        net._inner._partner = v
        return [entries_of(_copied_in_each_way(net)), {"_inner._partner": v.tolist()}]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__copied_buffers(self, v: Variable) -> list[Opaque]:
        """A copy is still a buffer, and as persistent."""
        net = holding(_copied_in_each_way(nn.Buffer(v.detach())))
        net.transient = _copied_in_each_way(nn.Buffer(v.detach(), persistent=False))
        return [entries_of(net), {"w": v.tolist()}]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__entry_after_a_swap(self, a: Variable, b: Variable) -> Variable:
        first, second = torch.zeros(1), torch.zeros(1)
        first.partner, second.partner = a, b
        torch.utils.swap_tensors(first, second)
        return second.partner
