"""The toy framework's adapter, in the recommended style."""

import toy

from varspec import Adapter
from varspec.protocol.operations import Array, Variable


class Toy(Adapter):
    devices = ("cpu", "far")

    def add_devices(self):
        toy.DEVICES.append("far")

    def array(self, values, device):
        return toy.put(values, device)

    def variable(self, array):
        return toy.Var(array)

    def read(self, v):
        return v.data

    def shape(self, v):
        return toy.shape(v)

    def dtype(self, v):
        return v.data.dtype.name

    def write(self, v: Variable, array: Array) -> Variable:
        """Docstrings and annotations stay behind."""
        v.assign(array)
        return v

    def grad(self, v):
        return v.grad

    def to_numpy(self, array):
        return array

    def compute(self, function, variables):
        return function(*variables)

    forward = compute

    def no_grad(self):
        return toy.Mode()
