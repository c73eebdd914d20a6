"""What a variable reports and returns, beside what was asked of it."""

import copy
import pickle

import keras
import numpy as np
from keras import constraints, regularizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Variable

from .small_models import plain
from .variables import RELEASE, Variables, holding

if keras.backend.backend() == "jax":
    import jax
    from jax.experimental.sparse import BCOO


class VariableReports(Variables):
    @since("1.1")
    def both_ways__results_of_writes(self, v: Variable) -> list[Opaque]:
        """Each gives the value that it wrote, which a later write leaves alone."""
        step, results, values = keras.ops.convert_to_tensor(v.numpy()), [], []
        for write in (v.assign_add, v.assign, v.assign_sub, v.assign_add):
            results.append(write(step))
            values.append(plain(v))
        return [plain(results), values]

    @since("1.1")
    def both_ways__numpy_arrays(self, v: Variable) -> list[Opaque]:
        """Each is an ordinary array, which its caller may edit."""
        arrays = [v.numpy(), np.array(v), *holding(w=v).get_weights()]
        arrays += map(keras.ops.convert_to_numpy, (v, v.value))
        found = [[type(array).__name__, np.asarray(array).flags.writeable] for array in arrays]
        return [found, [["ndarray", True]] * len(arrays)]

    @since("1.1")
    def both_ways__numpy_dtypes(self, v: Variable) -> list[Opaque]:
        dtypes = ["float16", "bfloat16", "int32", "bool"]
        made = [keras.Variable(v.numpy(), dtype=dtype, trainable=False) for dtype in dtypes]
        arrays = [[w.numpy(), keras.ops.convert_to_numpy(w.value)] for w in made]
        return [[[a.dtype.name for a in pair] for pair in arrays], [[name] * 2 for name in dtypes]]

    @since("1.1")
    def both_ways__seed_of_zero(self, v: Variable) -> list[Opaque]:
        """It is a seed like any other."""
        return [plain(keras.random.SeedGenerator(0).state) for _ in range(2)]

    @since("1.1")
    def both_ways__shape(self, v: Variable) -> list[Opaque]:
        made = [v, keras.Variable("zeros", list(v.shape))]
        return [[[each.shape, each.ndim] for each in made], [[v.numpy().shape, v.numpy().ndim]] * 2]

    @since("1.1")
    def both_ways__repeated_scope_name(self, v: Variable) -> list[Opaque]:
        with keras.name_scope("block"):
            with keras.name_scope("block"):
                inner = keras.Variable(v, name="w")
            outer = keras.Variable(v, name="w")
        return [[inner.path, outer.path], ["block/block/w", "block/w"]]

    if RELEASE >= (3, 15):  # Before it, a plain function was refused.

        @since("1.1")
        def both_ways__cleared_settings(self, v: Variable) -> list[Opaque]:
            given = {"constraint": abs, "regularizer": abs, "overwrite_with_gradient": True}
            before = {name: getattr(v, name) for name in given}
            for name, value in [*given.items(), *before.items()]:
                setattr(v, name, value)
            return [{name: getattr(v, name) for name in given}, before]

    @since("1.1")
    def both_ways__settings_of_copies(self, v: Variable) -> list[Opaque]:
        """Those that are set after the variable is made."""
        v.constraint, v.regularizer = constraints.MaxNorm(3), regularizers.L2(0.5)
        v.overwrite_with_gradient = True
        found = [
            [
                keras.saving.serialize_keras_object([w.constraint, w.regularizer]),
                w.overwrite_with_gradient,
            ]
            for w in (v, copy.copy(v), copy.deepcopy(v), pickle.loads(pickle.dumps(v)))
        ]
        return [found[1:], found[:1] * 3]

    @since("1.1")
    def both_ways__settings_by_name(self, v: Variable) -> list[Opaque]:
        w = keras.Layer().add_weight(v.shape, "zeros", regularizer="l2", constraint="non_neg")
        return [[type(w.regularizer), type(w.constraint)], [regularizers.L2, constraints.NonNeg]]

    @since("1.1")
    def both_ways__default_initializers(self, v: Variable) -> list[Opaque]:
        """Floats start at random, and all else at zero."""
        is_random = {"float32": True, "float16": True, "int32": False, "bool": False}
        layer = keras.Layer()
        weights = {
            name: layer.add_weight(v.shape, None, name, trainable=False) for name in is_random
        }
        return [{dtype: bool(w.numpy().any()) for dtype, w in weights.items()}, is_random]

    @since("1.1")
    def both_ways__nested_scopes(self, v: Variable) -> list[Opaque]:
        """Each has its own values, from a mapping that can be read only once."""
        outer, inner = v.numpy() + 1, v.numpy() + 2
        with keras.StatelessScope(zip([v], [outer], strict=True)):
            with keras.StatelessScope(zip([v], [inner], strict=True)):
                seen = [v.value, v.assign(inner + 1)]
            seen.append(v.value)
        return [plain(seen), plain([inner, inner + 1, outer])]

    if keras.backend.backend() == "jax":

        @since("1.1")
        def both_ways__sparse_value(self, v: Variable) -> list[Opaque]:
            """A variable is dense and of its own dtype, whatever it is given."""
            sparse = BCOO((np.ones(1, "float16"), np.zeros((1, 2), "int32")), shape=v.shape)
            v.assign(sparse)
            made = [v, keras.Variable(sparse, dtype=v.dtype)]
            found = [[isinstance(each.value, jax.Array), each.value.dtype.name] for each in made]
            return [found, [[True, v.dtype]] * 2]
