"""Keras 3: keras.Variable, on the backend that KERAS_BACKEND names.

Install: pip install keras jax
"""

from .checkpoints import Checkpoints
from .compiling import Compiling
from .layout import Layout
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class Keras(Updates, AsValues, Optimizers, Modules, Compiling, Checkpoints, Layout, Metadata):
    pass
