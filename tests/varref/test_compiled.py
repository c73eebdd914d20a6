"""A compiled function runs its body once, and refuses what its tape cannot repeat."""

import copy

import numpy as np
import pytest

import varref
from varref import ArgumentError, Parameter, ShapeError, TraceError

ONES = np.ones(2, "float32")


def test_the_body_runs_once_and_a_training_step_ends_as_it_does_eagerly():
    runs = []

    def step(w, x):
        runs.append(w)
        loss = ((w * x - 1) ** 2).sum()
        loss.backward()
        with varref.no_grad():
            w -= 0.1 * w.grad
        w.clear_grad()
        return {"losses": [loss]}

    compiled, w, twin = varref.compile(step), Parameter(ONES * 3), Parameter(ONES * 3)
    losses = [compiled(w, ONES * n)["losses"][0].item() for n in (1, 2, 3)]
    assert len(runs) == 1
    assert losses == [step(twin, ONES * n)["losses"][0].item() for n in (1, 2, 3)]
    assert w.numpy().tolist() == twin.numpy().tolist() != [3, 3]


def test_recording_follows_the_caller_and_the_body():
    def both(w):
        with varref.enable_grad():
            always = w * 2
        return w * 2, always

    compiled, w = varref.compile(both), Parameter(ONES)
    assert [y.requires_grad for y in compiled(w)] == [True, True]
    with varref.no_grad():
        assert [y.requires_grad for y in compiled(w)] == [False, True]


def test_a_variable_beside_a_tracer_is_read_at_each_call():
    w = Parameter(ONES)
    compiled = varref.compile(lambda x: w * x)
    compiled(ONES)
    w.assign(ONES * 5)
    assert compiled(ONES).numpy().tolist() == [5, 5]


def test_one_compiled_function_can_call_another():
    double = varref.compile(lambda x: x * 2)
    assert varref.compile(lambda x: double(double(x)))(ONES).tolist() == [4, 4]


def test_a_call_that_is_refused_halfway_changes_nothing():
    w = Parameter(ONES)
    with pytest.raises(ShapeError):
        varref.compile(lambda w, a, b: w.assign(a).assign(b))(w, ONES * 2, np.ones(3, "float32"))
    assert w.numpy().tolist() == [1, 1]


@pytest.mark.parametrize(
    "body",
    [
        lambda w, x: w.assign(ONES),
        lambda w, x: w.clear_grad(),
        lambda w, x: w * 2 + x,
        lambda w, x: w.grad,
        lambda w, x: w.to(),
        lambda w, x: varref.Linear(1).clear_grads(),
        lambda w, x: copy.deepcopy(w),
        lambda w, x: copy.deepcopy(x),
        lambda w, x: x if x.sum() > 0 else -x,
    ],
)
def test_what_a_second_call_would_leave_out_is_refused(body):
    w = Parameter(ONES)
    with pytest.raises(TraceError):
        varref.compile(lambda x: body(w, x))(ONES)


def test_a_tracer_is_of_no_use_outside_its_function():
    leaked = []
    varref.compile(leaked.append)(ONES)
    for use in (lambda: leaked[0] * 2, lambda: varref.compile(lambda x: x * leaked[0])(ONES)):
        with pytest.raises(TraceError):
            use()


def test_only_functions_of_variables_and_arrays_are_compiled():
    with pytest.raises(ArgumentError):
        varref.compile(3)
    with pytest.raises(ArgumentError):
        varref.compile(lambda x: x)("text")
    with pytest.raises(ArgumentError):
        varref.compile(lambda x: x.assign(x))(ONES)


def test_a_module_is_an_argument_and_is_restored_after_a_refusal():
    layer = varref.Linear(2)
    add = varref.compile(lambda net, a, b: net.bias.assign(a).assign(net.bias + b))
    assert add(layer, ONES, ONES * 2).numpy().tolist() == [3, 3]
    with pytest.raises(ShapeError):
        add(layer, ONES, np.ones((2, 2), "float32"))
    assert layer.bias.numpy().tolist() == [3, 3]


@pytest.mark.parametrize("body", [lambda w: w.shape, lambda w: w.item()])
def test_what_a_tracer_does_not_offer_is_refused(body):
    with pytest.raises(TraceError):
        varref.compile(body)(Parameter(ONES))


def test_a_loop_carries_its_last_argument_and_changes_the_others():
    total = varref.Variable(ONES * 0)
    result = varref.repeat(lambda v, x: (v.assign(v + x), x * 2)[1], 3)(total, ONES)
    assert (total.numpy().tolist(), result.tolist()) == ([7, 7], [8, 8])
    with pytest.raises(ArgumentError):
        varref.repeat(lambda x: x, -1)
