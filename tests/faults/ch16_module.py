"""Chapter 16: modules."""

import copy
import weakref

from varref import ArgumentError, Buffer, Center, Linear, Module, Parameter, _ownership, _stateless
from varref._placement import placement

from .patching import fault, patch, variant


def _reordered(members, key):
    return dict(sorted(members.items(), key=lambda item: key(item[0])))


def _shallow(members):
    return {name: v for name, v in members.items() if "." not in name}


# Listings


@fault("module.lists", _ownership._children)
def dicts_are_not_searched(real, item):
    return iter(()) if isinstance(item, dict) else real(item)


@fault("module.lists", Module.parameters)
def an_empty_parameter_is_listed_too(real, self):
    return iter([*real(self), Parameter([])])


@fault("module.lists", Module.named_buffers)
def name_of_a_buffer_lacks_its_path(real, self):
    return ((name.rpartition(".")[2], buffer) for name, buffer in real(self))


@variant(Module._named, {"module.tied-listing": "each"})
def tie_is_listed_for_each_path(real, self, kind):
    return ((name, v) for name, v in self._members().items() if isinstance(v, kind))


@variant(_ownership.members_by_name, {"module.private-name": "hidden"})
def private_names_are_passed_over(real, owner):
    return {name: v for name, v in real(owner).items() if "._" not in f".{name}"}


@fault("module.private-name", _ownership.members_by_name)
def private_name_hides_its_namesake(real, owner):
    members = real(owner)
    return {name: v for name, v in members.items() if f"_{name}" not in members}


@fault("module.tied-listing", Module._named)
def nested_tie_is_not_listed(real, self, kind):
    held = list(map(id, self._members().values()))
    return ((name, v) for name, v in real(self, kind) if held.count(id(v)) == 1)


@variant(_ownership.members_by_name, {"module.order": "own-first"})
def own_variables_come_first(real, owner):
    return _reordered(real(owner), lambda name: "." in name)


@variant(_ownership.members_by_name, {"module.order": "by-name"})
def variables_are_sorted_by_name(real, owner):
    return _reordered(
        real(owner), lambda name: [(len(x) * x.isdigit(), x) for x in name.split(".")]
    )


@fault("module.order", _ownership.members_by_name)
def middle_variable_comes_first(real, owner):
    return _reordered(real(owner), lambda name: name != "b")


@fault("module.order-stable", _ownership.members_by_name)
def indices_are_sorted_as_text(real, owner):
    return _reordered(real(owner), str)


@fault("module.containers", (Module, "__setattr__"))
def list_is_kept_as_a_tuple(real, self, name, member):
    real(self, name, tuple(member) if isinstance(member, list) else member)


@fault("module.saves", Module._slots)
def transient_buffers_are_saved(real, self):
    return self._members()


@fault("module.saves", Module._slots)
def buffers_are_not_saved(real, self):
    return {name: v for name, v in real(self).items() if not isinstance(v, Buffer)}


# Edits

_REGISTERS = weakref.WeakKeyDictionary()


@patch((Module, "__setattr__"))
def assignment_is_registered(real, self, name, value):
    real(self, name, value)
    _REGISTERS[self] = _REGISTERS.get(self, {}) | _ownership.members_by_name(self)


@fault("module.edits", Module._members, on=[assignment_is_registered])
def edit_of_a_container_is_not_registered(real, self):
    return _REGISTERS[self]


@fault("module.edits-release", Module._members, on=[assignment_is_registered])
def register_never_forgets(real, self):
    return _REGISTERS[self] | real(self)


def _replaces_a_parameter_by_a_module(module, name, value):
    return isinstance(vars(module).get(name), Parameter) and isinstance(value, Module)


@variant((Module, "__setattr__"), {"module.edit-allowed": "refused"})
def parameter_cannot_become_a_module(real, self, name, value):
    if _replaces_a_parameter_by_a_module(self, name, value):
        raise ArgumentError("it is a parameter")
    real(self, name, value)


@fault("module.edits", (Module, "__setattr__"))
def refusal_comes_after_the_old_member_is_gone(real, self, name, value):
    if _replaces_a_parameter_by_a_module(self, name, value):
        delattr(self, name)
        raise ArgumentError("it was a parameter")
    real(self, name, value)


@fault("module.edit-allowed", (Module, "__delattr__"))
def deletion_spoils_the_other_members(real, self, name):
    real(self, name)
    for parameter in self.parameters():
        parameter.assign(parameter.numpy() * 0)


@fault("module.starts-empty", (Module, "__setattr__"))
def empty_list_is_not_taken_for_a_container(real, self, name, value):
    real(self, name, () if isinstance(value, list) and not value else value)


@fault("module.freed", Module.load_state_dict)
def load_leaves_a_cycle(real, self, mapping):
    real(self, mapping)
    self.reload = lambda: real(self, mapping)


@fault("module.registers", (Module, "__setattr__"))
def default_device_rebuilds_what_is_registered(real, self, name, value):
    is_rebuilt = isinstance(value, Parameter) and placement.device is not None
    real(self, name, value.to(placement.device) if is_rebuilt else value)


# Loads, conversions and copies


@fault("module.loads", Module.load_state_dict)
def load_passes_over_submodules(real, self, mapping):
    nested = {name: array for name, array in self.state_dict().items() if "." in name}
    return real(self, {**mapping, **nested})


@fault("module.converts", Module._change)
def transient_buffers_stay_behind(real, self, step):
    kept = {buffer: buffer._state for buffer in self.buffers() if not buffer.persistent}
    real(self, step)
    for buffer, state in kept.items():
        buffer._state = state


@fault("module.keeps-counters", Module.cast)
def every_buffer_is_cast(real, self, dtype):
    for buffer in self.buffers():
        buffer.cast(dtype)
    return real(self, dtype)


def _copy_of(module, memo):
    clone = Module()
    vars(clone).update(copy.deepcopy(vars(module), memo))
    return clone


@fault("module.copy", (Module, "__deepcopy__"))
def copy_is_in_training_mode(real, self, memo):
    return _copy_of(self, memo).train()


@fault("module.copy", (Buffer, "__deepcopy__"))
def copy_of_a_buffer_is_persistent(real, self, memo):
    return Buffer(self)


@fault("module.copy-independent", (Buffer, "__deepcopy__"))
def copy_shares_its_buffers(real, self, memo):
    return self


@fault("module.ties", (Module, "__deepcopy__"))
def each_submodule_is_copied_by_itself(real, self, memo):
    return _copy_of(self, {})


@fault("module.distinct", (Parameter, "__deepcopy__"))
def equal_parameters_are_copied_once(real, self, memo):
    return memo.setdefault(self.numpy().tobytes(), self.to())


# Freezing, and the mode


@fault("module.freeze", Module.set_trainable)
def freezing_stops_at_submodules(real, self, flag):
    for v in _shallow(dict(self.named_parameters())).values():
        v.requires_grad = flag


@fault("module.freeze", Module.set_trainable)
def unfreezing_reaches_buffers(real, self, flag):
    for v in self._members().values():
        v.requires_grad = flag


@variant(Module.set_trainable, {"module.unfreeze-frozen": "frozen"})
def unfreezing_only_undoes_freezing(real, self, flag):
    for parameter in self.parameters():
        if parameter.requires_grad or vars(parameter).get("was_live"):
            parameter.requires_grad, parameter.was_live = flag, True


@patch(Module.set_trainable)
def module_remembers_unfreezing(real, self, flag):
    self.was_unfrozen = flag
    return real(self, flag)


@fault("module.unfreeze-frozen", Module.trainable_parameters, on=[module_remembers_unfreezing])
def unfrozen_parameter_is_not_listed_as_trainable(real, self):
    return [] if vars(self).get("was_unfrozen") else real(self)


@patch(Module.set_trainable)
def module_remembers_that_it_is_frozen(real, self, flag):
    for module in self.modules():
        module.is_frozen = not flag
    return real(self, flag)


@variant(
    Module.trainable_parameters,
    {"module.unfreeze-inner": "hidden"},
    on=[module_remembers_that_it_is_frozen],
)
def frozen_module_lists_nothing_as_trainable(real, self):
    return [] if vars(self).get("is_frozen") else real(self)


@fault("module.unfreeze-inner", Module.set_trainable)
def frozen_module_cannot_be_unfrozen(real, self, flag):
    return real(self, False)


@fault("module.mode", _ownership.owners_below)
def mode_stops_at_containers(real, owner):
    return [member for member in vars(owner).values() if isinstance(member, Module)]


@fault("module.built-in", Linear.__init__)
def bias_ignores_the_dtype(real, self, *arguments, **options):
    real(self, *arguments, **options)
    self.bias.cast("float32")


# Stock layers


@fault("module.stock-made", Center.__init__)
def statistic_starts_as_nan(real, self, features, **options):
    real(self, features, **options)
    self.mean.assign(self.mean * float("nan"))


@variant(Center.__init__, {"module.stock-starts": "more"})
def layer_has_a_further_statistic(real, self, features, **options):
    real(self, features, **options)
    self.unused = Buffer(self.mean.numpy())


@fault("module.stock-starts", Center.__init__)
def layer_cannot_be_made(real, self, features, **options):
    raise ArgumentError("no such layer")


@fault("module.stock-roles", Module.state_dict)
def state_of_a_layer_has_other_values(real, self):
    return {name: array + 1 for name, array in real(self).items()}


@fault("module.stock-call", Center.__call__)
def call_moves_the_bias(real, self, x):
    self.bias.assign(self.bias.numpy() + 1)
    return real(self, x)


@fault("module.stock-trains", Center.__call__)
def bias_is_cut_off_from_the_graph(real, self, x):
    return x - self.mean + self.bias.detach()


def _with_remembered_mean(real, self, x):
    if self.training:
        result = real(self, x)
        self.remembered = self.mean.numpy()
        return result
    return x - vars(self).get("remembered", self.mean) + self.bias


@fault("module.stock-loads", Center.__call__)
def layer_remembers_its_mean_through_a_load(real, self, x):
    return _with_remembered_mean(real, self, x)


@fault("module.stock-stateless", Center.__call__)
def layer_remembers_its_mean_in_a_stateless_call(real, self, x):
    return _with_remembered_mean(real, self, x)


@fault("module.stock-converts", Center.as_linear)
def conversion_leaves_out_the_mean(real, self):
    linear = real(self)
    linear.bias.assign(self.bias.numpy())
    return linear


@variant(Center.as_linear, {"module.stock-keeps": "all"})
def conversion_is_in_place(real, self):
    return self


@variant(Center.as_linear, {"module.stock-keeps": "some"})
def conversion_keeps_the_statistic(real, self):
    linear = real(self)
    linear.mean = self.mean
    return linear


@fault("module.stock-keeps", Center.as_linear)
def conversion_is_refused(real, self):
    raise ArgumentError("no other form")


@variant(Center.reset, {"module.stock-resets": "estimated"})
def reset_estimates_the_mean_anew(real, self):
    self.mean.assign(self.mean * 0 + 1)


@fault("module.stock-resets", Center.reset)
def reset_only_halves_the_mean(real, self):
    self.mean.assign(self.mean / 2)


@fault("module.mistake", _stateless.split)
def refused_split_leaves_the_module_frozen(real, module, *groups):
    module.set_trainable(False)
    parts = real(module, *groups)
    module.set_trainable(True)
    return parts


@fault("module.examined", _stateless.split)
def split_leaves_zeros_behind(real, module, *groups):
    parts = real(module, *groups)
    for parameter in module.parameters():
        parameter.assign(parameter.numpy() * 0)
    return parts
