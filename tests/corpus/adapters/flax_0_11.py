"""Flax before 0.12, where a variable's entries and a module's members are plain attributes."""

from flax import nnx

from varspec.adapters import flax as bundled


class Flax(bundled.Flax):
    set_metadata__pair = set_metadata__keyword = set_metadata__mapping = None
    get_metadata__with_default = get_metadata__if_present = replace__from_metadata = None

    def set_metadata(self, v, key, value):
        setattr(v, key, value)
        return v

    def module(self, parameters):
        module = nnx.Module()
        for key, v in parameters.items():
            setattr(module, key, v)
        return module

    def member(self, module, key):
        return getattr(module, key)
