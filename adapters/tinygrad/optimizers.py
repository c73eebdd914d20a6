"""Optimizers and their slots."""

import copy

from tinygrad import Tensor, TinyJit, helpers
from tinygrad.nn import optim, state

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Context, Function, Module, Opaque

from .variables import Variables


class Optimizers(Variables):
    if hasattr(Tensor, "train"):  # up to 0.13

        def _training(self) -> Context:
            return Tensor.train()

    else:

        def _training(self) -> Context:
            return helpers.Context(TRAINING=1)

    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        return optim.SGD(state.get_parameters(module), rate, momentum)

    @since("1.1")
    def adam(self, module: Module, rate: float) -> Opaque:
        return optim.Adam(state.get_parameters(module), rate)

    if hasattr(helpers, "FUSE_OPTIM"):

        @since("1.1")
        def sgd__fused(self, module: Module, rate: float, momentum: float) -> Opaque:
            return optim.SGD(state.get_parameters(module), rate, momentum, fused=True)

    @since("1.1")
    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        optimizer.lr.assign(Tensor([rate], device=optimizer.lr.device))

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        optimizer.zero_grad()
        for key, gradient in gradients.items():
            module[key].grad = gradient
        with self._training():
            optimizer.step()

    @since("1.1")
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        optimizer.zero_grad()
        function(*[module[key] for key in keys]).sum().backward()
        with self._training():
            optimizer.step()

    @since("1.1")
    def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
        step = TinyJit(lambda **gradients: self.apply_gradients(optimizer, module, gradients))
        return lambda gradients: step(**gradients)

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        arrays = state.get_state_dict(optimizer)
        return [array for name, array in arrays.items() if not name.startswith("params.")]

    @since("1.1")
    def save_optimizer(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        state.safe_save(state.get_state_dict(optimizer), f"{folder}/optimizer.safetensors")
        return f"{folder}/optimizer.safetensors"

    @since("1.1")
    def restore_optimizer(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        state.load_state_dict(optimizer, state.safe_load(saved), verbose=False)

    @since("1.1")
    def clone_optimizer__deepcopy(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        return copy.deepcopy([optimizer, module])
