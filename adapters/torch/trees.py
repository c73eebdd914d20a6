"""Nested modules: building, editing, listing, copying and loading them."""

import copy
import pickle

import torch
from torch.nn.modules.lazy import LazyModuleMixin

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import CAN_SWAP, Variables, as_numpy, future


class Net(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, members: dict[str, Opaque]) -> None:
        super().__init__()
        for name, member in members.items():
            setattr(self, name, member)


class Deferring(LazyModuleMixin, Net):  # type: ignore[misc]
    """Until its first call, a lazy module saves and loads by code of its own."""


class Trees(Variables):
    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        return Net(members)

    @since("1.1")
    def branch__with_gaps(self, members: dict[str, Opaque]) -> Module:
        """Empty places come first, as for a missing bias, and each member replaces a None."""
        module = Net(dict.fromkeys(members))
        module.register_parameter("no_parameter", None)
        module.register_buffer("no_buffer", None)
        module.register_module("no_module", None)
        for name, member in members.items():
            setattr(module, name, member)
        return module

    @since("1.1")
    def branch__lazy(self, members: dict[str, Opaque]) -> Module:
        return Deferring(members)

    @since("1.1")
    def set_member(self, module: Module, name: str, member: Opaque) -> None:
        setattr(module, name, member)

    @since("1.1")
    def set_member__register(self, module: Module, name: str, member: Opaque) -> None:
        is_module = isinstance(member, torch.nn.Module)
        (module.add_module if is_module else module.register_parameter)(name, member)

    if hasattr(torch.nn.Module, "set_submodule"):

        @since("1.1")
        def set_member__submodule(self, module: Module, name: str, member: Opaque) -> None:
            if isinstance(member, torch.nn.Module):
                torch.nn.Sequential(module).set_submodule(f"0.{name}", member)
            else:
                setattr(module, name, member)

    @since("1.1")
    def delete_member(self, module: Module, name: str) -> None:
        delattr(module, name)

    @since("1.1")
    def delete_member__none(self, module: Module, name: str) -> None:
        setattr(module, name, None)

    @since("1.1")
    def add_buffer(self, module: Module, name: str, array: Array) -> None:
        module.register_buffer(name, array)

    @since("1.1")
    def add_transient(self, module: Module, name: str, array: Array) -> None:
        module.register_buffer(name, array, persistent=False)

    if hasattr(torch.nn, "Buffer"):

        @since("1.1")
        def add_buffer__attribute(self, module: Module, name: str, array: Array) -> None:
            setattr(module, name, torch.nn.Buffer(array))

        @since("1.1")
        def add_transient__attribute(self, module: Module, name: str, array: Array) -> None:
            setattr(module, name, torch.nn.Buffer(array, persistent=False))

    @since("1.1")
    def add_buffer__reassigned(self, module: Module, name: str, array: Array) -> None:
        module.register_buffer(name, None)
        setattr(module, name, array)

    @since("1.1")
    def add_transient__reassigned(self, module: Module, name: str, array: Array) -> None:
        module.register_buffer(name, None, persistent=False)
        setattr(module, name, array)

    @since("1.1")
    def set_trainable(self, module: Module, flag: bool) -> None:
        module.requires_grad_(flag)

    @since("1.1")
    def set_training__train(self, module: Module, flag: bool) -> None:
        module.train(flag)

    @since("1.1")
    def set_training__eval(self, module: Module, flag: bool) -> None:
        (module.train if flag else module.eval)()

    @since("1.1")
    def set_training__apply(self, module: Module, flag: bool) -> None:
        module.apply(lambda each: setattr(each, "training", flag))

    @since("1.1")
    def is_training(self, module: Module) -> bool:
        return module.training

    @since("1.1")
    def clone_module__deepcopy(self, module: Module) -> Module:
        return copy.deepcopy(module)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def clone_module__pickle(self, module: Module) -> Module:
        return pickle.loads(pickle.dumps(module))

    @since("1.1")
    def load_from(self, module: Module, source: Module) -> None:
        module.load_state_dict(source.state_dict())

    @since("1.1")
    def load_from__assign(self, module: Module, source: Module) -> None:
        module.load_state_dict(dict(source.state_dict()), assign=True)  # with no versions

    if CAN_SWAP:

        @since("1.1")
        @only(devices=("cpu", "cuda"))
        def load_from__swap(self, module: Module, source: Module) -> None:
            with future(torch.__future__.set_swap_module_params_on_conversion):
                module.load_state_dict(source.state_dict())

        @since("1.1")
        @only(devices=("cpu", "cuda"))
        def load_from__swap_assign(self, module: Module, source: Module) -> None:
            with future(torch.__future__.set_swap_module_params_on_conversion):
                module.load_state_dict(source.state_dict(), assign=True)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def load_from__in_place(self, module: Module, source: Module) -> None:
        """The entries of a state share the variables' memory, as hand-written averages assume."""
        entries = source.state_dict()
        for name, entry in module.state_dict().items():
            entry.copy_(entries[name])

    @since("1.1")
    def load_from__distributed(self, module: Module, source: Module) -> None:
        from torch.distributed.checkpoint import state_dict

        state_dict.set_model_state_dict(module, state_dict.get_model_state_dict(source))

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return [as_numpy(self.to_plain(v)) for v in (*module.parameters(), *module.buffers())]

    @since("1.1")
    def list_all__by_module(self, module: Module) -> list[Values]:
        own = ((*m.parameters(recurse=False), *m.buffers(recurse=False)) for m in module.modules())
        return [as_numpy(self.to_plain(v)) for variables in own for v in variables]

    @since("1.1")
    def list_all__apply(self, module: Module) -> list[Values]:
        held: list[Variable] = []
        module.apply(lambda m: held.extend([*m.parameters(False), *m.buffers(False)]))
        return [as_numpy(self.to_plain(v)) for v in held]

    @since("1.1")
    def list_all__duplicates(self, module: Module) -> list[Values]:
        parameters = module.named_parameters(remove_duplicate=False)
        return [
            as_numpy(self.to_plain(v))
            for _, v in (*parameters, *module.named_buffers(remove_duplicate=False))
        ]

    @since("1.1")
    def list_named(self, module: Module) -> dict[str, Values]:
        return {
            name: as_numpy(self.to_plain(v))
            for name, v in (*module.named_parameters(), *module.named_buffers())
        }

    @since("1.1")
    def list_named__lookup(self, module: Module) -> dict[str, Values]:
        found = {name: module.get_parameter(name) for name, _ in module.named_parameters()}
        found |= {name: module.get_buffer(name) for name, _ in module.named_buffers()}
        return {name: as_numpy(self.to_plain(v)) for name, v in found.items()}

    @since("1.1")
    def list_named__by_module(self, module: Module) -> dict[str, Values]:
        return {
            name: as_numpy(self.to_plain(v))
            for path, each in module.named_modules(remove_duplicate=False)
            for members in (each.named_parameters, each.named_buffers)
            for name, v in members(prefix=path, recurse=False)
        }

    @since("1.1")
    def list_named__by_child(self, module: Module) -> dict[str, Values]:
        found = [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]
        for path, child in module.named_children():
            found += [*child.named_parameters(prefix=path), *child.named_buffers(prefix=path)]
        return {name: as_numpy(self.to_plain(v)) for name, v in found}

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return [as_numpy(self.to_plain(p)) for p in module.parameters() if p.requires_grad]

    @since("1.1")
    def list_trainable__state(self, module: Module) -> list[Values]:
        kept = module.state_dict(keep_vars=True).values()
        return [as_numpy(self.to_plain(v)) for v in dict.fromkeys(kept) if v.requires_grad]

    @since("1.1")
    def list_non_trainable(self, module: Module) -> list[Values]:
        return [
            as_numpy(self.to_plain(v))
            for v in (*module.parameters(), *module.buffers())
            if not v.requires_grad
        ]

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        return [as_numpy(self.to_plain(v)) for v in module.state_dict().values()]

    @since("1.1")
    def list_saved__destination(self, module: Module) -> list[Values]:
        state: dict[str, Array] = {}
        module.state_dict(destination=state, prefix="model.", keep_vars=True)
        return [as_numpy(self.to_plain(v)) for v in state.values()]

    @since("1.1")
    def list_saved__variables(self, module: Module) -> list[Values]:
        kept = set(module.state_dict(keep_vars=True).values())
        held = (*module.parameters(), *module.buffers())
        return [as_numpy(self.to_plain(v)) for v in held if v in kept]
