"""MLX: the parameters of an nn.Module.

MLX has no variable class. An array becomes a parameter by being an attribute of a module, which
also keeps its flag, so the handle is a module that holds one array, `w`.

Install: pip install mlx (on Linux: pip install 'mlx[cpu]')
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class Mlx(Updates, AsValues, Optimizers, Modules, Compiling, Checkpoints):
    pass
