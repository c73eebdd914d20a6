"""varref, the reference implementation, on NumPy, array-api-strict and CuPy.

Install: it comes with varspec; the extra `cuda12` or `cuda13` adds CuPy
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .layout import Layout
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .utilities import Utilities
from .values import AsValues


class Reference(
    Updates, AsValues, Optimizers, Modules, Compiling, Checkpoints, Layout, Metadata, Utilities
):
    pass
