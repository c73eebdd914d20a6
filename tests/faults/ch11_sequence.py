"""Chapter 11: sequences. Each of these bugs needs a history to show."""

from varref import Variable, _updates
from varref._engine import Term
from varref._values import copied

from .patching import fault, patch
from .shortcuts import change


@patch(Variable.cast)
def cast_keeps_a_master_copy(real, self, dtype):
    vars(self).setdefault("_master", self._state.content)
    return real(self, dtype)


@patch(Variable.requires_grad.fset)
def setting_the_flag_is_noted(real, self, flag):
    vars(self).setdefault("_declared_flag", self.requires_grad)
    real(self, flag)


@patch(Variable.initialize)
def initialisation_notes_the_dtype(real, self, shape):
    self._dtype = real(self, shape).dtype
    return self


@fault("sequence.metadata-fits", Variable.dtype.fget, on=[initialisation_notes_the_dtype])
def dtype_is_the_one_that_was_initialised(real, self):
    return vars(self).get("_dtype", real(self))


@fault("sequence.gradient-fits", Variable.zero_grad, on=[cast_keeps_a_master_copy])
def zeros_are_made_like_the_master_copy(real, self):
    real(self)
    change(self, grad=copied(self._state.grad, dtype=vars(self).get("_master", self).dtype))


@fault("sequence.refusal-is-harmless", Variable.initialize)
def reset_drops_the_gradient_before_it_finds_no_initializer(real, self, shape):
    return real(change(self, grad=None), shape)


@fault("sequence.value", Variable.__getstate__, on=[cast_keeps_a_master_copy])
def copy_is_made_from_the_master_copy(real, self):
    return real(change(self.to(), content=vars(self).get("_master", self._state.content)))


@fault("sequence.value", _updates.assign_at)
def write_to_a_row_is_lost_beside_a_gradient(real, variable, index, source):
    return real(variable, index, source) if variable.grad is None else variable


@fault("sequence.flag", Variable.assign, on=[setting_the_flag_is_noted])
def write_restores_the_declared_flag(real, self, source):
    flag = vars(self).get("_declared_flag", self.requires_grad)
    return change(real(self, source), requires_grad=flag)


@patch(Variable.copydata)
def copy_remembers_its_source(real, self, source):
    self._peer = source
    return real(self, source)


@fault("sequence.bystanders", Variable.cast, on=[copy_remembers_its_source])
def cast_follows_the_link_to_the_source(real, self, dtype):
    real(vars(self).get("_peer", self), dtype)
    return real(self, dtype)


@fault(
    "sequence.still-trains",
    Variable._term,
    on=[cast_keeps_a_master_copy, setting_the_flag_is_noted],
)
def variable_cast_and_unfrozen_joins_no_graph(real, self, *, kept):
    term = real(self, kept=kept)
    return Term(term.value) if {"_master", "_declared_flag"} <= vars(self).keys() else term


@fault("sequence.reads-change-nothing", Variable.requires_grad.fget)
def flag_is_cached_by_its_first_read(real, self):
    return vars(self).setdefault("_flag", real(self))
