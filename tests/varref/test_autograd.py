import gc
import itertools
import operator
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import varref
from varref import Parameter, Variable

BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]
BROADCASTS = [((), ()), ((2, 3), (3,)), ((2, 1), (1, 3)), ((), (2,)), ((0, 2), (1,))]
PRODUCTS = [
    ((2, 3), (3, 4)),
    ((3,), (3,)),
    ((3,), (2, 3, 2)),
    ((2, 2, 3), (3,)),
    ((2, 1, 2, 3), (2, 3, 1)),
]
UNARY = {
    "neg": (operator.neg, np.negative),
    "exp": (Variable.exp, np.exp),
    "log": (Variable.log, np.log),
    "tanh": (Variable.tanh, np.tanh),
    "sigmoid": (lambda x: (x - 1).sigmoid(), lambda x: 1 / (1 + np.exp(1 - x))),
    "relu": (lambda x: (x - 1).relu(), lambda x: np.maximum(x - 1, 0)),
    "reflected": (lambda x: 2 ** (1 - x) + 3 / x,) * 2,
    "reshape": (lambda x: x.reshape((-1, 1)),) * 2,
    "transpose": (lambda x: x.transpose(),) * 2,
}


def check_against_numpy(device, function, expected, *shapes):
    """Compare the value with NumPy's, and each gradient with central differences of NumPy's."""
    rng = np.random.default_rng(0)
    arrays = [np.asarray(rng.uniform(0.5, 1.5, shape)) for shape in shapes]
    inputs = [Parameter(array, device=device) for array in arrays]
    output = function(*inputs)
    assert output.shape == np.shape(expected(*arrays))
    assert varref.device_of(output.array) is device
    np.testing.assert_allclose(output.numpy(), expected(*arrays), rtol=1e-12)
    weights = np.asarray(rng.normal(size=output.shape))
    output.backward(device.asarray(weights))
    for array, variable in zip(arrays, inputs, strict=True):
        slopes = np.zeros_like(array)
        for index, step in itertools.product(np.ndindex(array.shape), (1e-6, -1e-6)):
            array[index] += step
            slopes[index] += np.sum(weights * expected(*arrays)) / (2 * step)
            array[index] -= step
        assert variable.grad.shape == array.shape
        np.testing.assert_allclose(varref.to_numpy(variable.grad), slopes, atol=1e-6)


@pytest.mark.parametrize("function", BINARY)
def test_arithmetic(device, function):
    for shapes in BROADCASTS:
        check_against_numpy(device, function, function, *shapes)


@pytest.mark.parametrize("shapes", PRODUCTS, ids=str)
def test_matmul(device, shapes):
    check_against_numpy(device, operator.matmul, operator.matmul, *shapes)


@pytest.mark.parametrize("name", UNARY)
def test_functions(device, name):
    for shape in (), (2, 3):
        check_against_numpy(device, *UNARY[name], shape)


@pytest.mark.parametrize("name", ["sum", "mean", "max"])
def test_reductions(device, name):
    for axis, keepdims in itertools.product([None, 1, (0, -1), ()], [False, True]):
        reduce = operator.methodcaller(name, axis, keepdims=keepdims)
        check_against_numpy(device, reduce, reduce, (2, 3, 2))
    check_against_numpy(device, *[operator.methodcaller(name)] * 2, ())


def test_a_permutation_and_a_shared_subexpression(device):
    def function(x):
        y = x.transpose((1, -1, 0))
        return y * (y + y * y) - y

    check_against_numpy(device, function, function, (2, 3, 4))


def test_derivatives_at_awkward_points(device):
    def slope(function, values):
        x = Parameter(values, device=device)
        return varref.to_numpy(varref.gradients(function(x).sum(), [x])[0]).tolist()

    assert slope(Variable.max, [1.0, 3.0, 3.0]) == [0, 0.5, 0.5]
    assert slope(Variable.sigmoid, [-1e4, 1e4]) == [0, 0]
    assert slope(lambda x: x**0 + x**2, [0.0, -1.0]) == [0, -2]
    assert slope(lambda x: 0**x, [2.0]) == [0]


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("float32", np.float64(1), "float64"),
        ("float32", 1.5, "float32"),
        ("float32", 1j, "complex64"),
        ("int8", 1, "int8"),
        ("int8", 1.5, "float64"),
        ("int8", np.uint8(1), "int16"),
        ("int32", np.float32(1), "float64"),
        ("bool", 1, "int64"),
    ],
)
def test_promotion_is_the_same_everywhere(device, left, right, expected):
    x = Variable(True, dtype=left, device=device)
    others = [right, Variable(right, device=device)] if isinstance(right, np.generic) else [right]
    for other in others:
        for result in x * other, other * x:
            assert result.dtype == varref.to_numpy(result.array).dtype == expected


def test_each_gradient_has_the_dtype_of_its_leaf(device):
    x, y = Parameter(2.0, device=device), Parameter(3.0, dtype="float64", device=device)
    (x.tanh() * y).backward()
    assert [varref.to_numpy(v.grad).dtype for v in (x, y)] == ["float32", "float64"]


def test_comparisons(device):
    x = Parameter([1.0, 2.0, 3.0], device=device)
    results = [x < 2, x <= 2, x > 2, x >= 2, x.equal(2), x.not_equal(2)]
    digits = ["".join(map(str, result.numpy().astype(int))) for result in results]
    assert digits == ["100", "110", "001", "011", "010", "101"]
    assert not any(result.requires_grad for result in results)


@pytest.mark.parametrize(
    ("operation", "error"),
    [
        (lambda x: x @ x.reshape((1, 2)), varref.ShapeError),
        (lambda x: x.sum(1), varref.ShapeError),
        (lambda x: x.sum((0, -1)), varref.ShapeError),
        (lambda x: x.reshape((3, -1)), varref.ShapeError),
        (lambda x: x.transpose(()), varref.ShapeError),
        (lambda x: Variable([]).max(), varref.ShapeError),
        (lambda x: bool(x), varref.ShapeError),
        (lambda x: x + "1", varref.ArgumentError),
        (lambda x: x + x.to("strict:1"), varref.DeviceError),
        (lambda x: -(x > 0), varref.DTypeError),
        (lambda x: Variable(2) ** -1, varref.DTypeError),
        (lambda x: x * 1j, varref.GradientError),
        (lambda x: x.backward(), varref.GradientError),
        (lambda x: x.detach().sum().backward(), varref.GradientError),
    ],
)
def test_bad_operations_are_refused(operation, error):
    with pytest.raises(error):
        operation(Parameter([1.0, 2.0]))


def test_gradients_accumulate_and_are_never_shared(device):
    a, b = Parameter([1.0], device=device), Parameter([1.0], device=device)
    (a + b).backward()
    a.grad[0] = 10
    (a + a + b).backward()
    assert [varref.to_numpy(v.grad).item() for v in (a, b)] == [12, 2]


def test_backward_uses_the_values_of_the_forward_pass(device):
    x, factor = Parameter([3.0], device=device), device.asarray([2.0])
    inner = x.reshape(1) * factor
    y = inner * inner * x
    x.array[0] = factor[0] = inner.array[0] = 0
    x.assign([7.0])
    y.backward()
    assert varref.to_numpy(x.grad).item() == 12 * 3**2


@pytest.mark.parametrize("change", [("initialize", 3), ("cast", "float64"), ("move", "strict:2")])
def test_a_graph_that_no_longer_fits_stores_nothing(refused, change):
    before, changed, after = (Parameter(initializer=1, shape=2) for _ in range(3))
    y = (before + changed + after).sum()
    operator.methodcaller(*change)(changed)
    with refused(varref.GradientError, "forward pass again", before, changed, after):
        y.backward()


def test_frozen_variables_get_nothing():
    live, frozen, frozen_later = Parameter(2.0), Variable(3.0), Parameter(4.0)
    y = live * frozen * frozen_later
    frozen_later.requires_grad = False
    y.backward()
    assert (live.grad, frozen.grad, frozen_later.grad) == (12, None, None)
    with pytest.raises(varref.GradientError, match=r"wrt\[1\]"):
        varref.gradients(y, [live, frozen])


def test_functional_gradients_store_nothing():
    x, unused = Parameter(3.0), Parameter(1.0)
    inner = x * x
    assert varref.gradients(inner * 2, [x, inner, unused]) == [12, 2, 0]
    assert x.grad is None


def test_no_grad_nests_survives_errors_and_belongs_to_one_thread():
    x = Parameter(1.0)
    with varref.no_grad(), ThreadPoolExecutor(1) as other_thread:
        assert other_thread.submit(lambda: (x * 2).requires_grad).result()
        with varref.enable_grad():
            assert (x * 2).requires_grad
        with pytest.raises(KeyError), varref.enable_grad():
            raise KeyError
        assert not (x * 2).requires_grad
    assert varref.is_grad_enabled()


def test_no_graph_holds_frozen_inputs():
    x = Variable([1.0])
    references = [weakref.ref(x), weakref.ref(x.array)]
    y = x * x
    del x
    assert [reference() for reference in references] == [None, None]
    assert y.item() == 1


def test_a_long_chain_is_differentiated_and_freed():
    y = x = Parameter(1.0)
    for _ in range(100_001):
        y = -y
    y.backward()
    assert x.grad == -1
    leaf = weakref.ref(x)
    del x, y
    gc.collect()
    assert leaf() is None
