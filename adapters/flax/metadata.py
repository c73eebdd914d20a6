"""What a variable carries beside its value: its class, path, settings and a user's entries."""

import contextlib
import copy

import jax
import treescope  # type: ignore[import-not-found]
from flax import nnx

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Variable

from .variables import RELEASE, Variables


class Adapted(nnx.Param):  # type: ignore[misc]
    pass


def _by_default(key: str, value: Opaque) -> Opaque:
    if key == "eager_sharding":
        return nnx.use_eager_sharding(value)
    return nnx.var_defaults(**{key: value})


class Metadata(Variables):
    @since("1.1")
    def set_metadata__pair(self, v: Variable, key: str, value: Opaque) -> Variable:
        v.set_metadata(key, value)
        return v

    @since("1.1")
    def set_metadata__keyword(self, v: Variable, key: str, value: Opaque) -> Variable:
        v.set_metadata(**{key: value})
        return v

    @since("1.1")
    def set_metadata__mapping(self, v: Variable, key: str, value: Opaque) -> Variable:
        v.set_metadata(entries := {**v.get_metadata(exclude_required=True), key: value})
        entries.clear()  # The mapping stays the caller's.
        return v

    @since("1.1")
    def get_metadata__attribute(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def get_metadata__with_default(self, v: Variable, key: str) -> Opaque | None:
        return v.get_metadata(key, None)

    @since("1.1")
    def get_metadata__if_present(self, v: Variable, key: str) -> Opaque | None:
        return v.get_metadata(key) if v.has_metadata(key) else None

    @since("1.1")
    def get_metadata__from_a_copy(self, v: Variable, key: str) -> Opaque | None:
        return v.get_metadata().pop(key, None)  # The mapping is the caller's to change.

    @since("1.1")
    def delete_metadata(self, v: Variable, key: str) -> Variable:
        v.del_metadata(key)
        return v

    @since("1.1")
    def metadata_keys(self, v: Variable) -> list[str]:
        return list(v.get_metadata())

    @since("1.1")
    def structure__tree(self, v: Variable) -> Opaque:
        return jax.tree.structure(v)

    @since("1.1")
    def structure__with_path(self, v: Variable) -> Opaque:
        return jax.tree_util.tree_flatten_with_path(v)[1]

    @since("1.1")
    def structure__graph(self, v: Variable) -> Opaque:
        return nnx.graphdef([v])

    @since("1.1")
    def replace__positional(
        self, v: Variable, array: Array, entries: dict[str, Opaque]
    ) -> Variable:
        return v.replace(array, **entries)

    @since("1.1")
    def replace__keyword(self, v: Variable, array: Array, entries: dict[str, Opaque]) -> Variable:
        return v.replace(value=array, **entries)

    @since("1.1")
    def replace__from_metadata(
        self, v: Variable, array: Array, entries: dict[str, Opaque]
    ) -> Variable:
        variant = v.type.from_metadata(array, given := v.get_metadata() | entries)
        given.clear()
        return variant

    @since("1.1")
    def shallow_copy__method(self, v: Variable) -> Variable:
        return v.copy()

    @since("1.1")
    def shallow_copy__copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    @since("1.1")
    @only(kind="parameter")
    def copydata__update_from_state(self, destination: Variable, source: Variable) -> Variable:
        destination.update_from_state(source)
        return destination

    @since("1.1")
    def setting__tag(self) -> list[Opaque]:
        return ["dropout"]

    @since("1.1")
    def setting__eager_sharding(self) -> list[Opaque]:
        return [False]

    @since("1.1")
    def setting__ref(self) -> list[Opaque]:
        return [True]

    @since("1.1")
    def setting__hijax(self) -> list[Opaque]:
        return [True]

    @since("1.1")
    def setting__sharding_names(self) -> list[Opaque]:
        return [("rows", None)]

    @since("1.1")
    def configured__keyword(self, array: Array, key: str, value: Opaque) -> Variable:
        return nnx.Param(array, **{key: value})

    @since("1.1")
    def configured__with_metadata(self, array: Array, key: str, value: Opaque) -> Variable:
        return nnx.Param(nnx.with_metadata(lambda: array, **{key: value})())

    @since("1.1")
    def configured__sharding_names(self, array: Array, key: str, value: Opaque) -> Variable:
        # Without eager sharding, the names need no mesh.
        return nnx.Param(array, sharding_names=value, eager_sharding=False)

    @since("1.1")
    def get_setting(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def subclassed(self, array: Array) -> Variable:
        return Adapted(array)

    @since("1.1")
    def display(self, v: Variable) -> str:
        return treescope.render_to_text(v)

    @since("1.1")
    def free_storage__delete(self, v: Variable) -> Variable:
        v[...].delete()
        return v

    @since("1.1")
    def free_storage__donate(self, v: Variable) -> Variable:
        jax.jit(jax.numpy.negative, donate_argnums=0)(v[...])
        return v

    @since("1.1")
    def shallow_copy__new_attribute(self, v: Variable) -> Variable:
        nnx.update(module := nnx.Module(), nnx.State({"w": v}))
        return module.w

    @since("1.1")
    def shallow_copy__new_item(self, v: Variable) -> Variable:
        nnx.update(module := nnx.Dict(held=nnx.List()), {"held": {0: v}})
        return module.held[0]

    @since("1.1")
    def shallow_copy__split(self, v: Variable) -> Variable:
        return nnx.merge(*nnx.split(v, nnx.BatchStat, ...), copy=True)

    @since("1.1")
    def configured__copy(self, array: Array, key: str, value: Opaque) -> Variable:
        return nnx.Param(array).copy(**{key: value})

    @since("1.1")
    def setting__sharding(self) -> list[Opaque]:
        return [("rows", None)]

    @since("1.1")
    def configured__sharding(self, array: Array, key: str, value: Opaque) -> Variable:
        v = nnx.Param(array)
        v.set_metadata(key, value)
        return v

    @since("1.1")
    def get_setting__sharding(self, v: Variable, key: str) -> Opaque | None:
        return v.get_metadata("out_sharding", None)  # The key is an older name of this one.

    @since("1.1")
    def setting__out_sharding(self) -> list[Opaque]:
        return [("rows", "columns")]

    @since("1.1")
    def configured__out_sharding(self, array: Array, key: str, value: Opaque) -> Variable:
        # A mapped axis has its name outside of the function, and loses it inside.
        by_column = nnx.vmap(
            in_axes=1, out_axes=1, transform_metadata={nnx.PARTITION_NAME: value[1]}
        )
        v = by_column(lambda x: nnx.Param(x, out_sharding=value[:1], eager_sharding=False))(array)
        return by_column(lambda column: column.copy())(v)

    @since("1.1")
    def delete_metadata__mapping(self, v: Variable, key: str) -> Variable:
        entries = v.get_metadata(exclude_required=True)
        del entries[key]
        v.set_metadata(entries)
        return v

    @since("1.1")
    def metadata_keys__own(self, v: Variable) -> list[str]:
        return list(v.get_metadata(exclude_required=True))

    @since("1.1")
    def configured__beside_an_initializer(self, array: Array, key: str, value: Opaque) -> Variable:
        return nnx.Param(nnx.with_metadata(lambda x: x, note="kept")(array), **{key: value})

    @since("1.1")
    def configured__beside_a_keyword(self, array: Array, key: str, value: Opaque) -> Variable:
        return nnx.Param(nnx.with_metadata(lambda x: x, **{key: value})(array), note="kept")

    @since("1.1")
    def display__in_a_module(self, v: Variable) -> str:
        return repr(nnx.Dict(w=v)) + repr(nnx.state([v]))

    if hasattr(nnx, "set_metadata"):

        @since("1.1")
        def set_metadata__function(self, v: Variable, key: str, value: Opaque) -> Variable:
            nnx.set_metadata([v], **{key: value})
            return v

    if hasattr(nnx, "with_vars"):

        @since("1.1")
        def configured__defaults(self, array: Array, key: str, value: Opaque) -> Variable:
            if key not in (*nnx.var_defaults(), "eager_sharding"):
                return nnx.Param(array, **{key: value})
            with _by_default(key, value):
                with _by_default(key, not value):
                    pass  # This default ends here.
                return nnx.Param(array)

        @since("1.1")
        def configured__decorated(self, array: Array, key: str, value: Opaque) -> Variable:
            if key not in (*nnx.var_defaults(), "eager_sharding"):
                return nnx.Param(array, **{key: value})
            return _by_default(key, value)(lambda: nnx.Param(array))()

        @since("1.1")
        def configured__against_the_default(
            self, array: Array, key: str, value: Opaque
        ) -> Variable:
            with nnx.var_defaults(ref=key != "ref"), nnx.use_eager_sharding(True):
                return nnx.Param(array, **{"ref": False, key: value})

        @since("1.1")
        def configured__with_vars(self, array: Array, key: str, value: Opaque) -> Variable:
            if key not in ("ref", "hijax"):
                return nnx.Param(array, **{key: value})
            pair = [nnx.Param(array, **{key: value}), nnx.BatchStat(array)]
            return nnx.with_vars(pair, only=nnx.BatchStat, **{key: not value})[0]

        @since("1.1")
        def set_metadata__under_vmap(self, v: Variable, key: str, value: Opaque) -> Variable:
            nnx.vmap(lambda inner: inner.set_metadata(key, value), in_axes=None, axis_size=1)(v)
            return v

        @since("1.1")
        def replace__merged(
            self, v: Variable, array: Array, entries: dict[str, Opaque]
        ) -> Variable:
            return nnx.merge(nnx.graphdef([v.copy(**entries)], graph=False), {0: array})[0]

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def configured__after_a_failure(self, array: Array, key: str, value: Opaque) -> Variable:
            if key not in (*nnx.var_defaults(), "eager_sharding"):
                return nnx.Param(array, **{key: value})
            with _by_default(key, value):
                with contextlib.suppress(KeyError), _by_default(key, not value):
                    raise KeyError
                with contextlib.suppress(KeyError):
                    _by_default(key, not value)({}.pop)("absent")
                # A block that sets one default leaves the other.
                with nnx.var_defaults(**{"hijax" if key == "ref" else "ref": False}):
                    return nnx.Param(array)
