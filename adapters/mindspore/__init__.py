"""MindSpore: Parameter and Cell, in PyNative mode on the CPU.

Install: pip install mindspore 'numpy<2'
"""

from .abstract import Abstract
from .checkpoints import Checkpoints
from .layers import Layers
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class MindSpore(Updates, AsValues, Optimizers, Modules, Abstract, Layers, Checkpoints, Metadata):
    pass
