"""tinygrad: Tensor, whose every value is computed when it is first needed.

Install: pip install tinygrad, and clang for its CPU device
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .layout import Layout
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class Tinygrad(Updates, AsValues, Optimizers, Modules, Compiling, Checkpoints, Layout, Metadata):
    pass
