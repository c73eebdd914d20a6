"""A `tf.function` reuses its trace for a second variable and returns the first one's gradient."""

import tensorflow as tf

weight, bias = tf.Variable(1.0), tf.Variable(1.0)


@tf.function
def derivative(variable):
    with tf.GradientTape() as tape:
        output = 3.0 * weight + bias
    return tape.gradient(output, variable, unconnected_gradients=tf.UnconnectedGradients.ZERO)


seen = float(derivative(weight)), float(derivative(bias))
assert seen == (3.0, 1.0), f"the gradients 3 and 1 came out as {seen}"
