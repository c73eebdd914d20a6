"""The pytree structure of a variable depends on the order in which it was given its metadata."""

import jax
from flax import nnx

one = jax.tree.structure(nnx.Param(1.0, group="a", role="b"))
other = jax.tree.structure(nnx.Param(1.0, role="b", group="a"))
assert one == other, f"equal metadata, unequal structures: {one} and {other}"
