"""Chapter 15: the options that change a step."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import Case, Recorder, close, law

from .support import given
from .support.axes import routes
from .support.training import RATE, TOLERANCE, Model, gradients, start, trains

KEYS = ("a", "b", "c")
Batches = list[dict[str, Values]]


def _decayed(model: Model, batches: Batches, decay: float, exempt: list[str]) -> Model:
    for batch in batches:
        pull = {key: (key not in exempt) * decay * w for key, w in model.values.items()}
        model = model.step({key: batch[key] + pull[key] for key in KEYS})
    return model


def _norm(batch: Mapping[str, Values], key: str, over: str) -> Any:
    if over == "element":
        return abs(batch[key])
    return np.linalg.norm(batch[key] if over == "parameter" else list(batch.values()))


def _clipped(model: Model, batches: Batches, limit: float, over: str) -> Model:
    for batch in batches:
        excess = {key: np.maximum(_norm(batch, key, over) / limit, 1) for key in KEYS}
        model = model.step({key: batch[key] / excess[key] for key in KEYS})
    return model


def _averaged(model: Model, batches: Batches, weight: float, period: int) -> Model:
    averages = model.step(batches[0]).values
    for count, batch in enumerate(batches, start=1):
        model = model.step(batch)
        averages = {key: weight * averages[key] + (1 - weight) * model.values[key] for key in KEYS}
        if count % period == 0:
            model = model.holding(averages)
    return model.holding(averages)


def _overwritten(model: Model, batches: Batches, keys: list[str]) -> Model:
    for batch in batches:
        model = model.step(batch).holding({key: batch[key] for key in keys})
    return model


@dataclass(frozen=True)
class Setting:
    """The arguments that follow the batches."""

    label: str
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        return self.label


FORMULAS: dict[str, Any] = {
    "train_decayed": _decayed,
    "train_clipped": _clipped,
    "train_averaged": _averaged,
    "train_overwritten": _overwritten,
}
SETTINGS = {
    "train_decayed": [Setting("all", (0.125, [])), Setting("exempt", (0.125, ["a", "c"]))],
    # Each limit lies between the smallest norm of its kind and the largest.
    "train_clipped": [
        Setting(over, (limit, over))
        for over, limit in (("element", 4.0), ("parameter", 12.0), ("all", 28.0))
    ],
    "train_averaged": [Setting("periodic", (0.75, 3))],
    # Their last gradients are positive, as the scales are that such members stand for.
    "train_overwritten": [Setting("some", (["b", "c"],))],
}


def _settings(case: Case) -> list[Setting]:
    return SETTINGS[case.axes["by"].operation.name]


@law("optimizer.options", **trains("|".join(FORMULAS)), by=routes(*FORMULAS), setting=_settings)
def test_options(fw: Recorder, by: Route, setting: Setting) -> None:
    shape = fw.case.backend.ordinary_shape
    model = Model(start(shape, KEYS), momentum=0)
    batches = [gradients(turn, shape, KEYS) for turn in range(5)]
    with fw.setup():
        members = {key: given.variable(fw, model.values[key], name=f"w_{key}") for key in KEYS}
        module = fw.module(members)
    fw.via(by, module, RATE, [given.arrays(fw, **batch) for batch in batches], *setting.arguments)
    expected = FORMULAS[by.operation.name](model, batches, *setting.arguments)
    for key, values in expected.values.items():
        seen = fw.read(fw.member(module, key))
        fw.check("it ends as the option says", close(seen, values, TOLERANCE))
