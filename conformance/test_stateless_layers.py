"""Chapter 17, continued: layers that change their own variables."""

from __future__ import annotations

from varspec.testing import EACH, Recorder, law

from .support import layers


@law(
    "stateless.layer-state",
    needs=["layer_state", "train_layer", "train_layer_stateless"],
    stock_layer=EACH,
)
def test_layer_state(fw: Recorder) -> None:
    layer = layers.used(fw)
    for values in (layers.BATCH, -layers.BATCH):
        batch, before = layers.inputs(fw, values), layers.state(fw, layer)
        reported = fw.train_layer_stateless(layer, batch)
        fw.check("a stateless call leaves the state", layers.agree(fw.layer_state(layer), before))
        fw.train_layer(layer, batch)
        fw.check(
            "a stateless call reports that state", layers.agree(reported, fw.layer_state(layer))
        )
