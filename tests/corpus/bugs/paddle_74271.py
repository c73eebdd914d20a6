"""A copy into a column of a tensor does not write that column."""

import paddle

w = paddle.zeros([2, 2])
w[:, 1:].copy_(paddle.ones([2, 1]), True)
assert w.tolist() == [[0, 1], [0, 1]], f"writing ones to the last column left {w.tolist()}"
