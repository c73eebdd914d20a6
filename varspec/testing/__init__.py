"""What a conformance test is written with."""

from varspec.testing.cases import EACH, Case, Since, Unsupported, floats, some
from varspec.testing.conditions import (
    absent,
    close,
    either,
    equal,
    holds,
    identical,
    present,
    same,
    same_dtype,
    same_shape,
)
from varspec.testing.law import law
from varspec.testing.recorder import FILL, Blocked, Recorder
from varspec.trace import Condition, Cost, Lambda, Ref, Seen, SetUp

__all__ = [
    "EACH",
    "FILL",
    "Blocked",
    "Case",
    "Condition",
    "Cost",
    "Lambda",
    "Recorder",
    "Ref",
    "Seen",
    "SetUp",
    "Since",
    "Unsupported",
    "absent",
    "close",
    "either",
    "equal",
    "floats",
    "holds",
    "identical",
    "law",
    "present",
    "same",
    "same_dtype",
    "same_shape",
    "some",
]
