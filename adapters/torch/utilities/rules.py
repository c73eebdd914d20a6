"""What holds of every rule of a step, in its plain and its batched form."""

import copy
import itertools
from collections.abc import Callable

import torch
from torch import nn, optim

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Opaque, Variable

from ..variables import HOST, Variables, saved

_USUAL = {"lr": 0.25, "weight_decay": 0.125}
_ADAM = _USUAL | {"betas": (0.5, 0.75), "eps": 0.25}
_OPTIONS: dict[str, dict[str, Opaque]] = {
    "SGD": _USUAL | {"momentum": 0.5, "dampening": 0.25},
    "Adam": _ADAM | {"amsgrad": True},
    "AdamW": _ADAM | {"amsgrad": True},
    "Adamax": _ADAM,
    "NAdam": _ADAM | {"momentum_decay": 0.5, "decoupled_weight_decay": True},
    "RAdam": _ADAM | {"decoupled_weight_decay": True},
    "Adagrad": _USUAL | {"lr_decay": 0.5, "eps": 0.25},
    "Adadelta": _USUAL | {"rho": 0.5, "eps": 0.25},
    "ASGD": _USUAL | {"lambd": 0.25, "alpha": 0.5, "t0": 0},
    "RMSprop": _USUAL | {"alpha": 0.5, "eps": 0.25, "momentum": 0.5, "centered": True},
    "Rprop": {"lr": 0.25, "etas": (0.25, 1.5), "step_sizes": (0.125, 0.3)},
}
"""Each differs from its default, so that it shows if it is lost."""


def _made(name: str, start: Array, **options: Opaque) -> Opaque:
    """Of two parameters, so that a slot can be taken for the other's."""
    return getattr(optim, name)([nn.Parameter(start.detach() * n) for n in (1, -2)], **options)


def _parameters(optimizer: Opaque) -> list[Variable]:
    return [p for group in optimizer.param_groups for p in group["params"]]


def _real(tensor: Array) -> Array:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _trained(optimizer: Opaque, sign: int = 1) -> Opaque:
    for _ in range(2):
        for p in _parameters(optimizer):
            p.grad = sign * (p.detach() - p.detach().flip(0) / 2)
        optimizer.step()
    return optimizer


def _values(optimizer: Opaque) -> list[Opaque]:
    return [_real(p).flatten().tolist() for p in _parameters(optimizer)]


def _of_each_rule(*ways: Callable[[str, dict[str, Opaque]], Opaque]) -> list[Opaque]:
    """Each way takes a rule's name and options, and gives an optimizer that has been used."""
    forms = list(itertools.product(_OPTIONS, (False, True)))
    return [
        {
            f"{name}, {foreach=}": _values(way(name, _OPTIONS[name] | {"foreach": foreach}))
            for name, foreach in forms
        }
        for way in ways
    ]


def _plainly(start: Array) -> Callable[[str, dict[str, Opaque]], Opaque]:
    return lambda name, options: _trained(_made(name, start, **options))


def _successor(optimizer: Opaque, state: dict[str, Opaque]) -> Opaque:
    successor = type(optimizer)(copy.deepcopy(_parameters(optimizer)))
    successor.load_state_dict(torch.load(saved(state)))
    return successor


def _resumed_and_not(optimizer: Opaque, train: Callable[[Opaque], Opaque]) -> list[Opaque]:
    successor = _successor(train(optimizer), optimizer.state_dict())
    return [_values(train(each)) for each in (successor, optimizer)]


class OfRules(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__options_of_a_group(self, v: Variable) -> list[Opaque]:
        def grouped(name: str, options: dict[str, Opaque]) -> Opaque:
            first, second = _parameters(_made(name, v))
            optimizer = getattr(optim, name)([{"params": first, **options}])
            optimizer.add_param_group({"params": second, **options})
            return _trained(optimizer)

        return _of_each_rule(grouped, _plainly(v))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__ascent(self, v: Variable) -> list[Opaque]:
        return _of_each_rule(
            lambda name, options: _trained(_made(name, v, **options, maximize=True), sign=-1),
            _plainly(v),
        )

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__loss_of_a_closure(self, v: Variable) -> list[Opaque]:
        """A step hands it on, for the loop to log."""
        others = [name for name in ("SparseAdam", "Adafactor", "Muon") if hasattr(optim, name)]
        names, loss = [*_OPTIONS, "LBFGS", *others], v.sum().item()
        returned = {name: _made(name, v).step(lambda: loss) for name in names}
        return [returned, dict.fromkeys(names, loss)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__complex_parameters(self, v: Variable) -> list[Opaque]:
        pairs = torch.stack([v, v.flip(1) / 2], dim=-1).detach()
        return _of_each_rule(_plainly(torch.view_as_complex(pairs)), _plainly(pairs))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__rate_in_a_tensor(self, v: Variable) -> list[Opaque]:
        def with_a_tensor(name: str, options: dict[str, Opaque]) -> Opaque:
            rate = torch.tensor([options["lr"]])
            return _trained(_made(name, v, **options | {"lr": rate, "foreach": False}))

        return _of_each_rule(with_a_tensor, _plainly(v))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__other_options_in_tensors(self, v: Variable) -> list[Opaque]:
        options: dict[str, Opaque] = {
            "SGD": {"weight_decay": torch.tensor(0.125)},
            "Adam": {"betas": (torch.tensor([0.5]), torch.tensor([0.75]))},
        }
        return [
            [_values(_plainly(v)(name, _OPTIONS[name] | own)) for name, own in options.items()],
            [_values(_plainly(v)(name, _OPTIONS[name])) for name in options],
        ]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__resumed_from_an_old_checkpoint(self, v: Variable) -> list[Opaque]:
        """It has numbers for its counts, and lacks the newer options."""

        def resumed(name: str, options: dict[str, Opaque]) -> Opaque:
            state = (optimizer := _plainly(v)(name, options)).state_dict()
            for option in ("maximize", "foreach", "fused", "capturable", "differentiable"):
                state["param_groups"][0].pop(option, None)
            for n, slots in state["state"].items():
                state["state"][n] = {key: t if t.ndim else t.item() for key, t in slots.items()}
            return _trained(_successor(optimizer, state))

        return _of_each_rule(resumed, lambda name, options: _trained(_plainly(v)(name, options)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__resumed_sparse_adam(self, v: Variable) -> list[Opaque]:
        def train(optimizer: Opaque) -> Opaque:
            for p in _parameters(optimizer):
                p.grad = p.detach().tril().to_sparse()
            optimizer.step()
            return optimizer

        return _resumed_and_not(_made("SparseAdam", v, lr=0.5, betas=(0.5, 0.75)), train)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__resumed_lbfgs(self, v: Variable) -> list[Opaque]:
        def train(optimizer: Opaque) -> Opaque:
            def closure() -> Array:
                optimizer.zero_grad()
                (loss := torch.cat(_parameters(optimizer)).pow(4).sum()).backward()
                return loss

            optimizer.step(closure)
            return optimizer

        return _resumed_and_not(_made("LBFGS", v, max_iter=3, history_size=2), train)

    if hasattr(optim, "Adafactor"):

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def both_ways__resumed_adafactor(self, v: Variable) -> list[Opaque]:
            return _resumed_and_not(_made("Adafactor", v, **_USUAL), _trained)

    if hasattr(optim, "Muon"):

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def both_ways__resumed_muon(self, v: Variable) -> list[Opaque]:
            return _resumed_and_not(_made("Muon", v, **_USUAL), _trained)
