import contextlib

import pytest

import varref


@pytest.fixture(
    params=["cpu", "strict:1", "strict:2", pytest.param("cuda:0", marks=pytest.mark.gpu)]
)
def device(request):
    if request.param == "cuda:0" and (reason := varref.unavailable_devices().get("cuda")):
        pytest.skip(reason)
    return varref.device(request.param)


@pytest.fixture
def elsewhere(device):
    return varref.device("strict:1" if str(device) == "cpu" else "cpu")


def _observe(variable):
    """All that can be seen of a variable without forcing it."""
    value = variable.numpy().tobytes() if variable.is_initialized else None
    grad = None if variable.grad is None else varref.to_numpy(variable.grad).tobytes()
    return repr(variable), value, grad, variable.quantization


@pytest.fixture
def observe():
    return _observe


@pytest.fixture
def refused():
    """Expect a refusal that leaves the given variables as they were."""

    @contextlib.contextmanager
    def expect(error, match, *variables):
        before = list(map(_observe, variables))
        with pytest.raises(error, match=match):
            yield
        assert list(map(_observe, variables)) == before

    return expect
