"""An integer tensor can be trained, and is given a truncated gradient."""

from tinygrad import Tensor

try:
    steps = Tensor([3], requires_grad=True)
    (steps / 4).sum().backward()
except RuntimeError as error:
    if "float" not in str(error):
        raise
    gradient = None
else:
    gradient = steps.grad.tolist()
assert gradient is None, f"an integer tensor took the gradient 0.25 as {gradient}"
