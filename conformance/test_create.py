"""Chapter 7: construction and placeholders."""

from __future__ import annotations

from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Lambda,
    Recorder,
    Ref,
    Seen,
    absent,
    close,
    equal,
    floats,
    law,
    same,
    same_shape,
)

from .support import given, then
from .support.axes import BOTH, flags, other_devices, routes
from .support.examples import FILLED, ORDINARY, RANKS, SHAPES, VALUES, VARIED, Sample
from .support.styles import GRADIENTS, style_of, styles
from .support.values import carrier

NOT_DATA = {"mapping": {"a": 1.0}, "ragged": [[1.0], [2.0, 3.0]]}
COUNTING = Lambda("lambda shape, runs=iter(range(1, 9)): np.full(shape, next(runs), 'float32')")
FEEDING = ("placeholder", "compute", "feed")


@law("create.value-or-initializer", declare=EACH, x=ORDINARY)
def test_value_or_initializer(fw: Recorder, x: Sample) -> None:
    fw.check("a value alone is held", same(fw.read(_declared(fw, x)), x.values))
    if fw.attempt.declare(given.array(fw, x.values), 1.5, x.shape) is not None:
        fw.fail("both together are refused", "accepted", "a refusal", "no exception")


def _declared(fw: Recorder, x: Sample) -> Any:
    return fw.declare(given.array(fw, x.values), None, x.shape)


@law("create.not-array-data", construct=EACH, data=tuple(NOT_DATA))
def test_not_array_data(fw: Recorder, construct: Route, data: str) -> None:
    if fw.attempt.construct(NOT_DATA[data], **_unset(construct)) is not None:
        fw.fail("what is no array data is refused", "accepted", "a refusal", "no exception")


def _unset(construct: Route) -> dict[str, None]:
    return dict.fromkeys(construct.options)


@law("create.neither", declare=EACH, x=ORDINARY)
def test_neither(fw: Recorder, x: Sample) -> None:
    if then.value(fw, fw.declare(None, None, x.shape)) is not None:
        fw.fail("it holds no value", "present", "no value", "a value")


@law("create.placeholder-frozen", needs=["requires_grad"], way=routes("declare", "placeholder"))
def test_placeholder_frozen(fw: Recorder, way: Route) -> None:
    shape = fw.case.backend.ordinary_shape
    with fw.setup():
        v = fw.via(way, *([None, None] if way.operation.name == "declare" else []), shape)
    fw.check("it is not trainable", equal(fw.requires_grad(v), False))


@law("create.unfed", needs=FEEDING, fed=("never", "partly", "earlier"), x=ORDINARY)
def test_unfed(fw: Recorder, fed: str, x: Sample) -> None:
    with fw.setup():
        a, b = fw.placeholder(x.shape), fw.placeholder(x.shape)
        result, array = fw.compute(given.SUM, [a, b]), given.array(fw, x.values)
        if fed == "earlier":
            fw.feed(result, [a, b], [array, array])
    offered = [a] if fed == "partly" else []
    if fw.attempt.feed(result, offered, [array] * len(offered)) is not None:
        fw.fail("an unfed placeholder is refused", "accepted", "a refusal", "a value")


@law("create.fed", needs=FEEDING, device=EACH, x=SHAPES)
def test_fed(fw: Recorder, x: Sample) -> None:
    with fw.setup():
        a, b = fw.placeholder(x.shape), fw.placeholder(x.shape)
        result = fw.compute(Lambda("lambda a, b: a * 2 + b"), [a, b])
    for left, right in ((x.values, x.other), (x.other, x.values)):
        values = fw.feed(result, [a, b], [given.array(fw, left), given.array(fw, right)])
        fw.check("each evaluation uses what it is fed", close(values, np.asarray(left * 2 + right)))


@law("create.constant", constant=EACH, device=EACH, x=VALUES)
def test_constant(fw: Recorder, x: Sample) -> None:
    v = fw.constant(given.array(fw, x.values))
    fw.check("it holds the value", same(fw.read(v), x.values))
    then.attribute_is(fw, "it is not trainable", v, "requires_grad", False)


@law("create.shape-known", sized=EACH, x=SHAPES)
def test_shape_known(fw: Recorder, sized: Route, x: Sample) -> None:
    v = given.declared(fw, sized, x.shape)
    before: then.State = {"is_lazy": fw.is_lazy(v)} if fw.has("is_lazy") else {}
    fw.shape(v)  # By itself, since a reproducer leaves out the reads of other checks.
    then.unchanged(fw, "reading the shape runs no initializer", v, before)
    fw.check("it reports the declared shape", equal(fw.shape(v), x.shape))
    values = then.value(fw, v)
    if values is not None and not (fw.has("is_lazy") and fw.sees(equal(fw.is_lazy(v), True))):
        fw.check("a value that it gives has that shape", same_shape(values, x.values))


@law("create.initializes-once", sized=EACH, x=ORDINARY)
def test_initializes_once(fw: Recorder, sized: Route, x: Sample) -> None:
    v = given.initialized(fw, sized, x.shape)
    with fw.setup():
        if fw.has("write"):
            v = fw.write(v, given.array(fw, x.values, device=given.device_of(fw, sized)))
        before = fw.read(v)
    work = fw.work() if fw.has("work") else None
    v = given.materialize(fw, sized, v, x.shape)
    fw.check("a second use keeps the value", same(fw.read(v), before))
    if work is not None:
        fw.check("a second use computes nothing", equal(fw.work(), work))
    if fw.has("lazy_from_function", "initialize"):
        with fw.setup():
            counted = fw.initialize(fw.lazy_from_function(COUNTING), x.shape)
        fw.check("one initialisation runs it once", close(fw.read(counted), np.ones(x.shape)))


def _devices(case: Case) -> list[str | None]:
    way = case.axes["way"]
    places = way.operation.name in ("variable", "parameter") or "device" in way.options
    return list(case.backend.devices) if places else [None]


def _host_dtypes(case: Case) -> list[str]:
    # NumPy has no bfloat16, and before 1.25 it exports no bool through DLPack.
    lacking = ["bfloat16", *["bool"] * (case.axes["way"].operation.name == "from_dlpack")]
    return [dtype for dtype in case.dtypes if dtype not in lacking]


def _dtypes(case: Case) -> list[str]:
    way = case.axes["way"]
    if way.operation.name in ("variable", "parameter") or "dtype" in way.options:
        return list(case.dtypes)
    # Narrowing 64 bits when no dtype is given is for `create.dtype-inferred` to judge.
    return [dtype for dtype in _host_dtypes(case) if dtype not in ("float64", "int64")]


MAKERS = routes("variable", "parameter", "construct", "from_dlpack")


@law("create.exact", way=MAKERS, device=_devices, dtype=_dtypes, x=VALUES)
def test_exact(fw: Recorder, way: Route, device: str | None, x: Sample) -> None:
    from_host = way.operation.name in ("construct", "from_dlpack")
    array = None if from_host else given.array(fw, x.values)
    rounded = array and _rounded(fw, array, x)
    v = fw.via(way, array or x.values)
    fw.check("it holds the values", same(fw.read(v), x.values))
    if rounded is not None:
        fw.check("it rounds them no further", same(fw.read(v), rounded))
    fw.check("it has the dtype", equal(fw.dtype(v), x.dtype))
    if from_host and x.shape == () and fw.has("device") and fw.sees(absent(fw.device(v))):
        return  # A scalar may be a constant that belongs to no device.
    then.metadata_fits(fw, v)
    if device is not None:
        then.lies_on(fw, "it is on the asked device", v, device)


def _rounded(fw: Recorder, array: Ref, x: Sample) -> Seen | None:
    """What the array holds, if it is of lossy storage itself."""
    if not (fw.case.backend.storage.lossy and fw.has("to_numpy")):
        return None
    held: Seen = fw.to_numpy(array)
    return None if np.array_equal(held.value, x.values) else held


def _further_devices(case: Case) -> list[str | None]:
    return [None, *(other_devices(case) if "device" in case.axes["construct"].options else [])]


@law(
    "create.converts",
    needs=["construct(dtype)"],
    construct=EACH,
    device=_further_devices,
    dtype=floats,
    x=RANKS,
)
def test_converts(fw: Recorder, x: Sample) -> None:
    v = fw.construct(x.values.astype("float32" if x.dtype == "float64" else "float64"))
    fw.check("it has the asked dtype", equal(fw.dtype(v), x.dtype))
    fw.check("it holds the values", same(fw.read(v), x.values.astype(carrier(x.dtype))))


@law("create.trains", needs=GRADIENTS, construct=EACH, style=styles, x=RANKS)
def test_trains(fw: Recorder, x: Sample) -> None:
    with fw.setup():
        twins = [fw.construct(x.values), fw.construct(x.values)]
        if fw.has("set_requires_grad"):
            twins = [fw.set_requires_grad(v, True) for v in twins]
    gradients = style_of(fw).gradients(given.WEIGHTED, twins)
    for gradient, slope in zip(gradients, (2.0, 3.0), strict=True):
        then.array_is(fw, "it gets a gradient of its own", gradient, np.full(x.shape, slope))


@law(
    "create.dtype-is-true",
    needs=["construct(dtype)"],
    construct=EACH,
    asked=("float64", "int32"),
    x=ORDINARY,
)
def test_dtype_is_true(fw: Recorder, asked: str, x: Sample) -> None:
    # These are asked for even if the adapter does not list them.
    if (v := fw.attempt.construct(x.values.astype(asked), dtype=asked)) is not None:
        then.metadata_fits(fw, v)


@law("create.default-device", needs=["device"], construct=EACH, x=ORDINARY)
def test_default_device(fw: Recorder, construct: Route, x: Sample) -> None:
    v = fw.construct(x.values, **_unset(construct))
    then.lies_on(fw, "it is on the default device", v, given.default_device(fw))


@law("create.dtype-inferred", way=routes("construct", "from_dlpack"), dtype=_host_dtypes, x=VALUES)
def test_dtype_inferred(fw: Recorder, way: Route, x: Sample) -> None:
    v = fw.via(way, x.values, **_unset(way))
    fw.check("it has the array's dtype", same(fw.read(v), x.values))
    if not fw.failures and fw.at_least("1.1"):
        fw.check("it reports the array's dtype", equal(fw.dtype(v), x.dtype))


def _plain_kinds(case: Case) -> list[Route]:
    return list(case.backend.routes["variable"])


def _asked_flags(case: Case) -> list[bool | None]:
    return [*BOTH] if case.has("wrap(requires_grad)") else [None]


@law("create.wrap", wrap=EACH, kind=EACH, device=EACH, flag=flags, asked=_asked_flags, x=SHAPES)
def test_wrap(fw: Recorder, flag: bool | None, asked: bool | None, x: Sample) -> None:
    v = given.variable(fw, x.values, flag=flag)
    before, kind = then.state(fw, v), then.class_of(fw, v)
    caller = fw.attempt if fw.case.kind == "parameter" else fw
    parameter = caller.wrap(v) if asked is None else caller.wrap(v, requires_grad=asked)
    if parameter is None:
        return
    if asked is not None:
        then.attribute_is(fw, "the parameter has the asked flag", parameter, "requires_grad", asked)
    fw.check("the parameter holds the value", same(fw.read(parameter), x.values))
    then.lies_on(fw, "the parameter is on the same device", parameter, fw.case.device)
    then.unchanged(fw, "the original stays as it was", v, before)
    fw.check("the original keeps its class", equal(then.class_of(fw, v), kind))


def _aligned(values: Values) -> Values:
    # Some frameworks alias a host array only if it starts on a 64-byte boundary.
    raw = np.empty(values.nbytes + 64, "uint8")
    host = raw[-raw.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    host[...] = values
    return host


def _fill(host: Values) -> None:
    host.fill(99)


def _sources(case: Case) -> list[Route]:
    from_host = ("construct", "from_dlpack")
    return [w for w in MAKERS(case) if w.operation.name in from_host or case.has("fill_array")]


@law("create.from-array", way=_sources, x=FILLED)
def test_from_array(fw: Recorder, way: Route, x: Sample) -> None:
    with fw.setup():
        if way.operation.name in ("construct", "from_dlpack"):
            v = fw.via(way, host := fw.call(_aligned, x.values))
            fw.read(v)  # A lazy framework takes its copy when the value is first needed.
            fw.call(_fill, host)
        else:
            v = fw.via(way, array := given.array(fw, x.values))
            fw.fill_array(array, 99)
    fw.choose(then.sharing(fw, v, x.values))


@law(
    "create.from-variable",
    needs=["storage", "fill_array"],
    wrap=EACH,
    kind=_plain_kinds,
    x=VARIED,
)
def test_from_variable(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, x.values)
    with fw.setup():
        parameter = fw.wrap(v)
        fw.fill_array(fw.storage(v), 99)
    fw.choose(then.sharing(fw, parameter, x.values))
