"""PyTorch's many small utilities, by what they work on."""

from .containers import OfContainers
from .files import OfFiles
from .gradients import OfGradients
from .layers import OfLayers
from .modules import OfModules
from .optimizers import OfOptimizers
from .tensors import OfTensors


class Utilities(OfTensors, OfGradients, OfModules, OfContainers, OfLayers, OfOptimizers, OfFiles):
    pass
