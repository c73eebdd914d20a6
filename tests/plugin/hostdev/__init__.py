"""A device plug-in for PyTorch. Importing it adds the devices `hostdev:0` and `hostdev:1`.

The first import compiles device.cpp into TORCH_EXTENSIONS_DIR. With HOSTDEV_IGNORES_STRIDES set,
a copy fills its destination as if that were contiguous.
"""

import sys
from pathlib import Path

import torch
from torch.utils import cpp_extension


def is_available():
    return True


def device_count():
    return 2


def current_device():
    return torch.accelerator.current_device_index()


def device(index):
    return torch.accelerator.device_index(getattr(index, "index", index))


def set_stream(stream):
    torch.accelerator.set_stream(stream)


def current_stream(device=None):
    return torch.accelerator.current_stream(device)


def stream(stream):
    return stream


def get_amp_supported_dtype():
    return [torch.float16, torch.bfloat16]


def manual_seed_all(seed):
    """The CPU draws for these devices, and PyTorch seeds its generator."""


def get_rng_state(device=None):
    return torch.get_rng_state()


def set_rng_state(state, device=None):
    torch.set_rng_state(state)


def _is_in_bad_fork():
    return False


cpp_extension.load(
    "hostdev", [Path(__file__).with_name("device.cpp")], ["-O0"], is_python_module=False
)
torch.utils.rename_privateuse1_backend("hostdev")
torch._register_device_module("hostdev", sys.modules[__name__])
torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
