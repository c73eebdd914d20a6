"""The forms of computed weight, and set-up for the laws on them."""

from __future__ import annotations

from dataclasses import dataclass

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import Case, Lambda, Recorder, Ref

from . import given, then
from .axes import routes
from .shapes import ordinary
from .updates import FIRST, SECOND, through
from .values import ramp

INVERSES = {FIRST: Lambda("lambda w: (w - 1) / 2"), SECOND: Lambda("lambda w: (w + 3) / 4")}


def start(fw: Recorder) -> Values:
    """The value of the variable from which a computed weight is made."""
    return ordinary(fw.case, start=20)


@dataclass(frozen=True)
class Form:
    """A route of `parametrize`, `derive` or `factorize`, and what is then put on top."""

    maker: Route
    top: str = ""
    """`invertible` or `one-way`, if `SECOND` is composed with it."""

    @classmethod
    def of(cls, fw: Recorder) -> Form:
        """The one that the axes `maker` and `top` name."""
        return cls(fw.case.axes["maker"], fw.case.axes.get("top", ""))

    @property
    def has_formula(self) -> bool:
        """Whether the suite chose the functions, and so knows the weight for any source."""
        return self.maker.operation.name != "factorize"

    def weight_for(self, source: Values) -> Values:
        return through([FIRST, SECOND] if self.top else [FIRST], source)

    def first_weight(self, fw: Recorder) -> Values:
        if self.maker.operation.name == "derive":
            return self.weight_for(start(fw))
        return through([SECOND] if self.top else [], start(fw))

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
            return self.make(fw, given.variable(fw, start(fw), flag=flag))


MAKERS = routes("parametrize", "derive", "factorize")


def tops(case: Case) -> list[str | None]:
    """An axis, after `maker`: nothing, and for the first maker each kind of further function."""
    is_first = case.axes["maker"] is MAKERS(case)[0]
    return [None, "invertible", "one-way"] if is_first and case.has("compose") else [None]


def sources(fw: Recorder, holder: Ref) -> list[Ref]:
    with fw.setup():
        found = fw.sources(holder)
        return [then.item(fw, found, n) for n in range(len(found.value))]


def rewrite(fw: Recorder, source: Ref, start: int) -> Values:
    """Give a source other values, in place."""
    with fw.setup():
        values = ramp(fw.read(source).value.shape, start=start)
        fw.write(source, given.array(fw, values))
    return values


def rewrite_all(fw: Recorder, holder: Ref, start: int = 1) -> None:
    for n, source in enumerate(sources(fw, holder)):
        rewrite(fw, source, start + n)
