"""A variable is a dictionary."""

from varspec import Adapter


class Toy(Adapter):
    name = "toy"

    def array(self, values):
        return values

    def variable(self, array):
        return {"value": array}

    def read(self, v):
        return v["value"]

    def shape(self, v):
        return v["value"].shape

    def dtype(self, v):
        return v["value"].dtype.name

    def write(self, v, array):
        v["value"] = array
        return v
