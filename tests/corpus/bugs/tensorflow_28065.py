"""A slice of a variable with a caching device shows the value from before an indexed write."""

import tensorflow as tf

table = tf.Variable([1.0, 2.0], caching_device="/cpu:0")
table.scatter_nd_update([[1]], [9.0])
assert float(table[1]) == 9.0, f"the variable holds {table.numpy()}, its slice reads {table[1]}"
