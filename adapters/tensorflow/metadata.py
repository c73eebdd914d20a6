"""What a variable carries beside its value: its class, path, settings and a user's entries."""

import tensorflow as tf

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Context, Opaque, Variable

from .variables import Variables


class Metadata(Variables):
    @since("1.1")
    def set_metadata(self, v: Variable, key: str, value: Opaque) -> Variable:
        setattr(v, key, value)
        return v

    @since("1.1")
    def get_metadata(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def delete_metadata(self, v: Variable, key: str) -> Variable:
        delattr(v, key)
        return v

    @since("1.1")
    def metadata_keys(self, v: Variable) -> list[str]:
        return list(vars(v))

    @since("1.1")
    def setting__aggregation(self) -> list[Opaque]:
        return [tf.VariableAggregation.SUM, tf.VariableAggregation.MEAN]

    @since("1.1")
    def setting__synchronization(self) -> list[Opaque]:
        return [tf.VariableSynchronization.ON_WRITE, tf.VariableSynchronization.ON_READ]

    @since("1.1")
    def setting__constraint(self) -> list[Opaque]:
        return [abs]

    @since("1.1")
    def configured(self, array: Array, key: str, value: Opaque) -> Variable:
        return tf.Variable(array, **{key: value})

    @since("1.1")
    def get_setting(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def name_scope(self, name: str) -> Context:
        return tf.name_scope(name)

    @since("1.1")
    def path_of(self, v: Variable) -> str:
        return v.name
