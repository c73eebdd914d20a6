"""A variable stays in a module's checkpoint after its attribute is given a plain tensor."""

import tempfile

import tensorflow as tf

module = tf.Module()
module.scale = tf.Variable(1.0)
module.scale = tf.constant(2.0)
with tempfile.TemporaryDirectory() as folder:
    path = tf.train.Checkpoint(module=module).write(f"{folder}/state")
    stale = [name for name, _ in tf.train.list_variables(path) if "scale" in name]
assert not stale, f"a module without variables saved {stale}"
