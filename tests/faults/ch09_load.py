"""Chapter 9: loading and compatibility."""

import contextlib
import copy
import os
import pathlib
import weakref

import numpy as np

import varref
from varref import (
    ArgumentError,
    Compatibility,
    FormatError,
    Module,
    Variable,
    _archive,
    _checkpoint,
    _module,
    _pickling,
    _state,
    to_numpy,
)
from varref._values import Layout, read

from .patching import fault, patch, variant
from .shortcuts import change

LOAD = Module.load_state_dict


def _load_only(load, module, mapping, keys):
    part = Module()
    vars(part).update({key: module._slots()[key] for key in keys})
    load(part, {key: mapping[key] for key in keys})


def _shared_keys(module, mapping):
    return [key for key in module._slots() if key in mapping]


@variant(LOAD, {"load.keys": "ignored", "load.file-keys": "partial"})
def load_ignores_other_keys(real, self, mapping):
    _load_only(real, self, mapping, _shared_keys(self, mapping))


@variant(
    LOAD,
    {
        "load.keys": "reported",
        "load.file-keys": "partial",
        "load.other-shape": "skipped",
        "load.other-dtype": "skipped",
    },
)
def load_reports_what_it_leaves_out(real, self, mapping):
    slots = self._slots()
    fitting = [
        key for key in _shared_keys(self, mapping) if slots[key].compatible_with(mapping[key])
    ]
    _load_only(real, self, mapping, fitting)
    return sorted({*slots, *mapping}.difference(fitting))


@patch(_checkpoint._load_matching)
def lenient_load_writes_in_place(real, module, values):
    for key in _shared_keys(module, values):
        module._slots()[key].assign(values[key])


@variant(LOAD, {"load.same-object": "no"}, on=[lenient_load_writes_in_place])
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


@fault("load.many", _archive.read)
def entries_are_read_in_the_order_of_their_names(real, path, expected_bytes):
    version, *names = entries = real(path, expected_bytes)
    return {version: entries[version]} | dict(
        zip(names, map(entries.get, sorted(names)), strict=True)
    )


@fault("load.many", varref.load)
def load_unfreezes(real, module, path):
    real(module, path)
    for parameter in module.parameters():
        parameter.requires_grad = True


@variant(varref.save, {"load.format": "refused"})
def tie_cannot_be_saved(real, module, path):
    if len(set(module._slots().values())) < len(module._slots()):
        raise FormatError("the format has one entry for each array")
    real(module, path)


@fault("load.format", _archive.write)
def memory_is_written_as_it_lies(real, path, entries):
    real(path, {key: a.ravel("K").reshape(a.shape) for key, a in entries.items()})


@fault("load.rebuilt", _pickling.decode)
def stored_parameter_comes_back_frozen(real, record):
    return real(record)._replace(requires_grad=False)


@fault("load.rebuilt-ties", (Module, "__setstate__"))
def each_name_is_rebuilt_by_itself(real, self, attributes):
    vars(self).update({k: v.to() if isinstance(v, Variable) else v for k, v in attributes.items()})


@fault("load.partial", LOAD)
def missing_entry_is_taken_from_a_longer_name(real, self, mapping):
    found = {key: [a for k, a in mapping.items() if k.startswith(key)] for key in self._slots()}
    entries = {key: arrays[0] for key, arrays in found.items() if arrays} | mapping
    _load_only(real, self, entries, _shared_keys(self, entries))


@variant(varref.load, {"load.file-keys": "nothing"})
def file_with_other_keys_is_skipped(real, module, path, **options):
    with contextlib.suppress(ArgumentError):
        real(module, path, **options)


@fault("load.file-keys", LOAD)
def parameter_with_no_entry_is_cleared(real, self, mapping):
    real(self, {key: mapping.get(key, p.numpy() * 0) for key, p in self._slots().items()})


@fault("load.leaves-mapping", LOAD)
def load_frees_each_entry_once_it_is_copied(real, self, mapping):
    real(self, mapping)
    mapping.update({key: array * 0 for key, array in mapping.items()})


def _can_keep(parameter, entry):
    is_own = isinstance(entry, np.ndarray) and entry.flags.writeable
    is_alike = is_own and (entry.shape, entry.dtype) == (parameter.shape, parameter.dtype)
    return is_alike and str(parameter.device) == "cpu" and not parameter._state.hooks


@variant(LOAD, {"load.entry-aliasing": "aliases"})
def parameter_keeps_its_entry(real, self, mapping):
    real(self, mapping)
    for key, parameter in self._slots().items():
        if _can_keep(parameter, mapping[key]):
            change(parameter, content=read(mapping[key]))


@fault("load.entry-aliasing", LOAD)
def entry_is_copied_backwards(real, self, mapping):
    real(self, {key: array[::-1] for key, array in mapping.items()})


class _LiveState(dict):
    """Looks each value up in its module when it is asked for."""

    def __init__(self, module, values):
        super().__init__(values)
        self._module = module

    def __getitem__(self, key):
        return self._module._slots()[key].array


@variant(Module.state_dict, {"load.state-aliasing": "follows"})
def state_is_a_view_of_the_module(real, self):
    return _LiveState(self, real(self))


@fault("load.state-aliasing", Module.state_dict)
def state_holds_storage_that_the_next_write_frees(real, self):
    state = real(self)
    for key, parameter in self._slots().items():
        weakref.finalize(parameter.array, state[key].fill, 0)
    return state


@fault("load.leaves-files", varref.load)
def load_tidies_the_checkpoint_away(real, module, path):
    real(module, path)
    os.unlink(path)


@fault("load.outlives-files", varref.load)
def values_stay_mapped_onto_the_file(real, module, path):
    real(module, path)
    for parameter in module.parameters():
        start = pathlib.Path(path).read_bytes().index(parameter.numpy().tobytes())
        mapped = np.memmap(path, parameter.dtype, "r", start, parameter.shape)
        change(parameter, content=parameter._value()._replace(array=np.asarray(mapped)))


@variant(varref.save, {"load.save-again": "refused"})
def checkpoint_is_never_overwritten(real, module, path):
    if os.path.exists(path):
        raise FormatError("the file exists")
    real(module, path)


@fault("load.save-again", varref.save)
def save_does_nothing_if_the_file_exists(real, module, path):
    if not os.path.exists(path):
        real(module, path)


@fault("load.lenient", _checkpoint._load_matching)
def surplus_item_of_a_list_is_refused(real, module, values):
    if any(".2." in name for name in values.keys() - module._slots().keys()):
        raise ArgumentError("the list has no such item")
    return real(module, values)
