"""A step of Adam with bias correction turns half-precision parameters into float32."""

import mlx.core as mx
from mlx import nn, optimizers

model = nn.Linear(1, 1)
model.set_dtype(mx.float16)
gradients = {"weight": mx.ones_like(model.weight)}
optimizers.Adam(0.1, bias_correction=True).update(model, gradients)
assert model.weight.dtype == mx.float16, f"after a step the weight is {model.weight.dtype}"
