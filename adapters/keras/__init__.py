"""Keras 3: keras.Variable, on the backend that KERAS_BACKEND names.

Install: pip install keras jax
"""

from .built_in import BuiltIn
from .checkpoints import Checkpoints
from .compiling import Compiling
from .layout import Layout
from .metadata import Metadata
from .modules import Modules
from .stateful_layers import StatefulLayers
from .step_options import StepOptions
from .updates import Updates
from .values import AsValues


class Keras(
    Updates,
    AsValues,
    StepOptions,
    Modules,
    BuiltIn,
    Compiling,
    StatefulLayers,
    Checkpoints,
    Layout,
    Metadata,
):
    pass
