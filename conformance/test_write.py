"""Chapter 4, first half: what a write does to the value."""

from __future__ import annotations

from varspec.protocol.adapter import FLOATS
from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, Ref, close, equal, identical, law, same

from .support import given, mismatches, then, when
from .support.axes import WRITES, also_frozen, flags, routes
from .support.examples import FILLED, MATRICES, ORDINARY, VALUES, VARIED, Sample
from .support.mismatches import DEVICE, DTYPE, NONE, PAST_FLOAT32, SHAPE, Mismatch

ANY_MISMATCH = mismatches.axes(*SHAPE, *DTYPE, DEVICE)
ANY_SOURCE = mismatches.axes(NONE, *SHAPE, *DTYPE, DEVICE)


@law("write.stores", write=EACH, kind=EACH, device=EACH, dtype=EACH, flag=also_frozen, x=VALUES)
def test_stores(fw: Recorder, flag: bool | None, x: Sample) -> None:
    is_raw = fw.case.is_raw and x.dtype in FLOATS
    caller = fw.attempt if is_raw and fw.case.device != given.default_device(fw) else fw
    v = caller.write(given.variable(fw, x.other, flag=flag), given.array(fw, x.values))
    if v is None:
        return
    fw.check("it holds what was written", same(fw.read(v), x.values))
    if fw.case.backend.storage.lossy and not (fw.case.is_raw or fw.failures):
        fresh = fw.read(given.variable(fw, x.values))
        fw.check("it is rounded as a new variable is", same(fw.read(v), fresh))
    fw.check("it keeps its dtype", equal(fw.dtype(v), x.dtype))
    then.attribute_is(fw, "it keeps its device", v, "device", fw.case.device)


@law("write.own-value", needs=["storage"], write=EACH, kind=EACH, x=VARIED)
def test_own_value(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, x.values)
    v = fw.attempt.write(v, fw.storage(v)) or v
    fw.check("the value stays", same(fw.read(v), x.values))


def _outcome(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> str:
    """How the route treats the mismatch. Empty, and a finding, if it loses or garbles data."""
    v = when.write(fw, fw.attempt, write, mismatch.target(fw, x), mismatch.source(fw, write, x))
    if v is None:
        return "refused"
    option = mismatch.reading_of(fw, fw.read(v), x)
    return _device_outcome(fw, v) if option and mismatch.aspect == "device" else option


def _device_outcome(fw: Recorder, v: Ref) -> str:
    can_look = fw.has("storage", "array_device")
    device = fw.array_device(fw.storage(v)) if can_look else fw.device(v)
    if fw.sees(equal(device, fw.case.device)):
        return "transferred"
    fw.check("it is on its own device or the source's", equal(device, fw.case.devices[-1]))
    return "adopted"


def _observe(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> None:
    if option := _outcome(fw, write, mismatch, x):
        fw.choose(option)


@law("write.other-device", write=WRITES, kind=EACH, device=EACH, other=EACH, x=MATRICES)
def test_other_device(fw: Recorder, write: Route, x: Sample) -> None:
    _observe(fw, write, DEVICE, x)


@law("write.other-shape", write=WRITES, kind=EACH, mismatch=mismatches.among(*SHAPE), x=ORDINARY)
def test_other_shape(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> None:
    _observe(fw, write, mismatch, x)


@law("write.other-dtype", write=WRITES, kind=EACH, mismatch=mismatches.among(*DTYPE), x=ORDINARY)
def test_other_dtype(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> None:
    _observe(fw, write, mismatch, x)


@law(
    "write.loses-nothing",
    write=WRITES,
    x=ORDINARY,
    **mismatches.axes(*SHAPE, *DTYPE, PAST_FLOAT32, DEVICE),
)
def test_loses_nothing(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> None:
    _outcome(fw, write, mismatch, x)


@law("write.refusal-is-harmless", write=WRITES, kind=EACH, x=ORDINARY, **ANY_MISMATCH)
def test_refusal_is_harmless(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> None:
    v = mismatch.target(fw, x, trained=True)
    before = then.state(fw, v)
    if when.write(fw, fw.attempt, write, v, mismatch.source(fw, write, x)) is None:
        then.unchanged(fw, "a refused write changes nothing", v, before)


@law("write.deliberate-refusal", write=WRITES, x=ORDINARY, **ANY_MISMATCH)
def test_deliberate_refusal(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> None:
    v, source = mismatch.target(fw, x), mismatch.source(fw, write, x)
    if when.write(fw, fw.attempt, write, v, source) is None:
        fw.check_deliberate("the refusal is deliberate")


@law("write.metadata-fits", write=WRITES, kind=EACH, x=ORDINARY, **ANY_SOURCE)
def test_metadata_fits(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> None:
    v = mismatch.target(fw, x)
    for attribute in filter(fw.has, ("shape", "dtype", "device")):
        getattr(fw, attribute)(v)  # A framework may cache an answer once it is asked.
    v = when.write(fw, fw.attempt, write, v, mismatch.source(fw, write, x)) or v
    then.metadata_fits(fw, v)


def _source_dtypes(case: Case) -> list[Mismatch]:
    return mismatches.among(NONE, *DTYPE[:2], SHAPE[0])(case)


@law(
    "write.leaves-the-rest",
    write=WRITES,
    kind=EACH,
    flag=flags,
    mismatch=_source_dtypes,
    x=ORDINARY,
)
def test_leaves_the_rest(
    fw: Recorder, write: Route, flag: bool | None, mismatch: Mismatch, x: Sample
) -> None:
    v = given.variable(fw, x.other, flag=flag, name="w")
    kept = {name: getattr(fw, name)(v) for name in ("requires_grad", "name_of") if fw.has(name)}
    source = mismatch.source(fw, write, x)
    v = when.write(fw, fw.attempt, write, v, source) or v
    then.unchanged(fw, "flag and name stay", v, kept)
    reader = "read" if write.operation.name == "copydata" else "to_numpy"
    if fw.has(reader):
        fw.check("the source stays", same(getattr(fw, reader)(source), mismatch.source_values(x)))


@law("write.aliasing", needs=["fill_array"], write=EACH, kind=EACH, x=FILLED)
def test_aliasing(fw: Recorder, x: Sample) -> None:
    source = given.array(fw, x.values)
    with fw.setup():
        v = fw.write(given.variable(fw, x.other), source)
        fw.fill_array(source, 99)
    fw.choose(then.sharing(fw, v, x.values))


def _holders(case: Case) -> list[str]:
    return ["leaf", *(["result"] if case.has("compute") and case.has("backward") else [])]


@law("write.through-storage", needs=["storage", "fill_array"], of=_holders, x=ORDINARY)
def test_through_storage(fw: Recorder, of: str, x: Sample) -> None:
    v = given.variable(fw, x.values)
    with fw.setup():
        v = v if of == "leaf" else fw.compute(given.TRIPLE, [v])
        was = fw.read(v).value  # A lazy framework has no storage until then.
    filled = fw.attempt.fill_array(array := fw.storage(v), 99)
    fw.choose(then.sharing(fw, v, was))
    # Every law on sharing would take a fill that does nothing for a copy.
    if filled is not None and fw.has("to_numpy") and fw.at_least("1.1"):
        fw.check("the array itself has changed", close(fw.to_numpy(array), was * 0 + 99))


@law(
    "write.storage",
    needs=["storage", "fill_array"],
    step=routes("write", "copydata", "move", "cast"),
    kind=EACH,
    x=FILLED,
)
def test_storage(fw: Recorder, step: Route, x: Sample) -> None:
    is_write = step.operation.name in ("write", "copydata")
    v = given.variable(fw, x.other if is_write else x.values)
    with fw.setup():
        held = fw.storage(v)
        if is_write:
            v = when.overwrite(fw, step, v, x.values)
        else:
            v = fw.via(step, v, fw.case.device if step.operation.name == "move" else x.dtype)
        fw.read(v)  # A lazy framework writes when the value is first needed.
        fw.fill_array(held, 99)
    fw.choose("kept" if then.sharing(fw, v, x.values) == "aliases" else "replaced")


@law("write.references", write=EACH, kind=EACH, x=VARIED)
def test_references(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, x.other)
    held = fw.unwrap(v)
    written = fw.write(v, given.array(fw, x.values))
    fw.check("the same object or a new one has the value", close(fw.read(written), x.values))
    fw.choose("live" if fw.sees(identical(fw.unwrap(written), held)) else "stale")


@law("write.under-ambient-mode", write=WRITES, ambient=EACH, kind=EACH, x=VALUES)
def test_under_ambient_mode(fw: Recorder, write: Route, ambient: Route, x: Sample) -> None:
    v, source = given.variable(fw, x.other), when.source_for(fw, write, x.values)
    with when.under(fw, ambient):
        written = when.write(fw, fw.attempt, write, v, source)
    v = written or v
    then.metadata_fits(fw, v)
    fw.check("it has the declared dtype", equal(fw.dtype(v), x.dtype))
    then.lies_on(fw, "it is on the declared device", v, fw.case.device)
    # A source that is a variable is read under the mode, which may round it by design.
    if written is not None and not when.takes_variable(write) and fw.at_least("1.1"):
        fw.check("it holds what was written", same(fw.read(v), x.values))
