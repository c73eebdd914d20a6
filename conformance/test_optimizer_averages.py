"""Chapter 15: averaging the weights that training has passed through."""

from __future__ import annotations

import numpy as np

from varspec.testing import EACH, Recorder, close, law, same

from .sequences.tree_model import Branch, Leaf, Role, built, variables

_OFFSETS = (8, 0, 40)
_WEIGHTS = {"mean": (1, 1, 1), "decaying": (9, 3, 4)}
_DECAY = 0.75


def _model() -> Branch:
    return Branch(w=Leaf(1), inner=Branch(w=Leaf(2), statistic=Leaf(3, Role.BUFFER)))


@law("optimizer.averages", needs=["branch", "add_buffer"], average=EACH, rule=tuple(_WEIGHTS))
def test_averages(fw: Recorder, rule: str) -> None:
    model = _model()
    modules = [built(fw, model, offset=offset) for offset in _OFFSETS]
    averaged = fw.average(modules, _DECAY if rule == "decaying" else None)
    for leaf, v in variables(fw, averaged, model):
        history = [Leaf(leaf.number + offset).values(fw.case) for offset in _OFFSETS]
        is_buffer = leaf.role is Role.BUFFER
        if is_buffer and fw.sees(same(fw.read(v), history[-1])):
            fw.choose("latest")
            continue
        expected = np.average(history, axis=0, weights=_WEIGHTS[rule])
        fw.check("it has the average", close(fw.read(v), expected))
        if is_buffer:
            fw.choose("averaged")
    for module, offset in zip(modules, _OFFSETS, strict=True):
        for leaf, v in variables(fw, module, model):
            fw.check(
                "the modules stay", same(fw.read(v), Leaf(leaf.number + offset).values(fw.case))
            )
