"""The forms of computed weight, and set-up for the laws on them."""

from __future__ import annotations

from dataclasses import dataclass

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import Case, Lambda, Recorder, Ref, Unsupported

from . import given, then
from .updates import FIRST, SECOND, through, usual_write
from .values import ORDINARY_SHAPE, ramp

START = ramp(ORDINARY_SHAPE, start=20)
"""The value of the variable from which a computed weight is made."""
INVERSES = {FIRST: Lambda("lambda w: (w - 1) / 2"), SECOND: Lambda("lambda w: (w + 3) / 4")}


@dataclass(frozen=True)
class Form:
    """A route of `parametrize`, `derive` or `factorize`, and what is then put on top."""

    maker: Route
    top: str = ""
    """`invertible` or `one-way`, if `SECOND` is composed with it."""

    def __str__(self) -> str:
        return "+".join(filter(None, [self.maker.id, self.top]))

    @property
    def has_formula(self) -> bool:
        """Whether the suite chose the functions, and so knows the weight for any source."""
        return self.maker.operation.name != "factorize"

    def weight_for(self, source: Values) -> Values:
        return through([FIRST, SECOND] if self.top else [FIRST], source)

    @property
    def first_weight(self) -> Values:
        if self.maker.operation.name == "derive":
            return self.weight_for(START)
        return through([SECOND] if self.top else [], START)

    def make(self, fw: Recorder, v: Ref) -> Ref:
        """The holder of such a weight. This is judged, unless under `fw.setup()`."""
        functions = [FIRST, INVERSES[FIRST]][: len(self.maker.operation.positional) - 1]
        holder: Ref = fw.via(self.maker, v, *functions)
        if self.top:
            inverse = INVERSES[SECOND] if self.top == "invertible" else None
            holder = fw.compose(holder, SECOND, inverse)
        return holder

    def given(self, fw: Recorder, *, flag: bool | None = None) -> Ref:
        with fw.setup():
            return self.make(fw, given.variable(fw, START, flag=flag))


def plain_forms(case: Case) -> list[Form]:
    """An axis: each route that makes a computed weight."""
    operations = ("parametrize", "derive", "factorize")
    found = [Form(route) for operation in operations for route in case.routes(operation)]
    if not found or not case.has("weight_of"):
        raise Unsupported("the adapter has no computed weights")
    return found


def forms(case: Case) -> list[Form]:
    """An axis: those, and the first with a further function."""
    plain = plain_forms(case)
    tops = ("invertible", "one-way") if case.has("compose") else ()
    return [*plain, *(Form(plain[0].maker, top) for top in tops)]


def sources(fw: Recorder, holder: Ref) -> list[Ref]:
    with fw.setup():
        found = fw.sources(holder)
        return [then.item(fw, found, n) for n in range(len(found.value))]


def rewrite(fw: Recorder, source: Ref, start: int) -> Values:
    """Give a source other values, in place."""
    with fw.setup():
        values = ramp(fw.read(source).value.shape, start=start)
        fw.via(usual_write(fw), source, given.array(fw, values))
    return values


def rewrite_all(fw: Recorder, holder: Ref, start: int = 1) -> None:
    for n, source in enumerate(sources(fw, holder)):
        rewrite(fw, source, start + n)
