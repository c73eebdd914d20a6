"""The methods of the lists and dicts that a module tracks."""

from collections import OrderedDict

import torch
from torch import nn

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Module, Variable

from ..variables import HOST, Variables, holding


def _modules(*parameters: Variable) -> list[Module]:
    return [holding(p) for p in parameters]


class OfContainers(Variables):
    @since("1.1")
    @only(devices=HOST)
    def pass_through__list_item(self, v: Variable) -> Variable:
        (items := nn.ParameterList([nn.Parameter()]))[0] = v
        return items[0]

    @since("1.1")
    @only(devices=HOST)
    def pass_through__dict_item(self, v: Variable) -> Variable:
        return nn.ParameterDict().setdefault("w", v)

    @since("1.1")
    @only(devices=HOST)
    def pass_through__dict_copy(self, v: Variable) -> Variable:
        return nn.ParameterDict({"w": v}).copy()["w"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__list_pop(self, a: Variable, b: Variable) -> Variable:
        return nn.ModuleList(_modules(b, a, b)).pop(1).w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__list_from_the_end(self, a: Variable, b: Variable) -> Variable:
        return nn.ModuleList(_modules(b, a, b, b))[-3].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__list_backwards(self, a: Variable, b: Variable) -> Variable:
        return nn.ModuleList(_modules(b, b, a))[::-1][0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__list_without_its_last(self, a: Variable, b: Variable) -> Variable:
        del (items := nn.ModuleList(_modules(b, a, b)))[-1]
        return items[-1].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__list_without_every_other(self, a: Variable, b: Variable) -> Variable:
        del (items := nn.ModuleList(_modules(b, a, b)))[::2]
        return items[0].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__list_chained(self, a: Variable, b: Variable) -> Variable:
        return nn.ModuleList().append(holding(b)).extend(iter(_modules(a)))[1].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sequence_pop(self, a: Variable, b: Variable) -> Variable:
        return nn.Sequential(*_modules(b, a, b)).pop(1).w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sequence_without_every_other(self, a: Variable, b: Variable) -> Variable:
        del (items := nn.Sequential(*_modules(b, a, b)))[::2]
        return items.get_parameter("0.w")

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sequence_chained(self, a: Variable, b: Variable) -> Variable:
        return nn.Sequential().append(holding(b)).insert(1, holding(a)).extend([])[1].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sequence_by_name(self, a: Variable, b: Variable) -> Variable:
        return nn.Sequential(OrderedDict(z=holding(b), y=holding(a))).y.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sequence_in_its_order(self, a: Variable, b: Variable) -> Variable:
        return nn.Sequential(OrderedDict(z=holding(b), y=holding(a)))[1].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sequence_slice_by_name(self, a: Variable, b: Variable) -> Variable:
        return nn.Sequential(OrderedDict(z=holding(b), y=holding(a)))[1:].y.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sequence_replaced_by_place(self, a: Variable, b: Variable) -> Variable:
        (items := nn.Sequential(OrderedDict(z=holding(b), y=holding(b))))[1] = holding(a)
        return items.y.w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sequence_repeated(self, a: Variable, b: Variable) -> Variable:
        return (nn.Sequential(*_modules(a, b)) * 2).get_parameter("2.w")

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__sequence_repeated_in_place(self, a: Variable, b: Variable) -> Variable:
        items = nn.Sequential(*_modules(a, b))
        items *= 3
        return items[4].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__modules_pop(self, a: Variable, b: Variable) -> Variable:
        return nn.ModuleDict({"z": holding(b), "y": holding(a)}).pop("y").w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__modules_in_their_order(self, a: Variable, b: Variable) -> Variable:
        return next(nn.ModuleDict({"z": holding(a), "y": holding(b)}).parameters())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__modules_by_item(self, a: Variable, b: Variable) -> Variable:
        return next(iter(nn.ModuleDict({"z": holding(a), "y": holding(b)}).items()))[1].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__modules_updated(self, a: Variable, b: Variable) -> Variable:
        (items := nn.ModuleDict({"z": holding(b), "y": holding(b)})).update({"z": holding(a)})
        return items[next(iter(items))].w

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__parameters_from_the_end(self, a: Variable, b: Variable) -> Variable:
        return nn.ParameterList([b, a, b, b])[-3]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__parameters_backwards(self, a: Variable, b: Variable) -> Variable:
        return nn.ParameterList([b, b, a])[::-1][0]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__parameters_chained(self, a: Variable, b: Variable) -> Variable:
        return list(nn.ParameterList().append(b).extend(iter([a])))[1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__parameters_beside_a_number(self, a: Variable, b: Variable) -> Variable:
        return nn.ParameterList([b, 1, a])[2]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_pop(self, a: Variable, b: Variable) -> Variable:
        return nn.ParameterDict({"z": b, "y": a}).pop("y")

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_last_item(self, a: Variable, b: Variable) -> Variable:
        return nn.ParameterDict([("z", b), ("y", a)]).popitem()[1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_default(self, a: Variable, b: Variable) -> Variable:
        return nn.ParameterDict({"z": b}).get("y", a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_has_no_need_of_a_default(self, a: Variable, b: Variable) -> Variable:
        return nn.ParameterDict({"y": a}).setdefault("y", b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_sorted(self, a: Variable, b: Variable) -> Variable:
        return next(nn.ParameterDict({"z": b, "y": a}).values())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_ordered(self, a: Variable, b: Variable) -> Variable:
        return next(nn.ParameterDict(OrderedDict(z=a, y=b)).values())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_from_another(self, a: Variable, b: Variable) -> Variable:
        return next(nn.ParameterDict(nn.ParameterDict([("z", a), ("y", b)])).values())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_copy_ordered(self, a: Variable, b: Variable) -> Variable:
        return next(nn.ParameterDict([("z", a), ("y", b)]).copy().items())[1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_reversed(self, a: Variable, b: Variable) -> Variable:
        items = nn.ParameterDict([("z", b), ("y", a)])
        return items[next(reversed(items))]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_from_keys(self, a: Variable, b: Variable) -> Variable:
        return nn.ParameterDict({"y": b}).fromkeys(["y"], a)["y"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_on_the_right(self, a: Variable, b: Variable) -> Variable:
        return ({"y": b} | nn.ParameterDict({"y": a}))["y"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_left_side_stays(self, a: Variable, b: Variable) -> Variable:
        (left := {"y": a}) | nn.ParameterDict({"y": b})
        return left["y"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__dict_union_in_place(self, a: Variable, b: Variable) -> Variable:
        items = alias = nn.ParameterDict({"y": b})
        alias |= {"y": a}
        return items["y"]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__parameter_past_the_end(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        nn.ParameterList([a])[1 if is_mistaken else 0] = b

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__parameter_before_the_start(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        nn.ParameterList([a])[-2 if is_mistaken else -1] = b

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__module_past_the_end(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        nn.ModuleList(_modules(a))[1 if is_mistaken else 0] = holding(b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__module_before_the_start(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        nn.ModuleList(_modules(a))[-2 if is_mistaken else -1] = holding(b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__sequence_past_the_end(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        nn.Sequential(holding(a))[1 if is_mistaken else 0] = holding(b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__parameter_among_modules(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        nn.ModuleDict()["b"] = b if is_mistaken else holding(b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__by_an_index_in_a_tensor(self, a: Variable, b: Variable) -> Variable:
        index = torch.tensor(1)
        return nn.ParameterList([b, nn.ModuleList(_modules(b, a))[index].w])[index]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__sequence_repeated_no_times(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        nn.Sequential(holding(a)) * (0 if is_mistaken else 1)
