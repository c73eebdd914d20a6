"""A strict freeze by name fails unless every submodule has a parameter of that name."""

from mlx import nn

net = nn.Sequential(nn.Linear(2, 2))
fault = None
try:
    net.freeze(keys="weight", strict=True)
except KeyError as error:
    if "weight" not in str(error):
        raise
    fault = error
assert "weight" not in net.layers[0].trainable_parameters(), f"not frozen: {fault}"
