"""Compiled and stateless functions."""

import functools
import inspect

from flax import nnx, traverse_util

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Procedure, Variable

from .variables import Variables

# Each transformation has a second implementation, which takes its arguments for trees.
_HAS_TREE_MODE = (
    hasattr(nnx, "while_loop") and "graph" in inspect.signature(nnx.while_loop).parameters
)


def differentiated(procedure: Procedure, *arguments: Opaque, **mode: bool) -> Array:
    def total(*inner: Opaque) -> tuple[Array, Array]:
        result = procedure(*inner)
        return result.sum(), result

    positions = tuple(range(len(arguments)))
    return nnx.grad(total, argnums=positions, has_aux=True, **mode)(*arguments)[1]


def negated(procedure: Procedure) -> Procedure:
    """For the branch that is not taken, which has to change the same variables."""
    return lambda *arguments: procedure(*arguments[:-1], -arguments[-1])


def scanned(
    procedure: Procedure, variables: list[Variable], array: Array, count: int, **mode: bool
) -> Array:
    def turn(carry: Opaque) -> Opaque:
        return carry[0], procedure(*carry[0], carry[1])

    scan = nnx.scan(turn, length=count, in_axes=(nnx.Carry,), out_axes=nnx.Carry, **mode)
    return scan((variables, array))[1]


def counted(
    procedure: Procedure, variables: list[Variable], array: Array, count: int, **mode: bool
) -> Array:
    def turn(_: Array, carry: Opaque) -> Opaque:
        return carry[0], procedure(*carry[0], carry[1])

    return nnx.fori_loop(0, count, turn, (variables, array), **mode)[1]


def repeated(
    procedure: Procedure, variables: list[Variable], array: Array, count: int, **mode: bool
) -> Array:
    def turn(carry: Opaque) -> Opaque:
        return carry[0], procedure(*carry[0], carry[1]), carry[2] + 1

    return nnx.while_loop(lambda carry: carry[2] < count, turn, (variables, array, 0), **mode)[1]


def nested(mapping: dict[str, Array]) -> Opaque:
    return traverse_util.unflatten_dict(mapping, sep=".")


def by_name(state: Opaque) -> dict[str, Array]:
    return {".".join(map(str, path)): v[...] for path, v in nnx.to_flat_state(state)}


def paths(names: list[str]) -> list[tuple[str, ...]]:
    return [tuple(name.split(".")) for name in names]


class Compiling(Variables):
    @since("1.1")
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return functools.partial(nnx.jit(procedure), *variables)

    @since("1.1")
    def jit(self, procedure: Procedure) -> Opaque:
        return nnx.jit(procedure)

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)

    @since("1.1")
    def transform__grad(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return differentiated(procedure, *variables, array)

    @since("1.1")
    def transform__vmap(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return nnx.vmap(procedure)(*variables, array)

    @since("1.1")
    def transform__remat(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return differentiated(nnx.remat(procedure), *variables, array)

    @since("1.1")
    def transform__cond(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return nnx.cond(True, procedure, negated(procedure), *variables, array)

    @since("1.1")
    def transform__switch(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return nnx.switch(1, [negated(procedure), procedure], *variables, array)

    @since("1.1")
    def loop__scan(
        self, procedure: Procedure, variables: list[Variable], array: Array, count: int
    ) -> Array:
        return scanned(procedure, variables, array, count)

    @since("1.1")
    def loop__fori(
        self, procedure: Procedure, variables: list[Variable], array: Array, count: int
    ) -> Array:
        return counted(procedure, variables, array, count)

    @since("1.1")
    def loop__while(
        self, procedure: Procedure, variables: list[Variable], array: Array, count: int
    ) -> Array:
        return repeated(procedure, variables, array, count)

    if _HAS_TREE_MODE:

        @since("1.1")
        def compile__donating(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            jitted = nnx.jit(procedure, donate_argnums=range(len(variables)), graph=False)
            return functools.partial(jitted, *variables)

        @since("1.1")
        def compile__jit_partial(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            return nnx.jit_partial(procedure, *variables, graph_updates=False)

        @since("1.1")
        def jit__no_graph_updates(self, procedure: Procedure) -> Opaque:
            return nnx.jit(procedure, graph_updates=False)

        @since("1.1")
        def transform__tree_grad(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            remat = nnx.remat(procedure, graph=False)
            return differentiated(remat, *variables, array, graph=False)

        @since("1.1")
        def transform__tree_vmap(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return nnx.vmap(procedure, graph=False)(*variables, array)

        @since("1.1")
        def transform__tree_cond(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return nnx.cond(False, negated(procedure), procedure, *variables, array, graph=False)

        @since("1.1")
        def loop__tree_scan(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            return scanned(procedure, variables, array, count, graph=False)

        @since("1.1")
        def loop__tree_while(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            return repeated(procedure, variables, array, count, graph=False)

    if hasattr(nnx, "cached_partial"):

        @since("1.1")
        def compile__cached_partial(
            self, procedure: Procedure, variables: list[Variable]
        ) -> Opaque:
            jitted = nnx.jit(lambda held, *arrays: procedure(*held, *arrays))
            return nnx.cached_partial(jitted, nnx.List(variables))

    @since("1.1")
    def call_stateless__update(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        graph, parameters, rest = nnx.split(module, nnx.Param, ...)
        merged = nnx.merge(graph, rest, parameters, copy=True)
        nnx.update(merged, nested(mapping))
        return [procedure(merged, *arrays), by_name(nnx.state(merged))]

    @since("1.1")
    def call_stateless__merge(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        merged = nnx.merge(nnx.graphdef(module), nested(mapping))
        return [procedure(merged, *arrays), by_name(nnx.split(merged)[1])]

    @since("1.1")
    def split__split(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        filters = [nnx.filterlib.PathIn(*paths(names)) for names in groups]
        return [by_name(state) for state in nnx.split(module, *filters, ...)[1:]]

    @since("1.1")
    def split__state(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        filters = [[nnx.All(*map(nnx.PathContains, path)) for path in paths(g)] for g in groups]
        return [by_name(state) for state in nnx.state(module, *filters, True)]

    @since("1.1")
    def split__split_state(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        filters = [nnx.filterlib.PathIn(*paths(names)) for names in groups]
        states = nnx.split_state(nnx.state(module), *filters, nnx.Not(nnx.Any(*filters)))
        return [by_name(state) for state in states]

    @since("1.1")
    def split__pop(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        filters = [nnx.filterlib.PathIn(*paths(names)) for names in groups]
        states = nnx.pop(rest := nnx.clone(module), *filters, None)[:-1]
        return [by_name(state) for state in (*states, nnx.state(rest))]
