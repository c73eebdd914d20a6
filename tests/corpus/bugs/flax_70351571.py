"""`nnx.eval_shape` gives a sharded variable an abstract value without a sharding."""

import jax
import jax.numpy as jnp
from flax import nnx

jax.config.update("jax_num_cpu_devices", 2)
with jax.set_mesh(jax.make_mesh((2,), ("x",), (jax.sharding.AxisType.Auto,))):
    w = nnx.eval_shape(lambda: nnx.Param(jnp.zeros(4), out_sharding=("x",)))
sharding = w.get_value().sharding
assert getattr(sharding, "spec", None) == jax.P("x"), f"the abstract value's sharding is {sharding}"
