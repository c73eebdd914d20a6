"""PyTorch: Tensor, nn.Parameter, buffers, and their uninitialized forms.

Install: pip install torch
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .layout import Layout
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .steps import Steps
from .updates import Updates
from .utilities import Utilities
from .values import AsValues
from .wrappers import Wrappers


class Torch(
    Utilities,
    Wrappers,
    Updates,
    AsValues,
    Steps,
    Optimizers,
    Modules,
    Compiling,
    Checkpoints,
    Layout,
    Metadata,
):
    pass
