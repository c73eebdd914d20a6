"""Accelerate: PyTorch modules that are built empty, filled from files, and offloaded.

Install: pip install torch accelerate
"""

import contextlib
import copy
import tempfile
from collections.abc import Iterator

import accelerate
import torch
from accelerate import hooks, utils

from varspec import only
from varspec.protocol.operations import Array, Context, Module, Opaque, Shape, Values, Variable
from varspec.protocol.signatures import OPERATIONS

from .torch import Torch
from .torch.hooks import LAZY_DEVICES
from .torch.variables import holding

_ON_HOST = {"": "cpu"}
_OFFLOADED = tempfile.TemporaryDirectory()  # A layer reads its weights there at each call.


def _save(module: Module, folder: str, **options: Opaque) -> None:
    accelerate.Accelerator(cpu=True).save_model(module, folder, **options)


@contextlib.contextmanager
def _checkpoint(module: Module) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        _save(module, folder)
        yield folder


@contextlib.contextmanager
def _onloaded(module: Module) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for each in module.modules():
            stack.enter_context(utils.align_module_device(each))
        yield


class Accelerate(Torch):
    framework_version = accelerate.__version__
    devices = ("cpu", *LAZY_DEVICES)

    # Of PyTorch's own routes, only those stay that laws need to set up and to observe. Gradients
    # go too, since offloading is meant for inference.
    without = tuple(OPERATIONS)
    add_devices, reset = Torch.add_devices, Torch.reset
    array, variable, parameter = Torch.array, Torch.variable, Torch.parameter
    read, shape, dtype, device = Torch.read, Torch.shape, Torch.dtype, Torch.device
    storage, to_numpy, array_device = Torch.storage, Torch.to_numpy, Torch.array_device
    requires_grad, is_parameter = Torch.requires_grad, Torch.is_parameter
    write, fill_array = Torch.write__copy_, Torch.fill_array
    set_metadata, get_metadata = Torch.set_metadata, Torch.get_metadata
    module, member, keys = Torch.module, Torch.member, Torch.keys
    branch, set_member = Torch.branch, Torch.set_member
    module_list, module_dict = Torch.module_list, Torch.module_dict
    add_buffer, add_transient = Torch.add_buffer, Torch.add_transient
    abstract_module, is_abstract = Torch.abstract_module, Torch.is_abstract
    call_layer, train_layer = Torch.call_layer, Torch.train_layer
    set_training = Torch.set_training__train

    def ambient__empty_weights(self) -> Context:
        return accelerate.init_empty_weights()

    def ambient__on_device(self) -> Context:
        return accelerate.init_on_device(torch.device("cpu"))

    def abstract(self, shape: Shape, dtype: str, requires_grad: bool) -> Variable:
        with accelerate.init_empty_weights():
            ones = torch.ones(shape, dtype=getattr(torch, dtype))
            return holding(torch.nn.Parameter(ones, requires_grad)).w

    @only(kind="parameter")
    def write__set_tensor(self, v: Variable, array: Array) -> Variable:
        utils.set_module_tensor_to_device(module := holding(v), "w", v.device, array)
        return module.w

    @only(kind="parameter")
    def move__set_tensor(self, v: Variable, device: str) -> Variable:
        utils.set_module_tensor_to_device(module := holding(v), "w", device)
        return module.w

    @only(kind="parameter")
    def cast__set_tensor(self, v: Variable, dtype: str) -> Variable:
        module = holding(v)
        utils.set_module_tensor_to_device(module, "w", v.device, v, getattr(torch, dtype))
        return module.w

    def move_module__aligned(self, module: Module, device: str) -> Module:
        ties = utils.find_tied_parameters(module)
        hooks.add_hook_to_module(module, hooks.AlignDevicesHook(device, place_submodules=True))
        utils.retie_parameters(module, ties)
        return module

    @only(devices=("cpu",))
    def save(self, module: Module, folder: str) -> None:
        _save(module, folder, safe_serialization=False)

    def restore(self, module: Module, folder: str) -> None:
        accelerate.load_checkpoint_in_model(module, folder)

    @only(devices=("cpu",))
    def save__shards(self, module: Module, folder: str) -> None:
        _save(module, folder, max_shard_size=32)

    def restore__shards(self, module: Module, folder: str) -> None:
        accelerate.load_checkpoint_and_dispatch(module, folder, _ON_HOST)

    @only(devices=("cpu",))
    def rebuild__disk_offload(self, module: Module, folder: str) -> Module:
        rebuilt = accelerate.disk_offload(copy.deepcopy(module), folder)
        return hooks.remove_hook_from_module(rebuilt, recurse=True)

    @only(devices=("cpu",))
    def load_from__mapped(self, module: Module, source: Module) -> None:
        with _checkpoint(source) as folder:
            accelerate.load_checkpoint_in_model(module, folder, _ON_HOST)

    @only(devices=("cpu",))
    def load_from__unmapped(self, module: Module, source: Module) -> None:
        with _checkpoint(source) as folder:
            accelerate.load_checkpoint_in_model(module, folder)

    @only(devices=("cpu",))
    def load_from__through_disk(self, module: Module, source: Module) -> None:
        with _checkpoint(source) as folder:
            accelerate.load_checkpoint_in_model(module, folder, _ON_HOST, offload_state_dict=True)

    @only(devices=("cpu",))
    def load_from__offloaded(self, module: Module, source: Module) -> None:
        with _checkpoint(accelerate.cpu_offload(copy.deepcopy(source))) as folder:
            accelerate.load_checkpoint_in_model(module, folder, _ON_HOST)

    @only(devices=("cpu",))
    def load_matching__mapped(self, module: Module, source: Module) -> None:
        self.load_from__mapped(module, source)

    def list_all(self, module: Module) -> list[Values]:
        with _onloaded(module):
            return super().list_all(module)

    def list_trainable(self, module: Module) -> list[Values]:
        with _onloaded(module):
            return super().list_trainable(module)

    def list_saved(self, module: Module) -> list[Values]:
        with _onloaded(module):
            return super().list_saved(module)

    @only(devices=("cpu",))
    def stock_layer(self, dtype: str) -> Module:
        layers = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
        return layers.to(getattr(torch, dtype))

    def convert_layer__cpu_offload(self, layer: Module) -> Module:
        return accelerate.cpu_offload(layer, offload_buffers=True)

    def convert_layer__disk_offload(self, layer: Module) -> Module:
        return accelerate.disk_offload(layer, tempfile.mkdtemp(dir=_OFFLOADED.name))

    def convert_layer__dispatch(self, layer: Module) -> Module:
        folder = tempfile.mkdtemp(dir=_OFFLOADED.name)
        return accelerate.dispatch_model(layer, {"0": "disk", "1": "cpu"}, offload_dir=folder)

    def convert_layer__with_hook(self, layer: Module) -> Module:
        return accelerate.cpu_offload_with_hook(layer, "cpu")[0]
