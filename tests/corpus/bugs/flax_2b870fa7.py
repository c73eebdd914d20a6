"""A write hook that a subclass of `Variable` defines as a method is never called."""

import jax.numpy as jnp
from flax import nnx


class NonNegative(nnx.Param):
    def on_set_value(self, value):
        return jnp.maximum(value, 0.0)


w = NonNegative(jnp.array(1.0))
w.value = jnp.array(-1.0)
assert w.value == 0.0, f"the write went past the hook and stored {w.value}"
