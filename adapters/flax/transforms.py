"""The other transformations that carry state."""

import inspect

import jax.numpy as jnp
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .compiling import HAS_TREE_MODE, VALUES_ONLY
from .variables import RELEASE, Variables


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

    return nnx.fori_loop(1, count + 1, turn, (variables, array), **mode)[1]


def repeated(
    procedure: Procedure, variables: list[Variable], array: Array, count: int, **mode: bool
) -> Array:
    def turn(carry: Opaque) -> Opaque:
        return carry[0], procedure(*carry[0], carry[1]), carry[2] + 1

    return nnx.while_loop(lambda carry: carry[2] < count, turn, (variables, array, 0), **mode)[1]


def weighted(procedure: Procedure) -> Procedure:
    """A loss whose gradient by its first argument is the procedure's result."""
    return lambda weights, *arguments: (weights * procedure(*arguments)).sum()


def weighted_with_result(procedure: Procedure) -> Procedure:
    def loss(weights: Array, *arguments: Opaque) -> tuple[Array, Array]:
        result = procedure(*arguments)
        return (weights * result).sum(), result

    return loss


def with_custom_gradient(procedure: Procedure, **mode: bool) -> Procedure:
    """Its backward rule is never called."""
    function = nnx.custom_vjp(procedure, **mode)
    function.defvjp(lambda *arguments: (procedure(*arguments), None), lambda *_: None)
    return function


def on_a_list(procedure: Procedure) -> Procedure:
    return lambda held, array: procedure(*held, array)


class Transforms(Variables):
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

    @since("1.1")
    def transform__grad_without_aux(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return nnx.grad(weighted(procedure))(array, *variables, array)

    @since("1.1")
    def transform__value_and_grad(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return nnx.value_and_grad(weighted(procedure))(array, *variables, array)[1]

    @since("1.1")
    def transform__value_and_grad_with_aux(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        function = nnx.value_and_grad(weighted_with_result(procedure), has_aux=True)
        return function(array, *variables, array)[0][1]

    @since("1.1")
    def transform__vmap_columns(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return nnx.vmap(in_axes=1, out_axes=1)(procedure)(*variables, array)

    @since("1.1")
    def transform__scan_columns(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return nnx.scan(in_axes=1, out_axes=1, reverse=True)(procedure)(*variables, array)

    if hasattr(nnx, "List"):

        @since("1.1")
        def transform__vmap_state_axes(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            axes = nnx.StateAxes({nnx.BatchStat: None, nnx.Variable: 1, ...: 0})
            mapped = nnx.vmap(on_a_list(procedure), in_axes=(axes, 1), out_axes=1)
            return mapped(nnx.List(variables), array)

        @since("1.1")
        def loop__scan_state_axes(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            axes = (nnx.StateAxes({nnx.BatchStat: 0, ...: nnx.Carry}), nnx.Carry)
            scan = nnx.scan(on_a_list(procedure), length=count, in_axes=axes, out_axes=nnx.Carry)
            return scan(nnx.List(variables), array)

        @since("1.1")
        def transform__custom_vjp(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return with_custom_gradient(on_a_list(procedure))(nnx.List(variables), array)

        @since("1.1")
        def transform__checkify(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return nnx.checkify(procedure)(*variables, array)[1]

    if HAS_TREE_MODE:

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
        def loop__tree_while(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            return repeated(procedure, variables, array, count, graph=False)

        @since("1.1")
        def transform__tree_checkify(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return nnx.checkify(procedure, graph=False)(*variables, array)[1]

    if HAS_TREE_MODE and "graph_updates" in inspect.signature(nnx.while_loop).parameters:

        @since("1.1")
        def transform__values_grad(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            remat = nnx.remat(procedure, **VALUES_ONLY)
            return nnx.grad(weighted(remat), **VALUES_ONLY)(array, *variables, array)

        @since("1.1")
        def transform__values_value_and_grad(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            function = nnx.value_and_grad(weighted(procedure), **VALUES_ONLY)
            return function(array, *variables, array)[1]

        @since("1.1")
        def transform__values_value_and_grad_with_aux(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            loss = weighted_with_result(procedure)
            function = nnx.value_and_grad(loss, has_aux=True, **VALUES_ONLY)
            return function(array, *variables, array)[0][1]

        @since("1.1")
        def transform__values_vjp(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            loss, backward = nnx.vjp(weighted(procedure), array, *variables, array, **VALUES_ONLY)
            return backward(jnp.ones_like(loss))[0]

        @since("1.1")
        def transform__values_custom_vjp(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            function = with_custom_gradient(on_a_list(procedure), **VALUES_ONLY)
            return function(variables, array)

        @since("1.1")
        def transform__values_vmap(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return nnx.vmap(procedure, in_axes=1, out_axes=1, **VALUES_ONLY)(*variables, array)

    if RELEASE >= (0, 12, 6):

        @since("1.1")
        def loop__tree_scan(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            return scanned(procedure, variables, array, count, graph=False)
