"""Chapter 12: a compiled function reads and changes its variables as the eager one does."""

from __future__ import annotations

from collections.abc import Sequence

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Lambda, Recorder, Ref, close, law, same

from .support import given, mismatches, then, when
from .support.axes import other_float, routes, target_of_step
from .support.compilers import (
    COMPILED,
    PLAIN_ROUTES,
    apply,
    ends_like,
    first,
    first_updates,
    is_first,
    one_kind,
    rounds,
    survives_refusal,
    telling_writes,
    uneven,
    updating,
    writes_by_compiler,
)
from .support.examples import ORDINARY, Sample
from .support.given import STORED
from .support.mismatches import Mismatch
from .support.procedures import Step, procedure

PRODUCT = "lambda v, array: storage(v) * array"
WRITE = "lambda v, array: storage(write(v, array))"
WRITE_AND_ADD = (
    "lambda v, total, array: "
    "storage(write(v, array)) * 2 + storage(write(total, storage(total) + array))"
)
"""Its result needs both writes, since a lazy framework does only what a result needs."""

STEPS = ("copydata", "move", "cast", "set_requires_grad", "set_grad", "detach", "clone")
ROW_AND_HALF = [m for m in (*mismatches.SHAPE, *mismatches.DTYPE) if m.name in ("row", "float16")]


def _kinds(case: Case) -> Sequence[Route]:
    """Every kind of variable where each route so far is the first, and else one."""
    is_plain = all(is_first(case, axis) for axis in case.axes)
    return routes("variable", "parameter")(case) if is_plain else one_kind(case)


@law("compile.computes", needs=COMPILED, compile=EACH, kind=_kinds, x=ORDINARY)
def test_computes(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, uneven(x))
    before = then.state(fw, v)
    compiled = fw.compile(fw.function(PRODUCT), [v])
    for values in rounds(x.values):
        result = fw.invoke(compiled, [given.array(fw, values)])
        fw.check("it gives the eager result", close(fw.to_numpy(result), uneven(x) * values, 1e-6))
    then.unchanged(fw, "its variable stays as it was", v, before)


@law(
    "compile.current-value",
    needs=COMPILED,
    compile=EACH,
    write=writes_by_compiler,
    kind=one_kind,
    x=ORDINARY,
    **PLAIN_ROUTES,
)
def test_current_value(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, x.other)
    with fw.setup():
        compiled = fw.compile(fw.function(PRODUCT), [v])
        for values in rounds(x.values):
            fw.to_numpy(fw.invoke(compiled, [given.array(fw, values)]))
        fw.write(v, given.array(fw, x.values))
        # A write may give a new variable and leave this one, or wait until the value is needed.
        current = fw.read(v).value
    if (result := fw.attempt.invoke(compiled, [given.array(fw, x.other)])) is not None:
        fw.check("it uses the current value", close(fw.to_numpy(result), current * x.other))


def _ends_as_eagerly(fw: Recorder, function: Lambda, starts: list[Values], x: Sample) -> None:
    """Some variables go through the compiled function, and their twins through the eager one."""
    variables = [given.variable(fw, values) for values in starts]
    twins = [given.variable(fw, values) for values in starts]
    if (compiled := fw.attempt.compile(function, variables)) is None:
        return
    for values in rounds(x.values):
        before = [fw.read(v) for v in variables]
        if (expected := fw.attempt.call(apply, function, *twins, given.array(fw, values))) is None:
            return
        if (result := fw.attempt.invoke(compiled, [given.array(fw, values)])) is None:
            for v, twin, was in zip(variables, twins, before, strict=True):
                survives_refusal(fw, v, fw.read(twin), values, was)
            return
        fw.check("it gives the eager result", same(fw.to_numpy(result), fw.to_numpy(expected)))
        for v, twin in zip(variables, twins, strict=True):
            ends_like(fw, v, twin)
        fw.release(expected)  # A lazy framework may refuse a write while a result needs the value.


@law(
    "compile.write",
    needs=COMPILED,
    compile=EACH,
    write=writes_by_compiler,
    kind=_kinds,
    x=ORDINARY,
    **PLAIN_ROUTES,
)
def test_write(fw: Recorder, x: Sample) -> None:
    _ends_as_eagerly(fw, fw.function(WRITE_AND_ADD), [x.other, uneven(x)], x)


@law(
    "compile.update",
    needs=COMPILED,
    compile=first("compile", 2),
    update=first_updates,
    kind=one_kind,
    x=ORDINARY,
    **PLAIN_ROUTES,
)
def test_update(fw: Recorder, update: Route, x: Sample) -> None:
    function = fw.function(f"lambda v, array: storage({updating(update, 'v')})")
    _ends_as_eagerly(fw, function, [uneven(x)], x)


def _accepts_write(fw: Recorder, x: Sample) -> bool:
    compiled = fw.attempt.compile(fw.function(WRITE), [given.variable(fw, x.other)])
    for values in rounds(x.values):
        if (result := compiled and fw.attempt.invoke(compiled, [given.array(fw, values)])) is None:
            return False
        fw.to_numpy(result)  # A lazy framework does the work only then.
    return True


@law(
    "compile.write-allowed",
    needs=COMPILED,
    compile=EACH,
    write=writes_by_compiler,
    kind=one_kind,
    x=ORDINARY,
    **PLAIN_ROUTES,
)
def test_write_allowed(fw: Recorder, x: Sample) -> None:
    fw.choose("accepted" if _accepts_write(fw, x) else "refused")


@law(
    "compile.mismatched-write",
    needs=COMPILED,
    compile=first("compile", 2),
    write=telling_writes,
    mismatch=mismatches.among(*ROW_AND_HALF),
    kind=one_kind,
    x=ORDINARY,
    **PLAIN_ROUTES,
)
def test_mismatched_write(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> None:
    v, twin = mismatch.target(fw, x), mismatch.target(fw, x)
    with fw.setup():
        compiled = fw.compile(fw.function(WRITE), [v])
    written = fw.attempt.write(twin, mismatch.source(fw, write, x))
    result = fw.attempt.invoke(compiled, [mismatch.source(fw, write, x)])
    if result is None:
        refusal = fw.last_refusal
        survives_refusal(fw, v, fw.read(twin), mismatch.target_values(x))
        if written is not None and _accepts_write(fw, x):
            fw.fail("it is accepted as it is eagerly", "refused", "no exception", refusal)
    elif written is None:
        fw.fail("it is refused as it is eagerly", "accepted", "a refusal", "no exception")
    else:
        fw.to_numpy(result)
        ends_like(fw, v, twin)


@law(
    "compile.between-passes",
    needs=(*COMPILED, *STORED),
    compile=first("compile", 2),
    write=telling_writes,
    kind=one_kind,
    forward=first("forward"),
    backward=first("backward"),
    x=ORDINARY,
    **PLAIN_ROUTES,
)
def test_between_passes(fw: Recorder, x: Sample) -> None:
    v, twin = given.variable(fw, x.values), given.variable(fw, x.values)
    with fw.setup():
        compiled = fw.compile(fw.function(WRITE), [v])
        loss, eager_loss = fw.forward(given.SQUARE, [v]), fw.forward(given.SQUARE, [twin])
    if fw.attempt.write(twin, given.array(fw, x.other)) is None:
        return
    if fw.attempt.invoke(compiled, [given.array(fw, x.other)]) is None:
        return
    if fw.attempt.backward(eager_loss) is not None:
        with fw.expecting("backward works as after an eager write", refusal=True):
            fw.backward(loss)
            then.gradient_unchanged(fw, "it gives the eager gradient", v, then.gradient(fw, twin))
    elif fw.attempt.backward(loss) is not None:
        then.gradient_is(fw, "a stale graph is refused, or gives its gradient", v, 2 * x.values)


def _steps(case: Case) -> list[Route]:
    """Two routes of each operation, and a way to make a variable that takes no options."""
    offered = case.backend.routes
    makers = [*offered.get("default_variable", ()), *offered["variable"]]
    plain_makers = [maker for maker in makers if not maker.options]
    return [*(step for name in STEPS for step in offered.get(name, ())[:2]), *plain_makers[:1]]


def _mode(case: Case) -> Sequence[Route | None]:
    """One route of `no_grad`, for a step that needs it."""
    return (when.takes_variable(case.axes["step"]) and case.routes("no_grad")[:1]) or [None]


@law(
    "compile.as-eager",
    needs=COMPILED,
    compile=first("compile"),
    write=first("write"),
    step=_steps,
    other=lambda case: target_of_step(case)[:1],
    no_grad=_mode,
    kind=one_kind,
    x=ORDINARY,
    **PLAIN_ROUTES,
)
def test_as_eager(fw: Recorder, write: Route, step: Route, x: Sample) -> None:
    v, source, array = Ref(None), Ref(None), Ref(None)  # They only stand for the parameters.
    # The write gives each call another value, so that one which skips the step shows.
    written = Step(write, (v, array))
    plain = {"v": written, "destination": written, "source": source, "array": array, "flag": False}
    plain |= {"device": fw.case.devices[-1], "dtype": other_float(fw.case)}
    taken = Step(step, tuple(plain[name] for name in step.operation.positional))
    result = Step(fw.case.require("storage"), (taken,))
    body = [taken, result] if step.operation.makes else [written, taken, result]
    variables = {} if step.operation.makes else {v: x.other}
    if when.takes_variable(step):
        variables[source] = uneven(x)
    with when.unrecorded(fw, step):
        function = procedure(fw, body, result, [*variables, array])
        _ends_as_eagerly(fw, function, list(variables.values()), x)
