"""Flax's adapter for the releases of the walk that lack a name which one of its routes uses."""

from varspec.adapters.flax import Flax


class Until_0_12_4(Flax):
    name = "flax"
    without = ("clone_module.flat",)


class Until_0_12_2(Until_0_12_4):
    without = ("running_statistics.dict",)
