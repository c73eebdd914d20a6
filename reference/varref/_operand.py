"""The arithmetic that variables and deferred values share."""

import operator
from typing import Any, ClassVar, Generic, TypeVar

from . import _rules
from ._devices import find_device
from ._engine import Scalar
from ._errors import ArgumentError
from ._rules import Rule
from ._types import ShapeLike, as_integers

Result = TypeVar("Result")


class Operand(Generic[Result]):
    """Something to compute with. `==` and `hash` go by identity; `equal` compares elements."""

    __slots__ = ()
    __array_ufunc__ = None  # Makes `array + operand` call the operand.
    _defers: ClassVar[bool] = False

    @classmethod
    def _apply(cls, rule: Rule, operands: tuple[Any, ...]) -> Result:
        """The result of `rule`, for operands that `apply` has accepted."""
        raise NotImplementedError

    def __add__(self, other: Any) -> Result:
        return apply(_rules.Add(), self, other)

    def __radd__(self, other: Any) -> Result:
        return apply(_rules.Add(), self, other, reflected=True)

    def __sub__(self, other: Any) -> Result:
        return apply(_rules.Subtract(), self, other)

    def __rsub__(self, other: Any) -> Result:
        return apply(_rules.Subtract(), self, other, reflected=True)

    def __mul__(self, other: Any) -> Result:
        return apply(_rules.Multiply(), self, other)

    def __rmul__(self, other: Any) -> Result:
        return apply(_rules.Multiply(), self, other, reflected=True)

    def __truediv__(self, other: Any) -> Result:
        return apply(_rules.Divide(), self, other)

    def __rtruediv__(self, other: Any) -> Result:
        return apply(_rules.Divide(), self, other, reflected=True)

    def __pow__(self, other: Any) -> Result:
        return apply(_rules.Power(), self, other)

    def __rpow__(self, other: Any) -> Result:
        return apply(_rules.Power(), self, other, reflected=True)

    def __matmul__(self, other: Any) -> Result:
        return apply(_rules.Matmul(), self, other)

    def __rmatmul__(self, other: Any) -> Result:
        return apply(_rules.Matmul(), self, other, reflected=True)

    def __neg__(self) -> Result:
        return apply(_rules.Negative(), self)

    def __lt__(self, other: Any) -> Result:
        return apply(_rules.Comparison(operator.lt), self, other)

    def __le__(self, other: Any) -> Result:
        return apply(_rules.Comparison(operator.le), self, other)

    def __gt__(self, other: Any) -> Result:
        return apply(_rules.Comparison(operator.gt), self, other)

    def __ge__(self, other: Any) -> Result:
        return apply(_rules.Comparison(operator.ge), self, other)

    def equal(self, other: Any) -> Result:
        return apply(_rules.Comparison(operator.eq), self, other)

    def not_equal(self, other: Any) -> Result:
        return apply(_rules.Comparison(operator.ne), self, other)

    def sum(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Result:
        return apply(_rules.Sum(_as_axes(axis), keepdims), self)

    def mean(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Result:
        return apply(_rules.Mean(_as_axes(axis), keepdims), self)

    def max(self, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Result:
        """The largest element. Ties share the gradient evenly."""
        return apply(_rules.Max(_as_axes(axis), keepdims), self)

    def reshape(self, shape: ShapeLike) -> Result:
        """The same elements in another shape, of which one size may be -1."""
        return apply(_rules.Reshape(as_integers("shape", shape)), self)

    def transpose(self, axes: ShapeLike | None = None) -> Result:
        """The axes in the given order; by default, reversed."""
        return apply(_rules.Transpose(_as_axes(axes)), self)

    def exp(self) -> Result:
        return apply(_rules.Exp(), self)

    def log(self) -> Result:
        return apply(_rules.Log(), self)

    def tanh(self) -> Result:
        return apply(_rules.Tanh(), self)

    def sigmoid(self) -> Result:
        return apply(_rules.Sigmoid(), self)

    def relu(self) -> Result:
        return apply(_rules.Relu(), self)


def _as_axes(axes: ShapeLike | None) -> tuple[int, ...] | None:
    return None if axes is None else as_integers("axes", axes)


def apply(rule: Rule, first: Operand[Result], *others: Any, reflected: bool = False) -> Result:
    """Compute `rule` at once or, if an operand is deferred, later."""
    leader: Operand[Result] = first
    for other in others:
        if isinstance(other, Operand):
            leader = other if other._defers else leader
        elif not isinstance(other, Scalar) and not find_device(other):
            raise ArgumentError(
                f"type(operand)={type(other).__name__} is no number, array or variable; "
                "wrap it in Variable()."
            )
    return leader._apply(rule, (*others, first) if reflected else (first, *others))
