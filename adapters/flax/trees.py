"""Nested modules: building, editing, listing, copying and loading them."""

import copy
import pickle
from typing import NamedTuple

import flax
import jax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .variables import RELEASE, Variables


class Net(nnx.Module):  # type: ignore[misc]
    deterministic = use_running_average = False  # These give it a mode, as Dropout has one.

    def __init__(self, **members: Opaque) -> None:
        for name, member in members.items():
            setattr(self, name, member)


def filled(module: Module, members: dict[str, Opaque]) -> Module:
    """A module that gets its mode and its members after it was made."""
    module.deterministic = module.use_running_average = False
    for name, member in members.items():
        setattr(module, name, member)
    return module


class Pair(NamedTuple):
    module: Module
    bias: Variable


class Wrapper(nnx.Module):  # type: ignore[misc]
    def __init__(self, wrapped: Variable) -> None:
        self.wrapped = wrapped


def wrapped(path: Opaque, node: Opaque) -> Opaque:
    return Wrapper(node.copy()) if isinstance(node, nnx.Variable) else node


def unwrapped(path: Opaque, node: Opaque) -> Opaque:
    return node.wrapped if isinstance(node, Wrapper) else node


def copied(path: Opaque, node: Opaque) -> Opaque:
    return node.copy() if isinstance(node, nnx.Variable) else node


class Trees(Variables):
    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        return Net(**members)

    @since("1.1")
    def branch__afterwards(self, members: dict[str, Opaque]) -> Module:
        return filled(nnx.Module(), members)

    if hasattr(nnx, "Pytree"):

        @since("1.1")
        def branch__no_pytree(self, members: dict[str, Opaque]) -> Module:
            class Graph(nnx.Module, pytree=False):  # type: ignore[misc, call-arg]
                pass

            return filled(Graph(), members)

    if hasattr(nnx, "dataclass"):

        @since("1.1")
        def branch__dataclass(self, members: dict[str, Opaque]) -> Module:
            # Declared as data, an attribute may hold None before it holds a variable.
            fields: dict[str, Opaque] = {name: nnx.data(default=None) for name in members}
            fields["__annotations__"] = dict.fromkeys(members, object)
            declared = nnx.dataclass(type("Declared", (nnx.Module,), fields), eq=False)
            return filled(type("Heir", (declared,), {})(), members)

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

        @since("1.1")
        def module_dict__pairs_and_keywords(self, items: dict[str, Opaque]) -> Opaque:
            pairs = list(items.items())
            return nnx.Dict(iter(pairs[:1]), **dict(pairs[1:]))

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
    def clone_module__tree_map(self, module: Module) -> Module:
        return jax.tree.map(lambda array: array, module)  # JAX's arrays are immutable.

    @since("1.1")
    def load_from(self, module: Module, source: Module) -> None:
        nnx.update(module, nnx.state(source))

    @since("1.1")
    def load_from__pure_dict(self, module: Module, source: Module) -> None:
        state = nnx.state(module)
        nnx.replace_by_pure_dict(state, nnx.to_pure_dict(nnx.state(source)))
        nnx.update(module, state)

    @since("1.1")
    def add_buffer__sow(self, module: Module, name: str, array: Array) -> None:
        module.sow("batch_stats", name, array, reduce_fn=lambda _, new: new)

    @since("1.1")
    def add_buffer__update(self, module: Module, name: str, array: Array) -> None:
        nnx.update(module, {name: nnx.Cache(array)})

    @since("1.1")
    def set_training__filtered(self, module: Module, flag: bool) -> None:
        modes = {"deterministic": not flag, "use_running_average": not flag}
        module.set_attributes(nnx.Dropout, nnx.Module, **modes)

    @since("1.1")
    def clone_module__pure_dict(self, module: Module) -> Module:
        graph, state = nnx.split(module)
        return nnx.merge(graph, nnx.to_pure_dict(state))

    if hasattr(nnx, "graphlib"):

        @since("1.1")
        def clone_module__flat(self, module: Module) -> Module:
            graph, state = nnx.graphlib.flatten(module)
            parts = state.split(nnx.Not(nnx.Param), ...)
            return nnx.graphlib.unflatten(graph, nnx.FlatState.merge(*parts), copy_variables=True)

    @since("1.1")
    def load_from__parts(self, module: Module, source: Module) -> None:
        nnx.update(module, nnx.state(module), *nnx.state(source, nnx.Param, ...))

    @since("1.1")
    def load_from__union(self, module: Module, source: Module) -> None:
        nnx.update(module, nnx.state(module) | nnx.state(source))

    @since("1.1")
    def load_from__methods(self, module: Module, source: Module) -> None:
        state = nnx.State.from_flat_path(nnx.state(module).flat_state())
        state.replace_by_pure_dict(nnx.state(source).to_pure_dict())
        nnx.update(module, nnx.State.merge(nnx.state(module), state.map(copied)))

    @since("1.1")
    def load_from__bytes(self, module: Module, source: Module) -> None:
        data = flax.serialization.to_bytes(nnx.to_pure_dict(nnx.state(source)))
        state = nnx.state(module)  # The file has the indices of lists as text.
        nnx.replace_by_pure_dict(state, jax.device_put(flax.serialization.msgpack_restore(data)))
        nnx.update(module, state)

    @since("1.1")
    def clone_module__in_a_tuple(self, module: Module) -> Module:
        # The fields are not in the order of their names.
        return nnx.clone(Pair(module, nnx.Param(0))).module

    @since("1.1")
    def load_from__functions(self, module: Module, source: Module) -> None:
        state = nnx.state(module)
        boxed = nnx.to_pure_dict(nnx.state(source), lambda v: [v[...]])
        nnx.replace_by_pure_dict(state, boxed, lambda v, box: v.replace(box[0]))
        nnx.update(module, nnx.merge_state(state))

    @since("1.1")
    def clone_module__replaced(self, module: Module) -> Module:
        graph, state = nnx.split(module)
        nnx.replace_by_pure_dict(state, nnx.to_pure_dict(state))
        return nnx.merge(graph, nnx.filter_state(state, nnx.Variable))

    @since("1.1")
    def load_from__after_deriving(self, module: Module, source: Module) -> None:
        state, own = nnx.state(source), nnx.state(module)
        # Each of these is a new state, whose end is nothing to the one that it came from.
        for derived in (
            nnx.merge_state(state, own),
            state | own,
            nnx.State(state.raw_mapping),
            nnx.filter_state(state, ...),
            nnx.split_state(state, ...),
            nnx.map_state(copied, state),
        ):
            derived.clear()
        nnx.update(module, state)

    @since("1.1")
    def load_from__reversed(self, module: Module, source: Module) -> None:
        # The order in which a state was filled is no part of it.
        backwards = nnx.from_flat_state(nnx.to_flat_state(nnx.state(source))[::-1])
        nnx.update(module, jax.tree.map(lambda _, new: new, nnx.state(module), backwards))

    if hasattr(nnx, "data"):

        @since("1.1")
        def set_member__data(self, module: Module, name: str, member: Opaque) -> None:
            setattr(module, name, nnx.data(member))

    if hasattr(nnx, "recursive_map"):

        @since("1.1")
        def clone_module__of_a_view(self, module: Module) -> Module:
            return nnx.clone(nnx.recursive_map(lambda _, node: node, module))

    if hasattr(nnx, "with_vars"):

        @since("1.1")
        def clone_module__map(self, module: Module) -> Module:
            return nnx.map(copied, module)

        @since("1.1")
        def clone_module__with_vars(self, module: Module) -> Module:
            with_refs = nnx.with_vars(module, ref=True, allow_duplicates=True)
            return nnx.with_vars(with_refs, ref=False, allow_duplicates=True)

    if RELEASE >= (0, 12, 7):

        @since("1.1")
        def clone_module__unpack(self, module: Module) -> Module:
            return nnx.merge(*nnx.unpack(module, nnx.Param, ...), copy=True)

    if hasattr(nnx, "EMA"):

        @since("1.1")
        def clone_module__average(self, module: Module) -> Module:
            return nnx.EMA(module, decay=0.5).apply_to(module)

        @since("1.1")
        def load_from__average(self, module: Module, source: Module) -> None:
            average = nnx.EMA(module, decay=0.0)  # It forgets all but the last update.
            average.update(source)
            nnx.update(module, average.params)

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def clone_module__unflatten(self, module: Module) -> Module:
            graph, state = nnx.split(module)
            backwards = nnx.from_flat_state(nnx.to_flat_state(state)[::-1])
            return nnx.graphlib.unflatten(graph, backwards, copy_variables=True)

        @since("1.1")
        def clone_module__surgery(self, module: Module) -> Module:
            # Each pass puts other nodes in the place of some, wherever those are held.
            return nnx.recursive_map(unwrapped, nnx.recursive_map(wrapped, module))

        @since("1.1")
        def clone_module__contexts(self, module: Module) -> Module:
            # As in a user's own transformation, a later argument refers to an earlier one.
            with nnx.split_context() as splitting:
                parts = [splitting.split(each, nnx.Param, ...) for each in (module, [module])]
            with nnx.merge_context() as merging:
                merged = [merging.merge(*each) for each in jax.tree.map(lambda x: x, parts)]
            return merged[1][0]
