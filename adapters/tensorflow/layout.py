"""Sharding and memory formats."""

import tensorflow as tf

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Variable

from .variables import Variables


class Layout(Variables):
    @since("1.1")
    @only(devices=("cpu",))
    def lay_out__mirrored(self, v: Variable) -> Variable:
        with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
            return tf.Variable(v.numpy(), v.trainable)

    @since("1.1")
    def has_layout__mirrored(self, v: Variable) -> bool:
        replicas = v.values if isinstance(v, tf.distribute.DistributedValues) else [v]
        is_equal = all((replica.numpy() == v.numpy()).all() for replica in replicas)
        return is_equal and [replica.device[-5:] for replica in replicas] == ["CPU:0", "CPU:1"]
