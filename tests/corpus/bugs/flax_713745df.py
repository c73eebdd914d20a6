"""State under a string key that is made of digits cannot be restored from a plain dict."""

import jax.numpy as jnp
from flax import nnx

state = nnx.state({"7": nnx.Param(jnp.zeros(2))})
fault = None
try:
    nnx.replace_by_pure_dict(state, nnx.to_pure_dict(state))
except ValueError as error:
    if "not available" not in str(error):
        raise
    fault = error
assert fault is None, f"the state refused its own dict: {fault}"
