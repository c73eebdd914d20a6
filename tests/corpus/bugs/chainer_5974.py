"""A frozen variable gets a gradient if a live one is asked for in the same call."""

import chainer
import numpy as np

weight = chainer.Variable(np.array([4.0], "float32"))
constant = chainer.Variable(np.array([7.0], "float32"), requires_grad=False)
_, unwanted = chainer.grad([weight - constant], [weight, constant])
assert unwanted is None, f"the frozen variable gets {unwanted}"
