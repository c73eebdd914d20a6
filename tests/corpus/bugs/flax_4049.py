"""`+=` on a variable fails on a method that its array does not have."""

import jax.numpy as jnp
from flax import nnx

count = nnx.Param(jnp.array(4.0))
fault = None
try:
    count += 2.0
except NotImplementedError:
    pass  # later releases refuse the operator on purpose
except AttributeError as error:
    if "__iadd__" not in str(error):
        raise
    fault = error
assert fault is None, f"the accumulating write failed: {fault}"
