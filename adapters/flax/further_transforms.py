"""Transformations by their other spellings: staged, or with options."""

import functools

import jax.numpy as jnp
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .compiling import VALUES_ONLY
from .transforms import counted, on_a_list, repeated, weighted
from .variables import Variables


def by_keyword(procedure: Procedure) -> Procedure:
    return lambda array, *, held: procedure(*held, array)


def ahead_of_time(jitted: Opaque, *arguments: Opaque) -> Array:
    """Neither a look at the shapes nor the lowering may change a variable."""
    jitted.eval_shape(*arguments)
    return jitted.lower(*arguments).compile()(*arguments)


def with_backward_pass(
    procedure: Procedure, variables: list[Variable], array: Array, **mode: bool
) -> Array:
    """Only under differentiation does a custom gradient call its forward rule."""
    function = nnx.custom_vjp(inner := on_a_list(procedure), **mode)
    function.defvjp(
        lambda *arguments: (inner(*arguments), None),
        # With graph updates, the rule is handed a gradient for the module, and has to give one.
        lambda _, gradients: (None if mode else gradients[0][0], None),
    )
    loss = weighted(function)
    return nnx.grad(loss, argnums=(0, 2), **mode)(array, nnx.List(variables), array)[0]


def with_outputs(
    procedure: Procedure, variables: list[Variable], array: Array, count: int, **mode: bool
) -> Array:
    """The default form, in which each turn takes a slice and gives one. They run backwards."""

    def turn(carry: Opaque, _: Array) -> Opaque:
        result = procedure(*carry[0], carry[1])
        return (carry[0], result), result

    return nnx.scan(turn, reverse=True, **mode)((variables, array), jnp.arange(count))[1][0]


class FurtherTransforms(Variables):
    if hasattr(nnx, "unpack"):

        @since("1.1")
        def transform__jit_keywords(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return nnx.jit()(by_keyword(procedure))(array, held=variables)

        @since("1.1")
        def transform__jit_keywords_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            jitted = nnx.jit(by_keyword(procedure), donate_argnames="held", **VALUES_ONLY)
            return jitted(array, held=variables)

        @since("1.1")
        def transform__jit_method(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            class Net(nnx.List):  # type: ignore[misc]
                @functools.partial(nnx.jit, static_argnums=1)
                def __call__(self, function: Procedure, array: Array) -> Array:
                    return function(*self, array)

            return Net(variables)(procedure, array)

        @since("1.1")
        def transform__jit_state_sharding(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            shardings = nnx.StateSharding({nnx.BatchStat: None, ...: array.sharding})
            jitted = nnx.jit(on_a_list(procedure), in_shardings=(shardings, None))
            return jitted(nnx.List(variables), array)

        @since("1.1")
        def transform__jit_lowered(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return ahead_of_time(nnx.jit(procedure), *variables, array)

        @since("1.1")
        def transform__jit_lowered_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return ahead_of_time(nnx.jit(procedure, **VALUES_ONLY), *variables, array)

        @since("1.1")
        def transform__jvp(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            primals = (*variables, array)
            return nnx.jvp(procedure, primals, nnx.clone(primals), **VALUES_ONLY)[0]

        @since("1.1")
        def transform__custom_vjp_backward(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return with_backward_pass(procedure, variables, array)

        @since("1.1")
        def transform__custom_vjp_backward_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return with_backward_pass(procedure, variables, array, **VALUES_ONLY)

        @since("1.1")
        def transform__cond_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            # The other branch changes nothing.
            return nnx.cond(
                True, procedure, lambda *given: given[-1], *variables, array, **VALUES_ONLY
            )

        @since("1.1")
        def transform__scan_columns_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return nnx.scan(procedure, in_axes=1, out_axes=1, **VALUES_ONLY)(*variables, array)

        @since("1.1")
        def transform__scan_state_columns(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            axes = nnx.StateAxes({nnx.BatchStat: None, nnx.Cache: nnx.Carry, ...: 1})
            scan = nnx.scan(on_a_list(procedure), in_axes=(axes, 1), out_axes=1)
            return scan(nnx.List(variables), array)

        @since("1.1")
        def transform__vmap_unmapped(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            mapped = nnx.vmap(procedure, in_axes=None, axis_size=1)
            return mapped(*variables, array)[0]

        @since("1.1")
        def loop__scan_outputs(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            return with_outputs(procedure, variables, array, count)

        @since("1.1")
        def loop__scan_outputs_values(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            return with_outputs(procedure, variables, array, count, **VALUES_ONLY)

        @since("1.1")
        def loop__scan_broadcast(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            axes = (None, nnx.Carry)
            scan = nnx.scan(
                on_a_list(procedure), length=count, in_axes=axes, out_axes=nnx.Carry, graph=False
            )
            return scan(variables, array)

        @since("1.1")
        def loop__fori_values(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            return counted(procedure, variables, array, count, **VALUES_ONLY)

        @since("1.1")
        def loop__while_values(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            return repeated(procedure, variables, array, count, **VALUES_ONLY)
