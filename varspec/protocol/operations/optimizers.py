"""Optimizers and their slots."""

from __future__ import annotations

from typing import Any, Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import Declaration
from varspec.protocol.operations.types import Array, Function, Module, Opaque
from varspec.trace import Cost

_RATE, _MOMENTUM = 0.25, 0.5


def _new(fw: plain.Recorder) -> list[Any]:
    module = plain.module(fw)
    return [fw.sgd(module, _RATE, _MOMENTUM), module]


def _stepped(fw: plain.Recorder) -> list[Any]:
    fw.apply_gradients(*(pair := _new(fw)), {"w": plain.array(fw)})
    return pair


def _saved(fw: plain.Recorder) -> list[Any]:
    pair = _stepped(fw)
    return [*pair, fw.save_optimizer(*pair, plain.folder(fw))]


class Rules(Protocol):
    """Making an optimizer. Each `module` here and below is from that operation's first route."""

    @Declaration(
        pairs_with="module",
        valid=lambda fw: [plain.module(fw), _RATE, _MOMENTUM],
        result_name="optimizer",
    )
    def sgd(self, module: Module, rate: float, momentum: float, /) -> Opaque:
        """An optimizer of the module: `v = momentum * v + gradient`, then `w -= rate * v`.

        Its routes are forms of that rule, such as a fused one, or one inside a loss scaler.
        """

    @Declaration(
        pairs_with="module", valid=lambda fw: [plain.module(fw), _RATE], result_name="optimizer"
    )
    def adam(self, module: Module, rate: float, /) -> Opaque:
        """The framework's Adam. Its routes are forms of one rule, which agree up to rounding."""

    @Declaration(pairs_with="module", valid=lambda fw: [plain.module(fw), _RATE])
    def optimizer(self, module: Module, rate: float, /) -> Opaque:
        """Any other rule or wrapper that keeps state, one for each route.

        It treats each parameter by itself, and has changed it by the second step.
        """

    @Declaration(
        pairs_with="module", valid=lambda fw: [plain.module(fw), _RATE], result_name="optimizer"
    )
    def other_form(self, module: Module, rate: float, /) -> Opaque:
        """The rule of the `optimizer` route of this name, in a fused or a batched form."""

    @Declaration(changes="value", valid=lambda fw: [_new(fw)[0], _RATE])
    def set_rate(self, optimizer: Opaque, rate: float, /) -> None:
        """Change the learning rate of what `sgd` made."""

    @Declaration(changes="value", valid=lambda fw: [_new(fw)[0], plain.module(fw), _RATE])
    def add_parameters(self, optimizer: Opaque, module: Module, rate: float, /) -> None:
        """Give what `sgd` made a further module's parameters, as a group with its own rate."""


class Stepping(Protocol):
    """Taking a step."""

    @Declaration(changes="value", valid=lambda fw: [*_new(fw), {"w": plain.array(fw)}])
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array], /
    ) -> None:
        """One step with these very arrays as gradients. Members that are not named have none."""

    @Declaration(changes="value", valid=lambda fw: [*_new(fw), plain.DOUBLE, ["w"]])
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str], /
    ) -> None:
        """One turn of the usual training loop, whose loss is the sum of `function(*members)`."""

    @Declaration(
        changes="value",
        pairs_with="module",
        valid=lambda fw: [plain.module(fw), _RATE, [{"w": plain.array(fw)} for _ in range(2)]],
    )
    def accumulate(self, module: Module, rate: float, batches: list[dict[str, Array]], /) -> None:
        """Train by SGD without momentum, accumulating the mean of two gradients for each step."""

    @Declaration(valid=_new, cost=Cost.COMPILES, result_name="compiled")
    def compile_step(self, optimizer: Opaque, module: Module, /) -> Opaque:
        """`apply_gradients`, compiled as a Python function of its mapping of gradients."""


def _batches(fw: plain.Recorder) -> list[Any]:
    return [plain.module(fw), _RATE, [{"w": plain.array(fw)}]]


class StepOptions(Protocol):
    """Training by SGD without momentum, one step for each batch of gradients, with one option."""

    @Declaration(changes="value", pairs_with="module", valid=lambda fw: [*_batches(fw), 0.5, []])
    def train_decayed(
        self,
        module: Module,
        rate: float,
        batches: list[dict[str, Array]],
        decay: float,
        exempt: list[str],
        /,
    ) -> None:
        """Each step also takes `rate * decay * w` from each member that is not exempt."""

    @Declaration(changes="value", pairs_with="module", valid=lambda fw: [*_batches(fw), 0.5, "all"])
    def train_clipped(
        self,
        module: Module,
        rate: float,
        batches: list[dict[str, Array]],
        limit: float,
        over: str,
        /,
    ) -> None:
        """Scale down to the limit the norm of each `element`, each `parameter` or `all` at once."""

    @Declaration(changes="value", pairs_with="module", valid=lambda fw: [*_batches(fw), 0.5, 2])
    def train_averaged(
        self,
        module: Module,
        rate: float,
        batches: list[dict[str, Array]],
        weight: float,
        period: int,
        /,
    ) -> None:
        """Keep `average = weight * average + (1 - weight) * w`, from `w` after the first step.

        The members take their averages after each `period` steps, and at the end.
        """

    @Declaration(changes="value", pairs_with="module", valid=_batches)
    def train_mixed(self, module: Module, rate: float, batches: list[dict[str, Array]], /) -> None:
        """The gradients may be wider than the members. Leave it out if they must have one dtype."""

    @Declaration(changes="value", pairs_with="module", valid=lambda fw: [*_batches(fw), ["w"]])
    def train_overwritten(
        self, module: Module, rate: float, batches: list[dict[str, Array]], keys: list[str], /
    ) -> None:
        """These members take their gradient as their value, as the scales of float8 layers do."""


class OptimizerState(Protocol):
    """Observing, saving and copying what an optimizer keeps."""

    @Declaration(reads="value", valid=lambda fw: _stepped(fw)[:1], result_name="kept")
    def optimizer_arrays(self, optimizer: Opaque, /) -> list[Array]:
        """The arrays that it keeps, its slots among them, in an order that is always the same."""

    @Declaration(reads="work", valid=lambda fw: _stepped(fw)[:1], result_name="count")
    def step_count(self, optimizer: Opaque, /) -> int:
        """How many steps it says that it has taken."""

    @Declaration(
        changes="files", valid=lambda fw: [*_stepped(fw), plain.folder(fw)], result_name="saved"
    )
    def save_optimizer(self, optimizer: Opaque, module: Module, folder: str, /) -> Opaque:
        """Its state as an object, or as the path of a file in this empty folder.

        A format may hold the module's values too.
        """

    @Declaration(changes="value", pairs_with="save_optimizer", valid=_saved)
    def restore_optimizer(self, optimizer: Opaque, module: Module, saved: Opaque, /) -> None:
        """Load in place what `save_optimizer` gave."""

    @Declaration(valid=_new, result_name="copies")
    def clone_optimizer(self, optimizer: Opaque, module: Module, /) -> list[Opaque]:
        """A copy of the optimizer and one of its module, made together, in that order."""


GROUPS = (Rules, Stepping, StepOptions, OptimizerState)
