"""None, 0 and the like, which are values and do not mean that something is missing."""

import pickle

import jax
import optax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Variable

from .trees import Net
from .variables import RELEASE, Variables

EMPTY: dict[str, Opaque] = {"group": None, "depth": 0, "decays": False, "label": "", "axes": ()}
FULL = dict.fromkeys(EMPTY, "earlier")


def readings(variables: list[Variable]) -> list[Opaque]:
    """Each entry as it is read in each way, beside what it was set to."""
    found = [
        [
            repr([v.has_metadata(key), v.get_metadata(key, "default"), getattr(v, key, "default")])
            for key in EMPTY
        ]
        for v in variables
    ]
    return [found, [[repr([True, value, value]) for value in EMPTY.values()]] * len(found)]


class EmptyValues(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def both_ways__empty_entries_set(self, v: Variable) -> list[Opaque]:
            made = nnx.Param(v[...], **EMPTY)
            initialised = nnx.Param(nnx.with_metadata(lambda: v[...], **EMPTY)())
            edited = [nnx.Param(v[...], **FULL) for _ in range(6)]
            for key, value in EMPTY.items():
                edited[0].set_metadata(key, value)
            edited[1].set_metadata(**EMPTY)
            edited[2].set_metadata(EMPTY)
            nnx.set_metadata([edited[3]], **EMPTY)
            edited[4].copy_from(made)
            nnx.update(edited[5], made)
            return readings([made, initialised, v.replace(**FULL).replace(**EMPTY), *edited])

        @since("1.1")
        def both_ways__empty_entries_copied(self, v: Variable) -> list[Opaque]:
            net = Net(w=nnx.Param(v[...], **EMPTY))
            copies = [
                nnx.clone(net),
                pickle.loads(pickle.dumps(net)),
                jax.tree.map(lambda x: x, net),
                nnx.eval_shape(lambda: nnx.clone(net)),
                nnx.EMA(net, 0.5).params,
                nnx.Optimizer(net, optax.trace(0.5), wrt=nnx.Param).opt_state.trace,
            ]
            return readings([each.w for each in copies])

        @since("1.1")
        def both_ways__empty_values_written(self, v: Variable) -> list[Opaque]:
            found = []
            for value in EMPTY.values():
                written, updated = nnx.Cache(1), Net(w=nnx.Cache(1))
                written.set_value(value)
                nnx.update(updated, {"w": value})
                variables = [written, updated.w, v.replace(value), v.replace(value=value)]
                found.append([repr(each.get_value()) for each in variables])
            return [found, [[repr(value)] * 4 for value in EMPTY.values()]]

        @since("1.1")
        def both_ways__empty_attributes(self, v: Variable) -> list[Opaque]:
            net, edited = Net(**EMPTY), Net(**EMPTY)
            edited.set_attributes(**FULL)
            kept = [
                nnx.clone(net),
                pickle.loads(pickle.dumps(net)),
                jax.tree.map(lambda x: x, net),
                nnx.with_attributes(Net(**FULL), **EMPTY),
            ]
            found = [
                repr({key: getattr(each, key, "missing") for key in EMPTY})
                for each in (*kept, edited, nnx.with_attributes(net, **FULL))
            ]
            return [found, [repr(EMPTY)] * len(kept) + [repr(FULL)] * 2]

        @since("1.1")
        def both_ways__empty_values_in_a_state(self, v: Variable) -> list[Opaque]:
            state = nnx.State(EMPTY)
            states = [state, nnx.merge_state(FULL, state), nnx.filter_state(state, ...)]
            found = [repr({key: each[key] for key in EMPTY if key in each}) for each in states]
            return [found, [repr(EMPTY)] * len(states)]
