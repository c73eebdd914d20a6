"""A write hook that is given to `with_metadata` is never called."""

import jax.numpy as jnp
from flax import nnx

initializer = nnx.with_metadata(jnp.ones, lambda variable, value: abs(value))
w = nnx.Param(initializer(()))
w.set_value(jnp.array(-4.0))
assert w.get_value() == 4.0, f"a hook that takes the magnitude let {w.get_value()} through"
