"""The discrete axes that several chapters share. Each combination of them is a named case."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from varspec.protocol.adapter import FLOATS
from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import Case, Unsupported

from .shapes import can_have

BOTH = (True, False)


def routes(*operations: str) -> Callable[[Case], list[Route]]:
    """Every route of these operations."""

    def axis(case: Case) -> list[Route]:
        found = [route for op in operations for route in case.backend.routes.get(op, ())]
        if not found:
            raise Unsupported(f"the adapter has no {' or '.join(operations)}")
        return found

    return axis


def first_route(*operations: str) -> Callable[[Case], list[Route]]:
    """The first route of each of these that fits the case. The others are then no substitutes."""
    return lambda case: [route for name in operations for route in case.routes(name)[:1]]


def none_or_each(operation: str) -> Callable[[Case], list[Route | str]]:
    """`none`, for doing without the operation, and then each of its routes."""
    return lambda case: ["none", *case.backend.routes.get(operation, ())]


WRITES = routes("write", "copydata")
"""A copy between variables is a write too."""
CONVERSIONS = routes("move", "cast")


def forms(*options: str) -> Callable[[Case], list[Route]]:
    """The ways to declare a parameter whose value may come later, if they take these options."""

    def axis(case: Case) -> list[Route]:
        declared = routes("lazy", "sized")(case)
        usable = [form for form in declared if not is_shapeless(form) or case.has("initialize")]
        return [form for form in usable if form.options.issuperset(options)]

    return axis


def is_shapeless(form: Route) -> bool:
    return form.operation.name == "lazy"


def form_dtypes(case: Case) -> Sequence[str | None]:
    """Every dtype, if the case's `form` can declare one."""
    return case.dtypes if "dtype" in case.axes["form"].options else [None]


def form_devices(case: Case) -> Sequence[str | None]:
    """Every device, if the case's `form` can declare one."""
    return case.backend.devices if "device" in case.axes["form"].options else [None]


def form_flags(case: Case) -> Sequence[bool | None]:
    """Both flags on float32, if the case's `form` can declare one."""
    can = "requires_grad" in case.axes["form"].options
    return BOTH if can and case.dtype == "float32" else [None]


def can_hold(case: Case, values: Values) -> bool:
    """Whether the adapter has their dtype and their shape. A matrix can always be `fitted`."""
    return values.dtype.name in case.dtypes and (values.ndim == 2 or can_have(case, values.shape))


def can_freeze(case: Case) -> bool:
    return "requires_grad" in case.maker.options or case.has("set_requires_grad")


def flags(case: Case) -> Sequence[bool | None]:
    """Both flags on floating dtypes, where the case's kind of variable can have both."""
    return BOTH if can_freeze(case) and case.dtype == "float32" else also_frozen(case)


def also_frozen(case: Case) -> list[bool | None]:
    """The usual flag, and on the default device a frozen floating variable too."""
    can = can_freeze(case) and case.dtype in FLOATS and case.device == case.backend.devices[0]
    return [None, False] if can else [None]


def also_trained(case: Case) -> list[str | None]:
    """A new variable, and on the default device a live one with a stored gradient too."""
    is_live = case.axes.get("flag") is not False and case.device == case.backend.devices[0]
    return [None, "trained"] if is_live and case.has("backward") and case.has("grad") else [None]


def is_plain(case: Case) -> bool:
    """Whether the case is the one on which to spend a further axis."""
    is_live = case.axes.get("flag") is not False
    return is_live and case.dtype == "float32" and case.device == case.backend.devices[0]


def frozen_since(case: Case) -> list[bool | None]:
    """Whether the variable is frozen after it got a gradient."""
    return [None, True] if case.has("set_requires_grad") else [None]


def freezable_kinds(case: Case) -> list[Route]:
    kinds = routes("variable", "parameter")(case)
    return [kind for kind in kinds if can_freeze(Case(case.backend, {"kind": kind}))]


def empty_kinds(case: Case) -> list[Route]:
    """The kinds of variable that can be made with no value."""
    found = routes("empty_variable", "empty_parameter")(case)
    kinds = dict.fromkeys(route.operation.name.removeprefix("empty_") for route in found)
    return [case.backend.routes[kind][0] for kind in kinds if kind in case.backend.routes]


def other_devices(case: Case) -> list[str]:
    return [device for device in case.backend.devices if device != case.device]


def devices_of_step(case: Case) -> Sequence[str | None]:
    """Where a `step` starts: on every device if it is a move, and else on the default."""
    return case.backend.devices if case.axes["step"].operation.name == "move" else [None]


def target_of_step(case: Case) -> Sequence[str | None]:
    """Where a `step` goes, if it is a move."""
    if case.axes["step"].operation.name == "move":
        return other_devices(case)
    return [None] if case.axes["step"].operation.name != "cast" or other_float(case) else []


def other_float(case: Case) -> str:
    """The dtype to which a test casts a float32 variable; empty if there is none."""
    return next((d for d in reversed(FLOATS) if d != "float32" and d in case.dtypes), "")
