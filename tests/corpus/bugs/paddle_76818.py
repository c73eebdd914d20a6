"""A write to a parameter's `.data` freezes it, since it takes on the source's gradient flag."""

import paddle

weight = paddle.nn.Linear(1, 1).weight
weight.data = paddle.ones([1, 1])
assert not weight.stop_gradient, "the weight is no longer trained after the write"
