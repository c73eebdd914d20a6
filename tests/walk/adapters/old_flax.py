"""Flax's adapter for the releases of the walk that have no `nnx.graphlib`."""

from varspec.adapters.flax import Flax


class Until_0_12_4(Flax):
    name = "flax"
    without = ("clone_module.flat",)
