"""MegEngine: Tensor and Parameter, with gradients stored by a GradManager.

Install: pip install megengine "numpy<2" "setuptools<81"  (Python 3.10)
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class MegEngine(Updates, AsValues, Optimizers, Modules, Compiling, Checkpoints, Metadata):
    pass
