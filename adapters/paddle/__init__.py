"""Paddle: Tensor and its parameters, in dynamic mode.

Install: pip install paddlepaddle setuptools
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .layout import Layout
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class Paddle(Updates, AsValues, Optimizers, Modules, Compiling, Checkpoints, Layout, Metadata):
    pass
