"""A function that calls the adapter's routes is printed in the framework's own API."""

import numpy as np
import pytest

from varspec.testing import holds, same
from varspec.trace import Cost

OLD = np.array([1, 2, 3], "float32")
NEW = np.array([8, 9, 4], "float32")

WRITES = {
    "statements": "def write(self, v, array):\n    with toy.Mode(): v.assign(array)\n    return v",
    "one expression": "def write(self, v, array): return v.assign(array) or v",
    "early return": """
        def write(self, v, array):
            if array.size:
                v.assign(array)
                return v
        """,
    "names that the function has too": """
        def write(self, target, array):
            v = a = target
            v.assign(array)
            return a
        """,
    "a scope that hides an argument": """
        def write(self, target, array):
            [v.assign(array + a) for v, a in [(target, 0)]]
            return target
        """,
    "an argument used twice": """
        def write(self, v, array):
            v.assign(array)
            v.assign(array)
            return v
        """,
}
FUNCTIONS = {
    "lambda v, a: write(v, a)": NEW,
    "lambda v, a: (write(v, a), v * 2)[-1]": NEW * 2,
    "lambda v, a: (v * 2, write(v, a))[0]": OLD * 2,
    "lambda v, a: write(write(v, a), v.data + 1)": NEW + 1,
    "lambda v, a: (y := v * 2, w := write(v, a), value := w * 3, y)[-1]": OLD * 2,
    "lambda v, a: (value := v * 2, write(v, value.data + 1) * 1)[-1]": OLD * 2 + 1,
    "lambda v, a: write(*[v, a])": NEW,
    "lambda v, a: v if a.size else write(v, a)": OLD,
}


def traced(function):
    return function


def invoke(compiled, arguments):
    return compiled(*arguments)


def made(fw):
    return fw.variable(fw.array(OLD))


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("source", FUNCTIONS)
def test_a_function_does_in_the_script_what_it_did_in_the_run(bench, write, source):
    def test(fw):
        v = made(fw)
        y = fw.compute(fw.function(source), [v, fw.array(NEW)])
        fw.check("the result", same(fw.read(y), FUNCTIONS[source]))
        fw.sees(same(fw.read(y), FUNCTIONS[source]))
        fw.sees(same(fw.read(v), fw.read(v).value))
        fw.fail("the end", "is reached", 1, 2)

    backend = bench.adapter(WRITES[write])
    assert len(bench.record(test, backend=backend).failures) == 1
    script = bench.script(test, backend=backend)
    assert bench.run(script) == "AssertionError", script


def test_a_compiled_function_is_made_once_and_called_again(bench):
    def test(fw):
        v = made(fw)
        compiled = fw.call(traced, fw.function("lambda v, a: write(v, a)"), cost=Cost.COMPILES)
        for values in (OLD, NEW):
            fw.call(invoke, compiled, (v, fw.array(values)))
        fw.check("it stores", same(fw.read(v), NEW))

    script = bench.script(test, "wrong", backend=bench.adapter(WRITES["statements"]))
    assert script.splitlines()[3:-2] == [
        "v = toy.Var(toy.put(np.array([1, 2, 3], 'float32'), 'cpu'))",
        "def step(v, a):",
        "    with toy.Mode():",
        "        v.assign(a)",
        "    return v",
        "step(v, toy.put(np.array([1, 2, 3], 'float32'), 'cpu'))",
        "step(v, toy.put(np.array([8, 9, 4], 'float32'), 'cpu'))",
    ]
    assert (bench.run(script, "wrong"), bench.run(script)) == ("AssertionError", "0")


def test_a_sequence_is_printed_as_statements(bench):
    def test(fw):
        source = "lambda v, a: ((y := compute(lambda b: b * 2, [v])), (y2 := write(v, a)), y)[-1]"
        y = fw.compute(fw.function(source), [made(fw), fw.array(NEW)])
        fw.check("the result", same(fw.read(y), NEW))

    assert "def step(v, a):\n    y = v * 2\n    v.assign(a)\n    return y\n" in bench.script(test)


def test_a_route_of_one_expression_leaves_a_lambda(bench):
    def test(fw):
        y = fw.call(invoke, fw.call(traced, fw.function("lambda a: grad(a)")), [made(fw)])
        fw.check("it has a gradient", holds("{0} is not None", y))

    assert "traced = lambda a: a.grad\n" in bench.script(test)


def test_a_device_that_only_a_function_names_is_added(bench):
    def test(fw):
        y = fw.compute(fw.function("lambda v: move(v, 'far')"), [made(fw)])
        fw.check("it moves", same(fw.read(y), NEW))

    backend = bench.adapter("def move(self, v, device): return toy.Var(toy.put(v.data, device))")
    assert bench.run(bench.script(test, backend=backend)) == "AssertionError"
