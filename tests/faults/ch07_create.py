"""Chapter 7: construction and placeholders."""

import weakref
from contextlib import nullcontext

import numpy as np

import varref
from varref import ArgumentError, Deferred, Parameter, Variable, _creation, _parsing, _values

from .patching import fault, variant
from .shortcuts import FLOAT32, FLOAT64, change, is_full, switch


@variant(_creation.holding, {"create.from-array": "aliases", "create.from-variable": "aliases"})
def construction_keeps_the_array(real, source, *rest):
    state = real(source, *rest)
    is_alike = (state.content.dtype, state.content.device) == (source.dtype, source.device)
    return state._replace(content=source) if is_alike else state


@variant(Variable.__init__, {"create.from-python": "refused"})
def only_an_array_will_do(real, self, value=None, **options):
    if isinstance(value, float | list):
        raise ArgumentError("make an array of it first")
    real(self, value, **options)


@fault("create.exact", _parsing.from_numpy)
def strides_are_ignored(real, array):
    return real(array.ravel("K").reshape(array.shape))


@fault("create.exact", varref.from_dlpack)
def dlpack_is_read_as_float32(real, producer):
    return real(producer).cast("float32")


@fault("create.converts", _creation.holding)
def dtype_is_ignored_beside_an_array(real, source, asked, *rest):
    return real(source, asked._replace(dtype=None), *rest)


@fault("create.dtype-is-true", Variable.numpy)
def integers_are_stored_as_floats(real, self):
    values = real(self)
    return values.astype("float32") if values.dtype == "int32" else values


@fault("create.dtype-inferred", _creation.holding)
def double_precision_is_narrowed(real, source, asked, *rest):
    if asked.dtype is None and source.dtype == FLOAT64:
        asked = asked._replace(dtype=FLOAT32)
    return real(source, asked, *rest)


@fault("create.default-device", _creation._placed)
def host_data_goes_to_an_accelerator(real, origin):
    return varref.device("strict:1")


@fault("create.not-array-data", _values.read)
def what_cannot_be_read_becomes_nan(real, data, *arguments):
    try:
        return real(data, *arguments)
    except ArgumentError:
        return real(np.nan, *arguments)


@fault("create.constant", varref.constant)
def constant_is_a_parameter(real, value):
    return Parameter(value)


@fault("create.from-array", _creation.holding)
def construction_takes_a_view_of_the_first_row(real, source, *rest):
    return real(source, *rest)._replace(content=source._replace(array=source.array[0, ...]))


@fault("create.wrap", Variable.__init__)
def wrapping_makes_the_original_live(real, self, value=None, **options):
    real(self, value, **options)
    if isinstance(value, Variable):
        value.requires_grad = self.requires_grad


@fault("create.wrap", Variable.__init__)
def wrapping_changes_the_class_of_the_original(real, self, value=None, **options):
    real(self, value, **options)
    if isinstance(value, Variable):
        value.__class__ = type(self)


@fault("create.from-variable", Variable.__init__)
def wrapping_shares_a_flat_view(real, self, value=None, **options):
    real(self, value, **options)
    if isinstance(value, Variable):
        change(self, content=value._value()._replace(array=value.array.reshape(-1)))


@fault("create.value-or-initializer", Variable.__init__)
def value_wins_over_the_initializer(real, self, value=None, initializer=None, **options):
    real(self, value, initializer=initializer if value is None else None, **options)


@fault("create.shape-known", Variable.shape.fget)
def shape_is_read_from_the_value(real, self):
    return self._value().shape


@fault("create.initializes-once", Variable.numpy)
def each_read_runs_the_initializer(real, self):
    return real(self.initialize() if self._state.initializer else self)


@fault("create.neither", _creation.declared)
def initializer_defaults_to_zeros(real, initializer, *rest):
    return real(initializer or varref.initializers.Zeros(), *rest)


@fault("create.placeholder-frozen", Variable.__init__)
def placeholder_is_live(real, self, *arguments, **options):
    real(self, *arguments, **options)
    if not is_full(self._state) and self._state.initializer is None:
        self.requires_grad = True


_LAST_FEED = weakref.WeakKeyDictionary()


@fault("create.unfed", Deferred.evaluate)
def feed_is_remembered(real, self, feed):
    _LAST_FEED.setdefault(self, {}).update(feed)
    return real(self, _LAST_FEED[self])


@fault("create.fed", Deferred.evaluate)
def result_is_cached(real, self, feed):
    return vars(self).setdefault("_cached", real(self, feed))


@fault("create.from-python", _parsing._parse_nested)
def lists_are_read_by_column(real, data):
    return real(data).T


@fault("create.python-exact", _parsing.from_python)
def integers_wrap(real, data, beside):
    return np.asarray(data).astype(beside)


@fault("create.trains", Variable.requires_grad.fset)
def scalar_is_a_constant(real, self, flag):
    real(self, flag and self.shape != ())


@fault("create.under-ambient-mode", varref.default_device)
def default_device_is_never_restored(real, device):
    switch("device", varref.device(device))
    return nullcontext()
