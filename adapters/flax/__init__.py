"""Flax NNX: nnx.Variable and nnx.Param.

Install: pip install flax
"""

from .bridge import Bridge
from .checkpoints import Checkpoints
from .compiled_layout import CompiledLayout
from .compiling import Compiling
from .donation import Donation
from .empty_values import EmptyValues
from .examining import Examining
from .further_transforms import FurtherTransforms
from .layout import Layout
from .lookups import Lookups
from .metadata import Metadata
from .mistakes import Mistakes
from .modules import Modules
from .optimizers import Optimizers
from .options import Options
from .parallel_transforms import ParallelTransforms
from .partitioning import Partitioning
from .precedence import Precedence
from .serialization import Serialization
from .signatures import Signatures
from .split_streams import SplitStreams
from .stateful import Stateful
from .stateless import Stateless
from .states import States
from .statistics import Statistics
from .streams import Streams
from .ties import Ties
from .training import Training
from .transforms import Transforms
from .updates import Updates
from .values import AsValues


class Flax(
    Serialization,
    Training,
    Ties,
    Lookups,
    EmptyValues,
    Options,
    Precedence,
    Signatures,
    States,
    SplitStreams,
    CompiledLayout,
    Donation,
    Updates,
    AsValues,
    Optimizers,
    Modules,
    Compiling,
    Bridge,
    ParallelTransforms,
    FurtherTransforms,
    Transforms,
    Stateless,
    Stateful,
    Statistics,
    Streams,
    Mistakes,
    Examining,
    Checkpoints,
    Layout,
    Partitioning,
    Metadata,
):
    """The routes of a later base come first, so the unusual ones stand before the usual."""
