"""What reaches a parameter in training: gradients, steps, and later calls of compiled code."""

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from flax.training.train_state import TrainState

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .compiling import VALUES_ONLY
from .lookups import Chooser, only_leaf
from .mistakes import pair, total
from .variables import RELEASE, Variables


def product(one: Module, other: Module) -> Array:
    """Its gradient for either module's `w` is the other's value."""
    return (one.w * other.w).sum()


def holding(*variables: Variable) -> list[Module]:
    return [nnx.Dict(w=v) for v in variables]


class Training(Variables):
    @since("1.1")
    def train_overwritten(
        self, module: Module, rate: float, batches: list[dict[str, Array]], keys: list[str]
    ) -> None:
        def collections(values: dict[str, Array]) -> Opaque:
            params = {key: x for key, x in values.items() if key not in keys}
            return {
                "params": params,
                "_overwrite_with_gradient": {key: values[key] for key in keys},
            }

        params = collections({key: v[...] for key, v in module.items()})
        state = TrainState.create(apply_fn=None, params=params, tx=optax.sgd(rate))
        for _ in batches:
            state = state.apply_gradients(grads=collections(batches[state.step]))
        nnx.update(module, *state.params.values())

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def retrieve__gradient_of_the_second(self, a: Variable, b: Variable) -> Variable:
            return nnx.grad(argnums=1)(product)(*holding(a, b))["w"]

        @since("1.1")
        def retrieve__gradients_in_the_order_asked(self, a: Variable, b: Variable) -> Variable:
            both = nnx.value_and_grad(argnums=(1, nnx.DiffState(0, nnx.Param)))(product)
            return both(*holding(a, b))[1][0]["w"]

        @since("1.1")
        def retrieve__gradient_with_aux(self, a: Variable, b: Variable) -> Variable:
            return nnx.grad(lambda *both: (product(*both), 0), has_aux=True)(*holding(b, a))[0]["w"]

        @since("1.1")
        def retrieve__value_and_gradient_with_aux(self, a: Variable, b: Variable) -> Variable:
            both = nnx.value_and_grad(lambda *both: (product(*both), 0), has_aux=True)
            return both(*holding(b, a))[1]["w"]

        @since("1.1")
        def retrieve__gradient_as_a_module(self, a: Variable, b: Variable) -> Variable:
            return nnx.grad(product, argnums=1, **VALUES_ONLY)(*holding(a, b)).w

        @since("1.1")
        def retrieve__value_and_gradient_as_a_module(self, a: Variable, b: Variable) -> Variable:
            return nnx.value_and_grad(product, argnums=1, **VALUES_ONLY)(*holding(a, b))[1].w

        @since("1.1")
        def retrieve__module_beside_gradients(self, a: Variable, b: Variable) -> Variable:
            gradient = nnx.grad(
                lambda net: (total(net.w), nnx.Dict(w=a.copy())), has_aux=True, **VALUES_ONLY
            )
            return gradient(*holding(b))[1].w

        @since("1.1")
        def retrieve__gradient_beside_integers(self, a: Variable, b: Variable) -> Variable:
            net = nnx.Dict(w=b, count=nnx.Param(jnp.zeros((), "int32")))
            return nnx.grad(allow_int=True)(product)(net, *holding(a))["w"]

        @since("1.1")
        def retrieve__gradient_past_a_default(self, a: Variable, b: Variable) -> Variable:
            default = nnx.Dict(w=a)

            def loss(net: Module, other: Module = default, factor: int = 2) -> Array:
                return product(net, other) * factor

            return nnx.grad(loss)(*holding(b), factor=1)["w"]

        @since("1.1")
        def retrieve__cotangent(self, a: Variable, b: Variable) -> Variable:
            _, backward = nnx.vjp(product, *holding(a, b), **VALUES_ONLY)
            return backward(1.0)[1].w

        @since("1.1")
        def retrieve__tangent(self, a: Variable, b: Variable) -> Variable:
            return nnx.jvp(lambda net: net.w[...], (*holding(b),), (*holding(a),), **VALUES_ONLY)[1]

        @since("1.1")
        def retrieve__custom_gradient(self, a: Variable, b: Variable) -> Variable:
            def backward(kept: Array, gradients: Opaque) -> Opaque:
                return (jax.tree.map(lambda _: kept, gradients[0][0]),)

            function = nnx.custom_vjp(lambda net: total(net.w))
            function.defvjp(lambda net: (total(net.w), a[...]), backward)
            return nnx.grad(function)(*holding(b))["w"]

        @since("1.1")
        def retrieve__step_with_a_module_of_gradients(self, a: Variable, b: Variable) -> Variable:
            net = nnx.Dict(w=b.copy(), mean=nnx.BatchStat(b[...]))
            gradients = jax.tree.map(lambda _: b - a, net)
            nnx.Optimizer(net, optax.sgd(1.0), wrt=nnx.Param).update(net, gradients)
            return net.w

        @since("1.1")
        def retrieve__step_of_a_replaced_member(self, a: Variable, b: Variable) -> Variable:
            optimizer = nnx.Optimizer(net := nnx.Dict(w=a.copy()), optax.sgd(1.0), wrt=nnx.Param)
            net.w = b.copy()
            optimizer.update(net, nnx.State({"w": nnx.Param(b - a)}))
            return net.w

        @since("1.1")
        def retrieve__slot_restored_into_an_abstract_optimizer(
            self, a: Variable, b: Variable
        ) -> Variable:
            def make(net: Module) -> Opaque:
                return nnx.Optimizer(net, optax.trace(0.5), wrt=nnx.Param)

            (trained := make(net := nnx.Dict(w=b.copy()))).update(net, *holding(a))
            nnx.update(abstract := nnx.eval_shape(make, net), nnx.to_pure_dict(nnx.state(trained)))
            return abstract.opt_state.trace["w"]

        @since("1.1")
        def retrieve__statistics_beside_an_average(self, a: Variable, b: Variable) -> Variable:
            average = nnx.EMA(net := nnx.Dict(w=b, mean=nnx.BatchStat(b[...])), 0.5, only=nnx.Param)
            net.mean[...] = a[...]
            average.update(net)
            return average.apply_to(net).mean

        @since("1.1")
        def retrieve__further_field_of_a_train_state(self, a: Variable, b: Variable) -> Variable:
            class WithStatistics(nnx.TrainState):  # type: ignore[misc]
                statistics: Opaque

            graph, params, old = nnx.split(
                nnx.Dict(w=b, mean=nnx.BatchStat(b[...])), nnx.Param, ...
            )
            state = WithStatistics.create(graph, params=params, tx=optax.sgd(1.0), statistics=old)
            state = state.apply_gradients(
                params, statistics=nnx.State({"mean": nnx.BatchStat(a[...])})
            )
            return state.apply("params", "statistics").get("mean")[0]

        @since("1.1")
        def retrieve__call_after_a_static_change(self, a: Variable, b: Variable) -> Variable:
            net = Chooser(a, b)
            calls = [nnx.jit(Chooser.chosen, graph=graph) for graph in (True, False)]
            for net.key in ("b", "a"):
                results = [call(net) for call in calls]
            return (results[0] + results[1]) / 2

        @since("1.1")
        def retrieve__call_after_a_change_of_metadata(self, a: Variable, b: Variable) -> Variable:
            call = nnx.jit(lambda net: only_leaf(nnx.state(net, "wanted")))
            call(net := pair(a.copy(), b.copy(tag="wanted")))
            net.b.del_metadata("tag")
            net.a.set_metadata(tag="wanted")
            return call(net)

        @since("1.1")
        def retrieve__static_change_under_jit(self, a: Variable, b: Variable) -> Variable:
            nnx.jit(lambda net: net.set_view(key="a"))(net := Chooser(a, b))
            return net()

        @since("1.1")
        def retrieve__member_replaced_under_transforms(self, a: Variable, b: Variable) -> Variable:
            def raised(net: Module) -> Array:
                net.w = nnx.Param(net.w[...] + 1)
                return total(net.w)

            def run(net: Module) -> Array:
                for transform in (nnx.remat, nnx.vmap, nnx.grad, nnx.value_and_grad, nnx.checkify):
                    transform(raised)(net)
                nnx.cond(True, raised, raised, net)
                nnx.switch(0, [raised, raised], net)
                return net.w - 7

            return nnx.jit(run)(*holding(a.copy()))

        @since("1.1")
        def retrieve__static_arguments(self, a: Variable, b: Variable) -> Variable:
            def pick(net: Module, key: str) -> Array:
                return net[key][...]

            array = nnx.remat(static_argnums=1)(pick)(pair(a, b), "a")
            array = nnx.jit(pick, static_argnames="key")(pair(array, b), key="a")
            return nnx.jit_partial(pick, pair(array, b), static_argnames="key", graph=False)(
                key="a"
            )

        @since("1.1")
        def retrieve__state_of_a_recurrent_cell(self, a: Variable, b: Variable) -> Variable:
            class Cell(nnx.Module):  # type: ignore[misc]
                num_feature_axes = 2

                def __call__(self, carry: Array, x: Array) -> tuple[Array, Array]:
                    self.last[...] = x
                    return carry, x

            (cell := Cell()).last = nnx.Cache(b[...])
            nnx.RNN(cell, time_major=True, reverse=True)(
                jnp.stack([a[...], b[...]]), initial_carry=0.0
            )
            return cell.last
