import numpy as np
import pytest

import varref
from varref import Parameter, Variable

ROUTES = {
    "array": lambda v, source: setattr(v, "array", source),
    "assign": Variable.assign,
    "rebind": Variable.rebind,
    "copydata": lambda v, source: v.copydata(Variable(source)),
}


@pytest.fixture
def p(device):
    parameter = Parameter([1.0, 2.0], device=device, name="p")
    parameter.grad = [3, 4]
    return parameter


@pytest.mark.parametrize("route", ROUTES)
def test_a_write_copies_and_keeps_the_rest(p, device, route):
    source = device.asarray([5, 6], "float32")
    ROUTES[route](p, source)
    source[0] = 0
    assert (p.numpy().tolist(), varref.to_numpy(p.grad).tolist()) == ([5, 6], [3, 4])
    assert (p.name, p.requires_grad) == ("p", True)


@pytest.mark.parametrize("route", ROUTES)
def test_another_shape_or_dtype_is_refused(p, device, route, refused):
    with refused(varref.ShapeError, r"shape=\(1,\) does not fit shape=\(2,\)", p):
        ROUTES[route](p, device.asarray([5], "float32"))
    with refused(varref.DTypeError, "dtype=float64 does not fit dtype=float32", p):
        ROUTES[route](p, device.asarray([5, 6], "float64"))


def test_each_route_has_its_rule_for_another_device(p, device, elsewhere, refused):
    source = elsewhere.asarray([5, 6], "float32")
    with refused(varref.DeviceError, "assign", p):
        p.array = source
    assert varref.device_of(p.assign(source).array) is device
    assert varref.device_of(p.rebind(source).array) is elsewhere
    assert (p.device, varref.device_of(p.grad)) == (elsewhere, elsewhere)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kind", [Variable, Parameter])
def test_an_empty_variable_takes_what_it_is_given(device, route, kind):
    v = kind()
    ROUTES[route](v, device.asarray([5], "float64"))
    assert (v.item(), v.dtype, v.device) == (5, "float64", device)


def test_no_route_makes_a_trainable_integer(p, refused):
    empty, counter = Parameter(), Parameter(1)
    with refused(varref.GradientError, "int64", empty):
        empty.assign(1)
    with refused(varref.GradientError, "int32", p):
        p.cast("int32")
    with refused(varref.GradientError, "int64", counter):
        counter.requires_grad = True
    p.requires_grad = False
    assert p.cast("int32").grad is None


def test_copydata_needs_a_source_that_can_have_a_value(p, refused):
    for source in Variable(), Parameter(shape=2), Parameter(initializer=0):
        with refused(varref.NoValueError, "first", p, source):
            p.copydata(source)
    assert p.copydata(Parameter(initializer=9, shape=2)).numpy().tolist() == [9, 9]


def test_a_refusal_leaves_lazy_variables_lazy(p, refused):
    lazy = Parameter(initializer=0, shape=3, device=p.device)
    steps = [
        lambda: p.copydata(lazy),
        lambda: lazy.copydata(p),
        lambda: lazy + p,
        lambda: lazy.add_grad(p),
        lambda: lazy.__iadd__(p.array),
        lambda: p.__iadd__(lazy),
        lambda: setattr(p, "grad", lazy),
        lambda: Variable(lazy, shape=2),
    ]
    for step in steps:
        with refused(varref.ShapeError, "shape", p, lazy):
            step()


def test_moves_and_casts_carry_the_gradient(p, elsewhere):
    assert p.move(elsewhere).cast("float64") is p
    grad = varref.to_numpy(p.grad)
    assert (grad.tolist(), grad.dtype, varref.device_of(p.grad)) == ([3, 4], "float64", elsewhere)
    storage = p.array
    assert p.move(elsewhere).cast("float64").array is storage


def test_to_gives_an_independent_leaf(p, observe):
    before = observe(p)
    other = p.to()
    assert observe(other) == before
    other.array[0] = other.grad[0] = 0
    assert observe(p) == before


def test_an_assigned_gradient_must_fit(p, device, elsewhere, refused):
    for grad in device.asarray([1.0]), device.asarray([1, 2], "f8"), elsewhere.asarray([1.0, 2.0]):
        with refused(varref.VarrefError, "does not fit", p):
            p.grad = grad


def test_gradients_add_across_devices_without_sharing(p, elsewhere):
    total = Parameter([0.0, 0.0], device=elsewhere)
    for other in p, p, Parameter(0.0):
        total.add_grad(other)
    p.zero_grad()
    assert varref.to_numpy(total.grad).tolist() == [6, 8]
    assert varref.to_numpy(p.grad).tolist() == [0, 0]


def test_in_place_arithmetic_is_a_write(p, refused):
    same = p
    p += 1
    p *= p.grad
    p -= Variable(2.0, device=p.device)
    p /= 2
    assert p is same
    assert (p.numpy().tolist(), p.is_leaf) == ([2, 5], True)
    with refused(varref.ShapeError, "does not fit", p):
        p += p.device.asarray(np.ones((2, 2), "float32"))
    with refused(varref.GradientError, "no_grad", p):
        p += p
    with varref.no_grad():
        p += p
    assert p.numpy().tolist() == [4, 10]


def test_a_recorded_result_changes_only_by_recorded_arithmetic(p, refused):
    y = p * 1
    for step in (lambda: y.assign([0, 0])), (lambda: y.move("cpu")), y.zero_grad:
        with refused(varref.GradientError, "detach", y):
            step()
    y *= p
    assert varref.to_numpy(varref.gradients(y.sum(), [p])[0]).tolist() == [2, 4]
