"""Nested modules: building, editing, listing, copying and loading them."""

import copy
import pickle

import jax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables, as_numpy


class Trees(Variables):
    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        module = nnx.Module()
        # Only a module that has these attributes has a mode, as Dropout and BatchNorm do.
        module.deterministic = module.use_running_average = False
        for name, member in members.items():
            setattr(module, name, member)
        return module

    if hasattr(nnx, "List"):

        @since("1.1")
        def module_list(self, items: list[Opaque]) -> Opaque:
            return nnx.List(items)

        @since("1.1")
        def variable_list(self, items: list[Variable]) -> Opaque:
            return nnx.List(items)

        @since("1.1")
        def module_dict(self, items: dict[str, Opaque]) -> Opaque:
            return nnx.Dict(items)

        @since("1.1")
        def variable_dict(self, items: dict[str, Variable]) -> Opaque:
            return nnx.Dict(items)

    if hasattr(nnx, "data"):

        @since("1.1")
        def variable_list__data(self, items: list[Variable]) -> Opaque:
            return nnx.data(list(items))

        @since("1.1")
        def variable_dict__data(self, items: dict[str, Variable]) -> Opaque:
            return nnx.data(dict(items))

    @since("1.1")
    def set_member(self, module: Module, name: str, member: Opaque) -> None:
        setattr(module, name, member)

    @since("1.1")
    def delete_member(self, module: Module, name: str) -> None:
        delattr(module, name)

    @since("1.1")
    def delete_member__pop(self, module: Module, name: str) -> None:
        nnx.pop(module, nnx.PathContains(name))

    @since("1.1")
    def add_buffer(self, module: Module, name: str, array: Array) -> None:
        setattr(module, name, nnx.BatchStat(array))

    @since("1.1")
    def set_training(self, module: Module, flag: bool) -> None:
        (module.train if flag else module.eval)()

    @since("1.1")
    def set_training__attributes(self, module: Module, flag: bool) -> None:
        module.set_attributes(deterministic=not flag, use_running_average=not flag)

    @since("1.1")
    def is_training(self, module: Module) -> bool:
        return not module.deterministic

    @since("1.1")
    def is_training__statistics(self, module: Module) -> bool:
        return not module.use_running_average

    @since("1.1")
    def clone_module__clone(self, module: Module) -> Module:
        return nnx.clone(module)

    @since("1.1")
    def clone_module__deepcopy(self, module: Module) -> Module:
        return copy.deepcopy(module)

    @since("1.1")
    def clone_module__pickle(self, module: Module) -> Module:
        return pickle.loads(pickle.dumps(module))

    @since("1.1")
    def clone_module__merge(self, module: Module) -> Module:
        return nnx.merge(*nnx.split(module, nnx.Param, ...), copy=True)

    @since("1.1")
    def load_from(self, module: Module, source: Module) -> None:
        nnx.update(module, nnx.state(source))

    @since("1.1")
    def load_from__pure_dict(self, module: Module, source: Module) -> None:
        state = nnx.state(module)
        nnx.replace_by_pure_dict(state, nnx.to_pure_dict(nnx.state(source)))
        nnx.update(module, state)

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return [as_numpy(array) for array in jax.tree.leaves(nnx.state(module))]

    @since("1.1")
    def list_all__iter_graph(self, module: Module) -> list[Values]:
        return [as_numpy(v[...]) for _, v in nnx.iter_graph(module) if isinstance(v, nnx.Variable)]

    @since("1.1")
    def list_all__pytree(self, module: Module) -> list[Values]:
        return [as_numpy(array) for array in jax.tree.leaves(module)]

    @since("1.1")
    def list_named(self, module: Module) -> dict[str, Values]:
        return {
            ".".join(map(str, path)): as_numpy(v[...])
            for path, v in nnx.to_flat_state(nnx.state(module))
        }

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return [as_numpy(array) for array in jax.tree.leaves(nnx.state(module, nnx.Param))]

    @since("1.1")
    def list_non_trainable(self, module: Module) -> list[Values]:
        return [as_numpy(array) for array in jax.tree.leaves(nnx.state(module, nnx.Not(nnx.Param)))]

    @since("1.1")
    def list_non_trainable__rest(self, module: Module) -> list[Values]:
        return [as_numpy(array) for array in jax.tree.leaves(nnx.split(module, nnx.Param, ...)[2])]

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        return [as_numpy(array) for array in jax.tree.leaves(nnx.to_pure_dict(nnx.state(module)))]
