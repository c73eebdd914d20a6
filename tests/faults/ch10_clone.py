"""Chapter 10: copies and identity."""

import sys

import numpy as np

from varref import (
    ArgumentError,
    Buffer,
    FormatError,
    Module,
    Parameter,
    Variable,
    _devices,
    _pickling,
    _state,
    _values,
    _variable,
)
from varref._values import filled, on_host

from .ch04_write import assign_overwrites_the_storage
from .ch07_create import construction_keeps_the_array
from .patching import fault, patch, variant
from .shortcuts import change, is_full, spoil

DEEPCOPY, HASH = (Variable, "__deepcopy__"), (Variable, "__hash__")


@variant(_pickling.encode, {"clone.gradient": "dropped"})
def copy_has_no_gradient(real, state):
    return real(state._replace(grad=None))


@variant(_pickling.encode, {"clone.gradient": "zeroed"})
def copy_has_a_zero_gradient(real, state):
    return real(state._replace(grad=state.grad and filled(state.grad, 0)))


@variant(HASH, {"identity.hash": "unhashable"})
def variables_are_unhashable(real, self):
    # Inside, varref keys dictionaries by variable, where such a framework would use id().
    caller = sys._getframe(2).f_globals["__name__"]
    if not caller.startswith(("varref", __package__)):
        raise TypeError("unhashable type: 'Variable'")
    return real(self)


@variant(Variable._update, {"grad.in-place-result": "refused"})
def in_place_arithmetic_is_refused(real, self, rule, other):
    raise ArgumentError("use assign()")


@variant(Variable.__bool__, {"identity.as-plain-data": "other"})
def every_variable_is_true(real, self):
    return True


@fault("clone.keeps", _values.pack)
def values_are_saved_in_memory_order(real, value):
    dtype, shape, _ = real(value)
    return dtype, shape, _values.on_host(value).tobytes("A")


@fault("clone.keeps", _pickling.decode)
def copy_is_frozen(real, record):
    return real(record)._replace(requires_grad=False)


@fault("clone.not-refused", _pickling.encode)
def trained_variable_cannot_be_copied(real, state):
    if state.grad is not None and on_host(state.grad).any():
        raise FormatError("clear the gradient first")
    return real(state)


_STATES = []


@patch(_pickling.decode)
def unpickling_looks_the_state_up(real, record):
    return _STATES[record["handle"]]


@fault("clone.other-process", _pickling.encode, on=[unpickling_looks_the_state_up])
def pickle_holds_a_handle_of_this_process(real, state):
    _STATES.append(state)
    return {"handle": len(_STATES) - 1}


@fault("clone.deep-copy-is-parameter", DEEPCOPY)
def deep_copy_names_the_base_class(real, self, memo):
    return Variable(self, requires_grad=self.requires_grad)


@fault("clone.same-class", Variable.__setstate__)
def class_is_chosen_by_the_flag(real, self, record):
    real(self, record)
    self.__class__ = _variable.Parameter if self.requires_grad else Variable


@fault("clone.keeps-labels", Variable.__getstate__)
def attributes_are_left_out(real, self):
    return real(self) if isinstance(self, Buffer) else real(self) | {"attributes": {}}


@fault("clone.keeps-labels", Variable.__getstate__)
def quantization_is_left_out(real, self):
    return real(self) | {"quantization": None}


@fault("clone.kinds-alike", Variable.__getstate__)
def parameter_is_copied_without_its_gradient(real, self):
    without = _pickling.encode(self._state._replace(grad=None))
    return real(self) | without if isinstance(self, Parameter) else real(self)


@fault("clone.kinds-alike", DEEPCOPY, on=[construction_keeps_the_array])
def only_copies_of_plain_variables_share_an_array(real, self, memo):
    twin = self.to()
    if isinstance(self, Parameter):
        return twin
    return change(twin, content=memo.setdefault(("array", id(self.array)), twin._state.content))


@fault("clone.gradient", _pickling.encode)
def value_is_saved_as_the_gradient(real, state):
    return real(state._replace(grad=state.grad and state.content))


@fault("clone.lazy", _pickling.encode)
def lazy_copy_gets_the_default_dtype(real, state):
    return real(state) | {"dtype": "float32"}


@fault("clone.does-not-force", Variable.__getstate__)
def copying_materialises(real, self):
    self._state = _state.materialized(self._state)
    return real(self)


@fault("clone.device-map", _pickling.decode)
def device_map_misses_the_gradient(real, record):
    saved_on = _devices.device(record["device"])
    return real(record)._replace(grad=record["grad"] and _values.unpack(record["grad"], saved_on))


@fault("clone.independent", DEEPCOPY, on=[assign_overwrites_the_storage])
def deep_copy_shares_the_storage(real, self, memo):
    return object.__new__(type(self))._start(self._state)


@fault("clone.leaves-original", Variable.__getstate__)
def copying_clears_the_gradient(real, self):
    return real(change(self, grad=None))


@patch(Variable._term)
def graph_leads_to_the_origin(real, self, *, kept):
    return real(vars(self).get("_origin", self), kept=kept)


@fault("clone.trains", DEEPCOPY, on=[graph_leads_to_the_origin])
def deep_copy_keeps_the_node_of_the_original(real, self, memo):
    twin = self.to()
    twin._origin = self
    return twin


@fault("clone.shared-references", DEEPCOPY)
def deep_copy_merges_equal_variables(real, self, memo):
    return memo.setdefault(self.numpy().tobytes(), self.to())


@fault("identity.hash", HASH)
def hash_is_of_the_value(real, self):
    return hash(self.numpy().tobytes())


@fault("identity.hash-stable", HASH)
def hash_includes_the_device(real, self):
    return hash((id(self), str(self.device)))


@fault("identity.distinct-keys", (Variable, "__eq__"), on=[hash_is_of_the_value])
def equality_is_of_the_value(real, self, other):
    return np.array_equal(self, other)


@fault("identity.parameter-is-variable", _variable.check_variable)
def source_is_checked_by_exact_type(real, name, given):
    real(name, given if type(given) is Variable else None)


@fault("identity.in-place", Variable._update)
def in_place_arithmetic_freezes(real, self, rule, other):
    return change(real(self, rule, other), requires_grad=False)


@fault("identity.no-silent-rebinding", Variable._update)
def in_place_arithmetic_falls_back(real, self, rule, other):
    return NotImplemented


@fault("clone.valueless", _pickling.encode)
def copy_needs_a_value(real, state):
    if not is_full(state):
        raise FormatError("there is no value to save")
    return real(state)


@fault("identity.in-place-operand", Variable._update)
def array_operand_is_applied_twice(real, self, rule, other):
    return real(real(self, rule, other) if isinstance(other, np.ndarray) else self, rule, other)


@fault("identity.as-plain-data", Variable.__array__)
def conversion_takes_the_storage_away(real, self, *arguments, **options):
    values = real(self, *arguments, **options)
    spoil(self, np.zeros_like)
    return values


@fault("identity.repr", Variable.__repr__)
def printing_moves_to_the_host(real, self):
    return real(self.move("cpu"))


@variant((Variable, "__copy__"), {"clone.shallow": "shared"})
def shallow_copy_is_the_variable_itself(real, self):
    return self


@fault("clone.shallow", (Variable, "__copy__"))
def shallow_copy_is_frozen(real, self):
    twin = self.to()
    twin.requires_grad = False
    return twin


@variant(Module.named_parameters, {"identity.tied-names": "each"})
def tied_parameter_is_listed_twice(real, self):
    return ((name, p) for name, p in self._slots().items() if isinstance(p, Parameter))


@fault("identity.tied-names", Module.named_parameters)
def tied_parameter_is_not_listed(real, self):
    held = list(map(id, self._slots().values()))
    return ((name, p) for name, p in real(self) if held.count(id(p)) == 1)
