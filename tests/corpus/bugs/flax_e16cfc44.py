"""`Variable.replace` with new metadata changes the metadata of the original too."""

import jax.numpy as jnp
from flax import nnx

w = nnx.Param(jnp.zeros(2), group="decay")
w.replace(jnp.ones(2), group="no_decay")
assert w.group == "decay", f"the original's group became {w.group}"
