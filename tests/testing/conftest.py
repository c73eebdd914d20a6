import msgspec
import numpy as np
import pytest

from varspec import Adapter
from varspec.clauses import all_clauses
from varspec.protocol.backend import Backend
from varspec.results import Level, Option
from varspec.testing import law
from varspec.testing.execute import Executor, jobs


class Box:
    def __init__(self, values):
        self.values = values


class Boxes(Adapter):
    """The five required operations and a write, over a framework of one class."""

    def array(self, values):
        return values

    def variable(self, array):
        return Box(array)

    def read(self, v):
        return v.values

    def shape(self, v):
        return v.values.shape

    def dtype(self, v):
        return v.values.dtype.name

    def write(self, v, array):
        np.copyto(v.values, array)
        return v


@pytest.fixture
def boxes():
    return Boxes


@pytest.fixture
def run():
    """Runs a function as the law of a real clause, and gives its results."""

    def run(function, adapter=Boxes, executor=None, options=(), **declaration):
        made = law("write.stores", **declaration)(function)
        if options:
            choices = tuple(Option(name=name, text="") for name in options)
            clause = all_clauses()["write.stores"]
            clause = msgspec.structs.replace(clause, level=Level.CHOICE, options=choices)
            object.__setattr__(made, "clause", clause)
        return [(executor or Executor()).run(job) for job in jobs(made, Backend(adapter()))]

    return run
