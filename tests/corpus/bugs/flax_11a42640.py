"""Taking one state from another fails on a method that a flat state does not have."""

import jax.numpy as jnp
from flax import nnx

whole = nnx.State({name: nnx.Param(jnp.zeros(1)) for name in ("bias", "kernel")})
part = nnx.State({"bias": whole["bias"]})
rest = fault = None
try:
    rest = list(nnx.statelib.diff(whole, part))
except AttributeError as error:
    if "items" not in str(error):
        raise
    fault = error
assert rest == ["kernel"], f"the difference is {rest}: {fault}"
