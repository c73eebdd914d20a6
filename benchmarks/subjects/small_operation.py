"""Prints the seconds of a product, its sum and their backward pass: in varref, then in Chainer."""

import timeit

import chainer
import numpy as np

import varref

values = np.ones((2, 3), "float32")
a, b = varref.Parameter(values), varref.Parameter(values)
c, d = chainer.Parameter(values), chainer.Parameter(values)

steps = (lambda: (a * b).sum().backward(), lambda: chainer.functions.sum(c * d).backward())
rounds = [[timeit.timeit(step, number=500) / 500 for step in steps] for _ in range(10)]
print(*map(min, zip(*rounds, strict=True)))
