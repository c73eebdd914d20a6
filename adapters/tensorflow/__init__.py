"""TensorFlow: tf.Variable, executed eagerly.

Install: pip install tensorflow
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .layout import Layout
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class TensorFlow(Updates, AsValues, Optimizers, Modules, Compiling, Checkpoints, Layout, Metadata):
    pass
