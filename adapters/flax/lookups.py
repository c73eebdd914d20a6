"""Finding a member again: in states, containers, views and captures."""

import collections
import copy
import dataclasses
from typing import NamedTuple

import jax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Variable

from .mistakes import pair
from .variables import RELEASE, Variables


class Unsorted(NamedTuple):
    wanted: Opaque
    other: Opaque


class Chooser(nnx.Module):  # type: ignore[misc]
    """It gives the member that its static attribute names."""

    def __init__(self, a: Variable, b: Variable) -> None:
        self.a, self.b, self.key = a, b, "b"

    def __call__(self) -> Variable:
        return self.chosen()

    def chosen(self) -> Variable:
        return getattr(self, self.key)[...]

    def set_view(self, **options: str) -> None:
        self.key = options["key"]

    def record(self) -> None:
        self.sow(nnx.Cache, "seen", self.b[...])
        self.sow(nnx.Intermediate, "seen", self.a[...])


def only_leaf(tree: Opaque) -> Array:
    (leaf,) = jax.tree.leaves(tree)
    return leaf


class Lookups(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def retrieve__unsorted_keys(self, a: Variable, b: Variable) -> Variable:
            tree: Opaque = collections.OrderedDict(z=Unsorted(a, b), a=b.copy())
            for graph in (True, False):
                structure, state = nnx.split(tree, graph=graph)
                tree = nnx.merge(structure, nnx.to_pure_dict(state))
            return next(iter(tree.values())).wanted

        @since("1.1")
        def retrieve__long_list_by_paths(self, a: Variable, b: Variable) -> Variable:
            # Flattening with paths and without them go in one order.
            net = nnx.Dict(z=nnx.List([*(b.copy() for _ in range(10)), a]), y=b)
            return jax.tree.flatten_with_path(net)[1].unflatten(jax.tree.leaves(net)).z[10]

        @since("1.1")
        def retrieve__long_list_from_parts(self, a: Variable, b: Variable) -> Variable:
            items = nnx.List([*(nnx.Cache(b[...]) for _ in range(10)), a, nnx.Cache(b[...])])
            graph, parameters, rest = nnx.split(items, nnx.Param, ...)
            return nnx.merge(graph, nnx.to_pure_dict(parameters), nnx.to_pure_dict(rest))[10]

        @since("1.1")
        def retrieve__keys_that_are_digits(self, a: Variable, b: Variable) -> Variable:
            state = nnx.state({"0": b.copy()})
            nnx.replace_by_pure_dict(state, {"0": a[...]})
            return state["0"]

        @since("1.1")
        def retrieve__unpacked_state_edited(self, a: Variable, b: Variable) -> Variable:
            state = nnx.unpack(pair(b, b.copy()))
            state["extra"] = state["b"]
            state.b = a
            del state["extra"]
            return nnx.merge(state).b

        @since("1.1")
        def retrieve__nested_state_edited(self, a: Variable, b: Variable) -> Variable:
            state = nnx.state(nnx.Dict(inner=nnx.Dict(w=b)))
            state.inner = nnx.state(pair(b, b.copy()))
            state.inner.a = a
            del state["inner"]["b"]
            return nnx.to_pure_dict(state)["inner"]["a"]

        @since("1.1")
        def retrieve__flat_state_filtered(self, a: Variable, b: Variable) -> Variable:
            flat = nnx.to_flat_state(nnx.state(nnx.Dict(cache=nnx.Cache(b[...]), w=a)))
            return nnx.FlatState.merge(flat.filter(nnx.Param).split(nnx.Param))[0][1]

        @since("1.1")
        def retrieve__update_of_plain_containers(self, a: Variable, b: Variable) -> Variable:
            net = nnx.Dict(plain=nnx.data({"w": b[...]}), items_=nnx.List([b[...], b[...]]))
            nnx.update(net, {"plain": {"w": a[...]}})
            nnx.update(net, {"items_": {1: net.plain["w"]}})
            return net.items_[1]

        @since("1.1")
        def retrieve__update_of_a_variable_from_parts(self, a: Variable, b: Variable) -> Variable:
            nnx.update(v := b.copy(), *nnx.split(a, nnx.BatchStat, ...)[1:])
            return v

        @since("1.1")
        def retrieve__update_of_a_bare_ref(self, a: Variable, b: Variable) -> Variable:
            nnx.update(nnx.Dict(w=(ref := jax.new_ref(b[...]))), {"w": a[...]})
            return ref

        @since("1.1")
        def retrieve__variable_of_a_tree(self, a: Variable, b: Variable) -> Variable:
            net = nnx.Dict(held=nnx.Cache({"w": b[...], "other": b[...]}))
            nnx.update(net, nnx.state(nnx.Dict(held=nnx.Cache({"w": a[...]}))))
            return only_leaf(nnx.as_pure(nnx.state(nnx.clone(net))))

        @since("1.1")
        def retrieve__number_declared_as_data(self, a: Variable, b: Variable) -> Variable:
            net = nnx.Dict(place=nnx.data(0), held=nnx.List([b, a]))
            graph, state = nnx.split(net)
            state["place"] += 1
            return net.held[nnx.merge(graph, state).place]

        @since("1.1")
        def retrieve__frozen_dataclass(self, a: Variable, b: Variable) -> Variable:
            @dataclasses.dataclass(frozen=True)
            class Frozen(nnx.Pytree):  # type: ignore[misc]
                w: Variable

            return only_leaf(Frozen(a))

        @since("1.1")
        def retrieve__dataclass_with_options(self, a: Variable, b: Variable) -> Variable:
            @nnx.dataclass(kw_only=True)
            class Declared(nnx.Module):  # type: ignore[misc]
                size: int = nnx.static(default=0, metadata={"unit": "rows"})
                held: Opaque = nnx.data(metadata={"unit": "none"})

            return only_leaf(Declared(held=[a]))

        @since("1.1")
        def retrieve__shallow_copy_of_a_module(self, a: Variable, b: Variable) -> Variable:
            twin = copy.copy(net := pair(b.copy(), b))
            twin.a[...] = a[...]
            twin.a = b
            return net.a

        @since("1.1")
        def retrieve__only_child(self, a: Variable, b: Variable) -> Variable:
            for graph in (True, False):
                ((_, child),) = nnx.iter_children(pair(0, nnx.Dict(w=a)), graph=graph)
            return child.w

        @since("1.1")
        def retrieve__view_with_any_keywords(self, a: Variable, b: Variable) -> Variable:
            view = nnx.view(net := Chooser(b.copy(), b), key="a")
            net.a[...] = a[...]  # A view shares the variables.
            return view()

        @since("1.1")
        def retrieve__captured_by_class(self, a: Variable, b: Variable) -> Variable:
            return only_leaf(nnx.capture(Chooser(a, b).record, nnx.Cache, nnx.Intermediate)()[2])

        @since("1.1")
        def retrieve__captured_method_output(self, a: Variable, b: Variable) -> Variable:
            (net := nnx.Dict(inner=Chooser(a, b))).inner.key = "a"
            run = nnx.capture(nnx.Intermediate, method_outputs=nnx.Intermediate)(
                lambda net: net.inner()
            )
            return only_leaf(run(net)[1]["inner"]["chosen"])

        @since("1.1")
        def retrieve__sown_after_a_capture(self, a: Variable, b: Variable) -> Variable:
            nnx.capture(net := Chooser(a, b), nnx.Cache, method_outputs=nnx.Cache)()
            net()  # Its methods record nothing any more.
            net.sow(nnx.Cache, "seen", a[...])
            return only_leaf(nnx.state(net, nnx.Cache))

        @since("1.1")
        def retrieve__captured_from_a_start(self, a: Variable, b: Variable) -> Variable:
            start = nnx.State({"shift": nnx.Perturbation(a - b)})
            run = nnx.capture(nnx.Intermediate, init=start)(
                lambda net: net.perturb("shift", b[...])
            )
            return run(nnx.Module())[0]
