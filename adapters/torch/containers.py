"""The lists and dicts that a module tracks."""

from collections import OrderedDict

import torch

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Variable

from .variables import Variables


def _sum(head: Opaque, tail: Opaque) -> Opaque:
    """A sum is a new list, so emptying one leaves its two sides for the next."""
    del (head + tail)[:]
    return head + tail


def _spaced(items: list[Opaque], filler: Opaque) -> list[Opaque]:
    """With the filler before each item, and twice at the end."""
    return [*(each for item in items for each in (filler, item)), filler, filler]


class Containers(Variables):
    @since("1.1")
    def module_list(self, items: list[Opaque]) -> Opaque:
        return torch.nn.ModuleList(items)

    @since("1.1")
    def module_list__sequential(self, items: list[Opaque]) -> Opaque:
        return torch.nn.Sequential(*items)

    @since("1.1")
    def module_list__sum(self, items: list[Opaque]) -> Opaque:
        return _sum(torch.nn.ModuleList(items[:1]), torch.nn.ModuleList(items[1:]))

    @since("1.1")
    def module_list__sequential_sum(self, items: list[Opaque]) -> Opaque:
        return _sum(torch.nn.Sequential(*items[:1]), torch.nn.Sequential(*items[1:]))

    @since("1.1")
    def module_list__sequential_in_place(self, items: list[Opaque]) -> Opaque:
        sequence = torch.nn.Sequential(*items[:1])
        sequence += torch.nn.Sequential(*items[1:])
        return sequence

    @since("1.1")
    def module_list__sequential_repeated(self, items: list[Opaque]) -> Opaque:
        sequence = 2 * torch.nn.Sequential(*items)
        sequence *= 2
        del sequence[: 3 * len(items)]
        return sequence

    @since("1.1")
    def module_list__slice(self, items: list[Opaque]) -> Opaque:
        return torch.nn.ModuleList(_spaced(items, torch.nn.Linear(1, 1)))[1:-1:2]

    @since("1.1")
    def module_dict(self, items: dict[str, Opaque]) -> Opaque:
        return torch.nn.ModuleDict(items)

    @since("1.1")
    def module_dict__from_another(self, items: dict[str, Opaque]) -> Opaque:
        return torch.nn.ModuleDict(torch.nn.ModuleDict(items))

    @since("1.1")
    def module_dict__views(self, items: dict[str, Opaque]) -> Opaque:
        other = torch.nn.ModuleDict(OrderedDict(items))
        pairs = zip(other.keys(), other.values(), strict=True)
        return torch.nn.ModuleDict([(key, item) for key, item in pairs if key in other])

    @since("1.1")
    def variable_list(self, items: list[Variable]) -> Opaque:
        return torch.nn.ParameterList(items)

    @since("1.1")
    def variable_list__slice(self, items: list[Variable]) -> Opaque:
        return torch.nn.ParameterList(_spaced(items, torch.nn.Parameter()))[1:-1:2]

    @since("1.1")
    def variable_dict(self, items: dict[str, Variable]) -> Opaque:
        return torch.nn.ParameterDict(items)

    @since("1.1")
    def variable_dict__copy(self, items: dict[str, Variable]) -> Opaque:
        original = torch.nn.ParameterDict(items.items())
        original.copy().clear()  # That leaves the original.
        return original.copy()

    @since("1.1")
    def variable_dict__union(self, items: dict[str, Variable]) -> Opaque:
        blank = torch.nn.ParameterDict().fromkeys(items, torch.nn.Parameter())
        blank | torch.nn.ParameterDict({"other": torch.nn.Parameter()})  # That leaves `blank`.
        return blank | torch.nn.ParameterDict(items)

    @since("1.1")
    def variable_dict__views(self, items: dict[str, Variable]) -> Opaque:
        other = torch.nn.ParameterDict(OrderedDict(items))
        result = torch.nn.ParameterDict({key: torch.nn.Parameter() for key in reversed(other)})
        result |= zip(other.keys(), other.values(), strict=True)
        return result
