"""Stateless calls, and filters of state."""

import jax
import jax.numpy as jnp
import optax
from flax import nnx, traverse_util

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Procedure, Variable

from .compiling import HAS_TREE_MODE
from .variables import RELEASE, Variables


def nested(mapping: dict[str, Array]) -> Opaque:
    return traverse_util.unflatten_dict(mapping, sep=".")


def by_name(state: Opaque) -> dict[str, Array]:
    return {".".join(map(str, path)): v[...] for path, v in nnx.to_flat_state(state)}


def paths(names: list[str]) -> list[tuple[str, ...]]:
    return [tuple(name.split(".")) for name in names]


def path_filters(groups: list[list[str]]) -> list[Opaque]:
    return [nnx.filterlib.PathIn(*paths(names)) for names in groups]


def in_classes(module: Module, groups: list[list[str]], classes: list[type]) -> Opaque:
    """A state in which each group's variables take its class, and the rest the last."""
    parts = nnx.state(module, *path_filters(groups), ...)
    classes = [*classes[: len(groups)], classes[-1]]
    return nnx.merge_state(
        *(
            nnx.map_state(lambda _, v, kind=kind: kind(v[...]), part)
            for kind, part in zip(classes, parts, strict=True)
        )
    )


def by_class(
    module: Module, groups: list[list[str]], classes: list[type], filters: list[type]
) -> Opaque:
    state = in_classes(module, groups, classes)
    return list(map(by_name, nnx.split_state(state, *filters[: len(groups)], ...)))


def half_square(net: Module) -> Array:
    """Its gradient for a variable is that variable's value."""
    return sum((leaf * leaf).sum() / 2 for leaf in jax.tree.leaves(net))


class Runner(nnx.Module):  # type: ignore[misc]
    """`nnx.call` calls a method. This one changes the structure too, as `sow` does."""

    def __init__(self, net: Module) -> None:
        self.net = net

    def __call__(self, procedure: Procedure, arrays: list[Array]) -> Opaque:
        self.calls = nnx.Intermediate(1)
        return procedure(self.net, *arrays)


def called(graph: Opaque, state: Opaque) -> dict[str, Array]:
    """The variables of a runner's module, from what a stateless call gives back."""
    return by_name(nnx.state(nnx.merge(graph, state).net))


def tagged(module: Module, groups: list[list[str]]) -> tuple[Module, list[str]]:
    """A copy in which each variable has the tag of its first group, and those tags."""
    twin, tags = nnx.clone(module), [f"group {n}" for n in range(len(groups))]
    for tag, each in zip(tags, path_filters(groups), strict=True):
        nnx.set_metadata(twin, only=nnx.All(each, nnx.Not(tags)), tag=tag)
    return twin, tags


class Stateless(Variables):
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
        filters = path_filters(groups)
        return [by_name(state) for state in nnx.split(module, *filters, ...)[1:]]

    @since("1.1")
    def split__state(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        filters = [[nnx.All(*map(nnx.PathContains, path)) for path in paths(g)] for g in groups]
        return [by_name(state) for state in nnx.state(module, *filters, True)]

    @since("1.1")
    def split__split_state(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        filters = path_filters(groups)
        states = nnx.split_state(nnx.state(module), *filters, nnx.Not(nnx.Any(*filters)))
        return [by_name(state) for state in states]

    @since("1.1")
    def split__pop(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        filters = path_filters(groups)
        states = nnx.pop(rest := nnx.clone(module), *filters, None)[:-1]
        return [by_name(state) for state in (*states, nnx.state(rest))]

    @since("1.1")
    def call_stateless__call(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        graph, state = nnx.split(Runner(module))
        # Filters that leave something over are refused.
        given = nnx.split_state(state.net, *path_filters([list(mapping)]))
        nnx.replace_by_pure_dict(given, nested(mapping))
        state.net = nnx.merge_state(state.net, given)
        result, after = nnx.call((graph, jax.tree.map(lambda leaf: leaf, state)))(procedure, arrays)
        return [result, called(*after)]

    @since("1.1")
    def call_stateless__apply(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        state = {"net": nested(mapping)}
        result, after = nnx.graphdef(Runner(module)).apply(state)(procedure, arrays)
        return [result, called(*after)]

    @since("1.1")
    def split__filter_state(
        self, module: Module, groups: list[list[str]]
    ) -> list[dict[str, Array]]:
        return list(map(by_name, nnx.filter_state(nnx.state(module), *path_filters(groups), ...)))

    @since("1.1")
    def split__methods(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        rest, parts = nnx.state(module), []
        for each in path_filters(groups):
            parts.append(rest.filter(each))
            rest = rest.split(each, ...)[1]
        return list(map(by_name, [*parts, rest]))

    @since("1.1")
    def split__difference(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        rest, parts = nnx.state(module), []
        for each in path_filters(groups):
            parts.append(nnx.filter_state(rest, nnx.All(nnx.Everything(), each)))
            rest -= parts[-1]
        return list(map(by_name, [*parts, rest]))

    @since("1.1")
    def split__flat(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        parts = nnx.to_flat_state(nnx.state(module)).filter(*path_filters(groups), ..., ...)
        return [by_name(nnx.from_flat_state(part)) for part in parts[:-1]]

    @since("1.1")
    def stack(self, modules: list[Module]) -> dict[str, Variable]:
        stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *map(nnx.state, modules))
        return {".".join(path): v for path, v in nnx.to_flat_state(stacked)}

    @since("1.1")
    def split__near_misses(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        nothing = [
            nnx.PathContains("inne"),
            nnx.filterlib.PathIn(("inner",)),
            None,
            nnx.Any(),
            "tag",
        ]
        filters = [(*nothing, each) for each in path_filters(groups)]
        return list(map(by_name, nnx.state(module, *filters, nnx.All())))

    @since("1.1")
    def split__mapping(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        rest, parts = nnx.state(module), []
        for group in groups:
            parts.append(part := nnx.State({}))
            for *outer, key in paths(group):
                source, target = rest, part
                for name in outer:
                    target.setdefault(name, nnx.State({}))
                    source, target = getattr(source, name), target[name]
                if key in source:
                    target[key] = source.pop(key)
        return list(map(by_name, [*parts, nnx.State({}) | rest | nnx.State({})]))

    @since("1.1")
    def split__gradients(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        filters = [*path_filters(groups), ...]
        own = [nnx.All(each, nnx.Not(filters[:n])) for n, each in enumerate(filters)]
        return [
            by_name(nnx.grad(half_square, argnums=nnx.DiffState(0, each))(module)) for each in own
        ]

    @since("1.1")
    def split__labels(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        def label(path: tuple[str, ...], _: Variable) -> int:
            return next((n for n, group in enumerate(groups) if path in paths(group)), len(groups))

        axes = nnx.StateAxes(nnx.map_state(label, nnx.state(module)))
        filters = {n: each for each, n in axes.items()}
        return [by_name(nnx.state(module, filters.get(n))) for n in range(len(groups) + 1)]

    if hasattr(nnx, "set_metadata"):

        @since("1.1")
        def split__tags(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
            twin, tags = tagged(module, groups)
            return list(map(by_name, nnx.state(twin, False, *tags, ...)[1:]))

    if HAS_TREE_MODE:

        @since("1.1")
        def call_stateless__tree(
            self,
            module: Module,
            mapping: dict[str, Array],
            procedure: Procedure,
            arrays: list[Array],
        ) -> list[Opaque]:
            merged = nnx.clone(module, graph=False)
            _, given = nnx.split(merged, *path_filters([list(mapping)]), graph=False)
            nnx.replace_by_pure_dict(given, nested(mapping))
            nnx.update(merged, given)
            return [procedure(merged, *arrays), by_name(nnx.state(merged, graph=False))]

        @since("1.1")
        def split__tree(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
            return list(
                map(by_name, nnx.split(module, *path_filters(groups), ..., graph=False)[1:])
            )

        @since("1.1")
        def split__substrings(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            filters = [
                [
                    nnx.All(*(nnx.PathContains(key[:4], exact=False) for key in path))
                    for path in paths(g)
                ]
                for g in groups
            ]
            return list(map(by_name, nnx.state(module, *filters, ...)))

        @since("1.1")
        def split__tree_walk(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            rebuilt = nnx.recursive_map(lambda _, node: node, module, graph=False)
            found = nnx.iter_graph(rebuilt, graph=False)
            state = nnx.from_flat_state((p, v) for p, v in found if isinstance(v, nnx.Variable))
            return list(map(by_name, nnx.split_state(state, *path_filters(groups), ...)))

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def split__subclasses(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            classes = [nnx.Perturbation, nnx.LoRAParam, nnx.BatchStat]
            return by_class(module, groups, classes, [nnx.Intermediate, nnx.Param])

        @since("1.1")
        def split__subclasses_of_state(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            classes = [nnx.RngCount, nnx.OptArray, nnx.metrics.MetricState]
            return by_class(module, groups, classes, [nnx.RngState, nnx.OptState])

        @since("1.1")
        def split__statistics_apart(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            classes = [nnx.BatchStat, nnx.Cache, nnx.Intermediate]
            return by_class(module, groups, classes, classes)

        @since("1.1")
        def split__collections(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            names = ["perturbations", "cache", "intermediates"]
            classes = [nnx.variable_type_from_name(name) for name in names]
            return by_class(module, groups, classes, [nnx.Perturbation, nnx.Cache])

        @since("1.1")
        def split__flat_mapping(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            parts = nnx.state(module, *path_filters(groups), ...)
            flat = (
                nnx.traversals.flatten_mapping(part, sep="/", keep_empty_nodes=True)
                for part in parts
            )
            return [
                by_name(nnx.State(nnx.traversals.unflatten_mapping(each, sep="/"))) for each in flat
            ]

        @since("1.1")
        def split__unpacked(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            parts = jax.tree.map_with_path(
                lambda _, x: x, nnx.unpack(module, *path_filters(groups), ...)
            )
            return [
                by_name(nnx.State({key: part[key] for key in part if key in part}))
                for part in parts
            ]

        @since("1.1")
        def call_stateless__train_state(
            self,
            module: Module,
            mapping: dict[str, Array],
            procedure: Procedure,
            arrays: list[Array],
        ) -> list[Opaque]:
            given = nnx.State({"net": nested(mapping)})
            state = nnx.TrainState.create(
                nnx.graphdef(Runner(module)), params=given, tx=optax.identity()
            )
            result, after = state.apply("params")(procedure, arrays)
            return [result, called(*after)]

        @since("1.1")
        def split__tags_of_slots(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            # A slot has the metadata of its variable. This rule's slots have its value too.
            twin, tags = tagged(module, groups)
            rule = optax.GradientTransformation(lambda params: params, None)
            slots = nnx.Optimizer(twin, rule, wrt=nnx.Variable).opt_state
            return list(map(by_name, nnx.split_state(slots, *tags, ...)))

        @since("1.1")
        def split__tags_of_averages(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            twin, tags = tagged(module, groups)
            return list(map(by_name, nnx.split_state(nnx.EMA(twin, 0.5).params, *tags, ...)))

        @since("1.1")
        def split__tags_of_gradients(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            twin, tags = tagged(module, groups)
            gradients = nnx.grad(half_square, argnums=nnx.DiffState(0, ...))(twin)
            return list(map(by_name, nnx.split_state(gradients, *tags, ...)))

        @since("1.1")
        def split__tags_after_a_step(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            twin, tags = tagged(module, groups)
            optimizer = nnx.Optimizer(twin, optax.set_to_zero(), wrt=nnx.Variable)
            optimizer.update(twin, nnx.state(module))  # These gradients have no tags.
            return list(map(by_name, nnx.state(twin, *tags, ...)))
