"""The containers and files in which Flax keeps plain arrays."""

import tempfile
from unittest import mock

import flax
import numpy as np
from flax import serialization, traverse_util

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Variable

from .lookups import Unsorted
from .variables import RELEASE, Variables


def reloaded(target: Opaque, saved: Opaque) -> Opaque:
    return serialization.from_bytes(target, serialization.to_bytes(saved))


class Serialization(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def both_ways__tree_that_was_serialised(self, v: Variable) -> list[Opaque]:
            before = repr(tree := {"inner": {"w": v[...]}})
            serialization.msgpack_serialize(tree)
            return [repr(tree), before]

        @since("1.1")
        def retrieve__saved_long_tuple(self, a: Variable, b: Variable) -> Variable:
            # A tuple comes back as one, and its keys are text, which sorts otherwise.
            blank = b[...]
            return (reloaded((blank,) * 12, (*[blank] * 10, a[...], blank)) + ())[10]  # noqa: RUF005

        @since("1.1")
        def retrieve__saved_fields_by_name(self, a: Variable, b: Variable) -> Variable:
            return reloaded(Unsorted(b[...], b[...]), {"other": b[...], "wanted": a[...]}).wanted

        @since("1.1")
        def retrieve__saved_class_of_a_user(self, a: Variable, b: Variable) -> Variable:
            class Box:
                def __init__(self, held: Array) -> None:
                    self.held = held

            serialization.register_serialization_state(
                Box, lambda box: {"held": box.held}, lambda _, state: Box(state["held"])
            )
            return reloaded([Box(b[...])], [Box(a[...])])[0].held

        @since("1.1")
        def retrieve__static_field_of_the_target(self, a: Variable, b: Variable) -> Variable:
            class Record(flax.struct.PyTreeNode):  # type: ignore[misc]
                held: Opaque
                key: str = flax.struct.field(pytree_node=False)

            def record(key: str, v: Variable) -> Opaque:
                return Record(held={"a": v[...], "b": b[...]}, key=key)

            loaded = reloaded(record("a", b), record("b", a))
            return loaded.held[loaded.key]

        @since("1.1")
        def retrieve__saved_numbers(self, a: Variable, b: Variable) -> Variable:
            numbers = [
                complex(*both) for both in zip(np.ravel(b[...]), np.ravel(a[...]), strict=True)
            ]
            return np.imag(reloaded(numbers[::-1], numbers)).astype(a.dtype).reshape(a.shape)

        @since("1.1")
        def retrieve__saved_in_nested_chunks(self, a: Variable, b: Variable) -> Variable:
            with mock.patch.object(serialization, "MAX_CHUNK_SIZE", 16):
                alone = reloaded(b[...], a[...])
                return reloaded({"inner": [b[...]]}, {"inner": [alone]})["inner"][0]

        @since("1.1")
        def retrieve__latest_checkpoint(self, a: Variable, b: Variable) -> Variable:
            from flax.training import checkpoints

            without_orbax = flax.config.temp_flip_flag("use_orbax_checkpointing", False)
            with without_orbax, tempfile.TemporaryDirectory() as folder:
                for step, v in ((9, a), (10, b), (11, b)):
                    checkpoints.save_checkpoint(folder, {"w": v[...]}, step, keep=3)
                early = checkpoints.restore_checkpoint(folder, None, step=9)
                checkpoints.save_checkpoint(
                    folder, early, 10, keep=3, overwrite=True
                )  # It drops later ones.
                return checkpoints.restore_checkpoint(folder, {"w": b[...]})["w"]

        @since("1.1")
        def retrieve__frozen_dict_apart(self, a: Variable, b: Variable) -> Variable:
            frozen = flax.core.freeze(given := {"inner": {"w": a[...]}, "other": b[...]})
            given["inner"]["w"] = flax.core.unfreeze(frozen)["inner"]["w"] = b[...]
            frozen.copy({"inner": {"w": b[...]}}).pop("other")
            frozen.pop("inner")
            return frozen["inner"]["w"]

        @since("1.1")
        def retrieve__collections_replaced(self, a: Variable, b: Variable) -> Variable:
            old = {"params": {"w": b[...]}, "cache": {"w": b[...]}}
            new = flax.core.copy(old, {"params": {"w": a[...]}})
            frozen = flax.core.copy(flax.core.freeze(old), flax.core.pop(new, "cache")[0])
            return flax.core.pop(frozen, "params")[1]["w"]

        @since("1.1")
        def retrieve__mapped_by_path(self, a: Variable, b: Variable) -> Variable:
            by_path = {("inner", "a"): a[...], ("inner", "b"): b[...]}
            tree = traverse_util.path_aware_map(
                lambda path, _: by_path[path], {"inner": {"b": 0, "a": 0}, "empty": {}}
            )
            return (tree["inner"] | tree["empty"])["a"]
