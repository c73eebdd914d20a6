"""`varspec doctor` on a framework whose errors are asynchronous."""

import re

import pytest

from varspec.kit import advice, doctor

QUEUE = """
PENDING = []
def _later(work):
    try:
        work()
    except Exception as error:
        PENDING.append(error)
def _wait():
    if PENDING:
        raise RuntimeError("a kernel failed") from PENDING.pop()
"""
READ = """
def read(self, v):
    _wait()
    return v.data
"""
WRITE = """
def write(self, v, array):
    _later(lambda: v.assign(array))
    return v
"""
COMPUTE = """
def compute(self, function, variables):
    _later(lambda: function(*[v.data for v in variables]))
    return variables[0]
"""
NO_KERNEL = """
def fill_array(self, array, value):
    _later(lambda: array.fill_(value))
"""


@pytest.fixture
def diagnose(adapter, folder):
    def run(body):
        # In a module of its own, since an adapter's own `raise` is a mistake.
        (folder / "kit_queue.py").write_text(QUEUE)
        adapter(body, top="import os\nfrom kit_queue import _later, _wait")
        return doctor.diagnose("mine.py", timeout=60)

    return run


@pytest.mark.parametrize(
    ("body", "route", "cause"),
    [
        (WRITE, "write", "ValueError: the shape or dtype differs"),
        (COMPUTE, "compute", "ValueError: operands could not be broadcast"),
        (NO_KERNEL, "fill_array", "AttributeError: .*'fill_'"),
    ],
    ids=["write", "compute", "control"],
)
def test_it_suggests_settle_and_names_both_calls(diagnose, body, route, cause):
    text = "\n".join(advice.lines(diagnose(READ + body)))
    assert re.search(
        rf"^  mine\.py:\d+: {route} returned, and then read raised\n"
        rf"  RuntimeError: a kernel failed \(caused by {cause}.*\)\n"
        r"Add a method `settle\(self\)`",
        text,
        re.M,
    ), text


def test_settle_ends_the_advice_only_if_it_waits(diagnose):
    assert diagnose(f"{READ}{WRITE}def settle(self): _wait()").late_error is None
    idle = diagnose(f"{READ}{WRITE}def settle(self): pass")
    assert "`settle` returned before that" in "".join(advice.lines(idle))


def test_a_write_that_spoils_its_variable_for_good_is_not_late(diagnose):
    body = """
        def write(self, v, array):
            v.data = array
            return v
        def read(self, v):
            return v.data.reshape(-1, 3) if v.data.shape == (5, 7) else v.data
    """
    assert diagnose(body).late_error is None


def test_an_invalid_call_that_crashes_is_left_to_a_run(diagnose):
    body = """
        def write(self, v, array):
            return os.abort() if array.shape == (5, 7) else v.assign(array)
    """
    diagnosis = diagnose(body)
    assert (diagnosis.late_error, diagnosis.uncalled, diagnosis.exit_status) == (None, (), 0)
