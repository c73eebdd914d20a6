"""A module with its optimizer, and the model of SGD that they are compared with.

The model works on each element alone. So it keeps its own shape whatever the adapter's storage,
and its arrays are `fitted` where they meet the framework's.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from varspec.protocol.operations import Shape, Values
from varspec.protocol.routes import Route
from varspec.testing import Case, Condition, Recorder, Ref, Seen, close, holds

from . import given, then
from .axes import first_route, other_devices, routes
from .shapes import fitted
from .values import ORDINARY_SHAPE, carrier, ramp

RATE, MOMENTUM = 0.25, 0.5
KEYS = ("a", "b")
TOLERANCE = 2e-6
"""A few roundings in float32. A pass through half precision is well beyond it."""
COARSE = 4e-3
"""A few roundings in float16."""

_SCALES = (1, -2, 3, 0, -1, 2)
"""Of the gradients in successive steps. No two in a row are alike, so a lost slot shows."""

RULES = routes("sgd", "adam", "optimizer")


def main_rules(case: Case) -> list[Route]:
    """An axis for laws that change dtype or device. Adam is left out where each costs a compile."""
    return first_route("sgd")(case) if case.backend.shapes else first_route("sgd", "adam")(case)


def changes(case: Case) -> list[str]:
    """An axis: what the adapter has a second of."""
    return ["dtype"] * bool(other_dtype(case)) + ["device"] * bool(other_devices(case))


def elsewhere(case: Case, change: str | None) -> dict[str, Any]:
    """The options of `Training.of` for that second dtype or device, or for half precision."""
    if change is None:
        return {}
    if change == "half":
        return {"dtype": "float16"}
    return {change: other_dtype(case) if change == "dtype" else other_devices(case)[0]}


def trains(*needs: str) -> dict[str, Any]:
    """What each law of an optimizer declares. Its module is of the adapter's first kind."""
    return {
        "needs": ["sgd", "apply_gradients", *given.MODULES, *needs],
        "module": first_route("module"),
    }


def other_dtype(case: Case) -> str:
    """A second floating dtype that can be told from float32 in NumPy; empty if there is none."""
    return next((dtype for dtype in ("float64", "float16") if dtype in case.dtypes), "")


def start(shape: Shape = ORDINARY_SHAPE, keys: Iterable[str] = KEYS) -> dict[str, Values]:
    """First values. They stay far from zero, and half precision does not hold them."""
    fraction = np.float32(2**-8)
    return {key: np.asarray(ramp(shape, start=30 + 5 * _place(key)) + fraction) for key in keys}


def gradients(
    turn: int, shape: Shape = ORDINARY_SHAPE, keys: Iterable[str] = KEYS
) -> dict[str, Values]:
    """Those of one step. Each member's scales are its own, as Adam is blind to a common factor."""
    scales = {key: _SCALES[(turn + 4 * _place(key)) % len(_SCALES)] for key in keys}
    return {key: np.asarray(ramp(shape) * np.float32(scale)) for key, scale in scales.items()}


def _place(key: str) -> int:
    return ord(key) - ord("a")


USES = {"a": np.full(ORDINARY_SHAPE, 2, "float32"), "b": np.full(ORDINARY_SHAPE, 3, "float32")}
"""The gradients of `given.WEIGHTED`, the loss of `Training.minimize`."""


@dataclass(frozen=True)
class Model:
    """What SGD makes of the members."""

    values: Mapping[str, Values] = field(default_factory=start)
    velocities: Mapping[str, Values] = field(default_factory=dict)
    momentum: float = MOMENTUM

    def step(self, gradients: Mapping[str, Values], rate: float = RATE) -> Model:
        """Members that have no gradient are skipped."""
        values, velocities = dict(self.values), dict(self.velocities)
        for key, gradient in gradients.items():
            velocities[key] = self.momentum * velocities.get(key, 0.0) + gradient
            values[key] = np.asarray(values[key] - rate * velocities[key])
        return Model(values, velocities, self.momentum)

    def steps(self, *turns: int) -> Model:
        model = self
        for turn in turns:
            model = model.step(gradients(turn, keys=self.values))
        return model

    def holding(self, values: Mapping[str, Values]) -> Model:
        return Model({**self.values, **values}, self.velocities, self.momentum)


@dataclass
class Training:
    """An optimizer and its module. Its calls are judged, unless under `fw.setup()`."""

    fw: Recorder
    optimizer: Ref
    module: Ref
    keys: tuple[str, ...] = KEYS
    shape: Shape = ORDINARY_SHAPE
    """That of the model's arrays."""
    dtype: str = "float32"
    device: str = ""

    @classmethod
    def of(
        cls,
        fw: Recorder,
        values: Mapping[str, Any] | None = None,
        *,
        rate: float = RATE,
        momentum: float = MOMENTUM,
        rule: Route | None = None,
        dtype: str = "",
        device: str = "",
    ) -> Training:
        """A new module with these values, which another may have shown, and a new optimizer."""
        dtype, members = dtype or fw.case.dtype, {}
        for key, each in (values or start()).items():
            shown = each.value if isinstance(each, Seen) else each
            data = each if shown.dtype == carrier(dtype) else shown.astype(carrier(dtype))
            members[key] = parameter(fw, data, dtype=dtype, device=device, name=key)
        training = cls.over(fw, members, rate=rate, momentum=momentum, rule=rule)
        training.dtype, training.device = dtype, device
        if shown.shape != fw.case.backend.ordinary_shape:
            training.shape = shown.shape
        return training

    @classmethod
    def over(
        cls,
        fw: Recorder,
        members: dict[str, Ref],
        *,
        rate: float = RATE,
        momentum: float = MOMENTUM,
        rule: Route | None = None,
    ) -> Training:
        """A new module of these variables, and an optimizer by the case's `rule` or else SGD."""
        with fw.setup():
            module = fw.module(members)
            return cls(fw, optimizer_for(fw, module, rate, momentum, rule), module, tuple(members))

    def arrays(self, values: Mapping[str, Values]) -> dict[str, Ref]:
        fw, dtype = self.fw, self.dtype
        return {
            key: given.array(fw, fitted(fw.case, each).astype(carrier(dtype)), dtype, self.device)
            for key, each in values.items()
        }

    def gradients(self, turn: int) -> dict[str, Ref]:
        return self.arrays(gradients(turn, self.shape, self.keys))

    def step(self, *turns: int) -> Training:
        for turn in turns:
            self.fw.apply_gradients(self.optimizer, self.module, self.gradients(turn))
        return self

    def after(self, *turns: int) -> Training:
        """The same steps, as set-up."""
        with self.fw.setup():
            return self.step(*turns)

    def accepts(self, gradients: Mapping[str, Values]) -> bool:
        """Attempt a step."""
        arrays = self.arrays(gradients)
        return self.fw.attempt.apply_gradients(self.optimizer, self.module, arrays) is not None

    def minimize(self, *, attempt: bool = False) -> bool:
        """A turn of the training loop over two members. Says whether it was accepted."""
        caller = self.fw.attempt if attempt else self.fw
        return caller.minimize(self.optimizer, self.module, given.WEIGHTED, [*KEYS]) is not None

    def member(self, key: str) -> Ref:
        member: Ref = self.fw.member(self.module, key)
        return member

    def values(self) -> dict[str, Seen]:
        return {key: self.fw.read(self.member(key)) for key in self.keys}

    def has(self, expected: Mapping[str, Any], tolerance: float = TOLERANCE) -> bool:
        """Whether these members have these values, for a law to branch on."""
        return all(map(self.fw.sees, self._agreeing(expected, tolerance)))

    def check(self, label: str, expected: Mapping[str, Any], tolerance: float = TOLERANCE) -> None:
        for condition in self._agreeing(expected, tolerance):
            self.fw.check(label, condition)

    def _agreeing(self, expected: Mapping[str, Any], tolerance: float) -> Iterable[Condition]:
        for key, values in expected.items():
            yield close(self.fw.read(self.member(key)), _fitted(self.fw, values), tolerance)

    def check_state(self, label: str, twin: Training) -> None:
        """It keeps the same arrays as its twin, where they can be observed."""
        if self.fw.has("optimizer_arrays", "to_numpy"):
            agree = (
                "len({0}) == len({1}) and all(np.allclose(a, b, 1e-4) for a, b in zip({0}, {1}))"
            )
            self.fw.check(label, holds(agree, self.kept(), twin.kept(), difference="state"))

    def kept(self) -> Seen:
        """The values of the arrays that it keeps."""
        to_numpy = self.fw.function("lambda array: to_numpy(array)")
        kept: Seen = self.fw.observe(_contents, self.fw.optimizer_arrays(self.optimizer), to_numpy)
        return kept

    def layouts(self) -> Seen:
        """The shape, dtype and device of each array that it keeps."""
        fw = self.fw
        place = "array_device(array)" if fw.has("array_device") else "None"
        describe = fw.function(f"lambda array: (to_numpy(array), {place})")
        layouts: Seen = fw.observe(_layouts, fw.optimizer_arrays(self.optimizer), describe)
        return layouts

    def save(self) -> Ref:
        with self.fw.setup():
            folder = self.fw.call(_path, self.fw.call(_temporary_folder))
        saved: Ref = self.fw.save_optimizer(self.optimizer, self.module, folder)
        return saved

    def restore(self, saved: Ref) -> Training:
        self.fw.restore_optimizer(self.optimizer, self.module, saved)
        return self

    def loads(self, saved: Ref) -> bool:
        """Attempt a load."""
        return self.fw.attempt.restore_optimizer(self.optimizer, self.module, saved) is not None

    def copied(self, copies: Ref) -> Training:
        """The pair that `clone_optimizer` gave for this one."""
        optimizer, module = then.item(self.fw, copies, 0), then.item(self.fw, copies, 1)
        return Training(self.fw, optimizer, module, self.keys, self.shape, self.dtype, self.device)


def parameter(fw: Recorder, values: Values | Seen, **options: Any) -> Ref:
    """As `given.variable`, for one of the model's arrays or for what another variable showed."""
    return given.variable(fw, _fitted(fw, values), **options)


def _fitted(fw: Recorder, values: Values | Seen) -> Any:
    return values if isinstance(values, Seen) else fitted(fw.case, values)


def optimizer_for(
    fw: Recorder,
    module: Ref,
    rate: float = RATE,
    momentum: float = MOMENTUM,
    rule: Route | None = None,
) -> Ref:
    rule = rule or fw.case.axes.get("rule") or fw.case.require("sgd")
    optimizer: Ref = fw.via(rule, module, *[rate, momentum][: len(rule.operation.positional) - 1])
    return optimizer


def _temporary_folder() -> Any:
    return tempfile.TemporaryDirectory()


def _path(folder: Any) -> Any:
    return folder.name


def _contents(arrays: Any, to_numpy: Any) -> Any:
    return [np.array(to_numpy(array)) for array in arrays]


def _layouts(arrays: Any, describe: Any) -> Any:
    return [(a.shape, a.dtype.name, device) for a, device in map(describe, arrays)]
