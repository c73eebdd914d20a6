"""tinygrad 0.11 and 0.12, where a flag is set by a method, which does more than the attribute."""

from varspec.adapters import tinygrad as bundled


class Tinygrad(bundled.Tinygrad):
    def variable(self, array, requires_grad):
        return array.requires_grad_(requires_grad)
