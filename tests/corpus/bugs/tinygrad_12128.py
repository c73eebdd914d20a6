"""A write through two tensor indices with a slice between them goes to the wrong elements."""

import numpy as np
from tinygrad import Tensor

values = np.arange(1, 9, dtype="float32").reshape(2, 2, 2)
expected = np.zeros((2, 2, 2, 2), "float32")
w = Tensor(expected.copy()).realize()
w[:, Tensor([0, 1]), :, Tensor([1, 0])] = Tensor(values)
expected[:, [0, 1], :, [1, 0]] = values
assert w.tolist() == expected.tolist(), f"the write left {w.tolist()}"
