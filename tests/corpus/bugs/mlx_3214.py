"""A lenient load fails on a checkpoint that has more layers than the model."""

from mlx import nn, utils

longer = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
shorter = nn.Sequential(nn.Linear(1, 1))
fault = None
try:
    shorter.load_weights(utils.tree_flatten(longer.parameters()), strict=False)
except IndexError as error:
    if "out of range" not in str(error):
        raise
    fault = error
assert fault is None, f"the surplus layer was not skipped: {fault}"
