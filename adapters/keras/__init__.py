"""Keras 3: keras.Variable, on the backend that KERAS_BACKEND names.

Install: pip install keras jax
"""

from .built_in import BuiltIn
from .callbacks import Callbacks
from .checkpoints import Checkpoints
from .compiling import Compiling
from .files import Files
from .fitting import Fitting
from .layout import Layout
from .loops import Loops
from .losses import Losses
from .metadata import Metadata
from .mistakes import Mistakes
from .model_reports import ModelReports
from .modules import Modules
from .operands import Operands
from .optimizer_reports import OptimizerReports
from .rules import Rules
from .sharing import Sharing
from .slots import Slots
from .statistics import Statistics
from .stock_layers import StockLayers
from .updates import Updates
from .utilities import Utilities
from .values import AsValues
from .variable_reports import VariableReports


class Keras(
    Sharing,
    Operands,
    Loops,
    Updates,
    AsValues,
    Fitting,
    Rules,
    Modules,
    BuiltIn,
    Compiling,
    StockLayers,
    Statistics,
    Checkpoints,
    Layout,
    Metadata,
    Mistakes,
    Slots,
    Losses,
    Callbacks,
    Files,
    Utilities,
    VariableReports,
    ModelReports,
    OptimizerReports,
):
    pass
