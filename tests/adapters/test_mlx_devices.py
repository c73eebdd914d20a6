"""What the MLX adapter declares on each default device. A stand-in takes the place of MLX."""

import importlib
import sys
from unittest import mock

import pytest

from varspec.errors import SetupError
from varspec.protocol.backend import Backend

PARTS = ("core", "nn", "optimizers", "utils")


def backend(default, asked=()):
    mlx = mock.MagicMock()
    mlx.core.__version__ = "0"
    mlx.core.default_device.return_value = getattr(mlx.core, default)
    stand_ins = {"mlx": mlx} | {f"mlx.{name}": getattr(mlx, name) for name in PARTS}
    with mock.patch.dict(sys.modules, stand_ins):  # It forgets the adapter's modules afterwards.
        adapter = importlib.import_module("varspec.adapters.mlx.variables").Variables()
        return Backend(adapter, asked)


@pytest.mark.parametrize(("default", "other"), [("gpu", "cpu"), ("cpu", "gpu")])
def test_the_default_device_is_judged_and_the_other_is_explained(default, other):
    found = backend(default)
    assert found.devices == (default,)
    assert ("float64" in found.dtypes[default]) == (default == "cpu")
    with pytest.raises(SetupError, match="default device"):
        backend(default, [other])
