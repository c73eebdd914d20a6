"""PyTorch's many small utilities, by what they work on."""

from .calls import OfCalls
from .containers import OfContainers
from .distributed import OfDistributed
from .extras import OfExtras
from .files import OfFiles
from .gradients import OfGradients
from .layers import OfLayers
from .making import OfMaking
from .modules import OfModules
from .optimizers import OfOptimizers
from .pruning import OfPruning
from .roles import OfRoles
from .scalers import OfScalers
from .sharing import OfSharing
from .tensors import OfTensors


class Utilities(
    OfCalls,
    OfPruning,
    OfRoles,
    OfScalers,
    OfDistributed,
    OfExtras,
    OfSharing,
    OfMaking,
    OfTensors,
    OfGradients,
    OfModules,
    OfContainers,
    OfLayers,
    OfOptimizers,
    OfFiles,
):
    pass
