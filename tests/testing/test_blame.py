import pytest

from varspec.testing.blame import is_accident


class Thing:
    @property
    def read_only(self):
        return 1

    @property
    def guarded(self):
        raise AttributeError("reserved")


class Proxy:
    def __getattr__(self, name):
        raise AttributeError(name)


def asserts():
    assert Thing is None


@pytest.mark.parametrize(
    ("action", "accident"),
    [
        (lambda: None.shape, True),
        (lambda: Proxy().initialize, True),
        (lambda: None * 3, True),
        (lambda: Thing().guarded, False),
        (lambda: setattr(Thing(), "read_only", 2), False),
        (lambda: int("x"), False),
        (asserts, False),
    ],
)
def test_accidents_are_told_from_checks(action, accident):
    with pytest.raises((AttributeError, TypeError, ValueError, AssertionError)) as caught:
        action()
    assert is_accident(caught.value) is accident
