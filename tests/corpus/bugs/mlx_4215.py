"""`MultiOptimizer` cannot step a model that has a layer without parameters."""

from mlx import nn, optimizers

net = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2))
parts = [optimizers.SGD(0.1), optimizers.SGD(0.2)]
optimizer = optimizers.MultiOptimizer(parts, [lambda path, _: path.endswith("bias")])
fault = None
try:
    optimizer.update(net, net.trainable_parameters())
except ValueError as error:
    if "merge" not in str(error):
        raise
    fault = error
assert fault is None, f"the step failed: {fault}"
