"""The CUDA back end's own logic, on a stand-in for CuPy. Real CuPy is for the `gpu` tests."""

import contextlib
import copy
import functools
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import varref
from varref import _devices

current = [None]  # Unlike CuPy, the stand-in has no default device to fall back on.


@contextlib.contextmanager
def on_device(index):
    current.append(index)
    try:
        yield
    finally:
        current.pop()


def kernel(function, *arguments, **options):
    """Run a NumPy function, provided that every array is on the current device."""
    arrays = [x for x in arguments if isinstance(x, DeviceArray)]
    assert {array.device.id for array in arrays} == {current[-1]}
    assert not any(isinstance(x, np.ndarray) for x in arguments)
    unwrapped = [x.host if isinstance(x, DeviceArray) else x for x in arguments]
    return DeviceArray(function(*unwrapped, **options))


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, host, blocking=None):
        assert current[-1] is not None
        self.host, self.device = np.array(host), SimpleNamespace(id=current[-1])
        self.shape, self.ndim, self.dtype = self.host.shape, self.host.ndim, self.host.dtype

    def __array_ufunc__(self, ufunc, method, *inputs):
        return kernel(ufunc, *inputs)

    def astype(self, dtype, copy):
        return kernel(np.ndarray.astype, self, dtype)

    def copy(self):
        return kernel(np.copy, self)

    def transpose(self, axes):
        return kernel(np.transpose, self, axes)


class StandIn:
    ndarray = asarray = DeviceArray

    def __init__(self, count_devices):
        runtime = SimpleNamespace(getDeviceCount=count_devices)
        self.cuda = SimpleNamespace(Device=on_device, runtime=runtime)

    def asnumpy(self, array):
        return array.host.copy()

    def __getattr__(self, name):
        return functools.partial(kernel, getattr(np, name))


@pytest.fixture
def install(monkeypatch):
    monkeypatch.setattr(_devices, "_probe_cuda", _devices._probe_cuda.__wrapped__)
    monkeypatch.setattr(_devices, "_opened", {"cpu": _devices.CPU})
    return functools.partial(monkeypatch.setitem, sys.modules, "cupy")


def test_every_call_runs_under_the_device_of_its_arrays(install):
    def train(first, second):
        layer = varref.Linear(2, initializer=0.5, device=first)
        for device in first, second:
            layer = copy.deepcopy(layer.move(device).cast("float64"))
            x = varref.Variable([[1.0, 2.0]], device=device)
            (layer(x).relu().sigmoid() ** 2 + layer(x).max()).mean().backward()
            layer.weight -= layer.weight.grad
            layer.bias.zero_grad()
        assert str(varref.device_of(layer.weight.grad)) == second
        return layer.weight.numpy().tolist()

    install(StandIn(lambda: 2))
    assert train("cuda:1", "cuda:0") == train("cpu", "cpu")
    assert list(map(str, varref.devices()))[-2:] == ["cuda:0", "cuda:1"]
    assert varref.unavailable_devices() == {}
    with pytest.raises(varref.DeviceError, match="last CUDA device is cuda:1"):
        varref.device("cuda:2")


def no_driver():
    raise RuntimeError("cudaErrorInsufficientDriver")


@pytest.mark.parametrize(
    ("cupy", "reason"),
    [
        (None, "not installed"),
        (StandIn(no_driver), "cudaErrorInsufficientDriver"),
        (StandIn(lambda: 0), "no CUDA device"),
    ],
    ids=["absent", "no-driver", "no-device"],
)
def test_without_cuda_the_reason_is_given(install, cupy, reason):
    install(cupy)
    assert list(map(str, varref.devices())) == ["cpu", "strict:1", "strict:2"]
    assert reason in varref.unavailable_devices()["cuda"]
    with pytest.raises(varref.DeviceError, match=reason):
        varref.device("cuda:0")


def test_work_on_the_cpu_imports_no_other_array_library():
    code = "import sys, varref; (varref.Parameter(1.0) * 2).backward(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"cupy", "array_api_strict", "varspec", "numpy"} & set(modules) == {"numpy"}
