"""Reaching a module or an optimizer through a wrapper or a hook."""

import copy

import torch
from torch.nn.modules import module as registry
from torch.nn.modules.utils import consume_prefix_in_state_dict_if_present
from torch.optim.optimizer import register_optimizer_step_pre_hook

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque

from .optimizers import hand
from .variables import Variables


class Unlisted(torch.nn.Module):  # type: ignore[misc]
    """Saves and loads a module that is not its child, as extra state."""

    def __init__(self, module: Module) -> None:
        super().__init__()
        self.held = (module,)

    def get_extra_state(self) -> Opaque:
        return self.held[0].state_dict()

    def set_extra_state(self, state: Opaque) -> None:
        self.held[0].load_state_dict(state)


def compiled(module: Module) -> Module:
    return torch.compile(module, backend="eager")


def _rename(state: dict[str, Array], old: str, new: str) -> None:
    for key in list(state):
        state[new + key.removeprefix(old)] = state.pop(key)


def _forgive(module: Module, report: Opaque) -> None:
    report.missing_keys.clear()
    report.unexpected_keys.clear()


class Wrappers(Variables):
    @since("1.1")
    def set_member__compiled(self, module: Module, name: str, member: Opaque) -> None:
        setattr(compiled(module), name, member)

    @since("1.1")
    def delete_member__compiled(self, module: Module, name: str) -> None:
        delattr(compiled(module), name)

    @since("1.1")
    def set_training__compiled(self, module: Module, flag: bool) -> None:
        compiled(module).train(flag)

    @since("1.1")
    def is_training__compiled(self, module: Module) -> bool:
        return compiled(module).training

    @since("1.1")
    def add_buffer__hook(self, module: Module, name: str, array: Array) -> None:
        with registry.register_module_buffer_registration_hook(lambda *_: array):
            module.register_buffer(name, None)

    @since("1.1")
    def set_member__hook(self, module: Module, name: str, member: Opaque) -> None:
        if isinstance(member, torch.nn.Module):
            with registry.register_module_module_registration_hook(lambda *_: member):
                setattr(module, name, torch.nn.Module())
        else:
            with registry.register_module_parameter_registration_hook(lambda *_: member):
                setattr(module, name, torch.nn.Parameter())

    @since("1.1")
    def clone_module__compiled(self, module: Module) -> Module:
        (clone,) = copy.deepcopy(compiled(module)).children()
        return clone

    @since("1.1")
    def load_from__prefixed(self, module: Module, source: Module) -> None:
        """The prefix also occurs inside the names of a list's items."""
        state = torch.nn.Sequential(source).state_dict()
        consume_prefix_in_state_dict_if_present(state, "0.")
        module.load_state_dict(state)

    @since("1.1")
    def load_from__extra_state(self, module: Module, source: Module) -> None:
        saved, loaded = (torch.nn.Sequential(Unlisted(each)) for each in (source, module))
        loaded.load_state_dict(saved.state_dict())

    if hasattr(torch.nn.Module, "register_state_dict_post_hook"):  # since 2.5

        @since("1.1")
        def load_from__hooks(self, module: Module, source: Module) -> None:
            """Each side has its own name for the module, and a hook that translates it."""
            saved, loaded = torch.nn.ModuleDict(), torch.nn.ModuleDict()
            saved.register_state_dict_pre_hook(lambda net, *_: net.update({"old": source}))
            saved.register_state_dict_post_hook(lambda _, state, *__: _rename(state, "old", "file"))
            loaded.register_load_state_dict_pre_hook(
                lambda _, state, *__: _rename(state, "file", "new")
            )
            loaded.register_load_state_dict_pre_hook(lambda net, *_: net.update({"new": module}))
            copy.deepcopy(loaded).load_state_dict(saved.state_dict())  # Its hooks are its own.

    @since("1.1")
    def load_matching__hook(self, module: Module, source: Module) -> None:
        with module.register_load_state_dict_post_hook(_forgive):
            torch.nn.Sequential(module).load_state_dict(source.state_dict(prefix="0."))

    @since("1.1")
    def apply_gradients__hook(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        optimizer.zero_grad()
        with optimizer.register_step_pre_hook(
            lambda *_: hand(module, self._plain_if_lossy(gradients))
        ):
            optimizer.step()

    @since("1.1")
    def save_optimizer__hooks(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        """Each hook wraps the state once, and the one that is put first does so first."""
        with (
            optimizer.register_state_dict_post_hook(lambda _, state: {"outer": state}),
            optimizer.register_state_dict_post_hook(lambda _, state: {"inner": state}, True),
        ):
            return copy.deepcopy(optimizer.state_dict())

    @since("1.1")
    def restore_optimizer__hooks(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        with (
            optimizer.register_load_state_dict_pre_hook(lambda _, state: state["inner"]),
            optimizer.register_load_state_dict_pre_hook(lambda _, state: state["outer"], True),
        ):
            optimizer.load_state_dict(saved)

    @since("1.1")
    def apply_gradients__global_hook(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        """The hook gives the step its closure."""
        optimizer.zero_grad()
        keywords = {"closure": lambda: hand(module, self._plain_if_lossy(gradients))}
        with register_optimizer_step_pre_hook(lambda _, arguments, __: (arguments, keywords)):
            optimizer.step()
