"""Deleting a parameter from a mapped copy of a module hides it in the original's pytree too."""

import jax
import jax.numpy as jnp
from flax import nnx

original = nnx.Linear(1, 1, rngs=nnx.Rngs(0))
copy = jax.tree.map(jnp.array, original)
del copy.bias
count = len(jax.tree.leaves(original))
assert count == 2, f"the original has {count} of its 2 leaves"
