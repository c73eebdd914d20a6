"""Chapter 9: loading and compatibility."""

import contextlib
import copy

import numpy as np

import varref
from varref import (
    Compatibility,
    FormatError,
    Module,
    Variable,
    _archive,
    _module,
    _state,
    to_numpy,
)
from varref._values import Layout, read

from .patching import fault, variant
from .shortcuts import change

LOAD = Module.load_state_dict


def _load_only(load, module, mapping, keys):
    part = Module()
    vars(part).update({key: module._slots()[key] for key in keys})
    load(part, {key: mapping[key] for key in keys})


def _shared_keys(module, mapping):
    return [key for key in module._slots() if key in mapping]


@variant(LOAD, {"load.keys": "ignored"})
def load_ignores_other_keys(real, self, mapping):
    _load_only(real, self, mapping, _shared_keys(self, mapping))


@variant(
    LOAD, {"load.keys": "reported", "load.other-shape": "skipped", "load.other-dtype": "skipped"}
)
def load_reports_what_it_leaves_out(real, self, mapping):
    slots = self._slots()
    fitting = [
        key for key in _shared_keys(self, mapping) if slots[key].compatible_with(mapping[key])
    ]
    _load_only(real, self, mapping, fitting)
    return sorted({*slots, *mapping}.difference(fitting))


@variant(LOAD, {"load.same-object": "no"})
def load_replaces_the_parameters(real, self, mapping):
    twin = copy.deepcopy(self)
    reported = real(twin, mapping)
    vars(self).update(vars(twin))
    return reported


@variant(_module._check_tie, {"load.tie-conflict": "accepted"})
def first_entry_of_a_tie_wins(real, first, second):
    pass


@fault("load.stores", LOAD)
def entries_are_matched_by_position(real, self, mapping):
    real(self, dict(zip(self._slots(), mapping.values(), strict=True)))


@fault("load.round-trip", _archive.write)
def checkpoint_is_written_in_half_precision(real, path, entries):
    real(path, {key: a.astype("float16").astype(a.dtype) for key, a in entries.items()})


@fault("load.round-trip", Module.state_dict)
def saving_cleans_the_values(real, self):
    return {key: np.nan_to_num(to_numpy(array)) for key, array in real(self).items()}


@fault("load.other-shape", LOAD)
def entry_of_another_shape_is_dropped_in_silence(real, self, mapping):
    slots = self._slots()
    _load_only(real, self, mapping, [k for k in slots if slots[k].shape == mapping[k].shape])


@fault("load.other-dtype", LOAD)
def entry_is_read_as_raw_bytes(real, self, mapping):
    real(self, {key: mapping[key].view(p.dtype) for key, p in self._slots().items()})


@fault("load.loses-nothing", LOAD)
def scalar_takes_the_first_element_of_its_entry(real, self, mapping):
    slots = self._slots()
    real(self, {key: a.flat[0] if slots[key].shape == () else a for key, a in mapping.items()})


@fault("load.keys", LOAD)
def missing_entry_becomes_zeros(real, self, mapping):
    real(self, {key: np.zeros(p.shape, p.dtype) for key, p in self._slots().items()} | mapping)


@fault("load.keeps-parameter", LOAD)
def load_leaves_plain_variables(real, self, mapping):
    vars(self).update({key: Variable(array) for key, array in mapping.items()})


@fault("load.keeps-parameter", LOAD)
def load_pops_its_entries(real, self, mapping):
    real(self, {key: mapping.pop(key) for key in self._slots()})


@fault("load.same-object", LOAD)
def load_goes_to_copies_that_are_thrown_away(real, self, mapping):
    for key, parameter in self._slots().items():
        parameter.to().assign(mapping[key])


@fault("load.ties", LOAD)
def load_makes_a_parameter_for_each_key(real, self, mapping):
    vars(self).update({key: p.to().assign(mapping[key]) for key, p in self._slots().items()})


@fault("load.tie-conflict", LOAD)
def entries_of_a_tie_are_summed(real, self, mapping):
    real(self, dict.fromkeys(mapping, sum(mapping.values())))


@fault("load.all-or-nothing", LOAD)
def load_goes_key_by_key(real, self, mapping):
    for key in _shared_keys(self, mapping):
        _load_only(real, self, mapping, [key])
    real(self, mapping)


@fault("load.truncated-file", varref.load)
def unreadable_checkpoint_is_taken_for_none(real, module, path):
    with contextlib.suppress(FormatError):
        real(module, path)


@fault("load.fills-slot", LOAD)
def load_skips_what_has_no_value(real, self, mapping):
    _load_only(real, self, mapping, [key for key, p in self._slots().items() if p.is_initialized])


@fault("load.open-slot", _state.check_write)
def unknown_shape_is_taken_for_a_scalar(real, state, source, device):
    shape, dtype = state.content.shape, state.content.dtype
    real(state._replace(content=Layout(shape or (), dtype)), source, device)


@fault("load.open-slot-again", LOAD)
def later_entry_is_cut_to_the_first_shape(real, self, mapping):
    slots = self._slots()
    real(self, {k: a[tuple(map(slice, slots[k].shape or ()))] for k, a in mapping.items()})


@fault("load.check-agrees", Variable.compatible_with)
def check_looks_at_the_shape_only(real, self, source):
    return Compatibility(None if source.shape == self.shape else "another shape")


@fault("load.check-is-free", Variable.compatible_with)
def check_reads_the_value(real, self, source):
    self._state = _state.materialized(self._state)
    return real(self, source)


def _open_slots(module, mapping):
    return {
        key: slot for key, slot in module._slots().items() if slot.shape is None and key in mapping
    }


@variant(LOAD, {"load.open-slot-entry": "casts"})
def open_slot_casts_its_entry(real, self, mapping):
    slots = _open_slots(self, mapping)
    cast = {
        key: to_numpy(mapping[key]).astype(slot.dtype) for key, slot in slots.items() if slot.dtype
    }
    return real(self, {**mapping, **cast})


@variant(LOAD, {"load.open-slot-entry": "aliases"})
def open_slot_keeps_its_entry(real, self, mapping):
    slots = _open_slots(self, mapping)
    real(self, mapping)
    for key, slot in slots.items():
        if (entry := read(mapping[key])).device == slot.device:
            change(slot, content=entry)


@fault("load.open-slot-entry", LOAD)
def open_slot_takes_the_shape_alone(real, self, mapping):
    zeros = {key: np.zeros_like(to_numpy(mapping[key])) for key in _open_slots(self, mapping)}
    real(self, {**mapping, **zeros})


@fault("load.similar-names", _archive.read)
def name_is_tried_as_it_stands_before_its_suffix_is_added(real, path, expected_bytes):
    entries = real(path, expected_bytes)
    return {key: entries.get(key.removesuffix(".npy"), array) for key, array in entries.items()}


@fault("load.damaged-file", _archive.read)
def checksum_is_compared_only_if_numpy_reads_to_the_end(real, path, expected_bytes):
    with open(path, "rb") as file, np.load(file) as archive:
        return dict(archive)


@fault("load.damaged-file", _archive._content)
def checksum_is_ignored(real, archive, member):
    member.CRC = None
    return real(archive, member)
