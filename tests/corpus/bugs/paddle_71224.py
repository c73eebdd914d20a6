"""A layer cannot be inserted into an empty `LayerList`."""

import paddle

layers = paddle.nn.LayerList()
fault = None
try:
    layers.insert(0, paddle.nn.Linear(1, 1))
except AssertionError as error:
    if "index" not in str(error):
        raise
    fault = error
assert len(layers.parameters()) == 2, f"the layer was not added: {fault}"
