"""A random stream whose state is saved, loaded and copied with its module."""

import numpy as np

from ._buffer import Buffer
from ._module import Module


class Stream(Module):
    """Each number is a function of the seed, and of how many came before it."""

    def __init__(self, seed: int) -> None:
        self.position = Buffer(np.array([seed, 0]))

    def __call__(self) -> int:
        position = self.position.numpy()
        self.position.assign(position + np.array([0, 1]))
        return int(np.random.default_rng(position).integers(2**62))

    def fork(self) -> "Stream":
        """A new stream, whose seed is this one's next number."""
        return Stream(self())

    def reseed(self, seed: int) -> None:
        """Go on as a new stream with this seed would."""
        self.position.assign(np.array([seed, 0]))
