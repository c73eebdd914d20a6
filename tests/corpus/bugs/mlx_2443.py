"""`update_modules` puts a module in a reference cycle, so its parameters outlive it."""

import gc
import weakref

from mlx import nn

gc.disable()
model = nn.Sequential(nn.Linear(1, 1))
model.update_modules({"layers": [nn.Linear(1, 1)]})
weight = weakref.ref(model.layers[0].weight)
del model
assert weight() is None, "the weight of a deleted model is still held"
