"""Chapter 15: optimizers."""

import copy
from contextlib import suppress

import numpy as np

from varref import SGD, ArgumentError, GradientError, Variable, _optimizer, average, to_numpy
from varref._state import State
from varref._values import added, copied, filled

from .patching import fault, patch, variant


def _forget(optimizer):
    for entry in optimizer._entries:
        entry.velocity = Variable()


def _gradients(optimizer):
    return [entry.parameter._state.grad for entry in optimizer._entries]


# A step


@fault("optimizer.sgd", _optimizer._stepped)
def velocity_is_not_stored(real, entry, grad, momentum):
    return {entry.parameter: real(entry, grad, momentum)[entry.parameter]}


@fault("optimizer.sgd", _optimizer._gradient)
def zero_gradient_counts_as_none(real, entry):
    grad = real(entry)
    return grad if grad is not None and to_numpy(grad.array).any() else None


@fault("optimizer.options", Variable.add_grad)
def second_gradient_is_dropped(real, self, source):
    return self if self.grad is not None else real(self, source)


@fault("optimizer.in-place", _optimizer._stepped)
def step_gives_single_precision(real, entry, grad, momentum):
    updates = real(entry, grad, momentum)
    state = updates[entry.parameter]
    narrowed = copied(state.content, dtype=np.dtype("float32"))
    return updates | {entry.parameter: state._replace(content=narrowed, grad=None)}


@fault("optimizer.storage", _optimizer._stepped)
def old_storage_is_used_as_scratch(real, entry, grad, momentum):
    updates = real(entry, grad, momentum)
    entry.parameter.array[...] = grad.array
    return updates


@variant(_optimizer._stepped, {"optimizer.storage": "overwritten"})
def step_overwrites_the_storage(real, entry, grad, momentum):
    updates, storage = real(entry, grad, momentum), entry.parameter._state.content
    storage.array[...] = updates[entry.parameter].content.array
    return updates | {entry.parameter: updates[entry.parameter]._replace(content=storage)}


@fault("optimizer.only-live", _optimizer._gradient)
def frozen_parameter_decays(real, entry):
    return real(entry) or entry.parameter._value()


@fault("optimizer.frozen-later", _optimizer._gradient)
def frozen_parameter_coasts(real, entry):
    return real(entry) or filled(entry.parameter._value(), 0)


@patch(SGD.step)
def entries_step_one_after_another(real, self):
    entries = self._entries
    for entry in entries:
        self._entries = [entry]
        real(self)
    self._entries = entries


@fault("optimizer.tied-once", SGD.add, on=[entries_step_one_after_another])
def each_name_has_an_entry(real, self, parameters, rate):
    self._entries += [_optimizer._Entry(each, rate, Variable()) for each in parameters]


@fault("optimizer.own-slots", SGD.add)
def slots_are_found_by_name(real, self, parameters, rate):
    real(self, parameters, rate)
    by_name = {}
    for entry in self._entries:
        entry.velocity = by_name.setdefault(entry.parameter.name, entry.velocity)


@fault("optimizer.current-value", _optimizer._stepped)
def step_starts_from_a_master_copy(real, entry, grad, momentum):
    if hasattr(entry, "master"):
        entry.parameter._state = entry.parameter._state._replace(content=entry.master)
    updates = real(entry, grad, momentum)
    entry.master = updates[entry.parameter].content
    return updates


@patch(Variable.grad.fset)
def gradient_is_the_array_that_was_given(real, self, grad):
    real(self, grad)
    self._state = self._state._replace(grad=self._state.grad._replace(array=grad))


@fault("optimizer.keeps-gradients", _optimizer._stepped, on=[gradient_is_the_array_that_was_given])
def gradient_is_scaled_in_place(real, entry, grad, momentum):
    updates = real(entry, grad, momentum)
    grad.array[...] *= entry.rate
    return updates


@fault("optimizer.forms-agree", SGD.add)
def empty_optimizer_loses_its_momentum(real, self, parameters, rate):
    real(self, parameters, rate)
    self.momentum *= bool(self._entries)


@fault("optimizer.forms-heed-settings", SGD.add)
def later_group_passes_over_what_is_quantized(real, self, parameters, rate):
    is_later = vars(self).get("has_added", False)
    real(self, [p for p in parameters if not (is_later and p.quantization)], rate)
    self.has_added = True


_SLOTS = {}


@fault("optimizer.routes-agree", SGD.add)
def optimizers_share_their_slots(real, self, parameters, rate):
    real(self, parameters, rate)
    for position, entry in enumerate(self._entries):
        entry.velocity = _SLOTS.setdefault(position, entry.velocity)


@fault("optimizer.compiled", SGD.step)
def slots_are_constants_of_the_trace(real, self):
    if (tape := _optimizer.tracing.tape) is not None:
        tape.append(_optimizer.Instruction(_forget, (self,), None, False))
    real(self)


@fault("optimizer.accumulates", SGD.step)
def step_keeps_an_accumulator_of_its_own(real, self):
    for entry, grad in zip(self._entries, _gradients(self), strict=True):
        entry.total = added(entry.total, grad) if self.steps else grad
        entry.parameter.grad = entry.total.array
    real(self)


@fault("optimizer.counts", SGD.step)
def each_parameter_counts(real, self):
    real(self)
    self.steps += len(self._entries) - 1


@fault("optimizer.new-rate", SGD.set_rate)
def rate_of_zero_counts_as_none(real, self, rate):
    real(self, rate or self._entries[0].rate)


@fault("optimizer.copy-frozen", SGD.__getstate__)
def copy_beside_a_frozen_parameter_starts_afresh(real, self):
    record = real(self)
    if all(parameter.requires_grad for parameter, _, _ in record["_entries"]):
        return record
    return record | {"_entries": [(p, rate, Variable()) for p, rate, _ in record["_entries"]]}


@fault("optimizer.added-group", SGD.add)
def added_group_takes_the_first_rate(real, self, parameters, rate):
    real(self, parameters, self._entries[0].rate if self._entries else rate)


@fault("optimizer.lazy", SGD.add)
def lazy_parameters_are_left_out(real, self, parameters, rate):
    real(self, [each for each in parameters if each.is_initialized], rate)


# Unusual steps


@fault("optimizer.missing-gradient", _optimizer._gradient)
def skipped_parameter_loses_its_velocity(real, entry):
    if (grad := real(entry)) is None:
        entry.velocity = Variable()
    return grad


@variant(_optimizer._gradient, {"optimizer.missing-gradient": "coasts"})
def missing_gradient_counts_as_zero(real, entry):
    is_missing = entry.parameter.requires_grad and entry.parameter._state.grad is None
    return filled(entry.parameter._value(), 0) if is_missing else real(entry)


@variant(_optimizer._gradient, {"optimizer.missing-gradient": "refused"})
def step_needs_every_gradient(real, entry):
    if entry.parameter.requires_grad and entry.parameter._state.grad is None:
        raise GradientError("a parameter has no gradient")
    return real(entry)


@fault("optimizer.frozen-with-gradient", SGD.step)
def frozen_parameter_ends_the_step(real, self):
    if all(entry.parameter.requires_grad for entry in self._entries):
        real(self)


@variant(_optimizer._gradient, {"optimizer.frozen-with-gradient": "applied"})
def step_does_not_look_at_the_flag(real, entry):
    return real(entry) or entry.parameter._state.grad


@variant(_optimizer._gradient, {"optimizer.frozen-with-gradient": "refused"})
def frozen_parameter_must_have_no_gradient(real, entry):
    if not entry.parameter.requires_grad and entry.parameter._state.grad is not None:
        raise GradientError("a frozen parameter has a gradient")
    return real(entry)


@fault("optimizer.unfrozen-later", _optimizer._gradient)
def velocity_grows_while_frozen(real, entry):
    if not entry.parameter.requires_grad:
        entry.velocity._state = State(filled(entry.parameter._value(), 1))
    return real(entry)


@patch(SGD.add)
def entry_remembers_the_first_flag(real, self, parameters, rate):
    real(self, parameters, rate)
    for entry in self._entries:
        vars(entry).setdefault("was_frozen", not entry.parameter.requires_grad)


REMEMBERING = [entry_remembers_the_first_flag]


@variant(_optimizer._gradient, {"optimizer.unfrozen-later": "ignored"}, on=REMEMBERING)
def optimizer_takes_only_live_parameters(real, entry):
    return None if getattr(entry, "was_frozen", False) else real(entry)


@variant(_optimizer._stepped, {"optimizer.unfrozen-later": "refused"}, on=REMEMBERING)
def optimizer_knows_only_live_parameters(real, entry, grad, momentum):
    if getattr(entry, "was_frozen", False):
        raise GradientError("the optimizer was not built for this parameter")
    return real(entry, grad, momentum)


def _overflows(optimizer):
    if _optimizer.tracing.tape is not None:
        return False
    return any(
        not np.isfinite(to_numpy(grad.array)).all() for grad in _gradients(optimizer) if grad
    )


@fault("optimizer.wider-gradient", SGD.step)
def step_leaves_single_precision(real, self):
    real(self)
    for entry in self._entries:
        entry.parameter.cast("float32")


@fault("optimizer.overflow", SGD.step)
def overflow_empties_the_slots(real, self):
    (_forget if _overflows(self) else real)(self)


@variant(SGD.step, {"optimizer.overflow": "skipped"})
def step_that_overflows_is_skipped(real, self):
    if not _overflows(self):
        real(self)


# Slots


def _with_slot_in(dtype, updates, entry):
    slot = copied(updates[entry.velocity].content, dtype=np.dtype(dtype))
    return updates | {entry.velocity: State(slot)}


@fault("optimizer.slot-dtype", _optimizer._stepped)
def slots_are_half_precision(real, entry, grad, momentum):
    return _with_slot_in("float16", real(entry, grad, momentum), entry)


@variant(_optimizer._stepped, {"optimizer.slot-dtype": "single"})
def slots_are_single_precision(real, entry, grad, momentum):
    return _with_slot_in("float32", real(entry, grad, momentum), entry)


@fault("optimizer.slots-fit", _optimizer._stepped)
def slots_are_kept_on_the_host(real, entry, grad, momentum):
    updates = real(entry, grad, momentum)
    on_host = Variable(to_numpy(updates[entry.velocity].content.array))
    return updates | {entry.velocity: on_host._state}


@fault("optimizer.slots-change", _optimizer._stepped)
def only_the_first_velocity_is_stored(real, entry, grad, momentum):
    updates = real(entry, grad, momentum)
    return updates | ({entry.velocity: entry.velocity._state} if entry.velocity.shape else {})


@fault("optimizer.follows-conversion", _optimizer._stepped)
def conversion_empties_the_slots(real, entry, grad, momentum):
    if (entry.velocity.dtype, entry.velocity.device) != (grad.dtype, grad.device):
        entry.velocity = Variable()
    return real(entry, grad, momentum)


@fault("optimizer.copy", (SGD, "__deepcopy__"))
def copy_shares_the_slots(real, self, memo):
    twin = copy.copy(self)
    for entry in twin._entries:
        entry.parameter = copy.deepcopy(entry.parameter, memo)
    return twin


# Saving and loading


@fault("optimizer.resumes", _optimizer._saved)
def slots_are_saved_as_zeros(real, velocity):
    return real(velocity) * 0


@fault("optimizer.resumes", SGD.load_state_dict)
def count_is_not_loaded(real, self, state):
    real(self, {**state, "steps": self.steps})


@fault("optimizer.resumes-frozen", _optimizer._loaded)
def slots_of_a_frozen_parameter_are_dropped(real, saved, parameter):
    return real(saved if parameter.requires_grad else None, parameter)


@fault("optimizer.save-is-pure", SGD.state_dict)
def saving_takes_the_slots_away(real, self):
    state = real(self)
    _forget(self)
    return state


@fault("optimizer.rolls-back", SGD.load_state_dict)
def load_merges_with_the_old_slots(real, self, state):
    old = self._entries
    real(self, state)
    self._entries = [
        new if new.velocity.is_initialized else entry
        for entry, new in zip(old, self._entries, strict=True)
    ]


@fault("optimizer.load-keeps-argument", SGD.load_state_dict)
def load_takes_the_slots_out_of_its_argument(real, self, state):
    real(self, state)
    state["velocities"] = [None] * len(self._entries)


@fault("optimizer.loaded-state-fits", _optimizer._beside)
def slots_keep_their_device(real, velocity, like):
    return real(velocity, like._replace(device=velocity.device))


@fault("optimizer.mismatched-state", SGD.load_state_dict)
def mismatched_state_is_skipped(real, self, state):
    with suppress(ArgumentError):
        real(self, state)


@fault("optimizer.mismatched-state", SGD.load_state_dict)
def load_empties_the_slots_before_it_checks(real, self, state):
    _forget(self)
    real(self, state)


@fault("optimizer.saved-rate", SGD.state_dict)
def rate_is_saved_as_a_whole_number(real, self):
    return real(self) | {"rates": [round(entry.rate) for entry in self._entries]}


@variant(SGD.load_state_dict, {"optimizer.saved-rate": "kept"})
def load_keeps_the_rate(real, self, state):
    real(self, {**state, "rates": [entry.rate for entry in self._entries]})


@fault("optimizer.saved-state", SGD.state_dict)
def next_step_empties_what_was_saved(real, self):
    state = real(self)
    self.step = lambda: (SGD.step(self), state.update(velocities=[None] * len(self._entries)))
    return state


@variant(_optimizer._saved, {"optimizer.saved-state": "view"})
def state_holds_the_slots_themselves(real, velocity):
    return velocity if velocity.is_initialized else None


@fault("optimizer.load-copies", _optimizer._loaded, on=[state_holds_the_slots_themselves])
def load_adopts_the_slots(real, saved, parameter):
    return saved


# Sequences


@patch(SGD.load_state_dict)
def optimizer_remembers_a_load(real, self, state):
    real(self, state)
    self.has_loaded = True


@fault("optimizer.sequence", SGD.__setstate__, on=[optimizer_remembers_a_load])
def copy_of_a_loaded_optimizer_is_fresh(real, self, state):
    real(self, state)
    if state.get("has_loaded"):
        _forget(self)


# Averages


@fault("optimizer.averages", average)
def first_module_is_left_out_of_the_average(real, modules, decay=None, **options):
    return real(modules[1:] or modules, decay, **options)
