"""Optimizers and their slots."""

import copy
import pickle

import torch
from torch import optim

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Function, Module, Opaque

from .rates import Rates
from .rules import Rules


def _grouped(module: Module) -> list[dict[str, Opaque]]:
    return [{"params": [parameter]} for parameter in module.parameters()]


def hand(module: Module, gradients: dict[str, Array]) -> None:
    for key, gradient in gradients.items():
        getattr(module, key).grad = gradient


class Optimizers(Rates, Rules):
    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        return optim.SGD(module.parameters(), rate, momentum)

    @since("1.1")
    def sgd__foreach(self, module: Module, rate: float, momentum: float) -> Opaque:
        return optim.SGD(module.parameters(), rate, momentum, foreach=True)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def sgd__fused(self, module: Module, rate: float, momentum: float) -> Opaque:
        return optim.SGD(module.parameters(), rate, momentum, fused=True)

    @since("1.1")
    def sgd__groups(self, module: Module, rate: float, momentum: float) -> Opaque:
        return optim.SGD(_grouped(module), rate, momentum)

    @since("1.1")
    def sgd__tensor_rate(self, module: Module, rate: float, momentum: float) -> Opaque:
        return optim.SGD(module.named_parameters(), torch.tensor(rate), momentum)

    @since("1.1")
    def sgd__group_options(self, module: Module, rate: float, momentum: float) -> Opaque:
        options = {"lr": rate, "momentum": momentum}
        return optim.SGD([{"params": p, **options} for p in module.parameters()], lr=1.0)

    @since("1.1")
    def adam(self, module: Module, rate: float) -> Opaque:
        return optim.Adam(module.parameters(), rate)

    @since("1.1")
    def adam__foreach(self, module: Module, rate: float) -> Opaque:
        return optim.Adam(module.parameters(), rate, foreach=True)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def adam__fused(self, module: Module, rate: float) -> Opaque:
        return optim.Adam(module.parameters(), rate, fused=True)

    @since("1.1")
    def adam__groups(self, module: Module, rate: float) -> Opaque:
        return optim.Adam(_grouped(module), rate)

    @since("1.1")
    def adam__without_decay(self, module: Module, rate: float) -> Opaque:
        return optim.AdamW(module.parameters(), rate, weight_decay=0.0)

    @since("1.1")
    def add_parameters(self, optimizer: Opaque, module: Module, rate: float) -> None:
        optimizer.add_param_group({"params": module.parameters(), "lr": rate})

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        optimizer.zero_grad()
        hand(module, self._plain_if_lossy(gradients))
        optimizer.step()

    @since("1.1")
    def apply_gradients__closure(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        optimizer.zero_grad()
        optimizer.step(lambda: hand(module, self._plain_if_lossy(gradients)))

    @since("1.1")
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        def closure() -> Array:
            optimizer.zero_grad()
            (loss := function(*[getattr(module, key) for key in keys]).sum()).backward()
            return loss

        optimizer.step(closure)

    @since("1.1")
    def minimize__without_closure(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        optimizer.zero_grad()
        function(*[getattr(module, key) for key in keys]).sum().backward()
        optimizer.step()

    if hasattr(torch.amp, "GradScaler"):  # since 2.3

        @since("1.1")
        @only(devices=("cpu",))
        def minimize__scaled(
            self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
        ) -> None:
            scaler = torch.amp.GradScaler("cpu")
            optimizer.zero_grad()
            scaler.scale(function(*[getattr(module, key) for key in keys]).sum()).backward()
            scaler.unscale_(optimizer)
            scaler.step(optimizer)
            scaler.update()

    @since("1.1")
    def accumulate(self, module: Module, rate: float, batches: list[dict[str, Array]]) -> None:
        optimizer = optim.SGD(module.parameters(), rate, foreach=True)
        for n in range(0, len(batches), 2):
            optimizer.zero_grad(set_to_none=False)
            for batch in batches[n : n + 2]:
                for key, gradient in batch.items():
                    getattr(module, key).backward(gradient / 2)
            optimizer.step()

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def accumulate__sparse(
        self, module: Module, rate: float, batches: list[dict[str, Array]]
    ) -> None:
        """As the gradients of a sparse embedding are."""
        sparse = [{key: array.to_sparse(1) for key, array in batch.items()} for batch in batches]
        self.accumulate(module, rate, sparse)

    @since("1.1")
    def accumulate__hook(
        self, module: Module, rate: float, batches: list[dict[str, Array]]
    ) -> None:
        optimizer = optim.SGD(_grouped(module), rate)
        optimizer.register_step_post_hook(lambda *_: optimizer.zero_grad())
        for count, batch in enumerate(batches, 1):
            for key, gradient in batch.items():
                getattr(module, key).backward(gradient / 2)
            if count % 2 == 0:
                optimizer.step()

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
        # A step breaks the graph on purpose, so `fullgraph` would refuse it.
        compiled = torch.compile(optimizer.step, backend="eager")

        def step(gradients: dict[str, Array]) -> None:
            hand(module, self._plain_if_lossy(gradients))
            compiled()

        return step

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        state = optimizer.state_dict()["state"]
        return [state[n][name] for n in sorted(state) for name in sorted(state[n])]

    @since("1.1")
    def save_optimizer__state_dict(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        return optimizer.state_dict()

    @since("1.1")
    def restore_optimizer__state_dict(
        self, optimizer: Opaque, module: Module, saved: Opaque
    ) -> None:
        optimizer.load_state_dict(saved)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def save_optimizer__file(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        torch.save(optimizer.state_dict(), f"{folder}/optimizer.pt")
        return f"{folder}/optimizer.pt"

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def restore_optimizer__file(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        optimizer.load_state_dict(torch.load(saved))

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def save_optimizer__by_name(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict

        return get_optimizer_state_dict(module, optimizer)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def restore_optimizer__by_name(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        from torch.distributed.checkpoint.state_dict import set_optimizer_state_dict

        set_optimizer_state_dict(module, optimizer, saved)

    @since("1.1")
    def clone_optimizer__deepcopy(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        return copy.deepcopy([optimizer, module])

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def clone_optimizer__pickle(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        return pickle.loads(pickle.dumps([optimizer, module]))

    @since("1.1")
    def clone_optimizer__state_dict(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        """The new one is made with the default options, and learns the others from the state."""
        lists = [group["params"] for group in optimizer.param_groups]
        lists, twin = copy.deepcopy([lists, module])
        successor = type(optimizer)([{"params": parameters} for parameters in lists])
        successor.load_state_dict(copy.deepcopy(optimizer.state_dict()))
        return [successor, twin]
