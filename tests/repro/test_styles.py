"""However an adapter is written, its reproducers run."""

import numpy as np
import pytest

from varspec.testing import Lambda, same

NEW = np.array([8, 9, 3], "float32")

# Each writes as `v.assign(array)` does: the members, and what comes before the class.
STYLES = {
    "early return": (
        """
        def write(self, v, array):
            if array.size:
                v.assign(array)
                return v
            return None
        """,
        "",
    ),
    "a generator that yields nothing": (
        """
        def write(self, v, array):
            def assigning():
                v.assign(array)
                if False:
                    yield
            list(assigning())
            return v
        """,
        "",
    ),
    "return in a block": (
        """
        def write(self, v, array):
            with toy.Mode():
                v.assign(array)
                return v
        """,
        "",
    ),
    "rebinding and shadowing": (
        """
        def write(self, v, array):
            array: object = array.copy()
            np, values = [v for v in [v]], (lambda v: v)(array)
            for value in np:
                value.assign(values)
            return np[0]
        """,
        "",
    ),
    "methods and attributes": (
        """
        _method = "assign"
        _mode = toy.Mode()
        @property
        def _factor(self): return 1
        @staticmethod
        def _same(x): return x
        @classmethod
        def _name(cls): return cls._method
        def _do(self, v, array, *, times=1):
            with self._mode:
                getattr(v, self._name())(self._same(array) * self._factor * times)
        def write(self, v, array):
            self._do(v, array)
            return v
        """,
        "",
    ),
    "state": (
        """
        _count = 0
        def __init__(self):
            super().__init__()
            self._log, self._library = [], toy
        def write(self, v, array):
            self._count += 1
            self._log.append(array)
            self._library.Var.assign(v, self._log[self._count - 1])
            return v
        """,
        "",
    ),
    "attributes of the protocol that __init__ sets": (
        """
        def __init__(self):
            self.framework_version, self.device_kinds, self._library = "1", {}, toy
        def write(self, v, array): return self._library.Var.assign(v, array) or v
        """,
        "",
    ),
    "state beside what a base class sets on each subclass": (
        """
        def __init__(self): self._library = toy
        def write(self, v, array): return self._library.Var.assign(v, array) or v
        """,
        """
        class Base(Toy):
            def __init_subclass__(cls): cls.without = ()
        """,
        "Base",
    ),
    "a list that is changed": (
        """
        def write(self, v, array): return v.assign(_last([0], array)) or v
        """,
        "def _last(items, item): return items.append(item) or items[-1]",
    ),
    "state that add_devices sets": (
        """
        def add_devices(self):
            global _assign
            _assign = toy.Var.assign
        def write(self, v, array):
            _assign(v, array)
            return v
        """,
        "_assign = None",
    ),
    "super": ("def write(self, v, array): return super().write(v, array)", ""),
    "closure": (
        "write = _route('assign', toy.Var)",
        """
        def _route(name, cls):
            def method(self, v, array):
                getattr(cls, name)(v, array)
                return v
            return method
        """,
    ),
    "lambdas on one line": (
        "grad, write = (lambda self, v: v.grad), (lambda self, v, a: v.assign(a) or v)",
        "",
    ),
    "static": ("@staticmethod\ndef write(v, array): return v.assign(array) or v", ""),
    "decorators": (
        """
        @raw
        @_logged
        def write(self, v, array):
            with _mode():
                v.assign(array)
            return v
        """,
        """
        import contextlib, functools
        from varspec import raw
        @contextlib.contextmanager
        def _mode():
            yield
        def _logged(method):
            @functools.wraps(method)
            def wrapper(self, *args):
                return method(self, *args)
            return wrapper
        """,
    ),
    "helpers, constants and classes": (
        """
        def write(self, v, array):
            _Holder(v).v.assign(cast("Array", _down(array, len(DTYPES))).astype(_TYPES["f"]))
            return v
        """,
        """
        from dataclasses import dataclass
        from typing import TYPE_CHECKING, cast
        from varspec import DTYPES
        if TYPE_CHECKING:
            from nowhere import Array
        _TYPES = {}
        _TYPES["f"] = toy.float32
        def _down(x: "Array", n):
            return _down(x, n - 1) if n else x
        @dataclass
        class _Holder:
            v: toy.Var
        """,
    ),
    "imports": (
        """
        def write(self, v, array):
            import operator
            np.Var.assign(v, operator.pos(array) * len(os.path.basename("a")))
            return copy(v)
        """,
        """
        import os.path
        try:
            import toy as np
        except ImportError:
            np = None
        from copy import copy
        """,
    ),
    "a module of the adapter's": (
        "def write(self, v, array): return v.assign(toy_adapter.toy.put(array, 'cpu')) or v",
        "import toy_adapter",
    ),
}


def stores(fw):
    v = fw.write(fw.variable(fw.array(np.zeros(3, "float32"))), fw.array(NEW))
    fw.check("it stores", same(fw.read(v), NEW))


@pytest.mark.parametrize("style", STYLES)
def test_a_style(bench, style):
    script = bench.script(stores, "wrong", backend=bench.adapter(*STYLES[style]))
    assert (bench.run(script, "wrong"), bench.run(script)) == ("AssertionError", "0"), script


@pytest.mark.parametrize("definition", ["class Local: pass", "def Local(): pass"])
def test_what_a_route_defines_can_be_pickled_no_more_than_in_the_run(bench, definition):
    members = f"""
        def clone(self, v):
            {definition}
            pickle.dumps(Local)
            return v
        """

    def test(fw):
        fw.attempt.clone(fw.variable(fw.array(NEW)))
        stores(fw)

    script = bench.script(test, "wrong", backend=bench.adapter(members, "import pickle"))
    assert bench.run(script, "wrong") == "AssertionError", script


def test_set_up_keeps_its_place_among_the_imports(bench):
    (bench.folder / "toy_late.py").write_text("import os\nONE = int(os.environ.pop('TOY_ONE'))")
    top = """
        import json, os
        os.environ["TOY_ONE"] = "1"
        import toy_late
        toy_late.ONE *= 2
        _UNUSED = json.dumps(1)
        if __name__ == "__main__":
            print(1 / 0)
        """
    write = "def write(self, v, array): return v.assign(array * toy_late.ONE / 2) or v"
    script = bench.script(stores, "wrong", backend=bench.adapter(write, top))
    assert (bench.run(script, "wrong"), bench.run(script)) == ("AssertionError", "0")
    assert "json" not in script


def test_what_is_known_is_folded(bench):
    members = """
        def array(self, values, dtype, device):
            kind = getattr(toy, dtype) if dtype != "bfloat16" else None
            if device == "gpu":
                toy.synchronize()
            return toy.put(_typed(values, kind), None or device[:3])
        def variable(self, array):
            with toy.Mode():
                return toy.Var(array)
        """
    top = "def _typed(values, dtype): return values.astype(dtype)"

    def test(fw):
        y = fw.compute(Lambda("lambda a: a * 2"), [fw.variable(fw.array(NEW))])
        fw.check("label", same(fw.read(y), NEW))

    assert bench.script(test, backend=bench.adapter(members, top)).splitlines()[3:-2] == [
        "data = np.array([8, 9, 3], 'float32')",
        "kind = toy.float32",
        "array = toy.put(data.astype(kind), 'cpu')",
        "with toy.Mode():",
        "    v = toy.Var(array)",
        "y = v * 2",
    ]


def test_an_argument_with_an_effect_is_evaluated_once(bench):
    write = "def write(self, v, array): return v.assign(_mean([array].pop(), _ONCE.pop())) or v"
    top = "_ONCE = [1]\ndef _mean(x, n): return (x * n + x * n) / 2"
    script = bench.script(stores, "wrong", backend=bench.adapter(write, top))
    assert (bench.run(script, "wrong"), bench.run(script)) == ("AssertionError", "0")


def test_a_method_without_source_gives_a_script_that_says_so(bench):
    backend = bench.adapter("write = eval('lambda self, v, a: v.assign(a) or v')")
    script = bench.script(stores, "wrong", backend=backend)
    assert "the source of <lambda> is not available" in script
    assert bench.run(script) == "NotImplementedError"


def test_a_script_does_not_depend_on_those_before_it(bench):
    def script(style):
        return bench.script(stores, "wrong", backend=bench.adapter(*STYLES[style]))

    forwards = {style: script(style) for style in STYLES}
    assert {style: script(style) for style in reversed(STYLES)} == forwards


def test_an_attempt_that_inlines_to_nothing_gets_no_guard(bench):
    def test(fw):
        v = fw.attempt.write(fw.variable(fw.array(NEW + 1)), fw.array(NEW))
        fw.check("it is stored", same(fw.read(v), NEW))

    script = bench.script(test, backend=bench.adapter("def write(self, v, array): return v"))
    assert "try" not in script
    assert bench.run(script) == "AssertionError"


def test_a_script_imports_a_plug_in_that_it_never_names(bench):
    (bench.folder / "toy_plug_in.py").write_text("import toy\ntoy.QUIRKS.add('wrong')\n")
    backend = bench.adapter(STYLES["early return"][0], "import toy_plug_in")
    assert bench.run(bench.script(stores, "wrong", backend=backend)) == "AssertionError"


def test_set_up_before_the_import_of_the_parent_comes_before_the_framework(bench, monkeypatch):
    monkeypatch.setenv("TOY_QUIRKS", "")
    first = "import os\nos.environ['TOY_QUIRKS'] = 'wrong'\n"
    backend = bench.adapter(STYLES["early return"][0], first=first)
    assert bench.run(bench.script(stores, "wrong", backend=backend)) == "AssertionError"
