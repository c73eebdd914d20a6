"""Keras's adapter for the releases of the walk in which `add_variable` takes no layout."""

from varspec.adapters.keras import Keras


class Until_3_15(Keras):
    name = "keras"
    without = ("lay_out.sharded",)
