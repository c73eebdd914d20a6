"""Calls that Flax checks, each made rightly or with one mistake."""

import contextlib

import flax
import jax
import optax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .compiling import VALUES_ONLY
from .variables import RELEASE, Variables


def pair(a: Opaque, b: Opaque) -> Module:
    return nnx.Dict(a=a, b=b)


def total(*variables: Variable) -> Array:
    return sum(v[...].sum() for v in variables)


def traced(function: Opaque, *arguments: Opaque) -> None:
    """Tracing is enough to meet a transformation's checks, and compiles nothing."""
    jax.eval_shape(lambda: jax.tree.leaves(function(*nnx.clone(arguments))))


def inside_a_trace(action: Opaque, v: Opaque, is_captured: bool) -> None:
    outer = nnx.clone(v)
    jax.eval_shape(lambda: action(outer if is_captured else nnx.clone(v)) and None)


class Mistakes(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def guarded__split_leaves_a_rest(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.split(pair(a, b), nnx.PathContains("a") if is_mistaken else nnx.Param)

        @since("1.1")
        def guarded__split_state_leaves_a_rest(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.split_state(
                nnx.state(pair(a, b)), nnx.PathContains("a") if is_mistaken else nnx.Param
            )

        @since("1.1")
        def guarded__filter_after_everything(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.state(pair(a, b), ..., nnx.Param if is_mistaken else ...)

        @since("1.1")
        def guarded__pop_without_a_filter(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.pop(pair(a, b), *([] if is_mistaken else [nnx.Param]))

        @since("1.1")
        def guarded__merge_of_too_much(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            graph, state = nnx.split(pair(a, b))
            nnx.merge(graph, state, nnx.State({"c": a} if is_mistaken else {}))

        @since("1.1")
        def guarded__merge_of_other_graphs(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            first, _ = nnx.unpack(pair(a, b), nnx.PathContains("a"), ...)
            other = nnx.Dict(a=a, c=b) if is_mistaken else pair(a, b)
            nnx.merge(first, nnx.unpack(other, nnx.PathContains("a"), ...)[1])

        @since("1.1")
        def guarded__unknown_key(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.replace_by_pure_dict(nnx.state(pair(a, b)), {"c" if is_mistaken else "a": a[...]})

        @since("1.1")
        def guarded__variable_for_a_module(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.update(pair(a, nnx.Dict()), {"b": b if is_mistaken else {}})

        @since("1.1")
        def guarded__two_states_for_a_variable(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.update(a.copy(), b, a if is_mistaken else nnx.State({}))

        @since("1.1")
        def guarded__copy_from_another_class(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            (nnx.Variable if is_mistaken else type(a))(a[...]).copy_from(b)

        @since("1.1")
        def guarded__copy_from_a_subclass(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            a.copy().copy_from(nnx.LoRAParam(b[...]) if is_mistaken else b)

        @since("1.1")
        def guarded__arrays_without_variables(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.clone(pair(a, b), variables=not is_mistaken, arrays=True)

        @since("1.1")
        def guarded__ref_for_a_value(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.Param(jax.new_ref(a[...]) if is_mistaken else a[...])

        @since("1.1")
        def guarded__conflicting_ref(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.Param(nnx.with_metadata(lambda: a[...], ref=False)(), ref=is_mistaken)

        @since("1.1")
        def guarded__conflicting_hijax(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.Param(nnx.with_metadata(lambda: a[...], hijax=False)(), hijax=is_mistaken)

        @since("1.1")
        def guarded__conflicting_eager_sharding(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.Param(
                nnx.with_metadata(lambda: a[...], eager_sharding=False)(),
                eager_sharding=is_mistaken,
            )

        @since("1.1")
        def guarded__unknown_entry(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            a.get_metadata("absent" if is_mistaken else "ref")

        @since("1.1")
        def guarded__deletion_of_an_unknown_entry(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            a.copy(note=1).del_metadata("absent" if is_mistaken else "note")

        @since("1.1")
        def guarded__unknown_attribute(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            pair(a, b).set_attributes(**{"c" if is_mistaken else "a": b})

        @since("1.1")
        def guarded__unknown_attribute_of_a_copy(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.with_attributes(pair(a, b), **{"c" if is_mistaken else "a": b})

        @since("1.1")
        def guarded__unknown_mode(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.view(
                pair(a, nnx.Dropout(0.5)), **{"decode" if is_mistaken else "deterministic": True}
            )

        @since("1.1")
        def guarded__sowing_into_another_class(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            pair(nnx.Perturbation(()), b).sow(
                nnx.Intermediate if is_mistaken else nnx.Perturbation, "a", a[...]
            )

        @since("1.1")
        def guarded__perturbing_a_parameter(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            pair(a, b).perturb("a" if is_mistaken else "c", b[...])

        @since("1.1")
        def guarded__plain_list(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            pair(a, [[b]] if is_mistaken else nnx.data([[b]]))

        @since("1.1")
        def guarded__static_variable(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            pair(a, nnx.static(b if is_mistaken else 0))

        @since("1.1")
        def guarded__nested_annotation(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            pair(a, [nnx.data(0)] if is_mistaken else nnx.data([0]))

        @since("1.1")
        def guarded__filled_static_list(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            class Filled(nnx.Module):  # type: ignore[misc]
                def __init__(self) -> None:
                    self.items = [] if is_mistaken else nnx.data([])
                    self.items.append(a)

            Filled()

        @since("1.1")
        def guarded__reading_before_a_list(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.List([a, b])[-3 if is_mistaken else -2]

        @since("1.1")
        def guarded__reading_past_a_list(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            items = nnx.List([a, b, a])
            del items[0]
            items[2 if is_mistaken else 1]

        @since("1.1")
        def guarded__writing_past_a_list(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.List([a, b])[2 if is_mistaken else 1] = a

        @since("1.1")
        def guarded__deleting_past_a_list(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            del nnx.List([a, b])[2 if is_mistaken else 1]

        @since("1.1")
        def guarded__tie_in_a_tree(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.split(pair(a, a if is_mistaken else b), graph=False)

        @since("1.1")
        def guarded__tie_in_a_walk(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            list(nnx.iter_graph(pair(a, a if is_mistaken else b), graph=False))

        @since("1.1")
        def guarded__tie_in_a_map(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.recursive_map(lambda _, node: node, pair(a, a if is_mistaken else b), graph=False)

        @since("1.1")
        def guarded__tie_among_refs(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.with_vars(pair(a, a), ref=True, only=nnx.Param if is_mistaken else nnx.Cache)

        @since("1.1")
        def guarded__tie_in_a_tree_function(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.jit(total, graph=False), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_on_two_axes(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            traced(nnx.vmap(total, in_axes=(0, None)), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_on_two_axes_of_values(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.vmap(total, in_axes=(0, None), **VALUES_ONLY), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_half_differentiated(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.grad(total), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__argument_differentiated_twice(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.grad(total, argnums=(0, 0 if is_mistaken else 1)), a, b)

        @since("1.1")
        def guarded__argument_returned(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            traced(nnx.jit(lambda v: v if is_mistaken else v.copy(), graph=False), a)

        @since("1.1")
        def guarded__another_carry(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            scan = nnx.scan(length=2, in_axes=nnx.Carry, out_axes=nnx.Carry)
            traced(scan(lambda net: nnx.clone(net) if is_mistaken else net), pair(a, b))

        @since("1.1")
        def guarded__another_carry_of_a_tree(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            scan = nnx.scan(length=2, in_axes=nnx.Carry, out_axes=nnx.Carry, graph=False)
            traced(scan(lambda net: nnx.clone(net) if is_mistaken else net), pair(a, b))

        @since("1.1")
        def guarded__captured_entry(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            inside_a_trace(lambda v: v.del_metadata("note"), a.copy(note=1), is_mistaken)

        @since("1.1")
        def guarded__captured_copy_from(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            inside_a_trace(lambda v: v.copy_from(b), a, is_mistaken)

        @since("1.1")
        def guarded__captured_raw_write(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            inside_a_trace(lambda v: v.set_raw_value(b[...]), a, is_mistaken)

        @since("1.1")
        def guarded__captured_update(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            inside_a_trace(lambda net: nnx.update(net, {"a": b}), pair(a, b), is_mistaken)

        @since("1.1")
        def guarded__captured_stream(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            inside_a_trace(lambda rngs: rngs() is None, nnx.Rngs(0), is_mistaken)

        @since("1.1")
        def guarded__unknown_stream(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.Rngs(params=0)["dropout" if is_mistaken else "params"]

        @since("1.1")
        def guarded__reseeding_split_streams(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            policy = {} if is_mistaken else {"policy": "match_shape"}
            traced(lambda: nnx.reseed(nnx.Rngs(0).split(2), default=1, **policy))

        @since("1.1")
        def guarded__conflicting_rules(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            v = a.copy(out_sharding=("in", None), sharding_rules=(("in", "rows"),))
            with nnx.logical_axis_rules((("in", "columns" if is_mistaken else "rows"),)):
                nnx.get_partition_spec(v)

        @since("1.1")
        def guarded__sharding_without_a_mesh(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.Param(a[...], out_sharding=("rows", None), eager_sharding=is_mistaken)

        @since("1.1")
        def guarded__another_axis_name(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            named = {nnx.PARTITION_NAME: "columns" if is_mistaken else "rows"}
            traced(nnx.vmap(total, transform_metadata=named), a.copy(out_sharding=("rows", None)))

        @since("1.1")
        def guarded__registered_name(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.register_variable_name("params", nnx.Param, overwrite=not is_mistaken)

        @since("1.1")
        def guarded__unregistered_name(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.variable_type_from_name("never registered" if is_mistaken else "params")

        @since("1.1")
        def guarded__attribute_of_a_variable(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            setattr(a.copy(), "note" if is_mistaken else "raw_value", b[...])

        @since("1.1")
        def guarded__entries_in_two_forms(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            a.copy().set_metadata({"note": 1}, **({"role": 2} if is_mistaken else {}))

        @since("1.1")
        def guarded__longer_list_in_a_file(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            saved = flax.serialization.to_state_dict([a[...], b[...]])
            flax.serialization.from_state_dict([a[...]] * (1 if is_mistaken else 2), saved)

        @since("1.1")
        def guarded__further_field_in_a_file(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            saved = {"trace": a[...]} | ({"count": b[...]} if is_mistaken else {})
            flax.serialization.from_state_dict(optax.TraceState(b[...]), saved)

        @since("1.1")
        def guarded__keys_that_read_alike(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            flax.serialization.to_state_dict({1: a[...], "1" if is_mistaken else "2": b[...]})

        @since("1.1")
        def guarded__optimizer_without_a_filter(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.Optimizer(
                pair(a, b), optax.identity(), **({} if is_mistaken else {"wrt": nnx.Param})
            )

        @since("1.1")
        def guarded__tie_under_jit_decorator(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.jit(graph=False)(total), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_under_remat_decorator(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.remat(graph=False)(total), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_under_vmap_decorator(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.vmap(graph=False)(total), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_under_grad_decorator(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.grad(graph=False)(total), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_under_value_and_grad_decorator(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.value_and_grad(graph=False)(total), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__static_position_of_a_decorator(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(
                nnx.jit(static_argnums=1)(lambda v, _: total(v)), a, [] if is_mistaken else "text"
            )

        @since("1.1")
        def guarded__average_of_an_array(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.EMA(pair(a, b[...] if is_mistaken else b), 0.5)

        @since("1.1")
        def guarded__metric_without_values(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.metrics.Average("loss").update(**{"values" if is_mistaken else "loss": 1.0})

        @since("1.1")
        def guarded__captured_argument(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            inside_a_trace(lambda v: nnx.vmap(total)(v) is None, a, is_mistaken)

        @since("1.1")
        def guarded__deleting_an_unknown_key(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            del pair(a, b)["c" if is_mistaken else "a"]

        @since("1.1")
        def guarded__update_of_a_tuple(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.update((a.copy(),), {1 if is_mistaken else 0: b})

        @since("1.1")
        def guarded__optimizers_of_other_filters(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def optimizer(key: str) -> Opaque:
                wrt = nnx.All(nnx.Not(nnx.Any(nnx.filterlib.PathIn((key,)))))
                return nnx.Optimizer(pair(a, b), rule, wrt=wrt)

            rule = optax.identity()
            jax.tree.map(max, optimizer("a"), optimizer("b" if is_mistaken else "a"))

        @since("1.1")
        def guarded__default_without_a_name(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            a.get_metadata(*([] if is_mistaken else ["note"]), default=None)

        @since("1.1")
        def guarded__unknown_filter(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.state(pair(a, b), 3 if is_mistaken else None)

        @since("1.1")
        def guarded__module_for_a_tree(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            class Graph(nnx.Module, pytree=not is_mistaken):  # type: ignore[misc, call-arg]
                pass

            nnx.split(pair(a, Graph()), graph=False)

        @since("1.1")
        def guarded__cycle_in_a_map(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            net = pair(a, nnx.Dict())
            net.b.parent = net if is_mistaken else b
            nnx.recursive_map(lambda _, node: node, nnx.clone(net))

        @since("1.1")
        def guarded__other_state_for_a_variable(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.merge(nnx.graphdef(pair(a, b)), {"a": a} | ({} if is_mistaken else {"b": b}))

        @since("1.1")
        def guarded__member_added_when_cached(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def grow(net: Module) -> None:
                if is_mistaken:
                    net.c = net.a

            traced(lambda net: nnx.cached_partial(nnx.jit(grow), net)(), pair(a, b))

        @since("1.1")
        def guarded__member_added_in_a_loop(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def turn(_: Array, net: Module) -> Module:
                if is_mistaken:
                    net.c = net.a.copy()
                return net

            traced(lambda net: nnx.fori_loop(0, 2, turn, net), pair(a, b))

        @since("1.1")
        def guarded__bound_method(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.jit(pair(a, b).eval if is_mistaken else nnx.Module.eval)

        @since("1.1")
        def guarded__tie_in_tree_mode(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            with nnx.set_graph_mode(not is_mistaken):
                nnx.split(pair(a, a))

        @since("1.1")
        def guarded__tie_after_tree_mode(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            with nnx.set_graph_mode(not is_mistaken):
                with contextlib.suppress(KeyError), nnx.set_graph_mode(is_mistaken):
                    raise KeyError
                nnx.state(pair(a, a))

        @since("1.1")
        def guarded__argument_returned_without_updates(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            with nnx.set_graph_updates(not is_mistaken):
                traced(nnx.jit(lambda v: v), a)

        @since("1.1")
        def guarded__tie_of_refs_in_a_tree(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            ref = jax.new_ref(a[...])
            nnx.split([ref, ref if is_mistaken else b], graph=False)

        @since("1.1")
        def guarded__tie_half_differentiated_values(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.grad(total, **VALUES_ONLY), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_carried_and_scanned(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            scan = nnx.scan(lambda carry, _: carry, out_axes=nnx.Carry)
            traced(scan, a, a if is_mistaken else b)

        @since("1.1")
        def guarded__another_variable_in_a_loop(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def turn(_: Array, v: Variable) -> Variable:
                return v.copy() if is_mistaken else v

            traced(lambda v: nnx.fori_loop(0, 2, turn, v, graph=False), a)

        @since("1.1")
        def guarded__another_variable_in_a_while_loop(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def turn(v: Variable) -> Variable:
                return v.copy() if is_mistaken else v

            traced(lambda v: nnx.while_loop(lambda _: False, turn, v, graph=False), a)

        @since("1.1")
        def guarded__swap_in_a_while_loop(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def turn(net: Module) -> Module:
                if is_mistaken:
                    net.a, net.b = net.b, net.a
                return net

            traced(lambda net: nnx.while_loop(lambda _: False, turn, net), pair(a, b))

        @since("1.1")
        def guarded__captured_variable_returned(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def outer(v: Variable) -> Opaque:
                return nnx.vmap(lambda: v if is_mistaken else v.copy(), axis_size=1, graph=False)()

            traced(outer, a)

        @since("1.1")
        def guarded__entry_set_when_partial(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def note(v: Variable) -> None:
                v.set_metadata(note=int(is_mistaken))

            traced(lambda v: nnx.jit_partial(note, v, graph=False)(), a.copy(note=0))

        @since("1.1")
        def guarded__variable_given_when_partial(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(
                lambda a, b: nnx.jit_partial(total, a, graph=False)(b if is_mistaken else b[...]),
                a,
                b,
            )

        @since("1.1")
        def guarded__captured_indexed_write(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            inside_a_trace(lambda v: v.__setitem__(0, b[0]), a, is_mistaken)

        @since("1.1")
        def guarded__captured_entry_set(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            inside_a_trace(lambda v: v.set_metadata(note=1), a, is_mistaken)

        @since("1.1")
        def guarded__captured_append(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            inside_a_trace(lambda items: items.append(0), nnx.List([a]), is_mistaken)

        @since("1.1")
        def guarded__unmapped_output(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            scan = nnx.scan(in_axes=0, out_axes=nnx.StateAxes({...: None if is_mistaken else 0}))
            traced(scan(lambda v: nnx.List([v.copy()])), a)

        @since("1.1")
        def guarded__array_over_a_number(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            pair(a, 0 if is_mistaken else nnx.data(0)).b = b[...]

        @since("1.1")
        def guarded__data_over_static(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            net = pair(a, nnx.static(0) if is_mistaken else nnx.data(0))
            net.b = [b]

        @since("1.1")
        def guarded__popping_from_a_list(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            nnx.pop(pair(a, nnx.data([b] if is_mistaken else {"b": b})), nnx.Param)

        @since("1.1")
        def guarded__sowing_into_an_attribute(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            pair(a, 0).sow(nnx.Intermediate, "b" if is_mistaken else "c", a[...])

        @since("1.1")
        def guarded__squeezing_several(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            traced(
                lambda: nnx.split_rngs(nnx.Rngs(0), splits=1 + is_mistaken, squeeze=True) and None
            )

        @since("1.1")
        def guarded__mixed_mesh(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            kinds = jax.sharding.AxisType
            axes = (kinds.Auto, kinds.Explicit if is_mistaken else kinds.Auto)
            mesh = jax.make_mesh((1, 1), ("rows", "columns"), axes, devices=list(a[...].devices()))
            nnx.Param(a[...], out_sharding=("rows", None), mesh=mesh)

        @since("1.1")
        def guarded__setting_in_a_mapping(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            a.copy().set_metadata({"ref": is_mistaken})

        @since("1.1")
        def guarded__features_of_a_convolution(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            # Each layer fits the next only if its parameters have the right shapes.
            def run() -> Array:
                options = {"rngs": nnx.Rngs(0), "kernel_init": nnx.initializers.zeros}
                net = nnx.Sequential(
                    nnx.Conv(4, 6, 3, feature_group_count=2, **options),
                    nnx.ConvTranspose(6, 8, 3, transpose_kernel=True, **options),
                    nnx.ConvTranspose(8, 10, 3, **options),
                    nnx.LinearGeneral((5, 10), 7, axis=(1, 2), batch_axis={0: 2}, **options),
                    nnx.LoRA(7, 2, 9, rngs=nnx.Rngs(0)),
                    nnx.Embed(3, 9, rngs=nnx.Rngs(0)).attend,
                )
                return net(jax.numpy.ones((2, 5, 4 + is_mistaken))).reshape(2, 3)

            traced(run)

        @since("1.1")
        def guarded__dtype_of_a_cache(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            def run() -> Array:
                sizes = {
                    "qkv_features": 8,
                    "out_features": 5,
                    "num_kv_heads": 2,
                    "in_kv_features": 3,
                }
                zeros = nnx.initializers.zeros
                layer = nnx.MultiHeadAttention(
                    4, 6, **sizes, dtype="bfloat16", kernel_init=zeros, rngs=nnx.Rngs(0)
                )
                layer.init_cache((7, 3), "float32" if is_mistaken else "bfloat16")
                return layer(jax.numpy.ones((1, 6)), jax.numpy.ones((1, 3)), decode=True).reshape(5)

            traced(run)
