"""Options and defaults, each beside what it should bring about."""

import operator

import jax
import numpy as np
import optax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque, Variable

from .signatures import attention
from .trees import Net
from .variables import RELEASE, Variables


def plain(tree: Opaque) -> list[Opaque]:
    return [np.array(leaf).tolist() for leaf in jax.tree.leaves(tree)]


class Options(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def both_ways__defaults_of_variables(self, v: Variable) -> list[Opaque]:
            def settings() -> list[bool]:
                return [nnx.var_defaults().ref, nnx.var_defaults().hijax]

            before = settings()
            with nnx.var_defaults(ref=False, hijax=False):
                found = [nnx.var_defaults(ref=True, hijax=True)(settings)(), settings()]
                nnx.var_defaults(ref=True)  # With no block of its own, it lasts to the end of this.
                found.append([(made := nnx.Param(v[...])).ref, made.hijax])
            return [[*found, settings()], [[True, True], [False, False], [True, False], before]]

        @since("1.1")
        def both_ways__classes_by_name(self, v: Variable) -> list[Opaque]:
            made = nnx.variable_type_from_name("made", base=nnx.BatchStat, allow_register=True)
            for name in ("First", "Second"):
                kind = type(name, (nnx.Cache,), {})
                kind = nnx.register_variable_name("reused", kind, overwrite=True)
            found = [nnx.variable_type_from_name("reused"), made.__base__]
            names = [*(each.__name__ for each in found), nnx.variable_name_from_type(kind)]
            return [names, ["Second", "BatchStat", "reused"]]

        @since("1.1")
        def both_ways__modes_of_views(self, v: Variable) -> list[Opaque]:
            # A view changes the mode that it is given, in either direction, and no other.
            norm = nnx.BatchNorm(3, use_running_average=True, rngs=nnx.Rngs(0))
            net = Net(norm=norm, attention=attention(deterministic=True, decode=True))
            training = nnx.view(net, deterministic=False)
            found = [
                [each.norm.use_running_average, each.attention.deterministic, each.attention.decode]
                for each in (training, nnx.view(training, use_running_average=False), net)
            ]
            return [found, [[True, False, True], [False, False, True], [True, True, True]]]

        @since("1.1")
        def both_ways__sown_in_a_capture(self, v: Variable) -> list[Opaque]:
            class Narrower(nnx.Intermediate):  # type: ignore[misc]
                pass

            def record(net: Module) -> None:
                for value in (1, 2):
                    net.sow(nnx.Intermediate, "sum", value, operator.add, lambda: 10)

            captured = nnx.capture(record, Narrower, nnx.Intermediate)(Net())
            record(net := Net())
            return [[plain(each) for each in captured[1:]], [[], plain(net)]]

        @since("1.1")
        def both_ways__keywords_of_a_call(self, v: Variable) -> list[Opaque]:
            class Counter(nnx.Module):  # type: ignore[misc]
                def __init__(self) -> None:
                    self.count = nnx.Cache(0)

                def add(self, amount: int = 1) -> None:
                    self.count.set_value(self.count + amount)

            _, (_, state) = nnx.call(nnx.split(Counter())).add(amount=5)
            (counter := Counter()).add(amount=5)
            return [plain(state), plain(counter)]

        @since("1.1")
        def both_ways__first_step_of_a_train_state(self, v: Variable) -> list[Opaque]:
            graph, params = nnx.split(Net(w=v))
            state = nnx.TrainState.create(graph, params=params, tx=optax.identity(), step=7)
            return [int(state.step), 7]

        @since("1.1")
        def both_ways__updates_that_are_returned(self, v: Variable) -> list[Opaque]:
            net = Net(w=nnx.Param(v[...]))
            optimizer = nnx.ModelAndOptimizer(net, optax.sgd(0.5))
            return [plain(optimizer.update(nnx.state(nnx.clone(net)))), plain(-0.5 * v)]

        @since("1.1")
        def both_ways__metrics_of_a_matrix(self, v: Variable) -> list[Opaque]:
            metrics = nnx.MultiMetric(mean=nnx.metrics.Average(), spread=nnx.metrics.Welford())
            sharing = nnx.clone(metrics, variables=False)
            metrics.update(values=(x := np.array(v[...])))
            results = metrics.compute()
            found = plain([results["mean"], results["spread"].standard_deviation])
            metrics.reset()  # It writes to the variables, as a compiled function needs it to.
            return [[found, plain(sharing)], [plain([x.mean(), x.std()]), plain(metrics)]]

        @since("1.1")
        def both_ways__members_taken_out(self, v: Variable) -> list[Opaque]:
            popped, compiled = (Net(w=v.copy(), gone=nnx.Cache(v[...])) for _ in range(2))
            nnx.pop(popped, nnx.Cache)
            nnx.jit(lambda net: delattr(net, "gone"))(compiled)
            return [[hasattr(net, "gone") for net in (popped, compiled)], [False, False]]
