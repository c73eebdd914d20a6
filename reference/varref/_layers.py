"""A layer that keeps statistics."""

from typing import Any

import numpy as np

from ._buffer import Buffer
from ._modes import no_grad
from ._module import Linear, Module
from ._types import DTypeLike
from ._variable import Parameter


class Center(Module):
    """`x - mean + bias`. Each call in training mode moves `mean` towards that of its rows."""

    def __init__(self, features: int, *, decay: float = 0.5, dtype: DTypeLike = "float32") -> None:
        self.decay = decay
        self.bias = Parameter(np.zeros(features), dtype=dtype)
        self.mean = Buffer(np.zeros(features), dtype=dtype)

    def __call__(self, x: Any) -> Any:
        if self.training:
            with no_grad():
                self.mean.assign(self.decay * self.mean + (1 - self.decay) * x.mean(0))
        return x - self.mean + self.bias

    def reset(self) -> None:
        """Forget the rows that it has seen."""
        self.mean.assign(np.zeros_like(self.mean.numpy()))

    def as_linear(self) -> Linear:
        """A new layer that computes what this one does in evaluation mode."""
        (features,) = self.mean.numpy().shape
        linear = Linear(features, dtype=self.mean.dtype, device=self.mean.device)
        linear.weight.initialize((features, features)).assign(
            np.eye(features, dtype=self.mean.dtype)
        )
        linear.bias.assign((self.bias - self.mean).detach())
        linear.set_trainable(self.bias.requires_grad)
        return linear.train(self.training)
