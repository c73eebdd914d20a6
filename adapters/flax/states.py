"""What the functions of a state make of one model that has members of every kind."""

import functools

import flax
import jax
import numpy as np
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque, Variable

from .listings import Place, attributes, descendants, named
from .options import plain
from .trees import Net
from .variables import RELEASE, Variables


def assorted(v: Variable, is_tied: bool = True) -> Module:
    """Each variable has a value of its own, and no names are in their order."""
    values = (np.array(v[...]) + n for n in range(100))

    def layer() -> Module:
        return Net(w=nnx.Param(next(values)), mean=nnx.BatchStat(next(values)))

    net = Net(
        rows=nnx.List([layer() for _ in range(11)]),
        by_name=nnx.Dict(z=layer(), a=nnx.Dict(inner=layer()), empty=Net()),
        _private=layer(),
        adapter=nnx.LoRAParam(next(values)),
    )
    if is_tied:
        net.tied, net.twice = net.rows[2].w, net.by_name.z
        net.plain = nnx.data({"b": [nnx.Cache(next(values))], "a": (nnx.Param(next(values)),)})
    return net


def by_path(places: Opaque) -> dict[str, Opaque]:
    return {path: values.tolist() for path, values in named(places).items()}


def listed(net: Module, *filters: Opaque) -> dict[str, Opaque]:
    return by_path(nnx.to_flat_state(nnx.state(net, *filters)))


class States(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def both_ways__paths_of_a_mapped_state(self, v: Variable) -> list[Opaque]:
            places: list[Place] = []
            nnx.map_state(lambda *place: places.append(place), nnx.state(net := assorted(v)))
            return [by_path(places), listed(net)]

        @since("1.1")
        def both_ways__paths_of_children(self, v: Variable) -> list[Opaque]:
            net = assorted(v, is_tied=False)
            ways = (
                nnx.graphlib.iter_module_children,
                functools.partial(nnx.iter_children, graph=False),
            )
            return [[by_path(attributes(descendants(way, net))) for way in ways], [listed(net)] * 2]

        @since("1.1")
        def both_ways__values_of_a_state(self, v: Variable) -> list[Opaque]:
            state = nnx.state(assorted(v))
            backwards = nnx.to_flat_state(state)[::-1]
            ordered = [
                nnx.as_pure(state),
                nnx.to_flat_state(nnx.from_flat_state(backwards)).leaves,
                nnx.FlatState.merge(list(backwards)).leaves,
            ]
            saved = flax.serialization.to_state_dict(nnx.to_pure_dict(state))
            found = [*map(plain, ordered), sorted(plain(saved))]
            return [found, [*[plain(state)] * len(ordered), sorted(plain(state))]]

        @since("1.1")
        def both_ways__parameters_and_the_rest(self, v: Variable) -> list[Opaque]:
            net = assorted(v)
            rest = nnx.statelib.diff(nnx.state(net), nnx.state(nnx.clone(net), nnx.Param))
            found = [plain(nnx.unpack(net, nnx.Param, ...)[0]), plain(rest)]
            return [found, [plain(part) for part in nnx.state(net, nnx.Param, ...)]]

        @since("1.1")
        def both_ways__paths_of_gradients(self, v: Variable) -> list[Opaque]:
            # By default, a gradient has an entry for each parameter.
            gradients = nnx.eval_shape(nnx.grad(lambda _: 0.0), net := assorted(v))
            states = (gradients, nnx.state(net, nnx.Param))
            return [[repr(path) for path in nnx.to_flat_state(state).paths] for state in states]

        @since("1.1")
        def both_ways__structure_alone(self, v: Variable) -> list[Opaque]:
            net, modes = Net(w=v), (True, False)
            alone = [repr(nnx.graphdef(net, graph=graph)) for graph in modes]
            return [alone, [repr(nnx.split(net, graph=graph)[0]) for graph in modes]]

        @since("1.1")
        def both_ways__paths_of_a_triple_tie(self, v: Variable) -> list[Opaque]:
            groups = nnx.find_duplicates(Net(a=v, b=v, c=v, d=v.copy()))
            return [[sorted(name for (name,) in paths) for paths in groups], [["a", "b", "c"]]]

        @since("1.1")
        def both_ways__class_of_a_state(self, v: Variable) -> list[Opaque]:
            class Weights(nnx.State):  # type: ignore[misc]
                pass

            merged = nnx.merge_state({"a": v}, {"b": v.copy()}, cls=Weights)
            states = [merged, jax.tree.map(lambda x: x, merged), nnx.merge_state({}, cls=Weights)]
            return [[type(state).__name__ for state in states], ["Weights"] * len(states)]

        @since("1.1")
        def both_ways__rest_after_a_partial_load(self, v: Variable) -> list[Opaque]:
            new = np.array(v[...]) - 1
            part = {"rows": {10: {"w": new}}, "by_name": {"a": {"inner": {"mean": new}}}}
            net = assorted(v, is_tied=False)
            expected = listed(net) | dict.fromkeys(
                ("rows.10.w", "by_name.a.inner.mean"), new.tolist()
            )
            replaced = nnx.state(nnx.clone(net))
            nnx.replace_by_pure_dict(replaced, part)
            merged = nnx.merge_state(nnx.state(net), jax.tree.map(nnx.Param, part))
            found = [by_path(nnx.to_flat_state(state)) for state in (replaced, merged)]
            nnx.update(net, part)
            return [[*found, listed(net)], [expected] * 3]
