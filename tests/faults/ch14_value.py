"""Chapter 14: a variable as a value."""

import numpy as np

from varref import Module, Variable, _modes, _rules
from varref._modes import ambient
from varref._operand import Operand

from .patching import fault, patch, variant
from .shortcuts import change, mapped

HALF = np.dtype("float16")


@fault("value.operators", Operand.__rmatmul__)
def reflected_product_swaps_its_operands(real, self, other):
    return self @ other


@fault("value.operators", Operand.__le__)
def comparison_leaves_out_equality(real, self, other):
    return self < other


@fault("value.operators", Operand.__rsub__)
def number_on_the_left_is_truncated(real, self, other):
    return real(self, int(other) if isinstance(other, float) else other)


@fault("value.in-place", Variable.__isub__)
def in_place_subtraction_adds(real, self, other):
    return self._update(_rules.Add(), other)


@fault("value.bitwise", (Variable, "__or__"))
def or_is_logical(real, self, other):
    return Variable(np.logical_or(self.numpy(), np.asarray(other)))


@fault("value.two-variables", Operand.__truediv__)
def divisor_cannot_be_a_variable(real, self, other):
    return NotImplemented if isinstance(other, Variable) else real(self, other)


@fault("value.operator-exists", Operand.__pow__)
def power_gives_a_list(real, self, other):
    return real(self, other).numpy().tolist()


@fault("value.expressions", Variable.__float__)
def float_loses_its_sign(real, self):
    return abs(real(self))


@fault("value.expressions", (Variable, "__getitem__"))
def index_past_the_end_gives_the_last_row(real, self, index):
    values = self.numpy()
    return values[min(index, len(values) - 1) if isinstance(index, int) else index]


@fault("value.expression-exists", Operand.__neg__)
def negation_returns_nothing(real, self):
    real(self)


@fault("value.converts", Variable.__array__)
def conversion_goes_through_half_precision(real, self, dtype=None, copy=None):
    return real(self, HALF, copy).astype(dtype or self.dtype)


@fault("value.conversion-aliasing", Variable.__array__)
def conversion_casts_the_variable(real, self, *arguments, **options):
    return real(self.cast(HALF), *arguments, **options)


@fault("value.numpy-copy", Variable.__array__)
def request_for_a_copy_is_ignored(real, self, dtype=None, copy=None):
    return np.asarray(self.array, dtype)


@fault("value.current", Variable.__array__)
def conversion_is_cached(real, self, *arguments, **options):
    return vars(self).setdefault("cached", real(self, *arguments, **options))


@fault("value.read-hook", Variable.__array__)
def conversion_goes_past_an_override(real, self, dtype=None, copy=None):
    return np.array(Variable._value(self).array, dtype)


@fault("value.read-hook-once", Module.load_state_dict)
def load_stores_what_it_reads_back(real, self, mapping):
    real(self, mapping)
    real(self, self.state_dict())


def _is_cast(v):
    return ambient.dtype == HALF and v._state.content.dtype == np.dtype("float32")


@patch(Variable.dtype.fget)
def reported_dtype_follows_the_mode(real, self):
    return HALF if _is_cast(self) else real(self)


@variant(Variable.numpy, {"value.under-precision": "cast"}, on=[reported_dtype_follows_the_mode])
def read_follows_the_mode(real, self):
    return real(self).astype(HALF) if _is_cast(self) else real(self)


@fault("value.under-precision", Variable.numpy)
def read_is_cast_and_its_dtype_is_not(real, self):
    return real(self).astype(HALF) if _is_cast(self) else real(self)


@fault("value.precision-exempt", Variable.numpy)
def integers_are_cast_too(real, self):
    return real(self).astype(HALF) if ambient.dtype == HALF else real(self)


@fault("value.precision-ends", Variable._value)
def read_rounds_the_stored_value(real, self):
    if _is_cast(self):
        change(self, content=mapped(lambda a: a.astype(HALF).astype(a.dtype), real(self)))
    return real(self)


@fault("value.precision-ends", _modes.default_dtype, on=[read_follows_the_mode])
def inner_mode_cannot_widen(real, dtype):
    return real(min(np.dtype(dtype), ambient.dtype))
