"""What a module says that it holds."""

import functools
from collections.abc import Iterable, Iterator

import jax
import numpy as np
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values

from .variables import RELEASE, Variables

Place = tuple[Iterable[str | int], Opaque]


def leaves(tree: Opaque) -> list[Values]:
    return [np.array(unkeyed(array)) for array in jax.tree.leaves(tree)]


def unkeyed(array: Array) -> Array:
    """NumPy has no dtype for the key of a random stream."""
    is_key = jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key)
    return jax.random.key_data(array) if is_key else array


def named(places: Iterable[Place]) -> dict[str, Values]:
    """The variables among the nodes, by their paths."""
    found = ((path, v) for path, v in places if isinstance(v, nnx.Variable))
    return {".".join(map(str, path)): np.array(v[...]) for path, v in found}


def attributes(modules: Iterable[Place]) -> Iterator[Place]:
    return (((*path, name), x) for path, each in modules for name, x in vars(each).items())


def descendants(children: Opaque, module: Module, *path: str) -> Iterator[Place]:
    yield path, module
    for name, child in children(module):
        if isinstance(child, nnx.Module):
            yield from descendants(children, child, *path, name)


def members(node: Opaque, *path: str | int) -> Iterator[Place]:
    """As a user finds them: by slices, by keys and as attributes."""
    yield path, node
    items: Iterable[tuple[str | int, Opaque]]
    if isinstance(node, nnx.List | list):
        items = enumerate(node[:1] + node[:0:-1][::-1])
    elif isinstance(node, nnx.Dict | dict):
        items = node.items()
    else:
        items = vars(node).items() if isinstance(node, nnx.Module) else ()
    for key, item in items:
        yield from members(item, *path, key)


class Listings(Variables):
    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return leaves(nnx.state(module))

    @since("1.1")
    def list_all__iter_graph(self, module: Module) -> list[Values]:
        return leaves([v for _, v in nnx.iter_graph(module) if isinstance(v, nnx.Variable)])

    @since("1.1")
    def list_all__pytree(self, module: Module) -> list[Values]:
        return leaves(module)

    @since("1.1")
    def list_named(self, module: Module) -> dict[str, Values]:
        return {
            ".".join(map(str, path)): np.array(v[...])
            for path, v in nnx.to_flat_state(nnx.state(module))
        }

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return leaves(nnx.state(module, nnx.Param))

    @since("1.1")
    def list_non_trainable(self, module: Module) -> list[Values]:
        return leaves(nnx.state(module, nnx.Not(nnx.Param)))

    @since("1.1")
    def list_non_trainable__rest(self, module: Module) -> list[Values]:
        return leaves(nnx.split(module, nnx.Param, ...)[2])

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        return leaves(nnx.to_pure_dict(nnx.state(module)))

    @since("1.1")
    def list_named__iter_graph(self, module: Module) -> dict[str, Values]:
        return named(nnx.iter_graph(module))

    @since("1.1")
    def list_named__iter_modules(self, module: Module) -> dict[str, Values]:
        return named(attributes(module.iter_modules()))

    @since("1.1")
    def list_named__iter_children(self, module: Module) -> dict[str, Values]:
        return named(attributes(descendants(nnx.Module.iter_children, module)))

    @since("1.1")
    def list_named__key_paths(self, module: Module) -> dict[str, Values]:
        found = jax.tree.leaves_with_path(module, lambda x: isinstance(x, nnx.Variable))
        return named(
            ([jax.tree_util.keystr(path, simple=True, separator=".")], v) for path, v in found
        )

    @since("1.1")
    def list_non_trainable__difference(self, module: Module) -> list[Values]:
        return leaves(nnx.statelib.diff(nnx.state(module), nnx.state(nnx.clone(module), nnx.Param)))

    if hasattr(nnx, "find_duplicates"):

        @since("1.1")
        def list_all__with_duplicates(self, module: Module) -> list[Values]:
            further = [path for paths in nnx.find_duplicates(module) for path in paths[1:]]
            again = [functools.reduce(getattr, map(str, path), module) for path in further]
            return leaves([nnx.state([each]) for each in (module, *again)])

    if hasattr(nnx, "recursive_map"):

        @since("1.1")
        def list_named__recursive_map(self, module: Module) -> dict[str, Values]:
            places: list[Place] = []

            def visit(path: tuple[str | int, ...], node: Opaque) -> Opaque:
                places.append((path, node))
                return node

            nnx.recursive_map(visit, module)
            return named(places)

    if RELEASE >= (0, 12, 7):

        @since("1.1")
        def list_named__containers(self, module: Module) -> dict[str, Values]:
            return named(members(module))
