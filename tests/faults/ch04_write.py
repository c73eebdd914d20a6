"""Chapter 4, first half: writes, and what they do to the gradient and to a recorded graph."""

import weakref

import numpy as np

from varref import (
    Compatibility,
    GradientError,
    NoValueError,
    Variable,
    VarrefError,
    _devices,
    _state,
    _values,
)
from varref._engine import Term
from varref._graph import Node, backpropagate
from varref._modes import ambient
from varref._placement import placement
from varref._values import Layout, copied, filled, pack, read

from .patching import fault, patch, variant
from .shortcuts import FLOAT32, after, change, mapped


@patch(Variable.compatible_with)
def compatibility_is_a_dry_run(real, self, source):
    if isinstance(source, Variable):
        return real(self, source)
    try:
        self._written(source, self.device)
    except VarrefError as refusal:
        return Compatibility(str(refusal))
    return Compatibility()


def _lenient(aspect, option, also=()):
    """A load is a write, so it takes the same option."""
    takes = {f"write.other-{aspect}": option, f"load.other-{aspect}": option, **dict(also)}
    return variant(_state.written, takes, on=[compatibility_is_a_dry_run])


def _has_other_shape(state, source):
    return state.content.shape not in (None, source.shape)


def _has_other_dtype(state, source):
    return state.content.dtype is not None and state.content.dtype != source.dtype


@_lenient("shape", "broadcast")
def write_broadcasts(real, state, source, device):
    shape = state.content.shape
    if _has_other_shape(state, source) and source.shape == shape[len(shape) - len(source.shape) :]:
        source = mapped(lambda a: np.broadcast_to(a, shape), source)
    return real(state, source, device)


@_lenient("shape", "reshaped")
def write_reshapes(real, state, source, device):
    shape = state.content.shape
    if _has_other_shape(state, source) and np.prod(source.shape) == np.prod(shape):
        source = mapped(lambda a: a.reshape(shape), source)
    return real(state, source, device)


@_lenient("shape", "adopted", also={"load.open-slot-again": "open"})
def write_adopts_the_shape(real, state, source, device):
    if _has_other_shape(state, source):
        state = state._replace(content=Layout(None, state.content.dtype, state.content.device))
    return real(state, source, device)


@_lenient("dtype", "cast")
def write_casts(real, state, source, device):
    return real(state, copied(source, device, state.content.dtype), device)


@_lenient("dtype", "adopted")
def write_adopts_the_dtype(real, state, source, device):
    if _has_other_dtype(state, source):
        state = _state.converted(state, None, source.dtype)
    return real(state, source, device)


@variant(Variable.array.fset, {"write.aliasing": "aliases"})
def array_setter_keeps_the_array(real, self, source):
    real(self, source)
    given = self._value() if self._state.hooks else read(source)
    if (given.shape, given.dtype, given.device) == (self.shape, self.dtype, self.device):
        change(self, content=given)


@variant(Variable._written)
def write_needs_a_shape(real, self, *arguments):
    if self._state.content.shape is None and self._state.initializer is not None:
        raise NoValueError("initialize it first")
    return real(self, *arguments)


@variant(Variable.rebind, {"write.references": "stale"})
def rebind_gives_a_new_variable(real, self, source):
    return real(self.to(), source)


@variant(_state.written, {"write.gradient": "dropped"})
def write_drops_the_gradient(real, *arguments):
    return real(*arguments)._replace(grad=None)


@variant(_state.written, {"write.gradient": "zeroed"})
def write_zeroes_the_gradient(real, *arguments):
    state = real(*arguments)
    return state._replace(grad=state.grad and filled(state.grad, 0))


_RESULTS_OF = weakref.WeakKeyDictionary()


@patch(Variable._apply.__func__)
def operands_know_their_results(real, cls, rule, operands):
    result = real(cls, rule, operands)
    for operand in operands:
        if isinstance(operand, Variable) and rule.saves_arrays and not result.is_leaf:
            _RESULTS_OF.setdefault(operand, weakref.WeakSet()).add(result)
    return result


@variant(Variable._written, {"write.between-passes": "refused"}, on=[operands_know_their_results])
def write_is_refused_while_a_graph_needs_the_value(real, self, *arguments):
    if _RESULTS_OF.get(self):
        raise GradientError("a recorded result needs this value")
    return real(self, *arguments)


@variant(
    Variable._term,
    {"write.between-passes": "backward-refuses", "write.storage-between-passes": "refused"},
)
def backward_notices_a_write(real, self, *, kept):
    term, seen = real(self, kept=kept), self._state.content

    def if_unchanged(grad):
        if self._state.content is not seen or pack(seen) != pack(term.value):
            raise GradientError("the value has changed since the forward pass")
        return grad

    return Term(term.value, after(term, if_unchanged)) if kept and term.node else term


_WRITTEN_AT = weakref.WeakKeyDictionary()


@patch(backpropagate)
def backward_skips_what_was_written_since(real, root, seed):
    for node, grad in real(root, seed):
        if node.leaf is None or _WRITTEN_AT.get(node.leaf, -1) < node.time:
            yield node, grad


@variant(
    Variable.assign,
    {"write.between-passes": "no-gradient"},
    on=[backward_skips_what_was_written_since],
)
def assign_leaves_earlier_graphs(real, self, source):
    real(self, source)
    _WRITTEN_AT[self] = Node().time
    return self


@patch(Variable._term)
def graph_keeps_the_storage_itself(real, self, *, kept):
    return real(self, kept=False)


def _in_place(write, self, source):
    storage = self._state.content
    write(self, source)
    if isinstance(storage, _values.Value):
        storage.array[...] = self.array
        change(self, content=storage)
    return self


@variant(
    Variable.copydata,
    {"write.between-passes": "new-value", "write.storage-between-passes": "new-value"},
    on=[graph_keeps_the_storage_itself],
)
def copydata_overwrites_the_storage(real, self, source):
    return _in_place(real, self, source)


@fault("write.stores", _state.written)
def write_cleans_the_values(real, state, source, device):
    return real(state, mapped(np.nan_to_num, source), device)


@fault("write.stores", _state.written)
def write_ignores_strides(real, state, source, device):
    return real(state, mapped(lambda a: a.ravel("K").reshape(a.shape), source), device)


@fault("write.stores", _state.written)
def write_goes_through_float64(real, state, source, device):
    return real(state, mapped(lambda a: (a * 1.0).astype(a.dtype), source), device)


@fault("write.own-value", Variable.assign)
def old_storage_is_wiped_first(real, self, source):
    self.array[...] = 0
    return real(self, source)


@fault("write.other-device", _state.written)
def transfer_goes_to_the_third_device(real, state, source, device):
    is_transfer = device not in (None, source.device)
    return real(state, source, _devices.device("strict:2") if is_transfer else device)


@fault("write.other-shape", _state.written)
def write_repeats_or_cuts_to_fit(real, state, source, device):
    return real(state, mapped(lambda a: np.resize(a, state.content.shape), source), device)


@fault("write.other-dtype", _state.written)
def write_reinterprets_the_bits(real, state, source, device):
    if source.dtype.itemsize == state.content.dtype.itemsize:
        source = mapped(lambda a: a.view(state.content.dtype), source)
    return real(state, source, device)


@fault("write.loses-nothing", _state.written)
def scalar_takes_the_first_element(real, state, source, device):
    if state.content.shape == ():
        source = mapped(lambda a: a.flat[0], source)
    return real(state, source, device)


@fault("write.refusal-is-harmless", Variable._written)
def gradient_is_dropped_before_the_check(real, self, *arguments):
    return real(change(self, grad=None), *arguments)


@fault("write.deliberate-refusal", _values.check_fit, falls_over=True)
def error_message_falls_over(real, target, source):
    if target.shape not in (None, source.shape):
        raise ValueError(f"{source.shape} does not fit {target.name}")
    real(target, source)


@fault("write.metadata-fits", Variable.device.fget)
def device_is_cached(real, self):
    return vars(self).setdefault("_device", real(self))


@fault("write.metadata-fits", Variable.shape.fget, on=[write_adopts_the_shape])
def shape_is_cached(real, self):
    return vars(self).setdefault("_shape", real(self))


@fault("write.under-ambient-mode", _state.written)
def write_takes_the_ambient_dtype(real, *arguments):
    state = real(*arguments)
    return state if ambient.dtype == FLOAT32 else _state.converted(state, None, ambient.dtype)


@fault("write.under-ambient-mode", _state.written)
def write_takes_the_ambient_device(real, state, source, device):
    return real(state, source, placement.device or device)


@fault("write.leaves-the-rest", _state.written)
def write_unfreezes(real, *arguments):
    return real(*arguments)._replace(requires_grad=True)


@fault("write.leaves-the-rest", Variable.copydata)
def copydata_takes_the_name(real, self, source):
    self.name = source.name
    return real(self, source)


@fault("write.aliasing", Variable.assign)
def write_takes_a_view_of_the_first_row(real, self, source):
    given = read(source)
    return change(real(self, source), content=given._replace(array=given.array[0, ...]))


@fault("write.references", Variable.assign)
def write_goes_to_a_temporary(real, self, source):
    real(self.to(), source)
    return self


@fault("write.gradient", _state.written)
def write_fills_the_gradient_too(real, *arguments):
    state = real(*arguments)
    return state._replace(grad=state.grad and copied(state.content))


@fault("write.gradient-fits", Variable.rebind)
def rebind_leaves_the_gradient_behind(real, self, source):
    grad = self._state.grad
    return change(real(self, source), grad=grad)


_FIRST_USE = weakref.WeakKeyDictionary()


@fault("write.backward-works", Variable._term)
def graph_node_remembers_the_first_device(real, self, *, kept):
    term, device = real(self, kept=kept), _FIRST_USE.setdefault(self, self.device)
    return Term(term.value, term.node and after(term, lambda grad: copied(grad, device)))


@fault("write.assigned-gradient", _state.with_grad)
def assigned_gradient_is_clipped(real, state, grad):
    return real(state, mapped(np.nan_to_num, grad))


@fault("write.assigned-gradient-fits", _state.check_grad)
def gradient_is_checked_for_shape_only(real, state, grad):
    _values.check_fit(Layout(state.content.shape), grad)


@fault("write.between-passes", Variable.assign, on=[graph_keeps_the_storage_itself])
def write_recycles_storage_that_a_graph_needs(real, self, source):
    old = self.array
    real(self, source)
    old[...] = np.nan
    return self


@fault("write.no-wrong-gradient", Variable.assign, on=[graph_keeps_the_storage_itself])
def assign_overwrites_the_storage(real, self, source):
    return _in_place(real, self, source)


@fault("write.through-storage", Variable.array.fget)
def array_is_a_view_of_the_first_row(real, self):
    return real(self)[0, ...]


@fault("write.storage", Variable.assign)
def new_storage_is_filled_backwards(real, self, source):
    real(self, source)
    return change(self, content=mapped(np.flip, self._value()))


_KEPT = weakref.WeakSet()


@fault("write.storage-between-passes", Variable._term)
def only_the_first_use_is_copied(real, self, *, kept):
    is_first = self not in _KEPT
    _KEPT.add(self)
    return real(self, kept=kept and is_first)
