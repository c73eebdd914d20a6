"""Chapter 4, second half: moves and casts."""

import numpy as np

from varref import Module, Variable, _state, _types, is_grad_enabled
from varref._engine import Term
from varref._graph import Node
from varref._values import copied, filled
from varref._variable import from_term

from .ch04_write import graph_node_remembers_the_first_device
from .patching import fault, variant
from .shortcuts import FLOAT32, after, change, mapped, spoil


@variant(_state.converted, {"move.gradient": "dropped"})
def conversion_drops_the_gradient(real, state, *target):
    new = real(state, *target)
    return new if new.content is state.content else new._replace(grad=None)


@variant(_state.converted, {"move.gradient": "zeroed"})
def conversion_zeroes_the_gradient(real, state, *target):
    new = real(state, *target)
    return new if new.grad is state.grad else new._replace(grad=new.grad and filled(new.grad, 0))


@variant(Variable.to, {"move.gradient": "dropped"})
def to_is_differentiable(real, self, device=None, dtype=None):
    new = real(self, device, dtype)
    if self.is_initialized and self.requires_grad and is_grad_enabled():
        term = self._term(kept=False)
        new._node = after(term, lambda grad: copied(grad, term.value.device, term.value.dtype))
        change(new, grad=None)
    return new


@variant(Variable.to, {"move.labels": "lost"})
def to_leaves_the_attributes(real, self, *arguments, **options):
    new = real(self, *arguments, **options)
    vars(new).clear()
    return new


@variant(_types.check_cast, {"move.complex-to-real": "real-part"})
def cast_drops_the_imaginary_part(real, source, target):
    pass


@fault("move.keeps", Variable.to)
def to_makes_a_frozen_variable(real, self, *arguments, **options):
    return change(real(self, *arguments, **options), requires_grad=False)


@fault("move.keeps", _state._converted)
def transfer_is_in_single_precision(real, value, device, dtype):
    return real(copied(value, dtype=FLOAT32) if value.dtype.kind == "f" else value, device, dtype)


@fault("move.cast-keeps", Variable.cast)
def cast_ends_on_the_host(real, self, dtype):
    return real(self.move("cpu"), dtype)


@fault("move.cast-is-exact", _state._converted)
def cast_clamps_to_the_finite_range(real, value, device, dtype):
    limit = np.finfo(dtype).max
    return mapped(lambda a: a.clip(-limit, limit), real(value, device, dtype))


@fault("move.leaves-source", Variable.to)
def to_takes_the_gradient_away(real, self, *arguments, **options):
    new = real(self, *arguments, **options)
    self.clear_grad()
    return new


@fault("move.leaves-source", Variable.move)
def move_restarts_the_variable(real, self, device):
    return self._start(real(self, device)._state)


@fault("move.gradient", _state._carried)
def value_is_converted_in_place_of_the_gradient(real, grad, value):
    return grad and copied(value)


@fault("move.gradient-fits", _state.converted)
def gradient_of_a_frozen_variable_stays_behind(real, state, *target):
    new = real(state, *target)
    return new if state.requires_grad else new._replace(grad=state.grad)


@fault("move.backward-works", Variable._term)
def graph_node_outlives_a_move(real, self, *, kept):
    return graph_node_remembers_the_first_device.replacement(real, self, kept=kept)


@fault("move.backward-works", Variable.to)
def to_gives_a_result_that_leads_nowhere(real, self, *arguments, **options):
    return from_term(Term(real(self, *arguments, **options)._value(), Node()))


@fault("move.references", Variable.move)
def move_goes_to_a_temporary(real, self, device):
    self.to(device)
    return self


@fault("move.same-place", _state.converted)
def needless_conversion_drops_the_gradient(real, *arguments):
    return real(*arguments)._replace(grad=None)


@fault("move.refusal-is-harmless", Variable.move)
def move_goes_by_the_host_without_the_gradient(real, self, device):
    grad = self._state.grad
    real(change(self, grad=None), device)
    return change(self, grad=grad and copied(grad, self.device))


@fault("move.whole-module", Module.named_parameters)
def parameters_are_told_apart_by_shape(real, self):
    return iter({p.shape: (name, p) for name, p in real(self)}.values())


@fault("move.ties", Module.move)
def module_moves_each_name_by_itself(real, self, device):
    own = {name: p for name, p in vars(self).items() if isinstance(p, Variable)}
    vars(self).update({name: p.to(device) for name, p in own.items()})
    return real(self, device)


@fault("move.aliasing", Variable.to)
def to_takes_the_storage_away(real, self, *arguments, **options):
    new = real(self, *arguments, **options)
    spoil(self, np.zeros_like)
    return new


@fault("move.labels", Variable.to)
def to_takes_the_attributes_away(real, self, *arguments, **options):
    new = real(self, *arguments, **options)
    vars(self).clear()
    return new


@fault("move.complex-to-real", Variable.cast)
def cast_takes_the_magnitude(real, self, dtype):
    return real(spoil(self, np.abs), dtype)


@fault("move.module-keeps-integers", Module.cast)
def module_casts_every_parameter(real, self, dtype):
    for parameter in self.parameters():
        parameter.cast(dtype)
    return self


@variant(Variable.cast, {"move.cast-integer": "kept"})
def cast_leaves_integers(real, self, dtype):
    return self if self.is_initialized and self.dtype.kind in "iub" else real(self, dtype)


@fault("move.cast-integer", Variable.cast)
def cast_of_an_integer_gives_zeros(real, self, dtype):
    if self.is_initialized and self.dtype.kind in "iub":
        change(self, content=filled(self._value(), 0))
    return real(self, dtype)
