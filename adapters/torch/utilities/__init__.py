"""PyTorch's many small utilities, by what they work on."""

from .calls import OfCalls
from .containers import OfContainers
from .distributed import OfDistributed
from .equivalents import OfEquivalents
from .extras import OfExtras
from .files import OfFiles
from .gradients import OfGradients
from .layers import OfLayers
from .making import OfMaking
from .modules import OfModules
from .optimizers import OfOptimizers
from .pruning import OfPruning
from .roles import OfRoles
from .rules import OfRules
from .scalers import OfScalers
from .schedules import OfSchedules
from .sharing import OfSharing
from .states import OfStates
from .subclasses import OfSubclasses
from .tensors import OfTensors


class Utilities(
    OfCalls,
    OfPruning,
    OfRules,
    OfSchedules,
    OfEquivalents,
    OfSubclasses,
    OfStates,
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
