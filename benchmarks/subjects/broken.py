"""The reference, with faults that show all over the suite and block no example."""

from varspec.adapters.reference import Reference


class Broken(Reference):
    def shape(self, v):
        shape = super().shape(v)
        return shape and shape[::-1]
