"""What an adapter for a device plug-in or a class of tensor overrides."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec

import torch

from varspec import DTYPES, Adapter
from varspec.protocol.adapter import hook
from varspec.protocol.operations import Array, Opaque, Variable
from varspec.protocol.signatures import OPERATIONS
from varspec.protocol.withdrawing import ARITHMETIC

LAZY_DEVICES = (
    ("lazy:0",) if find_spec("torch._lazy") and find_spec("torch._lazy.ts_backend") else ()
)
"""The only second device that holds data without an accelerator. It is private, and may go."""
_ONLY_FOR_PLAIN_TENSORS = (
    *(operation.name for operation in OPERATIONS.values() if operation.starts_from_nothing),
    "initialize",
    "configured",
    "subclassed",
    "guarded",
    "Utilities",
)
"""These make tensors of their own, so they would judge PyTorch in the name of another class."""
_ONLY_FOR_KERNELS = ("lay_out.channels_last", "lay_out_module.channels_last", "lay_out.convolution")
_ONLY_FOR_LIVE_TENSORS = (
    "default_variable",
    "default_parameter",
    "wrap",
    "set_requires_grad",
    "set_trainable",
)


class Hooks(Adapter):
    missing_devices = {} if torch.cuda.device_count() else {"cuda": "PyTorch finds no CUDA device"}
    dtypes: Sequence[str] | Mapping[str, Sequence[str]] = {
        "cpu": DTYPES,
        "cuda": DTYPES,
        "lazy": ("float32", "float64", "int64"),
        "mps": tuple(dtype for dtype in DTYPES if dtype != "float64"),
    }

    def __init_subclass__(cls) -> None:
        """Withdraw what the class's own declarations rule out."""
        declared = vars(cls)
        without, ranks = declared.get("without", ()), declared.get("ranks", ())
        if not isinstance(without, list | tuple) or not isinstance(ranks, list | tuple):
            return  # Loading the adapter names the mistake.
        implied: list[str] = []
        parents = [base for base in cls.__bases__ if issubclass(base, Hooks)]
        if not cls._is_plain() and all(parent._is_plain() for parent in parents):
            implied += _ONLY_FOR_PLAIN_TENSORS
        if ranks and 4 not in ranks:
            implied += _ONLY_FOR_KERNELS
        if ARITHMETIC in without:  # It can get no gradient, so nobody would have it ask for one.
            implied += _ONLY_FOR_LIVE_TENSORS
            for name, maker in (("variable", _frozen_tensor), ("parameter", _frozen_parameter)):
                if getattr(cls, name).__module__.startswith(f"{__package__}."):  # not the author's
                    setattr(cls, name, maker)
        if declared.get("lossy"):
            cls._plain_if_lossy = _plain_gradients  # type: ignore[method-assign]
        cls.without = (*without, *implied)

    @classmethod
    def _is_plain(cls) -> bool:
        return cls.from_plain is Hooks.from_plain and cls.to_plain is Hooks.to_plain

    @property
    def devices(self) -> Sequence[str]:  # type: ignore[override]
        # The lazy device knows only plain tensors.
        return ("cpu", *LAZY_DEVICES * self._is_plain(), *_accelerators()[:2])

    @property
    def devices_like(self) -> Mapping[str, str]:  # type: ignore[override]
        """A route that is marked for CUDA is meant for any accelerator."""
        kinds = {device.partition(":")[0] for device in self.devices}
        return dict.fromkeys(kinds - {"cpu", "lazy"}, "cuda")

    @hook
    def from_plain(self, tensor: Array) -> Array:
        """A plain tensor, on its device and in its dtype, as the kind of tensor to judge."""
        return tensor

    @hook
    def to_plain(self, tensor: Array) -> Array:
        """The values of a tensor of that kind, or of a plain one, as a plain tensor.

        A subclass of Parameter is made from a plain tensor, so its adapter overrides this hook,
        `variable` and `parameter`, and leaves `from_plain` alone.
        """
        return tensor

    def widen(self, value: Array) -> Array:
        return (
            self.to_plain(value).float() if self.to_plain(value).dtype == torch.bfloat16 else value
        )

    def _plain_if_lossy(self, gradients: Opaque) -> Opaque:
        """A gradient, or lists and dicts of them. Those of a quantised weight are not quantised."""
        return gradients


def _plain_gradients(self: Hooks, gradients: Opaque) -> Opaque:
    if isinstance(gradients, list):
        return [_plain_gradients(self, each) for each in gradients]
    if isinstance(gradients, dict):
        return {key: _plain_gradients(self, each) for key, each in gradients.items()}
    return self.to_plain(gradients)


def _frozen_tensor(self: Hooks, array: Array) -> Variable:
    return array.detach()


def _frozen_parameter(self: Hooks, array: Array) -> Variable:
    return torch.nn.Parameter(array, requires_grad=False)


def _accelerators() -> list[str]:
    """The devices of CUDA, MPS, XPU or a plug-in that has been imported."""
    if not hasattr(torch, "accelerator"):  # before 2.6
        return [f"cuda:{n}" for n in range(torch.cuda.device_count())]
    count = torch.accelerator.device_count() if torch.accelerator.is_available() else 0
    return [f"{torch.accelerator.current_accelerator().type}:{n}" for n in range(count)]
