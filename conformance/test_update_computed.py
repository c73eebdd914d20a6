"""Chapter 13, third part: weights that are computed from other variables."""

from __future__ import annotations

from typing import NamedTuple

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Condition,
    Lambda,
    Recorder,
    Ref,
    Seen,
    close,
    either,
    equal,
    holds,
    identical,
    law,
    same,
)

from .support import computed, given, then, updates, when
from .support.axes import can_freeze, flags, none_or_each, routes
from .support.computed import INVERSES, MAKERS, Form, start, tops
from .support.shapes import ordinary, taller
from .support.updates import FIRST, Part, any_write, plain_part, updated, usual_write
from .support.values import ramp

SOURCES = ["weight_of", "sources"]


def _weight(fw: Recorder, holder: Ref) -> Seen:
    values: Seen = fw.read(fw.weight_of(holder))
    return values


def _differs(values: Seen, other: Seen) -> Condition:
    return holds("not np.allclose({0}, {1})", values, other, expected="other values")


@law(
    "update.computed-value",
    needs=["parametrize|derive|factorize", "weight_of"],
    kind=EACH,
    maker=MAKERS,
    top=tops,
)
def test_computed_value(fw: Recorder) -> None:
    form = Form.of(fw)
    holder = form.make(fw, given.variable(fw, start(fw)))
    for _ in range(2):
        fw.check("the weight is as declared", close(_weight(fw, holder), form.first_weight(fw)))


@law("update.computed-follows", needs=SOURCES, write=usual_write, maker=MAKERS, top=tops)
def test_computed_follows(fw: Recorder) -> None:
    form = Form.of(fw)
    holder, unread = form.given(fw), form.given(fw)
    _weight(fw, holder)
    for each in (holder, unread):
        computed.rewrite_all(fw, each)
    before = _weight(fw, holder)
    fw.check("an earlier read leaves no trace", close(before, _weight(fw, unread)))
    for source in computed.sources(fw, holder):
        written, after = computed.rewrite(fw, source, start=9), _weight(fw, holder)
        fw.check("the weight follows each source", _differs(after, before))
        if form.has_formula:
            fw.check("it is the function of its source", close(after, form.weight_for(written)))
        before = after


@law(
    "update.computed-trains",
    needs=[*SOURCES, *given.STORED],
    maker=routes("parametrize", "derive"),
    top=tops,
)
def test_computed_trains(fw: Recorder) -> None:
    form = Form.of(fw)
    holder = form.given(fw)
    source = given.cleared(fw, computed.sources(fw, holder)[0])
    given.backpropagate(fw, given.TRIPLE, [fw.weight_of(holder)])
    slope = form.weight_for(start(fw) + 1) - form.weight_for(start(fw))
    then.gradient_is(fw, "the source gets the gradient", source, slope * 3)


def _assigned(case: Case) -> dict[str, Values]:
    larger = ramp(taller(case, case.backend.ordinary_shape))
    return {"none": ordinary(case), "float64": ordinary(case, "float64"), "larger": larger}


def _mismatches(case: Case) -> list[str]:
    return [name for name, values in _assigned(case).items() if values.dtype.name in case.dtypes]


@law(
    "update.computed-assignment",
    needs=["weight_of", "assign_weight"],
    write=usual_write,
    maker=MAKERS,
    top=tops,
    mismatch=_mismatches,
)
def test_computed_assignment(fw: Recorder, mismatch: str) -> None:
    form = Form.of(fw)
    holder, new = form.given(fw), _assigned(fw.case)[mismatch]
    if fw.has(*SOURCES):
        computed.rewrite_all(fw, holder, start=3)
    before = _weight(fw, holder)
    if fw.attempt.assign_weight(holder, given.array(fw, new, new.dtype.name)) is None:
        fw.check("a refused assignment changes nothing", same(_weight(fw, holder), before))
        fw.choose("refused")
    else:
        fw.check("it reads as it was assigned", close(_weight(fw, holder), new))
        fw.choose("read-back")


def _writes_to_any_variable(case: Case) -> list[Route]:
    """A route for one kind of variable may put another object in a module of its own."""
    return [route for route in any_write(case) if route.kind is None]


def _first_maker(case: Case) -> list[Route]:
    return routes("parametrize", "factorize")(case)[:1]


@law(
    "update.computed-in-place",
    needs=["weight_of"],
    maker=_first_maker,
    update=_writes_to_any_variable,
    part=plain_part,
)
def test_computed_in_place(fw: Recorder, update: Route, part: Part) -> None:
    form = Form.of(fw)
    holder, new = form.given(fw), part.source()
    source = when.source_for(fw, update, new)
    if updates.perform(fw, fw.attempt, update, fw.weight_of(holder), part, source) is None:
        fw.check("a refused write changes nothing", close(_weight(fw, holder), start(fw)))
    else:
        expected = updated(start(fw), update, part.index, new)
        fw.check("it reads as it was written", close(_weight(fw, holder), expected))


class _Misfit(NamedTuple):
    """A function and an inverse, of which one gives what does not fit the weight."""

    name: str
    function: Lambda = FIRST
    inverse: Lambda = INVERSES[FIRST]

    def __str__(self) -> str:
        return self.name


_SUM, _SIGN, _NOTHING = (Lambda(f"lambda a: {body}") for body in ("a.sum()", "a > 0", "None"))
_MISFITS = [
    _Misfit("shape", function=_SUM),
    _Misfit("dtype", function=_SIGN),
    _Misfit("nothing", function=_NOTHING),
    _Misfit("inverse-shape", inverse=_SUM),
    _Misfit("inverse-dtype", inverse=_SIGN),
    _Misfit("inverse-nothing", inverse=_NOTHING),
    _Misfit("inverse-with-a-gap", inverse=Lambda("lambda a: (a, None)")),
]


@law(
    "update.computed-misfit",
    needs=["parametrize", "weight_of"],
    step=routes("parametrize", "compose"),
    misfit=_MISFITS,
)
def test_computed_misfit(fw: Recorder, step: Route, misfit: _Misfit) -> None:
    is_first = step.operation.name == "parametrize"
    if is_first:
        taker = given.variable(fw, start(fw))
    else:
        taker = Form(fw.case.require("parametrize")).given(fw)
    if fw.attempt.via(step, taker, misfit.function, misfit.inverse) is not None:
        fw.choose("accepted")
    else:
        values = fw.read(taker) if is_first else _weight(fw, taker)
        fw.check("a refused function changes nothing", same(values, start(fw)))
        fw.choose("refused")


@law("update.computed-cache", needs=[*SOURCES, "caching"], write=usual_write, maker=MAKERS)
def test_computed_cache(fw: Recorder) -> None:
    form = Form.of(fw)
    holder, other = form.given(fw), form.given(fw)
    computed.rewrite_all(fw, other)
    new = _weight(fw, other)
    with fw.inside(fw.caching(holder)), fw.inside(fw.caching(other)):
        with fw.inside(fw.caching(holder)):
            first = fw.weight_of(holder)
            fw.check("each holder has its own weight", close(fw.read(first), form.first_weight(fw)))
            fw.check("each holder has its own weight", close(_weight(fw, other), new))
        fw.check("the weight is computed once", identical(fw.weight_of(holder), first))
    computed.rewrite_all(fw, holder)
    fw.check("the cache ends with its block", close(_weight(fw, holder), new))
    with fw.inside(fw.caching(holder)):
        fw.check("a later block starts afresh", close(_weight(fw, holder), new))


@law(
    "update.computed-removal",
    needs=SOURCES,
    write=usual_write,
    removal=routes("bake", "revert"),
    kind=EACH,
    maker=MAKERS,
    top=tops,
)
def test_computed_removal(fw: Recorder, removal: Route) -> None:
    form = Form.of(fw)
    holder = form.given(fw)
    computed.rewrite_all(fw, holder)
    weight, source = _weight(fw, holder), fw.read(computed.sources(fw, holder)[0])
    if (v := fw.attempt.via(removal, holder)) is None:
        fw.check("a refused removal changes nothing", same(_weight(fw, holder), weight))
        fw.choose("refused")
        return
    left = weight if removal.operation.name == "bake" else source
    fw.check("it has the value that was asked for", close(fw.read(v), left))
    fw.attempt.via(removal, holder)
    fw.check("a second removal changes nothing", close(fw.read(v), left))
    written = computed.rewrite(fw, v, start=9)
    fw.check("it is an ordinary variable", same(_weight(fw, holder), written))
    fw.choose("removed")


def _stages(case: Case) -> list[Route | str]:
    return ["made", *case.routes("bake"), *case.routes("revert")]


def _variables_at(fw: Recorder, stage: Route | str, holder: Ref) -> list[Ref]:
    """The holder's sources, or the variable that a removal leaves. Empty if that is refused."""
    if not isinstance(stage, Route):
        return computed.sources(fw, holder)
    return list(filter(None, [fw.attempt.via(stage, holder)]))


@law(
    "update.computed-flag",
    needs=["sources", "requires_grad"],
    maker=MAKERS,
    stage=_stages,
    flag=flags,
    mode=lambda case: none_or_each("no_grad")(case)[:2],
)
def test_computed_flag(
    fw: Recorder, stage: Route | str, flag: bool | None, mode: Route | str
) -> None:
    form = Form.of(fw)
    v = given.variable(fw, start(fw), flag=flag)
    was_live = fw.requires_grad(v)
    with when.under(fw, mode):
        with fw.setup():
            holder = form.make(fw, v)
        variables = _variables_at(fw, stage, holder)
    # LoRA trains some sources and freezes the rest.
    agreeing = [equal(fw.requires_grad(each), was_live) for each in variables]
    if agreeing:
        fw.check("the flag carries over", either(*agreeing))
    if stage == "made" and fw.has("base_of"):
        fw.check("an adapted base is frozen", equal(fw.requires_grad(fw.base_of(holder)), False))
    if flag is not False and fw.has("is_parameter"):
        for each in variables:
            fw.check("a live parameter stays one", equal(fw.is_parameter(each), fw.is_parameter(v)))


@law("update.computed-references", needs=SOURCES, write=usual_write, maker=MAKERS, stage=_stages)
def test_computed_references(fw: Recorder, stage: Route | str) -> None:
    form = Form.of(fw)
    v = given.variable(fw, start(fw))
    with fw.setup():
        holder = form.make(fw, v)
    variables = _variables_at(fw, stage, holder) or computed.sources(fw, holder)
    if not any(fw.sees(identical(fw.unwrap(each), fw.unwrap(v))) for each in variables):
        fw.choose("stale")
        return
    before = _weight(fw, holder)
    computed.rewrite(fw, v, start=9)
    fw.check("the weight follows the old reference", _differs(_weight(fw, holder), before))
    fw.choose("live")


@law(
    "update.computed-duplicate",
    needs=SOURCES,
    write=usual_write,
    duplicate=EACH,
    maker=MAKERS,
    top=tops,
)
def test_computed_duplicate(fw: Recorder) -> None:
    form = Form.of(fw)
    holder = form.given(fw)
    computed.rewrite_all(fw, holder)
    weight, twin = _weight(fw, holder), fw.duplicate(holder)
    fw.check("the duplicate has the weight", close(_weight(fw, twin), weight))
    fw.check("the original keeps the weight", same(_weight(fw, holder), weight))
    if fw.has("requires_grad") and can_freeze(fw.case):
        frozen = form.given(fw, flag=False)
        for one, other in ((holder, twin), (frozen, fw.duplicate(frozen))):
            for ours, theirs in zip(*(computed.sources(fw, x) for x in (one, other)), strict=True):
                alike = equal(fw.requires_grad(theirs), fw.requires_grad(ours))
                fw.check("the duplicate's sources have the flags", alike)
    computed.rewrite_all(fw, twin, start=9)
    new, original = _weight(fw, twin), _weight(fw, holder)
    fw.check("the duplicate follows its sources", _differs(new, weight))
    if fw.sees(same(original, weight)):
        fw.choose("independent")
    else:
        fw.check("they share all sources or none", close(original, new))
        fw.choose("shared")


@law("update.computed-bystander", needs=[*SOURCES, "bake"], duplicate=EACH, maker=MAKERS)
def test_computed_bystander(fw: Recorder) -> None:
    form = Form.of(fw)
    holder = form.given(fw)
    with fw.setup():
        twin = fw.duplicate(holder)
    ours, theirs = (fw.unwrap(computed.sources(fw, each)[0]) for each in (holder, twin))
    if not fw.sees(identical(ours, theirs)) and fw.attempt.bake(twin) is not None:
        with fw.expecting("the original keeps its weight", refusal=True):
            fw.check(
                "the original keeps its weight", close(_weight(fw, holder), form.first_weight(fw))
            )
