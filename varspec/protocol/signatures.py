"""The operations as data, read from their declarations."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from varspec.protocol import arguments, operations
from varspec.protocol.declaration import Declaration
from varspec.protocol.operations.variables import Required
from varspec.protocol.returns import ReturnType

_ARITHMETIC_GROUPS = (
    *("Updating", "Hooks", "ComputedWeights", "AsValues", "Averaging"),
    *("Rules", "Stepping", "StepOptions", "OptimizerState"),
    *("Compiling", "Transforming", "Stateless"),
)
_ARITHMETIC = (
    *("compute", "forward", "backward", "gradients", "differentiate"),
    *("grad", "set_grad", "clear_grad", "add_grad", "fill_array"),
)


@dataclass(frozen=True, kw_only=True)
class Operation(Declaration):
    """One word of the protocol."""

    name: str
    group: str
    """The name of the class that declares it."""
    positional: tuple[str, ...]
    types: tuple[str, ...]
    """The annotations of the positional parameters, as written."""
    options: tuple[str, ...]
    returns: str
    """The return annotation, as written."""
    return_type: ReturnType
    required: bool

    @classmethod
    def of(cls, method: Callable[..., Any], *, required: bool = False) -> Operation:
        """Raises TypeError if the declaration leaves something open."""
        parameters = list(inspect.signature(method).parameters.values())[1:]
        operation = cls(
            name=method.__name__,
            group=method.__qualname__.partition(".")[0],
            positional=tuple(p.name for p in parameters if p.kind is p.POSITIONAL_ONLY),
            types=tuple(p.annotation for p in parameters if p.kind is p.POSITIONAL_ONLY),
            options=tuple(p.name for p in parameters if p.kind is p.KEYWORD_ONLY),
            returns=method.__annotations__["return"],
            return_type=ReturnType.parse(method.__annotations__["return"]),
            required=required,
            **vars(getattr(method, "declaration", Declaration())),
        )
        if operation.valid is None and not arguments.BY_NAME.keys() >= set(operation.positional):
            raise TypeError(f"{operation} has to declare its `valid` arguments")
        return operation

    @property
    def is_arithmetic(self) -> bool:
        """Whether it computes with a variable's values, or serves only laws that do."""
        return self.group in _ARITHMETIC_GROUPS or self.name in _ARITHMETIC

    @property
    def starts_from_nothing(self) -> bool:
        """Whether it makes variables, or what holds them, from none of the framework's objects."""
        takes = re.search("Array|Variable|Module|Opaque|Procedure", " ".join(self.types))
        return not takes and bool(re.search("Variable|Module|Opaque", self.returns))

    def valid_arguments(self, fw: arguments.Recorder) -> Sequence[Any]:
        if self.valid is not None:
            return self.valid(fw)
        return [arguments.BY_NAME[name](fw) for name in self.positional]

    def __str__(self) -> str:
        return f"{self.name}({', '.join([*self.positional, *(f'[{o}]' for o in self.options)])})"


OPERATIONS: Mapping[str, Operation] = {
    name: Operation.of(method, required=group is Required)
    for group in operations.GROUPS
    for name, method in vars(group).items()
    if not name.startswith("_")
}
