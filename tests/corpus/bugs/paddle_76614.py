"""`Layer.astype` records the new dtype but does not cast the parameters."""

import paddle

weight = paddle.nn.Linear(1, 1).astype("float64").weight
assert weight.dtype == paddle.float64, f"after a cast to float64 the weight is {weight.dtype}"
