"""Flax NNX: nnx.Variable and nnx.Param.

Install: pip install flax
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .further_transforms import FurtherTransforms
from .layout import Layout
from .metadata import Metadata
from .mistakes import Mistakes
from .modules import Modules
from .optimizers import Optimizers
from .partitioning import Partitioning
from .stateful import Stateful
from .stateless import Stateless
from .statistics import Statistics
from .streams import Streams
from .transforms import Transforms
from .updates import Updates
from .values import AsValues


class Flax(
    Updates,
    AsValues,
    Optimizers,
    Modules,
    Compiling,
    FurtherTransforms,
    Transforms,
    Stateless,
    Stateful,
    Statistics,
    Streams,
    Mistakes,
    Checkpoints,
    Layout,
    Partitioning,
    Metadata,
):
    pass
