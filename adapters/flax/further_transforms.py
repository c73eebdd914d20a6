"""Transformations by their other spellings: staged, or with options."""

import functools

import jax
import jax.numpy as jnp
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .compiling import VALUES_ONLY
from .transforms import counted, on_a_list, repeated, weighted, weighted_with_result
from .variables import RELEASE, Variables


def by_keyword(procedure: Procedure) -> Procedure:
    return lambda array, *, held: procedure(*held, array)


def ahead_of_time(jitted: Opaque, *arguments: Opaque) -> Array:
    """Neither a look at the shapes nor the lowering may change a variable."""
    jitted.eval_shape(*arguments)
    jitted.trace(*arguments).lower()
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
    if RELEASE >= (0, 12, 7):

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

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def transform__returned(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            # What a transformation hands back is the very variable that it was given.
            held = nnx.jit(lambda given: given)(variables)
            held = nnx.grad(has_aux=True, argnums=1)(lambda given, x: (x, given))(held, 0.0)[1]
            held = nnx.vmap(lambda given: given)(held) if held else held
            for mode in ({}, VALUES_ONLY):
                held = nnx.fori_loop(0, 1, lambda _, given: given, held, **mode)
                held = nnx.while_loop(lambda _: False, lambda given: given, held, **mode)
                held = nnx.scan(
                    lambda given: given, length=1, in_axes=nnx.Carry, out_axes=nnx.Carry, **mode
                )(held)
            return procedure(*held, array)

        @since("1.1")
        def transform__nested_keywords(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            # These resolve their keywords to positions.
            inner = nnx.remat()(nnx.vmap(on_a_list(procedure)))
            loss = nnx.value_and_grad(argnums=1)(
                lambda held, weights: (weights * inner(array=array, held=held)).sum()
            )
            return loss(weights=array, held=variables)[1]

        @since("1.1")
        def transform__nested_keywords_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            mapped = nnx.vmap(**VALUES_ONLY)(by_keyword(procedure))
            inner = nnx.remat(**VALUES_ONLY)(lambda *, held: mapped(array, held=held))
            loss = nnx.grad(**VALUES_ONLY)(
                lambda weights, *, held: (weights * inner(held=held)).sum()
            )
            return loss(array, held=variables)

        @since("1.1")
        def transform__checkify_keywords(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return nnx.checkify(by_keyword(procedure))(array, held=variables)[1]

        @since("1.1")
        def transform__switch_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            branches = [lambda _, array: array, on_a_list(procedure)]
            switched = functools.partial(nnx.switch, 1, branches, **VALUES_ONLY)
            return nnx.checkify(switched, **VALUES_ONLY)(nnx.List(variables), array)[1]

        @since("1.1")
        def transform__linearised_with_aux(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            def forward(*primals: Opaque) -> tuple[Array, Array]:
                loss = weighted_with_result(procedure)
                return array, nnx.vjp(loss, array, *primals, has_aux=True, graph=False)[2]

            primals = (*variables, array)
            return nnx.jvp(forward, primals, nnx.clone(primals), has_aux=True, graph=False)[2]

        @since("1.1")
        def transform__custom_vjp_filtered(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            def inner(_: str, held: Opaque, array: Array) -> Array:
                return procedure(*held, array)

            function = nnx.custom_vjp(nondiff_argnums=(0, nnx.DiffState(1, nnx.BatchStat)))(inner)
            function.defvjp(lambda *arguments: (inner(*arguments), None), lambda *_: None)
            return function("static", nnx.List(variables), array)

        @since("1.1")
        def transform__jit_partial_lowered(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            jitted = nnx.jit_partial(
                on_a_list(procedure),
                nnx.List(variables),
                in_shardings=(array.sharding, None),
                donate_argnums=0,
                graph=False,
            )
            return ahead_of_time(jitted, array)

        @since("1.1")
        def transform__jit_method_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            class Net(nnx.List):  # type: ignore[misc]
                @nnx.jit(donate_argnums=0, static_argnames="function", **VALUES_ONLY)  # type: ignore[untyped-decorator]
                def __call__(self, array: Array, function: Procedure) -> Array:
                    return function(*self, array)

            return Net(variables)(array, function=procedure)

        @since("1.1")
        def transform__vmap_prefix(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            held = nnx.Dict(given=nnx.List(variables), count=nnx.Cache(jnp.zeros(())))
            axes = nnx.prefix(held, {nnx.PathContains("count"): None, ...: 1})
            mapped = nnx.vmap(in_axes=(axes, 1), out_axes=1, **VALUES_ONLY)
            return mapped(lambda held, column: procedure(*held.given, column))(held, array)

        @since("1.1")
        def transform__scan_with_constants(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            def turn(one: Array, held: Opaque, zero: Variable, row: Array) -> Array:
                return procedure(*held, row * one + zero)

            scan = nnx.scan(turn, in_axes=(None, 0, None, 0), out_axes=0)
            return scan(jnp.ones(()), nnx.List(variables), nnx.Cache(jnp.zeros(())), array)

        @since("1.1")
        def transform__refs(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            held = nnx.with_vars(nnx.List(variables), ref=True)
            result = nnx.jit(nnx.jit(on_a_list(procedure), **VALUES_ONLY))(held, array)
            nnx.update(variables, nnx.state(nnx.with_vars(held, ref=False)))
            return result

        @since("1.1")
        def transform__hijax(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            held = nnx.with_vars(variables, hijax=True)
            result = jax.jit(procedure)(*held, array)
            nnx.update(variables, nnx.state(nnx.with_vars(held, hijax=False)))
            return result

        @since("1.1")
        def transform__unpacked(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            def step(state: Opaque) -> Opaque:
                held = nnx.merge(state, copy=True)
                return procedure(*held, array), nnx.unpack(held)

            result, state = jax.jit(step)(nnx.unpack(nnx.List(variables)))
            nnx.update(variables, state)
            return result

        @since("1.1")
        def loop__scan_carry_last(
            self, procedure: Procedure, variables: list[Variable], array: Array, count: int
        ) -> Array:
            def turn(_: Array, carry: Opaque) -> Opaque:
                return carry[1], (carry[0], procedure(*carry[0], carry[1]))

            scan = nnx.scan(in_axes=(0, nnx.Carry), out_axes=(0, nnx.Carry), **VALUES_ONLY)
            return scan(turn)(jnp.arange(count), (nnx.List(variables), array))[1][1]
