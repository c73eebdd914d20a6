import numpy as np
import pytest

from varspec.testing import Seen, close, equal, same

VALUES = np.array([0.0, 1.0, np.nan], "float32")


@pytest.mark.parametrize(
    ("observed", "difference"),
    [
        (None, "absent"),
        (VALUES.reshape(1, 3), "shape"),
        (VALUES.astype("float64"), "dtype"),
        (np.array([0.0, np.nextafter(1, 2, dtype="float32"), np.nan], "float32"), "values"),
        (np.array([-0.0, 1.0, np.nan], "float32"), "values"),
        (np.array([0.0, 1.0, 0.0], "float32"), "values"),
    ],
)
def test_same_names_the_difference(observed, difference):
    condition = same(Seen(observed, "read"), VALUES)
    assert (condition.holds, condition.difference) == (False, difference)


def test_any_nan_is_the_same_as_any_other():
    assert same(Seen(np.array([0.0, 1.0, -np.nan], "float32"), "read"), VALUES).holds


def test_close_allows_rounding_and_another_dtype_but_no_broadcasting():
    assert close(Seen(np.array([1.00001], "float32"), "read"), np.ones(1)).holds
    assert not close(Seen(np.array([1.01]), "read"), np.ones(1)).holds
    assert not close(Seen(np.ones(1), "read"), np.ones(3)).holds


def test_a_test_cannot_branch_behind_the_recorders_back():
    seen = Seen(True, "is_lazy")
    for unrecorded in (seen, equal(seen, True)):
        with pytest.raises(TypeError, match=r"fw\.sees"):
            bool(unrecorded)
