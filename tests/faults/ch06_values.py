"""Chapter 6, continued: the gradients themselves."""

import numpy as np

from varref import DeviceError, Variable, _engine, _rules, _state, _variable, gradients
from varref._graph import Gradient, backpropagate

from .patching import fault, variant
from .shortcuts import change, mapped, spoil


@variant(Variable.backward, {"grad.second-backward": "overwrites"})
def backward_clears_first(real, self, gradient=None):
    if self._node is not None:
        for node, _ in backpropagate(self._node, self._seed(gradient)):
            if node.leaf is not None and node.leaf.requires_grad:
                node.leaf.clear_grad()
    real(self, gradient)


@variant(Variable.zero_grad)
def zeroing_makes_no_gradient(real, self):
    if self.grad is not None:
        real(self)


@variant(Variable.add_grad)
def gradients_add_on_one_device_only(real, self, other):
    if other.device is not self.device:
        raise DeviceError("move one of them first")
    real(self, other)


@fault("grad.probes", _rules.Divide.backward)
def divisor_gets_the_wrong_sign(real, self, call, index, grad):
    return real(self, call, index, -grad if index else grad)


@fault("grad.broadcasting", _engine._sum_to)
def broadcast_operand_gets_the_mean(real, device, array, shape):
    total = real(device, array, shape)
    return total * total.size / array.size


@fault("grad.per-variable", _variable.commit)
def leaves_are_keyed_by_value(real, updates):
    first = {}
    real({v: first.setdefault(v.numpy().tobytes(), state) for v, state in updates.items()})


@fault("grad.per-variable", Gradient.plus)
def last_use_wins(real, self, other):
    return self


@fault("grad.second-backward", _state.with_grad_added)
def first_gradient_stays(real, state, grad):
    return state if state.grad else real(state, grad)


@fault("grad.cleared", Variable.zero_grad)
def zeroing_goes_to_a_copy(real, self):
    real(self.to())


@fault("grad.clearing-restarts", Variable.zero_grad)
def zeroing_multiplies_by_zero(real, self):
    if (grad := self._state.grad) is not None:
        change(self, grad=mapped(lambda a: (a * 0).astype(a.dtype), grad))


@fault("grad.add-sums", Variable.add_grad)
def first_addition_shares_the_array_and_the_next_is_in_place(real, self, other):
    if self.grad is None:
        change(self, grad=other._state.grad)
    else:
        self.grad[...] += self.device.asarray(other.grad)


@fault("grad.unshared", _state.with_grad_added)
def first_gradient_is_not_copied(real, state, grad):
    return real(state, grad) if state.grad else state._replace(grad=grad)


@fault("grad.unshared", gradients)
def equal_gradients_are_returned_as_one_array(real, output, wrt):
    found = real(output, wrt)
    return [next(a for a in found if a is b or np.array_equal(a, b)) for b in found]


@fault("grad.keeps-storage", gradients)
def inputs_are_left_with_copies_of_their_arrays(real, output, wrt):
    found = real(output, wrt)
    for v in wrt:
        spoil(v, np.copy)
    return found


@fault("grad.in-place-result", Variable._update)
def in_place_arithmetic_keeps_the_old_node(real, self, rule, other):
    node = self._node
    real(self, rule, other)._node = node
    return self


@fault("grad.add-mismatch", _state.check_grad)
def added_gradient_is_not_checked(real, state, grad):
    pass


@fault("grad.many-rows", _engine._sum_to)
def rows_are_summed_in_half_precision(real, device, array, shape):
    return array.astype("float16").sum(axis=0) if array.shape != shape else array
