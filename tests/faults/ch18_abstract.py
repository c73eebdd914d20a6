"""Chapter 18: abstract initialisation."""

import copy

from varref import Module, NoValueError, Parameter, Variable, _abstract, _creation, _state
from varref._devices import CPU
from varref._values import Layout

from .patching import fault, variant
from .shortcuts import is_full


@fault("abstract.declares", Variable.__repr__)
def printing_fills_an_abstract_parameter(real, self):
    self._state = _state.materialized(self._state)
    return real(self)


@fault("abstract.of-module", _abstract.described)
def abstract_version_is_live(real, state):
    return real(state)._replace(requires_grad=True)


@fault("abstract.of-module", Module.abstract)
def module_itself_becomes_abstract(real, self):
    self._change(_abstract.described)
    return self


@fault("abstract.lasts", Module.cast)
def cast_needs_the_values(real, self, dtype):
    return real(self.materialize(), dtype)


@fault("abstract.allocates", _abstract.allocated)
def allocation_ignores_its_device(real, state, device):
    return real(state, state.content.device)


@fault("abstract.allocates", _abstract.allocated)
def allocation_freezes(real, state, device):
    return real(state, device)._replace(requires_grad=False)


@fault("abstract.allocates-own", Module.allocate)
def allocation_always_recurses(real, self, device, *, recurse=True):
    return real(self, device)


@fault("abstract.slot", _creation.declared)
def slot_is_always_on_the_host(real, initializer, asked, first_grad):
    return real(initializer, Layout(asked.shape, asked.dtype, CPU), first_grad)


@fault("abstract.initializes", Module.materialize)
def first_initializer_serves_all(real, self):
    initializer = next(self.parameters())._state.initializer
    self._change(lambda state: state._replace(initializer=initializer))
    return real(self)


def _is_abstract(module):
    """Only a nested module counts, so that the laws of a lone lazy parameter can still load it."""
    return any(_state.can_materialize(p._state) for n, p in module.named_parameters() if "." in n)


@variant(Module.load_state_dict, {"abstract.load": "ignored"})
def load_passes_over_an_abstract_module(real, self, mapping):
    return [] if _is_abstract(self) else real(self, mapping)


@variant(Module.load_state_dict, {"abstract.load": "refused"})
def load_refuses_an_abstract_module(real, self, mapping):
    if _is_abstract(self):
        raise NoValueError("allocate it first")
    return real(self, mapping)


@fault("abstract.load", _state.written)
def load_makes_an_abstract_parameter_live(real, state, source, device):
    written = real(state, source, device)
    return written if is_full(state) else written._replace(requires_grad=True)


@variant(Module.materialize, {"abstract.initialize-loaded": "overwritten"})
def initializers_always_run(real, self):
    self._change(lambda state: _state.initialized(state, None))
    return self


@variant(Module.materialize, {"abstract.initialize-loaded": "refused"})
def initializers_refuse_a_full_parameter(real, self):
    if any(parameter.is_initialized for parameter in self.parameters()):
        raise NoValueError("it has a value already")
    return real(self)


@fault("abstract.initialize-loaded", Module.materialize)
def initializer_adds_to_a_loaded_value(real, self):
    for parameter in (p for p in self.parameters() if p.is_initialized):
        parameter.assign(parameter.numpy() + 1)
    return real(self)


@fault("abstract.ties", Module.allocate)
def each_name_is_allocated_by_itself(real, self, device, *, recurse=True):
    for module in self.modules():
        own = {name: p for name, p in vars(module).items() if isinstance(p, Parameter)}
        vars(module).update({name: copy.copy(p) for name, p in own.items()})
    return real(self, device, recurse=recurse)
