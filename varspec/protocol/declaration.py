"""What the harness knows of an operation beyond its signature, and the decorator that says it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, TypeAlias, TypeVar

from varspec.protocol.arguments import Recorder
from varspec.trace import Cost

Aspect: TypeAlias = Literal[
    "value", "shape", "dtype", "device", "flag", "gradient", "labels", "identity", "work", "files"
]
_Method = TypeVar("_Method", bound=Callable[..., Any])

PLAIN = ""
"""In a sequence, a step whose arguments fit its variable. These others vary it."""
OTHER_SHAPE, OTHER_DTYPE, OTHER_DEVICE = MISMATCHES = ("other shape", "other dtype", "other device")
FREEZE, UNFREEZE = "freeze", "unfreeze"
OUTWARDS = "outwards"
"""The step's variable is the source."""
LATE = "of an earlier result"


class Gives(Enum):
    """The variable that an operation returns."""

    NO_VALUE = "a variable that may hold no array"
    CONVERTED = "the variable, or a new one through which its gradient may flow"
    DETACHED = "a new variable that may share its value"
    COPY = "an independent variable"


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """A decorator for an operation. One that only makes a value needs none."""

    reads: Aspect | None = None
    """What it observes. A reproducer leaves out an observation that its check does not use."""
    changes: Aspect | None = None
    gives: Gives | None = None
    makes: Literal["variable", "parameter"] | None = None
    """The kind of variable that it makes, if that is fixed."""
    valid: Callable[[Recorder], Sequence[Any]] | None = None
    """Makes plainly valid arguments, for its control and for `varspec doctor`. Without it, they
    follow from the names of its parameters."""
    pairs_with: str = ""
    """The operation whose result it takes. Routes of the two that have one name go together."""
    steps: tuple[str, ...] = ()
    """The forms in which it is an ordinary step of a sequence."""
    varied_steps: tuple[str, ...] = ()
    """Further forms, which fewer sequences have."""
    cost: Cost = Cost.ORDINARY
    result_name: str = ""
    """What a reproducer calls its result, if not after the operation or its variable."""

    def __call__(self, method: _Method) -> _Method:
        vars(method)["declaration"] = self
        return method

    @property
    def only_observes(self) -> bool:
        return self.reads is not None and self.changes is None
