"""An eager `AssignVariableOp` stores a value of another shape, which XLA refuses to do."""

import contextlib

import tensorflow as tf

scalar = tf.Variable(0.0)
with contextlib.suppress(ValueError, tf.errors.InvalidArgumentError):  # a refusal would be a fix
    tf.raw_ops.AssignVariableOp(resource=scalar.handle, value=tf.ones(3))
stored = scalar.numpy()
assert stored.shape == (), f"a variable of shape {scalar.shape} holds {stored}"
