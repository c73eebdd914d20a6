"""Chapter 19: sharding and layout."""

import numpy as np

import varref
from varref import SGD, ArgumentError, Variable, _pickling, _state
from varref._values import is_column_major, ordered, read

from .patching import fault, variant
from .shortcuts import change


def _row_major(value):
    return ordered(value, column_major=False)


@fault("layout.as-asked", varref.column_major)
def request_is_ignored(real, v):
    return v


@fault("layout.as-asked", varref.column_major)
def strides_change_and_the_memory_does_not(real, v):
    return change(v, content=read(v.numpy().ravel().reshape(v.shape, order="F")))


@fault("layout.of-module", varref.column_major)
def vector_is_refused(real, v):
    if len(v.shape) == 1:
        raise ArgumentError("a vector has no choice of orders")
    return real(v)


@fault("layout.values", _state.written)
def source_is_taken_to_be_row_major(real, state, source, device):
    return real(state, read(source.array.ravel("K").reshape(source.shape)), device)


@fault("layout.not-refused", _pickling.encode)
def only_row_major_values_can_be_copied(real, state):
    if is_column_major(state.content):
        raise ArgumentError("the array is not contiguous")
    return real(state)


@fault("layout.survives-write", _state.written)
def write_takes_the_order_of_its_source(real, state, source, device):
    written = real(state, source, device)
    return written._replace(content=ordered(written.content, column_major=is_column_major(source)))


@variant(_pickling.encode, {"layout.of-copy": "dropped"})
def order_is_not_stored(real, state):
    return real(state) | {"column_major": False}


@fault("layout.of-copy", Variable.__getstate__)
def copying_makes_the_original_row_major(real, self):
    return real(change(self, content=_row_major(self._value())))


@fault("layout.trains", _state.with_grad_added)
def gradient_is_added_as_it_lies_in_memory(real, state, grad):
    order = "F" if is_column_major(state.content) else "C"
    return real(state, read(np.ravel(grad.array).reshape(grad.shape, order=order)))


@fault("layout.trains", varref.gradients)
def gradient_is_returned_as_it_lies_in_memory(real, result, wrt):
    orders = ["F" if is_column_major(v._state.content) else "C" for v in wrt]
    pairs = zip(real(result, wrt), orders, strict=True)
    return [np.ravel(grad).reshape(grad.shape, order=order) for grad, order in pairs]


@variant(varref.column_major, {"layout.of-gradient": "plain"})
def gradient_keeps_its_order(real, v):
    grad = v._state.grad
    return change(real(v), grad=grad)


@variant(varref.column_major, {"layout.of-gradient": "absent"})
def new_order_drops_the_gradient(real, v):
    return change(real(v), grad=None)


@fault("layout.of-gradient", varref.column_major)
def gradient_takes_the_strides_alone(real, v):
    grad = v._state.grad
    return change(real(v), grad=grad and read(grad.array.ravel().reshape(grad.shape, order="F")))


@variant(SGD.step, {"layout.of-slots": "plain"})
def velocities_are_row_major(real, self):
    real(self)
    for velocity in (entry.velocity for entry in self._entries):
        if is_column_major(velocity._state.content):
            change(velocity, content=_row_major(velocity._value()))


@variant(SGD.step, {"layout.of-slots": "dropped"})
def step_makes_the_parameter_row_major(real, self):
    real(self)
    for entry in self._entries:
        if is_column_major(entry.parameter._state.content):
            change(entry.parameter, content=_row_major(entry.parameter._value()))


@fault("layout.of-slots", SGD.step)
def step_walks_both_arrays_in_the_order_of_memory(real, self):
    for parameter in (entry.parameter for entry in self._entries):
        parameter.grad = np.ravel(parameter.grad).reshape(parameter.shape, order="F")
    real(self)
