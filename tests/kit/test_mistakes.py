"""A mistake in an adapter is an `error` that points to its line: no failure, and no pass."""

import pytest

from varspec.errors import SetupError
from varspec.protocol.loading import load_backend
from varspec.results import Verdict
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws

STORES = "write.stores"  # the call has to succeed
REFUSES = "write.refusal-is-harmless"  # an exception would pass for a refusal


def results(written, clause):
    executor = Executor()
    return [executor.run(job) for job in jobs(all_laws()[clause], load_backend(str(written.path)))]


def assert_blamed(found, place):
    assert {result.verdict for result in found} == {Verdict.ERROR}
    assert all(result.reason.startswith(f"{place}: ") for result in found), found[0].reason


@pytest.mark.parametrize("clause", [STORES, REFUSES])
@pytest.mark.parametrize(
    "line",
    [
        "return w.assign(array)",
        "return v.asign(array)",
        "return kit_toy.assign(v, array)",
        "return self._assign(v, array)",
        "return v.assign(array, strict=True)",
        "return kit_toy.Tensor(array, v)",
        "return {}['assign'](v, array)",
        "import kit_toy_extras",
        "raise NotImplementedError",
        "assert v is None",
    ],
)
def test_a_wrong_line(adapter, line, clause):
    written = adapter(f"def write(self, v, array):\n    {line}")
    assert_blamed(results(written, clause), written.place(line))


@pytest.mark.parametrize("clause", [STORES, REFUSES])
@pytest.mark.parametrize(
    "header", ["array(self, values)", "variable(self, array)", "read(self, v)", "settle(self)"]
)
def test_a_wrong_line_in_a_method_that_the_clause_only_uses(adapter, header, clause):
    written = adapter(f"def {header}:\n    return kit_toy.absent()")
    assert_blamed(results(written, clause), written.place("absent"))


def test_a_wrong_line_in_a_helper(adapter):
    top = "def _put(v, array):\n    return v.put(array)"
    written = adapter("def write(self, v, array):\n    return _put(v, array)", top)
    assert_blamed(results(written, STORES), written.place("v.put"))


@pytest.mark.parametrize("lookup", ["{'float32': 'f4'}[dtype]", "getattr(kit_toy, dtype)"])
def test_a_dtype_that_is_listed_and_not_translated(adapter, lookup):
    written = adapter(f"""
        dtypes = ("float32", "int64")
        def array(self, values, dtype):
            return values.astype({lookup})
    """)
    translated, forgotten = results(written, STORES)
    assert translated.verdict is Verdict.PASS
    assert_blamed([forgotten], written.place(lookup))


@pytest.mark.parametrize(
    ("header", "body", "clause"),
    [
        ("write(self, v, array)", "v.assign(array)", STORES),
        ("read(self, v)", "return v", STORES),
        ("read(self, v)", "return v.data.tolist()", STORES),
        ("shape(self, v)", "return list(v.data.shape)", REFUSES),
        ("dtype(self, v)", "return v.data.dtype", STORES),
        ("dtype(self, v)", "return f'toy.{v.data.dtype}'", STORES),
        ("device(self, v)", "return v.device.upper()", STORES),
        ("ambient(self)", "return kit_toy.no_grad", "write.under-ambient-mode"),
    ],
)
def test_a_wrong_result(adapter, header, body, clause):
    written = adapter(f"def {header}:\n    {body}")
    assert_blamed(results(written, clause), written.place(header))


@pytest.mark.parametrize(
    "header",
    ["wirte(self, v, array)", "write(self, v)", "write(self, array, v)", "write(v, array)"],
)
def test_a_wrong_definition_stops_the_load(adapter, header):
    written = adapter(f"def {header}:\n    pass")
    with pytest.raises(SetupError) as caught:
        load_backend(str(written.path))
    assert str(caught.value).startswith(written.place(header))


@pytest.mark.parametrize("method", ["assign_with_a_bug", "assign_with_a_typo"])
def test_the_same_slip_in_the_framework_is_its_failure(adapter, method):
    written = adapter(f"def write(self, v, array):\n    return v.{method}(array)")
    assert {result.verdict for result in results(written, STORES)} == {Verdict.FAIL}
    assert {result.verdict for result in results(written, REFUSES)} == {Verdict.BLOCKED}


def test_a_device_that_a_write_changes_is_the_frameworks_failure(adapter):
    written = adapter("def write(self, v, array):\n    v.device = 'limbo'\n    return v")
    assert {result.verdict for result in results(written, STORES)} == {Verdict.FAIL}


@pytest.mark.parametrize("clause", [STORES, REFUSES])
def test_the_right_adapter_passes(adapter, clause):
    assert {result.verdict for result in results(adapter(), clause)} == {Verdict.PASS}
