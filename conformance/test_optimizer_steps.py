"""Chapter 15: what an optimizer's step changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Cost,
    Recorder,
    Ref,
    close,
    equal,
    floats,
    holds,
    law,
    same,
    some,
)

from .support import given, then
from .support.axes import can_freeze, first_route, routes
from .support.examples import SHAPES, Sample
from .support.shapes import fitted
from .support.training import (
    COARSE,
    KEYS,
    MOMENTUM,
    RATE,
    RULES,
    TOLERANCE,
    USES,
    Model,
    Training,
    changes,
    elsewhere,
    gradients,
    main_rules,
    optimizer_for,
    other_dtype,
    parameter,
    start,
    trains,
)
from .support.values import ORDINARY_SHAPE, ramp

SGD = routes("sgd")
OTHER_STEPS = "the other member takes its step"
HARMLESS = "a refused step changes no parameter"


def _members(fw: Recorder) -> dict[str, Ref]:
    return {key: parameter(fw, values, name=key) for key, values in start().items()}


@law("optimizer.sgd", **trains(), rule=SGD, x=SHAPES)
def test_sgd(fw: Recorder, x: Sample) -> None:
    lay_out = np.asarray if x.values.flags.c_contiguous else np.asfortranarray
    model = Model({key: lay_out(values) for key, values in start(x.shape).items()})
    module = given.module(fw, **model.values)
    training = Training(fw, optimizer_for(fw, module), module, shape=x.shape)
    training.check("making an optimizer changes no parameter", model.values)
    for turn in range(4):
        model = model.step(gradients(turn, x.shape))
        training.step(turn).check("the step follows the formula", model.values)


def _changes(case: Case) -> list[str | None]:
    """A step that promotes shows only in a dtype narrower than float32."""
    if case.axes["rule"] not in main_rules(case):
        return [None]
    is_further = "float16" in case.dtypes and other_dtype(case) != "float16"
    return [None, *changes(case), *["half"] * is_further]


@law("optimizer.in-place", **trains(), rule=RULES, change=_changes)
def test_in_place(fw: Recorder, change: str | None) -> None:
    training = Training.of(fw, **elsewhere(fw.case, change))
    held = {key: training.member(key) for key in KEYS}
    before = {key: then.state(fw, v) for key, v in held.items()}
    if training.dtype != "float32" and not training.accepts(gradients(2)):
        return  # An optimizer may have to be told of another dtype.
    training.step(0, 1)
    for key, v in held.items():
        values, was = fw.read(v), before[key].pop("read")
        changed = holds("({0} != {1}).any()", values, was, difference="unchanged")
        fw.check("the parameter that was given changes", changed)
        fw.check("the module still holds it", same(fw.read(training.member(key)), values))
        before[key].pop("grad", None)  # Where gradients are stored, the step was handed one so.
        then.unchanged(fw, "only its value changes", v, before[key])
        then.metadata_fits(fw, v)


@law("optimizer.storage", **trains("storage", "to_numpy"), rule=routes("sgd", "adam"))
def test_storage(fw: Recorder) -> None:
    training = Training.of(fw).after(0)
    v = training.member("a")
    array, was = fw.storage(v), fw.read(v)
    training.after(1)
    if fw.sees(same(fw.to_numpy(array), was)):
        fw.choose("replaced")
    else:
        fw.check("the array has the old value or the new", same(fw.to_numpy(array), fw.read(v)))
        fw.choose("overwritten")


def _idle_kinds(case: Case) -> list[str]:
    """The ways for a member not to be trained. Without a flag, that is to be no parameter."""
    if can_freeze(case):
        return ["frozen", "frozen-later"] if case.has("set_requires_grad") else ["frozen"]
    return ["plain"] if case.kind == "parameter" else []


def _first_idle_kind(case: Case) -> list[str]:
    """With one kind of variable and no flag, a buffer is the only member that is not trained."""
    return _idle_kinds(case)[:1] or (["buffer"] if case.has("add_buffer") else [])


def _beside_an_idle_member(fw: Recorder, idle: str) -> Training:
    """One whose member `a` is not to be trained. It comes first, so that positions shift."""
    members = _members(fw)
    with fw.setup():
        if idle == "frozen":
            members["a"] = parameter(fw, start()["a"], flag=False, name="a")
        if idle == "plain":
            members["a"] = fw.variable(given.array(fw, fitted(fw.case, start()["a"])))
        if idle == "buffer":
            holder = fw.branch({})
            fw.add_buffer(holder, "a", given.array(fw, fitted(fw.case, start()["a"])))
            members["a"] = fw.call(getattr, holder, "a")
        training = Training.over(fw, members)
        if idle == "frozen-later":
            training.step(0)
            fw.set_requires_grad(members["a"], False)
    return training


def _only_the_other_steps(fw: Recorder, training: Training, *, may_refuse: bool) -> None:
    before = training.values()
    has_stepped = all(training.minimize(attempt=may_refuse) for _ in range(2))
    if not has_stepped:
        fw.check_deliberate("a refusal is deliberate")
    after = training.values()
    fw.check("a member that is not live stays as it was", same(after["a"], before["a"]))
    if has_stepped:
        changed = holds("({0} != {1}).any()", after["b"], before["b"], difference="unchanged")
        fw.check(OTHER_STEPS, changed)


@law("optimizer.only-live", **trains("minimize"), rule=RULES, idle=_first_idle_kind)
def test_only_live(fw: Recorder, idle: str) -> None:
    bystander = given.trained(fw, parameter(fw, start()["b"], name="b"))
    training, untouched = _beside_an_idle_member(fw, idle), then.state(fw, bystander)
    _only_the_other_steps(fw, training, may_refuse=False)
    then.unchanged(fw, "a parameter that it was not given stays as it was", bystander, untouched)


@law("optimizer.frozen-later", **trains("minimize", "set_requires_grad"), rule=RULES)
def test_frozen_later(fw: Recorder) -> None:
    _only_the_other_steps(fw, _beside_an_idle_member(fw, "frozen-later"), may_refuse=True)


@law("optimizer.tied-once", **trains(), rule=SGD, by=first_route("apply_gradients", "minimize"))
def test_tied_once(fw: Recorder, by: Route) -> None:
    model, total = Model(start(keys="a")), {"a": USES["a"] + USES["b"]}
    training = Training.over(fw, dict.fromkeys(KEYS, parameter(fw, model.values["a"])))
    for _ in range(2):
        if by.operation.name == "minimize":
            training.minimize()
        else:
            fw.apply_gradients(training.optimizer, training.module, training.arrays(total))
        model = model.step(total)
        training.check("it takes one step", dict.fromkeys(KEYS, model.values["a"]))


@law("optimizer.own-slots", **trains(), rule=RULES)
def test_own_slots(fw: Recorder) -> None:
    values = start()["a"]
    together = Training.over(fw, {key: parameter(fw, values, name="w") for key in KEYS})
    for turn, order in enumerate([KEYS, KEYS[::-1]]):
        handed = together.arrays(gradients(turn, keys=order))
        fw.apply_gradients(together.optimizer, together.module, handed)
    for key in KEYS:
        alone = Training.of(fw, {key: values}).after(0, 1)
        together.check("it ends as it does alone", alone.values())


@law(
    "optimizer.current-value",
    **trains(),
    by=lambda c: [*c.routes("write"), *first_route("load")(c)],
)
def test_current_value(fw: Recorder, by: Route) -> None:
    training, new = Training.of(fw).after(0), {key: start()[key] + 20 for key in KEYS}
    held = {key: training.member(key) for key in KEYS}
    with fw.setup():
        if by.operation.name == "load":
            fw.via(by, training.module, training.arrays(new))
        else:
            fw.via(by, held["a"], given.array(fw, fitted(fw.case, new["a"])))
    # A write may give a new variable, and a load may put one in the module.
    if all(fw.sees(same(fw.read(v), fw.read(training.member(key)))) for key, v in held.items()):
        written = {key: new[key] for key in KEYS if training.has({key: new[key]})}
        expected = Model().steps(0).holding(written).steps(1)
        training.step(1).check("the step starts from the current value", expected.values)


@law(
    "optimizer.keeps-gradients",
    **trains("to_numpy"),
    rule=routes("sgd", "adam", "optimizer", "other_form"),
)
def test_keeps_gradients(fw: Recorder) -> None:
    training = Training.of(fw)
    handed = [training.gradients(turn) for turn in range(2)]
    for arrays in handed:
        fw.apply_gradients(training.optimizer, training.module, arrays)
    for turn, arrays in enumerate(handed):
        for key, values in gradients(turn).items():
            fw.check(
                "a gradient stays as it was",
                same(fw.to_numpy(arrays[key]), fitted(fw.case, values)),
            )


def _first_form(case: Case, rule: Route) -> Route:
    if rule.operation.name != "other_form":
        return case.routes(rule.operation.name)[0]
    return next(route for route in case.routes("optimizer") if route.name == rule.name)


def _form_dtypes(case: Case) -> Sequence[str | None]:
    is_main = case.axes["rule"].operation.name != "other_form"
    return floats(case) if is_main and not case.backend.shapes else [None]


@law(
    "optimizer.forms-agree",
    **trains(),
    rule=lambda case: [
        *case.routes("sgd")[1:],
        *case.routes("adam")[1:],
        *case.routes("other_form"),
    ],
    dtype=_form_dtypes,
)
def test_forms_agree(fw: Recorder, rule: Route) -> None:
    # Long enough for a vectorised kernel's main loop, with a remainder.
    values = start(ORDINARY_SHAPE if fw.case.backend.shapes else (67,))
    twin = Training.of(fw, values, rule=_first_form(fw.case, rule)).after(0, 1, 2)
    tolerance = {"float16": COARSE, "bfloat16": 8 * COARSE}.get(fw.case.dtype, TOLERANCE)
    training = Training.of(fw, values)
    if fw.case.dtype == "float32":
        training.step(0)
    elif not training.accepts(gradients(0, training.shape)):
        fw.check_deliberate("a form refuses a dtype on purpose")
        return
    training.step(1, 2).check("it ends as the first form does", twin.values(), tolerance)
    if rule.operation.name == "other_form":  # Some rules keep a slot that no step reads.
        training.check_state("it ends with the first form's state", twin)
    if fw.case.dtype == "float32":
        _agree_after_a_late_start(fw, rule)


def _agree_after_a_late_start(fw: Recorder, rule: Route) -> None:
    """A form that steps all members at once then meets slots and counts of different ages."""
    training, twin = Training.of(fw), Training.of(fw, rule=_first_form(fw.case, rule))
    turns = [gradients(0, keys="a"), gradients(1), gradients(2)]
    if all(each.accepts(turn) for each in (twin, training) for turn in turns):
        training.check("it ends as the first form does after a late start", twin.values())


def _after_steps(fw: Recorder, setting: Route, rule: Route) -> Training | None:
    """One whose member `a` has the setting. None if the rule refuses that."""
    members = _members(fw)
    with fw.setup():
        value = then.item(fw, fw.setting(), 0)
        members["a"] = fw.configured(
            given.array(fw, fitted(fw.case, start()["a"])), setting.name, value
        )
        module = fw.module(members)
    if (optimizer := fw.attempt.via(rule, module, RATE, MOMENTUM)) is None:
        return None
    training = Training(fw, optimizer, module)
    return training if all(training.accepts(gradients(turn)) for turn in range(2)) else None


@law(
    "optimizer.forms-heed-settings",
    **trains("configured"),
    rule=lambda case: case.routes("sgd")[1:],
    setting=EACH,
    apply_gradients=first_route("apply_gradients"),
)
def test_forms_heed_settings(fw: Recorder, rule: Route, setting: Route) -> None:
    twin = _after_steps(fw, setting, fw.case.routes("sgd")[0])
    if twin and (training := _after_steps(fw, setting, rule)):
        training.check("it ends as the first form does", twin.values())


def _routes_for_rule(case: Case) -> list[Route]:
    """Every route of a step for the first form of SGD, and the last route for each other rule."""
    every = case.routes("apply_gradients")
    return every if case.axes["rule"] in first_route("sgd")(case) else every[-1:]


@law("optimizer.routes-agree", **trains(), rule=RULES, apply_gradients=_routes_for_rule)
def test_routes_agree(fw: Recorder) -> None:
    training, twin = Training.of(fw), Training.of(fw)
    usual = fw.case.routes("apply_gradients")[0]
    for turn in range(4):
        with fw.setup():
            fw.via(usual, twin.optimizer, twin.module, twin.gradients(turn))
        training.step(turn)
    training.check("the parameters end alike", twin.values())
    training.check_state("the state ends alike", twin)


def _call(compiled: Any, gradients: Any) -> None:
    compiled(gradients)


@law(
    "optimizer.compiled",
    **trains("compile_step"),
    rule=lambda case: first_route("adam", "sgd")(case)[:1],  # Adam has a counter as well as slots.
    compile_step=EACH,
    apply_gradients=first_route("apply_gradients"),
    slow=True,
)
def test_compiled(fw: Recorder) -> None:
    training, twin = Training.of(fw), Training.of(fw)
    compiled = fw.compile_step(training.optimizer, training.module)
    for turn in range(5):
        if turn == 3:  # By now, any compiler replays.
            training.step(turn)
        else:
            fw.call(_call, compiled, training.gradients(turn), cost=Cost.COMPILES)
        training.check("the parameters end as they do eagerly", twin.after(turn).values())
    training.check_state("the state ends as it does eagerly", twin)


@law("optimizer.accumulates", **trains("accumulate"), accumulate=EACH)
def test_accumulates(fw: Recorder) -> None:
    shape = fw.case.backend.ordinary_shape
    module, model = given.module(fw, **start(shape)), Model(start(shape), momentum=0)
    batches = [gradients(turn, shape) for turn in range(4)]
    fw.accumulate(module, RATE, [given.arrays(fw, **batch) for batch in batches])
    for one, other in (batches[:2], batches[2:]):
        model = model.step({key: (one[key] + other[key]) / 2 for key in KEYS})
    for key, values in model.values.items():
        seen = fw.read(fw.member(module, key))
        fw.check("each step uses its own batches", close(seen, values, TOLERANCE))


@law("optimizer.counts", **trains("step_count"), rule=routes("sgd", "adam"))
def test_counts(fw: Recorder) -> None:
    training = Training.of(fw)
    fw.check("the count starts at zero", equal(fw.step_count(training.optimizer), 0))
    training.after(0, 1, 2)
    fw.check("it counts each step once", equal(fw.step_count(training.optimizer), 3))


@law("optimizer.new-rate", **trains("set_rate"), rule=SGD, set_rate=EACH)
def test_new_rate(fw: Recorder) -> None:
    # Without momentum, since a velocity may or may not include the rates of earlier steps.
    training, model = Training.of(fw, momentum=0.0).after(0), Model(momentum=0).steps(0)
    kept = []
    for turn, rate in enumerate([2 * RATE, 0.0], start=1):
        fw.set_rate(training.optimizer, rate)
        model = model.step(gradients(turn), rate)
        training.step(turn).check("the step uses the new rate", model.values)
        if fw.has("optimizer_arrays"):
            kept.append(fw.observe(len, fw.optimizer_arrays(training.optimizer)))
    if kept:
        fw.check("a new rate adds no array", holds("{1} <= {0}", *kept, difference="surplus"))


def _with_added_group(fw: Recorder, members: dict[str, Ref], *turns: int) -> Training:
    """One whose member `b` is added at twice the rate, after `a` has taken these steps alone."""
    alone = Training.over(fw, {"a": members["a"]}).after(*turns)
    fw.add_parameters(alone.optimizer, fw.module({"b": members["b"]}), 2 * RATE)
    return Training(fw, alone.optimizer, fw.module(members))


@law("optimizer.added-group", **trains("add_parameters"), rule=first_route("sgd"))
def test_added_group(fw: Recorder) -> None:
    def stepped(model: Model, turn: int) -> Model:
        return model.step(gradients(turn, keys="a")).step(gradients(turn, keys="b"), 2 * RATE)

    training = _with_added_group(fw, _members(fw), 0)
    model = stepped(Model().step(gradients(0, keys="a")), 1)
    training.step(1).check("each group steps at its own rate", model.values)
    if fw.has("save_optimizer", "restore_optimizer"):
        members = {key: parameter(fw, model.values[key], name=key) for key in KEYS}
        training, model = _with_added_group(fw, members).restore(training.save()), stepped(model, 2)
        training.step(2).check("each group resumes with its own slots and rate", model.values)
    fw.attempt.add_parameters(training.optimizer, fw.module({"a": training.member("a")}), RATE)
    training.step(4).check("one that is added again takes one step", stepped(model, 4).values)


@law(
    "optimizer.lazy",
    **trains("lazy", "initialize", "write"),
    lazy=first_route("lazy"),
    write=first_route("write"),
)
def test_lazy(fw: Recorder) -> None:
    with fw.setup():
        v = fw.lazy()
        module = fw.module({"a": v})
    training = Training(fw, optimizer_for(fw, module), module, keys=("a",))
    model = Model(start(keys="a"))
    with fw.setup():
        v = fw.initialize(v, fw.case.backend.ordinary_shape)
        fw.write(v, training.arrays(model.values)["a"])
    training.step(0, 1).check("it is trained", model.steps(0, 1).values)


# Unusual steps


@law("optimizer.missing-gradient", **trains(), rule=SGD)
def test_missing_gradient(fw: Recorder) -> None:
    training, model = Training.of(fw).after(0), Model().steps(0)
    only_b = gradients(1, keys="b")
    if not training.accepts(only_b):
        training.check(HARMLESS, model.values)
        fw.choose("refused")
        return
    is_skipped = training.has({"a": model.values["a"]})
    model = model.step(only_b if is_skipped else {"a": ramp(ORDINARY_SHAPE) * 0, **only_b})
    training.check("it is skipped or coasts, and the other takes its step", model.values)
    training.step(2).check("the next step has the velocity that this left", model.steps(2).values)
    fw.choose("skipped" if is_skipped else "coasts")


@law("optimizer.frozen-with-gradient", **trains(), idle=lambda case: _idle_kinds(case)[-1:])
def test_frozen_with_gradient(fw: Recorder, idle: str) -> None:
    training = _beside_an_idle_member(fw, idle)
    model = Model().steps(0) if idle == "frozen-later" else Model()
    if not training.accepts(gradients(1)):
        training.check(HARMLESS, model.values)
        fw.choose("refused")
    elif training.has({"a": model.values["a"]}):
        training.check(OTHER_STEPS, {"b": model.steps(1).values["b"]})
        fw.choose("ignored")
    else:
        training.check("it stays as it was, or takes its step", model.steps(1).values)
        fw.choose("applied")


@law("optimizer.unfrozen-later", **trains("minimize", "set_requires_grad"))
def test_unfrozen_later(fw: Recorder) -> None:
    training, model = _beside_an_idle_member(fw, "frozen"), Model().step({"b": USES["b"]})
    with fw.setup():
        training.minimize()
        fw.set_requires_grad(training.member("a"), True)
    if not training.minimize(attempt=True):
        training.check("a refused step leaves it as it was", {"a": model.values["a"]})
        fw.choose("refused")
    elif training.has({"a": model.values["a"]}):
        training.check(OTHER_STEPS, {"b": model.step(USES).values["b"]})
        fw.choose("ignored")
    else:
        training.check("it stays as it was, or takes its first step", model.step(USES).values)
        fw.choose("trained")


@law("optimizer.wider-gradient", **trains(), train_mixed=EACH, dtype=some("float16"))
def test_wider_gradient(fw: Recorder) -> None:
    training = Training.of(fw)
    fw.train_mixed(training.module, RATE, [replace(training, dtype="float32").gradients(0)])
    for key in KEYS:
        fw.check("the parameter keeps its dtype", equal(fw.dtype(training.member(key)), "float16"))
    training.check("it takes its step", Model().steps(0).values, COARSE)


@law("optimizer.overflow", **trains(), rule=SGD, apply_gradients=EACH)
def test_overflow(fw: Recorder) -> None:
    training, model = Training.of(fw).after(0), Model().steps(0)
    overflowed = gradients(1, fw.case.backend.ordinary_shape)
    overflowed["b"][-1, -1] = np.inf
    fw.apply_gradients(training.optimizer, training.module, training.arrays(overflowed))
    if fw.sees(holds("not np.isfinite({0}[-1, -1])", training.values()["b"])):
        fw.choose("applied")
        return
    training.check("a skipped step changes no parameter", model.values)
    twin, usual = Training.of(fw).after(0), fw.case.routes("apply_gradients")[0]
    with fw.setup():
        fw.via(usual, twin.optimizer, twin.module, twin.arrays(overflowed))
    training.check_state("each route skips it alike", twin)
    training.step(2).check("a skipped step leaves no trace", model.steps(2).values)
    fw.choose("skipped")
