"""MXNet: gluon.Parameter, in the default mode in which every dimension is at least 1.

Install: pip install mxnet 'numpy<1.24'
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class MXNet(Updates, AsValues, Optimizers, Modules, Compiling, Checkpoints, Metadata):
    pass
