"""What rounding leaves open is never a pass."""

import numpy as np
import pytest

from varspec.results import Verdict
from varspec.testing import same


@pytest.fixture
def coarse(boxes):
    class Coarse(boxes):
        lossy = True

        def array(self, values):
            return np.round(values / 4) * 4

    return Coarse


def test_a_write_that_the_storage_cannot_show_is_not_a_pass(run, coarse):
    def law(fw):
        old, new = np.full((2, 3), 19, "float32"), np.full((2, 3), 21, "float32")
        v = fw.write(fw.variable(fw.array(old)), fw.array(new))
        fw.check("it holds what was written", same(fw.read(v), new))

    (result,) = run(law, coarse)
    assert result.verdict is Verdict.UNSUPPORTED
    assert "as the same values" in result.reason


@pytest.mark.parametrize(("expected", "verdict"), [(23, Verdict.UNSUPPORTED), (99, Verdict.FAIL)])
def test_a_computed_value_never_passes_for_being_near(run, coarse, expected, verdict):
    def law(fw):
        v = fw.variable(fw.array(np.full((2, 3), 21, "float32")))
        fw.check("it is right", same(fw.read(v), np.full((2, 3), expected, "float32")))

    assert [result.verdict for result in run(law, coarse)] == [verdict]
