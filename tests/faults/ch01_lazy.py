"""Chapter 1: lazy initialisation."""

import numpy as np

from varref import Linear, NoValueError, Variable, _creation, _pickling, _state, _variable
from varref._devices import CPU
from varref._modes import ambient
from varref._values import read
from varref.initializers import FromArray, Zeros

from .patching import fault, patch, variant
from .shortcuts import FLOAT32, change, is_full


@variant(_creation.declared, {"lazy.array-initializer": "eager"})
def array_initializer_runs_at_once(real, initializer, *rest):
    state = real(initializer, *rest)
    return _state.initialized(state, None) if isinstance(initializer, FromArray) else state


@variant(_creation.declared)
def known_shape_is_filled_at_once(real, *arguments):
    return _state.materialized(real(*arguments))


@patch(Variable.__repr__)
def repr_asks_for_no_shape(real, self):
    return real(self) if self.is_initialized else "Variable(<no value>)"


@variant(Variable.shape.fget, on=[repr_asks_for_no_shape])
def unknown_shape_is_refused(real, self):
    if (shape := real(self)) is None and self._state.initializer is not None:
        raise NoValueError("initialize it first")
    return shape


@fault("lazy.holds-nothing", _state.value_of)
def stand_in_leaks(real, state):
    return real(state) if is_full(state) else read(np.zeros(0, state.content.dtype))


@fault("lazy.deliberate-refusal", Variable.numpy, falls_over=True)
def read_falls_over_none(real, self):
    return self.array.copy()


@fault("lazy.repr", Variable.__repr__)
def repr_needs_the_value(real, self):
    return f"Variable({self.numpy()})"


@fault("lazy.dtype-readable", Variable.dtype.fget)
def dtype_comes_from_the_array(real, self):
    return real(self) if self.is_initialized or not self._state.initializer else None


@fault("lazy.dtype-stable", _state._run)
def default_dtype_is_looked_up_late(real, initializer, shape, dtype, device):
    return real(initializer, shape, ambient.dtype if dtype == FLOAT32 else dtype, device)


@fault("lazy.survives", _state.converted)
def cast_skips_a_lazy_parameter(real, state, device, dtype):
    return real(state, device, dtype if is_full(state) else None)


@fault("lazy.survives", _pickling.decode)
def copy_gets_the_default_initializer(real, record):
    return real(record | {"initializer": record["initializer"] and Zeros()})


@fault("lazy.early-write", _state.written)
def early_write_is_not_remembered(real, *arguments):
    return real(*arguments)._replace(awaits_initialize=False)


@fault("lazy.write-arrives", _state.written)
def early_write_is_dropped(real, state, source, device):
    return real(state, source, device) if is_full(state) else state


@fault("lazy.materializes", _state._home)
def declared_device_is_ignored(real, state):
    return CPU


@fault("lazy.materializes", _state.initialized)
def materialising_unfreezes(real, state, shape):
    return real(state, shape)._replace(requires_grad=state.content.dtype.kind == "f")


@fault("lazy.materializes", _state._run)
def scalar_materialises_as_a_vector(real, initializer, shape, *rest):
    return real(initializer, shape or (1,), *rest)


@fault("lazy.trains", _state.initialized)
def materialising_freezes(real, state, shape):
    return real(state, shape)._replace(requires_grad=False)


@fault("lazy.failure-is-harmless", Variable.initialize)
def storage_is_allocated_before_the_initializer_runs(real, self, shape):
    change(self, content=read(np.zeros(shape, self.dtype)), awaits_initialize=False)
    return real(self, shape)


@fault("lazy.array-initializer", _creation.declared)
def array_initializer_lends_only_its_shape(real, initializer, *rest):
    state = real(initializer, *rest)
    if isinstance(initializer, FromArray):
        return state._replace(content=read(np.zeros_like(initializer._value.array)))
    return state


@fault("lazy.array-values", FromArray.__call__)
def array_initializer_is_added_to_zeros(real, self, shape, dtype):
    return np.zeros(shape, dtype) + real(self, shape, dtype)  # -0.0 becomes 0.0


@fault("lazy.array-placement", _creation.declared)
def shape_brings_the_default_dtype(real, initializer, asked, *rest):
    if asked.shape is not None and asked.dtype is None:
        asked = asked._replace(dtype=ambient.dtype)
    return real(initializer, asked, *rest)


@fault("lazy.initialize-written", Variable.initialize)
def refused_initialisation_leaves_zeros(real, self, shape):
    if self.is_initialized and self.shape != shape:
        self.assign(np.zeros(self.shape, self.dtype))
    return real(self, shape)


@fault("lazy.early-refusal", _state.converted)
def move_of_a_lazy_parameter_is_only_noted(real, state, device, dtype):
    if is_full(state) or device is None:
        return real(state, device, dtype)
    return state._replace(content=state.content._replace(device=device))


@fault("lazy.first-call", Linear.__init__)
def bias_keeps_the_default_dtype(real, self, *arguments, **options):
    real(self, *arguments, **options)
    self.bias.cast("float32")


@fault("lazy.any-first-use", _variable.read_source)
def source_is_read_as_it_stands(real, source, target):
    return _state.value_of(source._state) if isinstance(source, Variable) else real(source, target)


@fault("lazy.refusal-forces-nothing", Variable.assign)
def write_materialises_before_it_checks(real, self, source):
    self._state = _state.materialized(self._state)
    return real(self, source)


@fault("lazy.early-step", Variable.cast)
def refused_cast_fills_a_lazy_parameter(real, self, dtype):
    if self.shape is None and self._state.initializer is not None:
        self.initialize(())
        raise NoValueError("there is nothing to cast")
    return real(self, dtype)


@fault("lazy.initializer-dtype", _state._run)
def initializer_decides_the_dtype(real, initializer, shape, dtype, device):
    return real(initializer, shape, initializer(shape, dtype).dtype, device)
