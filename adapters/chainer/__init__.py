"""Chainer, and ChainerX where it is built: Variable and Parameter.

Install: pip install 'setuptools<70' wheel && pip install --no-build-isolation chainer 'numpy<2'
"""

from .checkpoints import Checkpoints
from .metadata import Metadata
from .modules import Modules
from .optimizers import Optimizers
from .updates import Updates
from .values import AsValues


class Chainer(Updates, AsValues, Optimizers, Modules, Checkpoints, Metadata):
    pass
