"""The forms in which a value goes into a variable, and the ways in which it comes out."""

import keras
import numpy as np
from keras import ops

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Variable

from .variables import Variables


def _ones(like: Variable) -> list[Opaque]:
    """Each form of operand that `assign_add` and `assign_sub` take."""
    ones = np.ones(like.shape, "float32")
    typed = [ones.astype(dtype) for dtype in ("uint8", "int32", "float64")]
    return [1, 1.0, np.float32(1), ones.tolist(), ones[0], keras.Variable(ones), *typed]


def _computed(v: Variable) -> list[Array]:
    """The value, by operators and functions that might be tempted to skip their work."""
    by_operators = [v + 0, 0 + v, v - 0, v * 1, 1 * v, v / 1, v**1, abs(v), round(v)]
    return [*by_operators, ops.copy(v)]


def _passed_on(v: Variable) -> list[Array]:
    """The value, in ways that give the variable's own storage."""
    converted = [ops.convert_to_tensor(v), ops.cast(v, v.dtype), ops.array(v)]
    return [v.value, +v, v[...], ops.reshape(v, v.shape), *converted]


def _mean(arrays: list[Array]) -> Array:
    return sum(arrays) / len(arrays)


class Operands(Variables):
    @since("1.1")
    def retrieve__added(self, a: Variable, b: Variable) -> Variable:
        b.assign(a - len(ones := _ones(a)))
        for one in ones:
            b.assign_add(one)
        return b

    @since("1.1")
    def retrieve__subtracted(self, a: Variable, b: Variable) -> Variable:
        b.assign(a + len(ones := _ones(a)))
        for one in ones:
            b.assign_sub(one)
        return b

    @since("1.1")
    def retrieve__assigned_list(self, a: Variable, b: Variable) -> Variable:
        b.assign(a.numpy().tolist())
        return b

    @since("1.1")
    def retrieve__lent_operand(self, a: Variable, b: Variable) -> Variable:
        with keras.StatelessScope([(b, a)]):
            return _mean([*_computed(b), *_passed_on(b), ops.stop_gradient(b)])

    @since("1.1")
    def retrieve__earlier_result(self, a: Variable, b: Variable) -> Variable:
        results = _computed(a)
        a.assign(b)
        return _mean(results)

    if keras.backend.backend() in ("jax", "numpy"):  # The others overwrite the storage.

        @since("1.1")
        def retrieve__earlier_read(self, a: Variable, b: Variable) -> Variable:
            reads = _passed_on(a)
            a.assign(b)
            return _mean(reads)
