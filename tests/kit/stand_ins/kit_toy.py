"""A toy framework, with the indirections by which real ones hide where an error comes from."""

import contextlib
import functools

import numpy as np

float32, int32 = np.dtype("float32"), np.dtype("int32")
no_grad = contextlib.nullcontext


def __getattr__(name):
    raise AttributeError(f"module 'kit_toy' has no attribute {name!r}")


def _traced(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Tensor:
    def __init__(self, data):
        self.data, self.device = np.array(data), "cpu"

    def __getattr__(self, name):
        raise AttributeError(f"'Tensor' object has no attribute {name!r}")

    @_traced
    def assign(self, data, check=True):
        if check and (data.shape, data.dtype) != (self.data.shape, self.data.dtype):
            raise ValueError("the shape or dtype differs")
        self.data = data.copy()
        return self

    def assign_with_a_bug(self, data):
        return self.assign(data, chekc=True)

    def assign_with_a_typo(self, data):
        return self.asign(data)
