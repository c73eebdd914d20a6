"""Chapter 13: updates, hooks and computed weights."""

import contextlib
import copy

import numpy as np

from varref import (
    ArgumentError,
    Computed,
    HookHandle,
    Variable,
    _checkpoint,
    _computed,
    _hooks,
    _optimizer,
    _state,
    _updates,
)
from varref._modes import ambient
from varref._values import read

from .patching import fault, patch, variant
from .shortcuts import FLOAT32, change, spoil

# Updates


@variant(_updates._update_at, {"update.misfit": "adopted"})
def update_adopts_the_dtype(real, variable, index, source, put):
    source = read(source)
    if source.dtype == variable.dtype or not variable.is_initialized:
        return real(variable, index, source.array, put)
    converted = real(variable.to(dtype=source.dtype), index, source.array, put)
    return change(variable, content=converted._value(), grad=converted._state.grad)


def _in_the_same_storage(real, variable, *arguments):
    held = variable._value()
    real(variable, *arguments)
    with held.device.current():
        held.array[...] = variable.array
    return change(variable, content=held)


@variant(_updates._update_at, {"update.storage": "kept"})
def update_works_in_place(real, variable, index, source, put):
    return _in_the_same_storage(real, variable, index, source, put)


@fault("update.result", _updates._host_index)
def negative_position_counts_from_the_start(real, index):
    return abs(index) if isinstance(index, int) else real(index)


@fault("update.result", _updates.add_at)
def row_that_is_named_twice_gets_one_share(real, variable, index, source):
    def put(values, where, part):
        values[where] += part

    return _updates._update_at(variable, index, source, put)


@fault("update.accepted", _updates._update_at)
def update_clears_what_it_then_refuses(real, variable, index, source, put):
    try:
        return real(variable, index, source, put)
    except ValueError:
        spoil(variable, np.zeros_like)
        raise


@fault("update.any-readable-index", _updates._host_index)
def ellipsis_is_no_index(real, index):
    if index is ...:
        raise ArgumentError("an index is an integer or a slice")
    return real(index)


@fault("update.every-reader", Variable.array.fget)
def array_is_the_one_first_given(real, self):
    return vars(self).setdefault("_array", real(self))


@fault("update.lazy", _updates._update_at)
def update_of_a_lazy_variable_starts_from_zeros(real, variable, index, source, put):
    if not variable.is_initialized:
        variable.assign(np.zeros(variable.shape, variable.dtype))
    return real(variable, index, source, put)


@fault("update.misfit", _updates._update_at)
def only_the_first_of_a_batch_is_used(real, variable, index, source, put):
    is_batch = np.ndim(source) > len(variable.shape)
    return real(variable, index, source[0] if is_batch else source, put)


@fault("update.stays-consistent", _updates._update_at)
def refused_update_leaves_the_variable_frozen(real, variable, index, source, put):
    flag = variable.requires_grad
    return change(
        real(change(variable, requires_grad=False), index, source, put), requires_grad=flag
    )


@patch(Variable.numpy)
def read_is_noted(real, self):
    vars(self).pop("_unread", None)
    return real(self)


@fault("update.in-a-row", _updates._update_at, on=[read_is_noted])
def update_starts_from_the_value_last_read(real, variable, index, source, put):
    base = vars(variable).get("_unread", variable._value())
    real(change(variable, content=base), index, source, put)._unread = base
    return variable


@fault("update.from-itself", _updates.assign_at)
def view_of_the_storage_is_taken_for_the_part_itself(real, variable, index, source):
    return variable if np.shares_memory(source, variable.array) else real(variable, index, source)


@fault("update.storage", _updates._update_at)
def new_storage_has_the_rows_the_other_way_round(real, variable, index, source, put):
    return spoil(real(variable, index, source, put), np.flipud)


@fault("update.storage-in-a-row", _updates._update_at)
def second_update_makes_new_storage(real, variable, *arguments):
    if vars(variable).setdefault("_first", arguments) is arguments:
        return _in_the_same_storage(real, variable, *arguments)
    return real(variable, *arguments)


@fault("update.under-ambient-mode", _updates._update_at)
def update_under_a_mode_reads_in_half_precision(real, variable, index, source, put):
    if ambient.dtype != FLOAT32:
        spoil(variable, lambda values: values.astype("float16").astype(values.dtype))
    return real(variable, index, source, put)


# Hooks


@fault("update.hook", _hooks.due)
def newest_hook_runs_first(real, hooks, moment):
    return real(hooks, moment)[::-1]


@fault("update.hook-on-every-write", Variable.copydata)
def copy_skips_the_hooks(real, self, source):
    hooks = self._state.hooks
    return change(real(change(self, hooks=()), source), hooks=hooks)


@fault("update.hook-lasts", _state.converted)
def conversion_drops_the_hooks(real, state, device, dtype):
    return real(state, device, dtype)._replace(hooks=())


@variant(_checkpoint.load, {"update.hook-on-arrival": "bypassed"})
def load_goes_past_the_hooks(real, module, path, **options):
    hooks = {v: v._state.hooks for v in module._slots().values()}
    try:
        for v in hooks:
            change(v, hooks=())
        return real(module, path, **options)
    finally:
        for v, own in hooks.items():
            change(v, hooks=own)


@fault("update.hook-on-arrival", _hooks.due)
def each_hook_runs_twice(real, hooks, moment):
    return [*real(hooks, moment)] * 2


@fault("update.constraint", _optimizer._stepped)
def step_drops_the_hooks_once_it_has_run_them(real, entry, *arguments):
    return {v: state._replace(hooks=()) for v, state in real(entry, *arguments).items()}


@fault("update.regularizer", Computed.weight.fget)
def loss_is_that_of_the_first_value(real, self):
    return vars(self).setdefault("_loss", real(self))


def _scaled_if_frozen(holder, weight, factor):
    return weight if holder.sources[0].requires_grad else weight * factor


@fault("update.regularizer-frozen", Computed.weight.fget)
def frozen_source_counts_half(real, self):
    return _scaled_if_frozen(self, real(self), 0.5)


@variant(Computed.weight.fget, {"update.regularizer-frozen": "dropped"})
def frozen_source_adds_no_loss(real, self):
    is_loss = len(self._steps) == 1 and self._steps[0].inverse is None
    return _scaled_if_frozen(self, real(self), 0) if is_loss else real(self)


@fault("update.hook-is-checked", _updates.check_function)
def anything_passes_for_a_function(real, function):
    pass


@fault("update.gradient-hook", HookHandle.remove)
def removal_takes_every_hook(real, self):
    change(self.variable, hooks=())


@fault("update.hook-after-gradient", _updates.after_gradient)
def hook_is_added_twice(real, variable, function):
    real(variable, function)
    return real(variable, function)


@fault("update.gradient-hook-accepted", _updates._add_hook)
def hook_on_a_result_is_put_on_a_copy(real, variable, moment, function):
    return real(variable if variable.is_leaf else variable.detach(), moment, function)


# Computed weights


@variant(Computed.compose, {"update.computed-misfit": "accepted"})
def further_function_is_not_tried(real, self, function, inverse=None):
    self._steps = [*self._steps, _computed._Step(function, inverse)]
    return self


@fault("update.computed-value", _computed._computed)
def functions_apply_from_the_last(real, steps, sources):
    return real(steps[::-1], sources)


@fault("update.computed-follows", Computed.weight.fget)
def weight_is_computed_once(real, self):
    return vars(self).setdefault("_first", real(self))


@fault("update.computed-trains", _computed._computed)
def gradient_passes_the_function_by(real, steps, sources):
    return sources[0] + (real(steps, sources) - sources[0]).detach()


@fault("update.computed-assignment", Computed.weight.fset)
def assignment_goes_to_the_source_as_it_is(real, self, value):
    self.sources[0].assign(value)


@fault("update.computed-in-place", _computed._Weight._leaf_state)
def weight_takes_a_write(real, self):
    return self._state


@fault("update.computed-misfit", Computed.compose)
def source_is_changed_before_the_function_is_tried(real, self, function, inverse=None):
    try:
        return real(self, function, inverse)
    except ValueError:
        spoil(self.sources[0], np.negative)
        raise


@fault("update.computed-cache", Computed.cached)
def cache_outlives_its_block(real, self):
    self._cached = self.weight
    return contextlib.nullcontext()


@fault("update.computed-removal", Computed.bake)
def baking_leaves_the_source(real, self):
    return self.revert()


@fault("update.computed-flag", _computed._like)
def new_source_has_the_default_flag(real, variable, value):
    return type(variable)(value)


@fault("update.computed-duplicate", (Computed, "__deepcopy__"))
def copy_is_made_from_the_weight(real, self, memo):
    return Computed(self.weight.detach(), self._steps[0].function)


@fault("update.computed-references", _computed._computed)
def weight_is_computed_from_a_copy_of_the_source(real, steps, sources):
    return real(steps, [vars(source).setdefault("_copy", source.to()) for source in sources])


@patch((Computed, "__deepcopy__"))
def copy_shares_the_list_of_functions(real, self, memo):
    twin = copy.copy(self)
    twin.sources, twin._steps = copy.deepcopy(self.sources, memo), self._steps
    return twin


@fault("update.computed-bystander", Computed.revert, on=[copy_shares_the_list_of_functions])
def removal_empties_the_list_of_functions(real, self):
    self._steps.clear()
    return real(self)
