"""Whether `initialize` leaves a gradient depends on how the parameter was declared."""

import chainer

has_gradient = []
for shape in (None, (2,)):
    p = chainer.Parameter(0.5, shape)
    p.initialize((2,))
    has_gradient.append(p.grad is not None)
assert len(set(has_gradient)) == 1, f"without and with a shape: {has_gradient}"
