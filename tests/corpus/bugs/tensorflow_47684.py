"""A deep copy of a variable with an open dimension has that dimension fixed."""

import copy

import tensorflow as tf

rows = tf.Variable(tf.zeros((1, 2)), shape=(None, 2))
twin = copy.deepcopy(rows)
assert twin.shape[0] is None, f"the copy of a {rows.shape} variable declares {twin.shape}"
