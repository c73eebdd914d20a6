"""tinygrad 0.11 and 0.12, where a flag is set by a method, which does more than the attribute."""

from varspec.adapters import tinygrad as bundled


class Tinygrad(bundled.Tinygrad):
    def set_requires_grad(self, v, flag):
        return v.requires_grad_(flag)
