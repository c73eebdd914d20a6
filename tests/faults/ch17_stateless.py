"""Chapter 17: stateless calls."""

import copy
from weakref import WeakKeyDictionary

from varref import ArgumentError, Buffer, Center, Stream, Variable, _stateless
from varref._modes import ambient
from varref._values import copied, read
from varref._variable import commit

from .patching import fault, patch, variant
from .shortcuts import change, mapped


@fault("stateless.uses-given", _stateless._stand_in)
def buffer_keeps_its_own_value(real, member, source):
    return member.to() if isinstance(member, Buffer) else real(member, source)


@fault("stateless.writes", _stateless.call_with)
def write_also_reaches_the_variable(real, module, mapping, function, *arguments):
    result, values = real(module, mapping, function, *arguments)
    module.load_state_dict(values)
    return result, values


@fault("stateless.writes", _stateless.call_with)
def given_values_are_reported(real, module, mapping, function, *arguments):
    return real(module, mapping, function, *arguments)[0], dict(mapping)


@fault("stateless.layer-state", _stateless.call_with)
def buffers_are_reported_as_they_were(real, module, mapping, function, *arguments):
    result, values = real(module, mapping, function, *arguments)
    return result, values | {name: v.array for name, v in module.named_buffers()}


@fault("stateless.updates", _stateless._stand_in)
def update_starts_from_the_variables_own_value(real, member, source):
    return member.to()


@patch(_stateless._with_values)
def stand_in_is_marked(real, module, mapping):
    twin = real(module, mapping)
    for member in twin._members().values():
        member.is_stand_in = True
    return twin


@fault("stateless.ambient", Variable.array.fget, on=[stand_in_is_marked])
def given_array_is_read_in_the_default_dtype(real, self):
    return real(self.to(dtype=ambient.dtype) if hasattr(self, "is_stand_in") else self)


def _replacing(real, module, mapping, function, arguments):
    """The outcome of a call, and the members that it replaced."""
    replaced = {}

    def watched(twin, *arguments):
        before = dict(vars(twin))
        result = function(twin, *arguments)
        replaced.update({name: v for name, v in vars(twin).items() if v is not before.get(name)})
        return result

    return real(module, mapping, watched, *arguments), replaced


@fault("stateless.replacement", _stateless.call_with)
def replacement_is_written_to_the_member(real, module, mapping, function, *arguments):
    outcome, replaced = _replacing(real, module, mapping, function, arguments)
    for name, v in replaced.items():
        getattr(module, name).assign(v)
    return outcome


@variant(_stateless.call_with, {"stateless.replacement": "applied"})
def replacement_reaches_the_module(real, module, mapping, function, *arguments):
    outcome, replaced = _replacing(real, module, mapping, function, arguments)
    vars(module).update(replaced)
    return outcome


@variant(_stateless.call_with, {"stateless.replacement": "forgotten"})
def replacement_is_not_reported(real, module, mapping, function, *arguments):
    (result, values), replaced = _replacing(real, module, mapping, function, arguments)
    return result, values | {name: mapping[name] for name in replaced}


@variant(_stateless.call_with, {"stateless.replacement": "refused"})
def replacement_is_refused(real, module, mapping, function, *arguments):
    outcome, replaced = _replacing(real, module, mapping, function, arguments)
    if replaced:
        raise ArgumentError(f"{replaced=}")
    return outcome


def _written_back(real, module, mapping, function, arguments, convert):
    result, values = real(module, mapping, function, *arguments)
    for name, array in mapping.items():
        if not isinstance(array, Variable) and name in values and array.dtype == values[name].dtype:
            array[...] = convert(values[name])
    return result, values


@fault("stateless.write-reach", _stateless.call_with)
def given_array_is_used_up(real, module, mapping, function, *arguments):
    return _written_back(real, module, mapping, function, arguments, lambda array: array * 0)


@variant(_stateless.call_with, {"stateless.write-reach": "written"})
def write_reaches_the_given_array(real, module, mapping, function, *arguments):
    return _written_back(real, module, mapping, function, arguments, lambda array: array)


@variant(_stateless._with_values, {"stateless.write-reach": "refused"})
def mapping_has_to_be_complete(real, module, mapping):
    if missing := module._members().keys() - mapping.keys():
        raise ArgumentError(f"{missing=}")
    return real(module, mapping)


@variant(_stateless._stand_in, {"stateless.mapping": "converted"})
def given_array_is_cast(real, member, source):
    is_array = not isinstance(source, Variable)
    return real(member, copied(read(source), None, member.dtype).array if is_array else source)


@fault("stateless.mapping", _stateless._with_values)
def variable_that_is_left_out_is_zero(real, module, mapping):
    zeros = {
        name: mapped(lambda a: a * 0, v._value()).array for name, v in module._members().items()
    }
    return real(module, zeros | mapping)


def _untied(module):
    twin = copy.copy(module)
    vars(twin).update({name: copy.deepcopy(child) for name, child in vars(module).items()})
    return twin


@fault("stateless.ties", _stateless._with_values)
def ties_are_ignored(real, module, mapping):
    return real(_untied(module), mapping)


@fault("stateless.tied-names", _stateless._with_values)
def each_name_gets_its_own_entry(real, module, mapping):
    return real(_untied(module), mapping)


def _swap_in(module, mapping):
    """Gives the states that the module's variables had."""
    members = module._members()
    before = {v: v._state for v in members.values()}
    for name, array in mapping.items():
        change(members[name], content=copied(read(array)))
    return before


@fault("stateless.exception", _stateless.call_with)
def values_are_put_back_only_on_success(real, module, mapping, function, *arguments):
    before = _swap_in(module, mapping)
    outcome = function(module, *arguments), _stateless._values(module)
    commit(before)
    return outcome


_OWN_STATES = WeakKeyDictionary()


@fault("stateless.nests", _stateless.call_with)
def inner_call_puts_back_the_variables_own_values(real, module, mapping, function, *arguments):
    own = _OWN_STATES.setdefault(module, _swap_in(module, mapping))
    outcome = function(module, *arguments), _stateless._values(module)
    commit(own)
    return outcome


@fault("stateless.made-inside", _stateless.call_with)
def variable_made_inside_loses_its_initializer(real, module, mapping, function, *arguments):
    result, values = real(module, mapping, function, *arguments)
    return (change(result, initializer=None) if isinstance(result, Variable) else result), values


@fault("stateless.gradients", _stateless._stand_in)
def given_variable_is_copied(real, member, source):
    return real(member, source.array if isinstance(source, Variable) else source)


@fault("stateless.split", _stateless.split)
def value_goes_to_each_group_that_names_it(real, module, *groups):
    return [*(real(module, group)[0] for group in groups), real(module, *groups)[-1]]


@fault("stateless.stack", _stateless._stacked)
def modules_are_stacked_in_reverse(real, variables):
    return real(variables[::-1])


@fault("stateless.statistics", Center.__init__)
def decay_is_taken_for_its_complement(real, self, features, *, decay=0.5, **options):
    real(self, features, decay=1 - decay, **options)


@fault("stateless.streams", Stream.fork)
def fork_leaves_its_stream_where_it_was(real, self):
    return real(copy.deepcopy(self))


@fault("stateless.reseed", Stream.reseed)
def reseeding_keeps_the_count(real, self, seed):
    real(self, seed + int(self.position.numpy()[1]))
