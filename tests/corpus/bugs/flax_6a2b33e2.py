"""An operator between two variables fails because only the left one is unwrapped."""

from flax import nnx

fault = None
try:
    nnx.Param(1.5) * nnx.Param(4.0)
except TypeError as error:
    if "unsupported operand" not in str(error):
        raise
    fault = error
assert fault is None, f"two variables cannot be multiplied: {fault}"
