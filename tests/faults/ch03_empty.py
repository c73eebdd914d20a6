"""Chapter 3: the device of an empty variable."""

import numpy as np

from varref import NoValueError, Variable, _pickling, _state
from varref._devices import CPU

from .patching import fault, variant
from .shortcuts import is_full


@variant(Variable.device.fget, {"empty.unplaced": "default"})
def unplaced_means_the_host(real, self):
    return real(self) or CPU


@variant(Variable.xp.fget)
def namespace_needs_a_device(real, self):
    if self.device is None:
        raise NoValueError("it was never placed")
    return real(self)


@variant(Variable.move)
def move_needs_a_value(real, self, device):
    if not self.is_initialized:
        raise NoValueError("there is nothing to move")
    return real(self, device)


@fault("empty.unplaced", Variable.xp.fget)
def unplaced_has_a_namespace_and_no_device(real, self):
    return real(self) or np


@fault("empty.moved", _state.converted)
def move_without_a_value_is_ignored(real, state, device, dtype):
    return real(state, device if is_full(state) else None, dtype)


@fault("empty.moved", Variable.xp.fget)
def namespace_comes_from_the_array(real, self):
    return real(self) if self.is_initialized else np


@fault("empty.materializes-there", _state.converted)
def only_the_first_move_is_remembered(real, state, device, dtype):
    return real(state, device if is_full(state) else state.content.device or device, dtype)


@fault("empty.reads-are-pure", Variable.xp.fget)
def namespace_is_cached(real, self):
    return vars(self).setdefault("_xp", real(self))


@fault("empty.repr", Variable.__repr__, falls_over=True)
def repr_needs_a_dtype(real, self):
    return f"Variable(shape={self.shape}, dtype={self.dtype.name})"


@fault("empty.first-write", _state.written)
def first_write_makes_a_scalar_a_vector(real, state, source, device):
    if not is_full(state) and source.shape == ():
        source = source._replace(array=source.array[None])
    return real(state, source, device)


@fault("empty.copy-keeps-place", _pickling.encode)
def device_is_saved_with_the_array_only(real, state):
    return real(state) | ({} if is_full(state) else {"device": None})


@fault("empty.no-gradient", _state.check_grad)
def gradient_is_checked_only_against_a_value(real, state, grad):
    if is_full(state):
        real(state, grad)
