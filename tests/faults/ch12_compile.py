"""Chapter 12: compiled functions."""

from varref import Module, TraceError, Variable, _compiled
from varref._modes import setting
from varref._tracing import tracing
from varref._values import copied, read
from varref._variable import commit

from .patching import fault, patch, variant
from .shortcuts import change


class _Remembering(_compiled._Program):
    first = None


@patch(_compiled._traced)
def program_can_remember_a_call(real, function, count):
    return _Remembering(*real(function, count))


REMEMBERING = [program_can_remember_a_call]


def _copies(arguments):
    return [x.to() if isinstance(x, Variable) else x for x in arguments]


@fault("compile.computes", _compiled._replayed, on=REMEMBERING)
def first_arrays_become_constants(real, program, arguments):
    program.first = program.first or arguments
    pairs = zip(arguments, program.first, strict=True)
    return real(program, [x if isinstance(x, Variable) else first for x, first in pairs])


@fault("compile.current-value", _compiled._replayed, on=REMEMBERING)
def variables_become_constants(real, program, arguments):
    program.first = program.first or _copies(arguments)
    pairs = zip(arguments, program.first, strict=True)
    return real(program, [first if isinstance(x, Variable) else x for x, first in pairs])


@fault("compile.write", _compiled._replayed, on=REMEMBERING)
def only_the_first_call_changes_variables(real, program, arguments):
    is_first, program.first = program.first is None, arguments
    return real(program, arguments if is_first else _copies(arguments))


@patch(_compiled._call)
def write_is_refused_after_it_has_cleared_the_value(real, variable, name, arguments, options):
    if name != "assign":
        return real(variable, name, arguments, options)
    variable.assign(variable * 0)
    raise TraceError("a write cannot be compiled")


@fault("compile.write", commit, on=[write_is_refused_after_it_has_cleared_the_value])
def refused_call_is_not_undone(real, updates):
    pass


@fault("compile.write-allowed", _compiled._replayed)
def call_gives_the_placeholder_of_its_result(real, program, arguments):
    real(program, arguments)
    return _compiled.Tracer([])


@fault("compile.as-eager", _compiled._call)
def move_is_not_replayed(real, variable, name, arguments, options):
    return variable if name == "move" else real(variable, name, arguments, options)


@fault("compile.mismatched-write", _compiled._call)
def compiled_write_takes_any_array(real, variable, name, arguments, options):
    if name != "assign":
        return real(variable, name, arguments, options)
    return change(variable, content=copied(read(arguments[0])))


@fault("compile.between-passes", _compiled._call)
def compiled_write_changes_the_dtype_that_a_graph_saw(real, variable, name, arguments, options):
    result = real(variable, name, arguments, options)
    return variable.cast("float64") if name == "assign" else result


def _traced_variables(program, arguments):
    program.first = program.first or arguments
    pairs = zip(arguments, program.first, strict=True)
    return [first if isinstance(x, Variable | Module) else x for x, first in pairs]


@fault("compile.other-variables", _compiled._replayed, on=REMEMBERING)
def first_variables_are_used_again(real, program, arguments):
    return real(program, _traced_variables(program, arguments))


@fault("compile.modules", _compiled._replayed, on=REMEMBERING)
def first_module_is_used_again(real, program, arguments):
    return real(program, _traced_variables(program, arguments))


def _repeats(arguments):
    """For each argument, whether it is a variable that came before."""
    ids = list(map(id, arguments))
    return [isinstance(x, Variable) and id(x) in ids[:n] for n, x in enumerate(arguments)]


@fault("compile.tied-arguments", _compiled._replayed)
def repeated_argument_is_another_variable(real, program, arguments):
    pairs = zip(arguments, _repeats(arguments), strict=True)
    return real(program, [x.to() if is_repeated else x for x, is_repeated in pairs])


@fault("compile.tied-later", _compiled._replayed, on=REMEMBERING)
def arguments_stay_as_distinct_as_they_first_were(real, program, arguments):
    program.first = program.first or arguments
    if any(_repeats(program.first)):
        return real(program, arguments)
    return repeated_argument_is_another_variable.replacement(real, program, arguments)


@variant(_compiled._replayed, {"compile.tied-arguments": "refused"})
def repeated_argument_is_refused(real, program, arguments):
    if any(_repeats(arguments)):
        raise TraceError("a variable can be only one of the arguments")
    return real(program, arguments)


@fault("compile.captured", _compiled._record)
def captured_variable_becomes_a_constant(real, function, *operands):
    with setting("tape", None):
        constants = _copies(operands)
    return real(function, *constants)


@fault("compile.gradients", _compiled._replayed)
def arguments_are_cut_from_the_graph(real, program, arguments):
    return real(program, _copies(arguments))


@fault("compile.transformed", _compiled.repeat)
def loop_makes_a_turn_too_many(real, function, count):
    return real(function, count + 1)


@fault("compile.transformed-write", _compiled.repeat)
def function_is_computed_again(real, function, count):
    loop = real(function, count)
    return lambda *arguments: (loop(*arguments), loop(*arguments))[0]


@fault("compile.transformed-write-allowed", _compiled.repeat)
def loop_gives_the_placeholder_of_its_result(real, function, count):
    return lambda *arguments: _compiled.Tracer([])


@fault("compile.update", _compiled._replayed, on=REMEMBERING)
def only_the_first_call_updates_variables(real, program, arguments):
    return only_the_first_call_changes_variables.replacement(real, program, arguments)


@fault("compile.edit", (Module, "__setattr__"))
def member_that_is_set_in_a_trace_loses_its_value(real, self, name, member):
    if tracing.tape is not None:
        with setting("tape", None):
            member = member.to().assign(member.array * 0)
    real(self, name, member)


@variant(_compiled.Tracer.__setattr__, {"compile.edit": "ignored"})
def tracer_forgets_other_attributes(real, self, name, value):
    if hasattr(_compiled.Tracer, name):
        real(self, name, value)
