"""Paddle: Tensor and its parameters, in dynamic mode.

Install: pip install paddlepaddle setuptools
"""

from .checkpoints import Checkpoints
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class Paddle(Updates, AsValues, Optimizers, Modules, Checkpoints, Metadata):
    pass
