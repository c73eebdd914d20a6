"""Copying into a plain variable that has no value falls over a missing method."""

import chainer
import numpy as np

destination, fault = chainer.Variable(), None
try:
    destination.copydata(chainer.Variable(np.arange(3, dtype="float32")))
except AttributeError as error:
    fault = error
assert fault is None, fault
