"""Chapter 1: lazy initialisation."""

from __future__ import annotations

import numpy as np

from varspec.protocol.adapter import FLOATS
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Lambda,
    Recorder,
    Ref,
    Unsupported,
    close,
    equal,
    floats,
    law,
    present,
    same,
)

from .support import given, then, when
from .support.axes import (
    BOTH,
    WRITES,
    form_devices,
    form_dtypes,
    form_flags,
    forms,
    is_plain,
    is_shapeless,
    none_or_each,
    other_float,
    routes,
    target_of_step,
)
from .support.compilers import first_routes
from .support.examples import MATRICES, ORDINARY, RANKS, SHAPES, VALUES, Sample
from .support.shapes import misfit_shape
from .support.styles import GRADIENTS, style_of, styles

SHAPELESS = ("lazy", "initialize", "is_lazy")
USES = ("read", "compute")

# Each works on a matrix and goes wrong on a vector.
BAD_INITIALIZERS = {
    "initializer-raises": Lambda("lambda shape: np.ones((shape[0], shape[1]), 'float32')"),
    "initializer-misshapes": Lambda(
        "lambda shape: np.ones(shape if len(shape) == 2 else 7, 'float32')"
    ),
}


def _use(fw: Recorder, use: str, v: Ref) -> bool:
    """Whether using the parameter gave a value."""
    if use == "read":
        return then.value(fw, v) is not None
    result = fw.attempt.compute(given.TRIPLE, [v])
    return result is not None and then.value(fw, result) is not None


def _uses(case: Case) -> list[str]:
    return [use for use in USES if case.has(use)]


@law("lazy.holds-nothing", needs=SHAPELESS, lazy=EACH, use=_uses, x=ORDINARY)
def test_holds_nothing(fw: Recorder, use: str, x: Sample) -> None:
    v = fw.lazy()
    fw.check("it starts with no value", equal(fw.is_lazy(v), True))
    if _use(fw, use, v):
        fw.check("a use that succeeds materialises it", equal(fw.is_lazy(v), False))
    else:
        fw.check("a refused use leaves it lazy", equal(fw.is_lazy(v), True))
        fw.check("it still materialises", equal(fw.shape(fw.initialize(v, x.shape)), x.shape))


def _fills(case: Case) -> list[str | None]:
    """Zero is taken for no initializer, and a tenth is rounded on its way through float32."""
    special = {"float32": ["zero"], "float64": ["tenth"]}.get(case.dtype, [])
    return [None, *(special if "fill" in case.axes["form"].options else [])]


@law(
    "lazy.materializes",
    form=forms(),
    device=form_devices,
    dtype=form_dtypes,
    flag=form_flags,
    filled=_fills,
    x=SHAPES,
)
def test_materializes(
    fw: Recorder, form: Route, flag: bool | None, filled: str | None, x: Sample
) -> None:
    is_further = fw.case.route("initialize") in fw.case.routes("initialize")[1:]
    if is_further and not (is_plain(fw.case) and x.label == "ordinary"):
        raise Unsupported("a further route may be a layer's first call, for its own weights only")
    plain = 1.5 if x.dtype in FLOATS else True if x.dtype == "bool" else 3
    fill = {"zero": 0.0, "tenth": 1000.1, None: plain}[filled]
    v = given.declared(fw, form, x.shape, fill=fill, requires_grad=flag, name="w")
    asked = is_shapeless(form) and fw.has("is_parameter")
    kind: then.State = {"is_parameter": fw.is_parameter(v)} if asked else {}
    v = given.materialize(fw, form, v, x.shape)
    then.unchanged(fw, "it keeps its kind", v, kind)
    values = fw.read(v)
    fw.check("it has a value", present(values))
    fw.check("it has the asked shape", equal(fw.shape(v), x.shape))
    then.attribute_is(fw, "it has a value", v, "is_lazy", False)
    then.metadata_fits(fw, v)
    if "fill" in form.options:
        fw.check("it has the initializer's values", close(values, np.full(x.shape, fill), 1e-12))
    if "dtype" in form.options:
        fw.check("it has the declared dtype", equal(fw.dtype(v), x.dtype))
    if "device" in form.options:
        then.lies_on(fw, "it is on the declared device", v, fw.case.device)
    if "name" in form.options:
        then.attribute_is(fw, "it has the declared name", v, "name_of", "w")
    if flag is not None:
        then.attribute_is(fw, "it has the declared flag", v, "requires_grad", flag)
    fw.check("a later read gives the same", same(fw.read(v), values))


def _declared_floats(case: Case) -> list[str | None]:
    return [dtype for dtype in form_dtypes(case) if dtype is None or dtype in FLOATS]


@law(
    "lazy.trains",
    needs=GRADIENTS,
    style=styles,
    form=forms(),
    dtype=_declared_floats,
    cleared=lambda case: [None, *(case.routes("clear_grad") if case.dtype == "float64" else [])],
    x=SHAPES,
)
def test_trains(fw: Recorder, form: Route, cleared: Route | None, x: Sample) -> None:
    v = given.declared(fw, form, x.shape)
    if cleared is not None:
        v = fw.attempt.via(cleared, v) or v
    with fw.setup():
        v = given.materialize(fw, form, v, x.shape)
    style = style_of(fw)
    style.gradient_fits(v)
    style.backward_works(v)


@law(
    "lazy.dtype-stable",
    form=forms(),
    dtype=_declared_floats,
    ambient=none_or_each("ambient"),
    x=ORDINARY,
)
def test_dtype_stable(fw: Recorder, form: Route, ambient: Route | str, x: Sample) -> None:
    v = given.declared(fw, form, x.shape)
    before = fw.attempt.dtype(v)
    if before is None or not fw.sees(present(before)):
        return
    with fw.setup(), when.under(fw, ambient):
        v = given.materialize(fw, form, v, x.shape)
    fw.check("the dtype is the one reported before", equal(fw.dtype(v), before))


@law("lazy.dtype-readable", form=forms("dtype"), dtype=floats, x=ORDINARY)
def test_dtype_readable(fw: Recorder, form: Route, x: Sample) -> None:
    v = given.declared(fw, form, x.shape)
    fw.check("it reports the declared dtype", equal(fw.dtype(v), x.dtype))
    if is_shapeless(form):
        then.attribute_is(fw, "it stays lazy", v, "is_lazy", True)


@law("lazy.repr", form=forms(), x=ORDINARY)
def test_repr(fw: Recorder, form: Route, x: Sample) -> None:
    then.prints(fw, given.declared(fw, form, x.shape))


def _faults(case: Case) -> list[str]:
    return ["negative-shape", *(BAD_INITIALIZERS if case.has("lazy_from_function") else ())]


@law("lazy.failure-is-harmless", needs=SHAPELESS, fault=_faults, x=ORDINARY)
def test_failure_is_harmless(fw: Recorder, fault: str, x: Sample) -> None:
    with fw.setup():
        v = (
            fw.lazy_from_function(BAD_INITIALIZERS[fault])
            if fault in BAD_INITIALIZERS
            else fw.lazy()
        )
    before = then.state(fw, v)
    if fw.attempt.initialize(v, (3,) if fault in BAD_INITIALIZERS else (-2, 3)) is not None:
        fw.check("a materialisation that fails leaves it lazy", equal(fw.is_lazy(v), True))
        return
    then.unchanged(fw, "a materialisation that fails leaves it lazy", v, before)
    v = fw.initialize(v, x.shape)
    fw.check("it still materialises", equal(fw.shape(v), x.shape))
    if fault in BAD_INITIALIZERS:
        fw.check("it still materialises", same(fw.read(v), np.ones(x.shape, "float32")))


@law(
    "lazy.survives",
    needs=["is_lazy"],
    form=forms(),
    step=routes("move", "cast", "clone"),
    other=target_of_step,
    x=ORDINARY,
)
def test_survives(fw: Recorder, form: Route, step: Route, x: Sample) -> None:
    v = given.declared(fw, form, x.shape, fill=1.5)
    result = when.step(fw, fw.attempt, step, v, x)
    v = result or v
    if is_shapeless(form):
        still_lazy = equal(fw.is_lazy(v), True)
        fw.check("with no shape yet, it is still lazy", still_lazy)
        if not still_lazy.holds:
            return
    if fw.sees(equal(fw.is_lazy(v), True)):
        v = given.materialize(fw, form, v, x.shape)
    fw.check("it gets the asked shape", equal(fw.shape(v), x.shape))
    if "fill" in form.options:
        fw.check("it gets the initializer's values", close(fw.read(v), np.full(x.shape, 1.5)))
    if result is not None and step.operation.name == "cast":
        fw.check("it gets the dtype it was cast to", equal(fw.dtype(v), other_float(fw.case)))


def _valueless_routes(case: Case) -> list[Route]:
    """The routes of lazy parameters, and of a module with one, that need no other argument."""
    return routes("lazy", "empty_parameter", "open_slot")(case)


def _early_steps(case: Case) -> list[Route]:
    if case.axes["form"].operation.name == "open_slot":
        return case.routes("state")
    early = ("move", "cast", "clone", "copydata", "clear_grad", "set_requires_grad")
    return [route for operation in early for route in case.routes(operation)]


@law("lazy.early-step", form=_valueless_routes, step=_early_steps, other=target_of_step, x=ORDINARY)
def test_early_step(fw: Recorder, form: Route, step: Route, x: Sample) -> None:
    with fw.setup():
        v, twin = fw.via(form), fw.via(form)
    if step.operation.name == "copydata":
        result = when.write(fw, fw.attempt, step, v, twin)
    else:
        result = when.step(fw, fw.attempt, step, v, x)
    if result is None and form.operation.name == "lazy":
        then.attribute_is(fw, "a refusal leaves it lazy", v, "is_lazy", True)
    fw.choose("refused" if result is None else "accepted")


@law("lazy.initializer-dtype", needs=["initialize"], lazy_from_function=EACH, x=ORDINARY)
def test_initializer_dtype(fw: Recorder, x: Sample) -> None:
    with fw.setup():
        v = fw.lazy_from_function(Lambda("lambda shape: np.ones(shape, 'float64')"))
    if (v := fw.attempt.initialize(v, x.shape)) is not None:
        fw.check("it keeps its dtype", same(fw.read(v), np.ones(x.shape, "float32")))


@law("lazy.array-initializer", needs=["lazy_from_array", "is_lazy"], x=MATRICES)
def test_array_initializer(fw: Recorder, x: Sample) -> None:
    v = fw.lazy_from_array(given.array(fw, x.values), None)
    if fw.sees(equal(fw.is_lazy(v), True)):
        fw.choose("deferred")
    else:
        fw.check("it is lazy, or has the array's values", close(fw.read(v), x.values))
        fw.choose("eager")


@law("lazy.array-values", needs=["lazy_from_array", "initialize"], shaped=BOTH, x=VALUES)
def test_array_values(fw: Recorder, shaped: bool, x: Sample) -> None:
    with fw.setup():
        v = fw.lazy_from_array(given.array(fw, x.values), x.shape if shaped else None)
    with fw.expecting("it can be initialised to the array's shape"):
        v = fw.initialize(v, x.shape)
        fw.check("it has the array's values", same(fw.read(v), x.values))


@law(
    "lazy.array-placement",
    needs=["lazy_from_array"],
    shaped=BOTH,
    device=EACH,
    dtype=floats,
    x=MATRICES,
)
def test_array_placement(fw: Recorder, shaped: bool, x: Sample) -> None:
    with fw.setup():
        v = fw.lazy_from_array(given.array(fw, x.values), x.shape if shaped else None)
        if then.value(fw, v) is None:
            v = fw.initialize(v, x.shape)
    fw.check("it has the array's dtype", equal(fw.dtype(v), x.dtype))
    then.lies_on(fw, "it is on the array's device", v, fw.case.device)


def _copied_by(case: Case) -> list[Route | None]:
    is_first_write = case.axes["write"] is WRITES(case)[0]
    return [None, *(case.routes("clone") if is_first_write else [])]


def _is_copied_by_default(case: Case) -> list[bool | None]:
    """An id leaves out a default route, so this tells that case from the one without a copy."""
    return [True if "clone" in case.axes and case.axes["clone"].name == "default" else None]


@law(
    "lazy.early-write",
    needs=SHAPELESS,
    lazy=EACH,
    write=WRITES,
    clone=_copied_by,
    copied=_is_copied_by_default,
    x=MATRICES,
)
def test_early_write(
    fw: Recorder, lazy: Route, write: Route, clone: Route | None, x: Sample
) -> None:
    v = given.declared(fw, lazy, x.shape)
    v = (clone and fw.attempt.clone(v)) or v
    written = when.write(fw, fw.attempt, write, v, when.source_for(fw, write, x.values))
    if written is not None:
        v = fw.attempt.initialize(written, x.shape) or written
        fw.check("the written value stays", same(fw.read(v), x.values))


def _valueless(case: Case) -> list[Route]:
    found = routes("lazy", "empty_parameter", "empty_variable")(case)
    return [form for form in found if form.operation.makes == case.kind]


@law(
    "lazy.write-arrives",
    needs=["is_lazy"],
    kind=EACH,
    write=WRITES,
    form=_valueless,
    x=RANKS,
    **first_routes("array", "read"),
)
def test_write_arrives(fw: Recorder, write: Route, form: Route, x: Sample) -> None:
    with fw.setup():
        v = fw.via(form)
    written = when.write(fw, fw.attempt, write, v, when.source_for(fw, write, x.values))
    if written is not None and then.value(fw, written) is None:
        fw.check("it is lazy no longer", equal(fw.is_lazy(written), False))


@law("lazy.initialize-written", needs=[*SHAPELESS, "write"], resized=BOTH, x=ORDINARY)
def test_initialize_written(fw: Recorder, resized: bool, x: Sample) -> None:
    with fw.setup():
        v = fw.lazy()
    written = fw.attempt.write(v, given.array(fw, x.values))
    if written is None or then.value(fw, written) is None:
        raise Unsupported("a shapeless parameter takes no write")
    shape = misfit_shape(fw.case, (*x.shape, 2)) if resized else x.shape
    if fw.attempt.initialize(written, shape) is None:
        fw.check("a refusal keeps the written value", same(fw.read(written), x.values))
        fw.choose("refused")
    else:
        fw.choose("accepted")


@law("lazy.deliberate-refusal", needs=["lazy"], use=lambda case: [*_uses(case), "shape"])
def test_deliberate_refusal(fw: Recorder, use: str) -> None:
    with fw.setup():
        v = fw.lazy()
    arguments = (given.TRIPLE, [v]) if use == "compute" else (v,)
    if getattr(fw.attempt, use)(*arguments) is None:
        fw.check_deliberate("the refusal is deliberate")
