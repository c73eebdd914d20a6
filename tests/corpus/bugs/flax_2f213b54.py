"""An optimizer that masks out a parameter cannot be built."""

import jax
import optax
from flax import nnx

model = nnx.Linear(2, 2, rngs=nnx.Rngs(0))
rule = optax.masked(optax.adam(0.1), lambda tree: jax.tree.map(lambda x: x.ndim > 1, tree))
fault = None
try:
    nnx.Optimizer(model, rule, wrt=nnx.Param)
except TypeError as error:
    if "tuple indices" not in str(error):
        raise
    fault = error
assert fault is None, f"no slots were made: {fault}"
