"""Computed weights: functions of other variables, which are their sources."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from ._errors import ArgumentError
from ._lock import exclusive
from ._modes import no_grad
from ._module import Module
from ._rules import Rule
from ._updates import check_function
from ._values import check_fit
from ._variable import Variable, check_variable, commit
from ._variants import replace

Function = Callable[..., Any]


class _Step(NamedTuple):
    function: Function
    inverse: Function | None


class _Weight(Variable):
    """What was computed. Nobody would see a write to it, so it refuses them all."""

    __slots__ = ()

    def _leaf_state(self) -> NoReturn:
        raise ArgumentError("A computed weight cannot change; set Computed.weight, or a source.")

    def _update(self, rule: Rule, other: Any) -> NoReturn:
        self._leaf_state()  # Even where a result would record it, since a cache may hold this one.


class Computed(Module):
    """Holds the weight `function(*sources)`.

    Without an `inverse`, the variable is the source. With one, the weight starts with the
    variable's value: the variable is rewritten or, if `inverse` gives a tuple, replaced by several.
    """

    @exclusive
    def __init__(self, variable: Variable, function: Function, inverse: Function | None = None):
        check_variable("variable", variable)
        check_function(function)
        self.sources, self._steps = [variable], [_Step(function, inverse)]
        self._cached: Variable | None = None
        if inverse is not None:
            values = _inverted(self._steps, variable)
            if len(values) == 1:
                variable.assign(values[0])
            else:
                self.sources = [_like(variable, value) for value in values]

    def __getstate__(self) -> dict[str, Any]:
        # No block would end the cache of a copy, and a pickle must name no private class.
        return vars(self) | {"_cached": None, "_steps": list(map(tuple, self._steps))}

    def __setstate__(self, record: dict[str, Any]) -> None:
        vars(self).update(record, _steps=[_Step(*step) for step in record["_steps"]])

    @property
    def weight(self) -> Variable:
        """The weight as the sources now give it. Setting it writes to them, by the inverses."""
        if not self._steps:
            return self.sources[0]
        if self._cached is not None:
            return self._cached
        result = _computed(self._steps, self.sources)
        if result.is_leaf:  # It may be a source itself, which needs a step to get its gradient.
            result = result.reshape(result._value().shape)
        return object.__new__(_Weight)._start(result._state, result._node)

    @weight.setter
    @exclusive
    def weight(self, value: Any) -> None:
        pairs = zip(self.sources, _inverted(self._steps, Variable(value)), strict=True)
        commit({source: source._written(new, source.device) for source, new in pairs})
        self._cached = None

    def compose(self, function: Function, inverse: Function | None = None) -> "Computed":
        """Apply a further function to the weight. The sources stay as they are."""
        check_function(function)
        step = _Step(function, inverse)
        if inverse is not None:
            _inverted([step], self.weight)
        self._steps, self._cached = [*self._steps, step], None
        return self

    @contextmanager
    def cached(self) -> Iterator[None]:
        """Compute the weight once for this block, whatever becomes of the sources meanwhile."""
        is_outermost, self._cached = self._cached is None, self.weight
        try:
            yield
        finally:
            if is_outermost:
                self._cached = None

    @exclusive
    def bake(self) -> Variable:
        """Make the weight an ordinary variable with the value that it has."""
        first, weight = self.sources[0], self.weight
        self.sources = [first.assign(weight) if len(self.sources) == 1 else _like(first, weight)]
        return self.revert()

    def revert(self) -> Variable:
        """Make the one source the weight."""
        if len(self.sources) > 1:
            raise ArgumentError(f"{len(self.sources)} sources cannot be one weight; bake() them.")
        self._steps, self._cached = [], None
        return self.weight


def _computed(steps: Sequence[_Step], sources: Sequence[Variable]) -> Variable:
    for step in steps:
        sources = [step.function(*sources)]
        check_variable("function(...)", sources[0])
    return sources[0]


def _inverted(steps: Sequence[_Step], weight: Variable) -> list[Variable]:
    """Values for the sources, from which the steps compute something of the weight's layout."""
    values = [weight]
    with no_grad():
        for step in reversed(steps):
            if step.inverse is None:
                raise ArgumentError("inverse=None: the weight cannot be set; write to its source.")
            found = step.inverse(*values)
            values = list(found) if isinstance(found, tuple) else [found]
            for value in values:
                check_variable("inverse(...)", value)
        check_fit(weight._value(), _computed(steps, values)._value())
    return values


def _like(variable: Variable, value: Variable) -> Variable:
    return replace(variable, value)
