"""Chapter 17, continued: layers that change their own variables."""

from __future__ import annotations

from varspec.protocol.routes import Route
from varspec.testing import EACH, Condition, Recorder, Seen, holds, law

from .support import given
from .support.values import ORDINARY_SHAPE, ramp

NEEDS = ["layer_state", "train_layer", "evaluate_layer", "train_layer_stateless"]


def _agree(state: Seen, other: Seen) -> Condition:
    template = "len({0}) == len({1}) and all(np.allclose(a, b) for a, b in zip({0}, {1}))"
    return holds(template, state, other, difference="state")


def _all_differ(state: Seen, other: Seen) -> Condition:
    template = "len({0}) > 0 and all(np.any(a != b) for a, b in zip({0}, {1}))"
    return holds(template, state, other, difference="unchanged")


@law("stateless.layer-state", needs=NEEDS, stateful_layer=EACH)
def test_layer_state(fw: Recorder, stateful_layer: Route) -> None:
    layer = fw.stateful_layer()
    first = fw.layer_state(layer)
    for start in (1, 7):
        batch, before = given.array(fw, ramp(ORDINARY_SHAPE, start=start)), fw.layer_state(layer)
        fw.evaluate_layer(layer, batch)
        fw.check("evaluation leaves the state", _agree(fw.layer_state(layer), before))
        reported = fw.train_layer_stateless(layer, batch)
        fw.check("a stateless call leaves the state", _agree(fw.layer_state(layer), before))
        fw.train_layer(layer, batch)
        fw.check("training changes the state", _all_differ(after := fw.layer_state(layer), before))
        fw.check("a stateless call reports that state", _agree(reported, after))
    if any(reset.name == stateful_layer.name for reset in fw.case.routes("reset_layer_state")):
        fw.reset_layer_state(layer)
        fw.check("a reset brings back the first state", _agree(fw.layer_state(layer), first))
