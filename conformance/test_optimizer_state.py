"""Chapter 15: an optimizer's state through conversions, copies, saves and loads."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, equal, holds, law
from varspec.testing.cases import Axis

from .sequences.training import PROGRAMS, Program, actions, judge
from .support import given
from .support.axes import first_route, routes
from .support.shapes import misfit_shape
from .support.training import (
    COARSE,
    RATE,
    RULES,
    Model,
    Training,
    changes,
    elsewhere,
    gradients,
    main_rules,
    other_dtype,
    parameter,
    start,
    trains,
)

USUAL_STEP: dict[str, Any] = {"apply_gradients": first_route("apply_gradients")}
"""The other routes of a step are left to the laws of steps."""
OBSERVED = ("optimizer_arrays", "to_numpy")
GOES_ON = "it goes on as the saved one would have"


def _saves(*needs: str, rule: Axis | None = None) -> dict[str, Any]:
    """As `trains`, with a case for each format and rule. By default that is SGD alone."""
    return (
        trains("save_optimizer", "restore_optimizer", *needs)
        | USUAL_STEP
        | {
            "save_optimizer": EACH,
            "rule": rule or first_route("sgd"),
        }
    )


def _rules_for(operation: str) -> Callable[[Case], list[Route]]:
    """Every rule for the operation's first route, and the forms of SGD and Adam for the others."""

    def axis(case: Case) -> list[Route]:
        is_first = case.axes[operation] in first_route(operation)(case)
        return RULES(case) if is_first else routes("sgd", "adam")(case)

    return axis


def _check_layouts(fw: Recorder, label: str, training: Training, twin: Training) -> None:
    if fw.has(*OBSERVED):
        fw.check(label, equal(training.layouts(), twin.layouts()))


@law(
    "optimizer.slots-fit",
    **trains(*OBSERVED),
    rule=main_rules,
    change=lambda case: [None, *changes(case)],
    **USUAL_STEP,
)
def test_slots_fit(fw: Recorder, change: str | None) -> None:
    training = Training.of(fw, **elsewhere(fw.case, change)).after(0)
    layouts, slots = (
        training.layouts(),
        f"for s, dtype, device in {{0}} if s == {fw.case.backend.ordinary_shape}",
    )
    fw.check("it has a slot", holds(f"any(True {slots})", layouts, difference="absent"))
    fits = f"all(dtype in {{1}} {slots})"
    dtypes = (training.dtype, "float32")
    fw.check("a slot fits its parameter", holds(fits, layouts, dtypes, difference="dtype"))
    if fw.has("array_device"):
        fits, device = f"all(device == {{1}} {slots})", training.device or fw.case.device
        fw.check("a slot fits its parameter", holds(fits, layouts, device, difference="device"))


def _idle_slots(*states: list[Any]) -> list[int]:
    """The positions of those that stay the same. A single number may be a setting."""
    histories = enumerate(zip(*states, strict=False))
    return [n for n, (a, *later) in histories if a.size > 1 and all((a == b).all() for b in later)]


@law("optimizer.slots-change", **trains(*OBSERVED), rule=RULES, **USUAL_STEP)
def test_slots_change(fw: Recorder) -> None:
    training = Training.of(fw)
    states = [training.after(turn).kept() for turn in range(4)]
    fw.check("each slot changes", equal(fw.observe(_idle_slots, *states), []))


def _with_other_dtype(case: Case) -> list[Route]:
    return main_rules(case) if other_dtype(case) else []


@law("optimizer.slot-dtype", **trains(*OBSERVED), rule=_with_other_dtype, **USUAL_STEP)
def test_slot_dtype(fw: Recorder) -> None:
    training = Training.of(fw, dtype=other_dtype(fw.case)).after(0)
    dtypes = f"set(dtype for s, dtype, device in {{0}} if s == {fw.case.backend.ordinary_shape})"
    layouts = training.layouts()
    if fw.sees(holds(f"{dtypes} == set([{{1}}])", layouts, training.dtype)):
        fw.choose("own")
    else:
        are_single = holds(f"{dtypes} == set(['float32'])", layouts, difference="dtype")
        fw.check("the slots have its dtype or float32", are_single)
        fw.choose("single")


def _conversions(case: Case) -> list[Route]:
    operations = {"dtype": "cast_module", "device": "move_module"}
    return first_route(*(operations[change] for change in changes(case)))(case)


@law("optimizer.follows-conversion", **trains(), rule=main_rules, by=_conversions, **USUAL_STEP)
def test_follows_conversion(fw: Recorder, by: Route) -> None:
    target = elsewhere(fw.case, change := str(by.operation.changes))
    training, twin = Training.of(fw).after(0), Training.of(fw, **target).after(0, 1)
    with fw.setup():
        training.module = fw.via(by, training.module, target[change])
    training.dtype, training.device = twin.dtype, twin.device
    with fw.expecting(label := "it goes on as it would have", refusal=True):
        training.step(1).check(label, twin.values(), COARSE)
        _check_layouts(fw, "its slots follow their parameters", training, twin)


@law(
    "optimizer.copy",
    **trains("clone_optimizer"),
    clone_optimizer=EACH,
    rule=_rules_for("clone_optimizer"),
    **USUAL_STEP,
)
def test_copy(fw: Recorder) -> None:
    original = Training.of(fw).after(0, 1, 2)
    if (copies := fw.attempt.clone_optimizer(original.optimizer, original.module)) is None:
        for key in original.keys:  # Whether a stored gradient can be copied is for another clause.
            given.cleared(fw, original.member(key))
        copies = fw.clone_optimizer(original.optimizer, original.module)
    copy = original.copied(copies)
    before = original.values()
    copy.step(4, 5)
    original.check("a step of the copy leaves the original", before)
    expected = copy.values()
    original.step(4, 5).check("the copy goes on as the original does", expected)
    copy.check("a step of the original leaves the copy", expected)
    copy.check_state("the copy ends with the original's state", original)


@law(
    "optimizer.copy-frozen",
    **trains("clone_optimizer", "set_requires_grad"),
    clone_optimizer=EACH,
    **USUAL_STEP,
)
def test_copy_frozen(fw: Recorder) -> None:
    original, model = Training.of(fw).after(0), Model().steps(0, 1)
    with fw.setup():
        fw.set_requires_grad(original.member("a"), False)
    if (copies := fw.attempt.clone_optimizer(original.optimizer, original.module)) is not None:
        copy = original.copied(copies)
        if copy.accepts(gradients(1, keys="b")):
            copy.check("the other member goes on with its slots", {"b": model.values["b"]})


def _namesakes(fw: Recorder, values: Mapping[str, Any]) -> Training:
    """One whose members have the same name in different scopes, as the weights of layers do."""
    members = {}
    for key, each in values.items():
        with fw.setup(), fw.inside(fw.name_scope(key)):
            members[key] = parameter(fw, each, name="w")
    return Training.over(fw, members)


@law("optimizer.resumes", **_saves(rule=_rules_for("save_optimizer")))
def test_resumes(fw: Recorder) -> None:
    # An odd number of steps, so that a wrapper that acts on every other one is halfway.
    source, twin = Training.of(fw).after(0, 1, 2), Training.of(fw).after(0, 1, 2, 4, 5)
    resumed = Training.of(fw, source.values()).restore(source.save()).step(4, 5)
    resumed.check(GOES_ON, twin.values())
    resumed.check_state("it ends with the same state", twin)
    if fw.has("step_count"):
        counts = fw.step_count(resumed.optimizer), fw.step_count(twin.optimizer)
        fw.check("it has the same count", equal(*counts))
    if fw.has("name_scope") and fw.case.axes["rule"] in first_route("sgd")(fw.case):
        saved = _namesakes(fw, start()).after(0, 1, 2).save()
        resumed = _namesakes(fw, Model().steps(0, 1, 2).values).restore(saved).step(4, 5)
        resumed.check("parameters of one name resume with their own slots", twin.values())


@law("optimizer.resumes-frozen", **_saves("set_requires_grad"))
def test_resumes_frozen(fw: Recorder) -> None:
    model = Model().steps(0)
    with fw.setup():
        saved, resumed = Training.of(fw).step(0).save(), Training.of(fw, model.values)
        fw.set_requires_grad(resumed.member("a"), False)
    if resumed.loads(saved):
        with fw.setup():
            fw.set_requires_grad(resumed.member("a"), True)
        resumed.step(1).check(GOES_ON, model.steps(1).values)


@law("optimizer.save-is-pure", **_saves(rule=main_rules), saved_after=(0, 1))
def test_save_is_pure(fw: Recorder, saved_after: int) -> None:
    turns = range(saved_after)
    training, twin = Training.of(fw).after(*turns), Training.of(fw).after(*turns, 1, 2)
    with fw.setup():
        training.save()
    training.step(1, 2).check("it goes on as one that was not saved", twin.values())
    training.check_state("it ends with the same state", twin)


@law("optimizer.rolls-back", **_saves("write"), write=first_route("write"), saved_after=(0, 2))
def test_rolls_back(fw: Recorder, saved_after: int) -> None:
    turns = range(saved_after)
    saved, model = Training.of(fw).after(*turns).save(), Model().steps(*turns)
    training = Training.of(fw).after(2, 1, 0)
    with fw.setup():
        for key, array in training.arrays(model.values).items():
            fw.write(training.member(key), array)
    with fw.expecting(GOES_ON, refusal=True):
        training.restore(saved).step(4).check(GOES_ON, model.steps(4).values)


@law("optimizer.load-keeps-argument", **_saves())
def test_load_keeps_argument(fw: Recorder) -> None:
    model = Model().steps(0, 1)
    with fw.setup():
        saved = Training.of(fw).step(0, 1).save()
        Training.of(fw, model.values).restore(saved)
    Training.of(fw, model.values).restore(saved).step(2).check(GOES_ON, model.steps(2).values)


@law("optimizer.load-copies", **_saves())
def test_load_copies(fw: Recorder) -> None:
    source, model = Training.of(fw).after(0), Model().steps(0)
    with fw.setup():
        Training.of(fw, model.values).restore(source.save()).step(1)
    source.step(2).check("the saved optimizer goes on undisturbed", model.steps(2).values)


@law("optimizer.loaded-state-fits", **_saves(rule=main_rules), change=changes)
def test_loaded_state_fits(fw: Recorder, change: str) -> None:
    target = elsewhere(fw.case, change)
    source, twin = Training.of(fw).after(0), Training.of(fw, **target).after(0, 1)
    with fw.setup():
        saved = source.save()
    with fw.expecting(GOES_ON, refusal=True):
        resumed = Training.of(fw, source.values(), **target).restore(saved).step(1)
        resumed.check(GOES_ON, twin.values(), COARSE)
        _check_layouts(fw, "the state takes its parameter's dtype and device", resumed, twin)


def _mismatched(case: Case, how: str) -> dict[str, Any]:
    if how == "shape":
        return start(misfit_shape(case, (3,)))
    return start(keys="abc" if how == "more" else "a")


@law("optimizer.mismatched-state", **_saves(), saved_for=("more", "fewer", "shape"))
def test_mismatched_state(fw: Recorder, saved_for: str) -> None:
    with fw.setup():
        saved = Training.of(fw, _mismatched(fw.case, saved_for)).step(2).save()
    training, model = Training.of(fw).after(0), Model().steps(0, 1)
    if training.loads(saved):
        # A kernel that is given a slot of another shape may write past its end.
        can_step = saved_for != "shape"
        is_ignored = can_step and training.accepts(gradients(1)) and training.has(model.values)
        fw.fail("it is refused", "ignored" if is_ignored else "accepted", "an exception", "none")
        return
    with fw.expecting(label := "after a refusal it goes on as it would have", refusal=True):
        training.step(1).check(label, model.values)


@law("optimizer.saved-rate", **_saves())
def test_saved_rate(fw: Recorder) -> None:
    # Without momentum, since a velocity may or may not include the rates of earlier steps.
    source, model = Training.of(fw, momentum=0.0).after(0), Model(momentum=0).steps(0)
    with fw.setup():
        resumed = Training.of(fw, model.values, rate=2 * RATE, momentum=0.0).restore(source.save())
    if resumed.step(1).has(model.steps(1).values):
        fw.choose("restored")
    else:
        own = model.step(gradients(1), 2 * RATE)
        resumed.check("it has the saved rate or its own", own.values)
        fw.choose("kept")


@law("optimizer.saved-state", **_saves())
def test_saved_state(fw: Recorder) -> None:
    source, model = Training.of(fw).after(0), Model().steps(0)
    with fw.setup():
        saved = source.save()
        source.step(1)
        resumed = Training.of(fw, model.values).restore(saved)
    later = model.steps(1)
    # A view of a format that holds the parameters brings their later values too.
    values = later.values if resumed.has(later.values) else model.values
    if resumed.step(2).has(model.steps(2).values):
        fw.choose("snapshot")
    else:
        viewed = later.holding(values).steps(2)
        resumed.check("it has the slots as they were or as they are", viewed.values)
        fw.choose("view")


@law("optimizer.sequence", **trains(), last=actions, x=PROGRAMS)
def test_sequence(fw: Recorder, x: Program) -> None:
    judge(fw, x)
