"""Set-up. A call that fails here blocks the example, since another clause judges it."""

from __future__ import annotations

from typing import Any

import numpy as np

from varspec.protocol.adapter import FLOATS
from varspec.protocol.operations import Shape, Values
from varspec.protocol.routes import Route
from varspec.testing import Lambda, Recorder, Ref, Unsupported, equal

from .axes import is_shapeless

TRIPLE = Lambda("lambda a: a * 3")
SQUARE = Lambda("lambda a: a * a")
WEIGHTED = Lambda("lambda a, b: a * 2 + b * 3")
SUM = Lambda("lambda a, b: a + b")
DIFFERENCE = Lambda("lambda a, b: a - b")

STORED = ("forward", "backward", "grad", "to_numpy")
"""What a law needs in order to judge stored gradients."""
MODULES = ("module", "member")


def default_device(fw: Recorder) -> str:
    """Where the framework puts what names no device, whichever devices the run asked for.

    That is the adapter's first. If it lists an accelerator before the host, it may be either.
    """
    backend = fw.case.backend
    first = backend.found_devices[0]
    host = next((device for device, kind in backend.kinds.items() if kind == "cpu"), first)
    construct = fw.case.route("construct")
    if host == first or construct is None or not fw.has("device"):
        return first
    with fw.setup():
        ones = np.ones(backend.storage.fitting((2,)), "float32")
        v = fw.via(construct, ones, **dict.fromkeys(construct.options))
        return host if fw.sees(equal(fw.device(v), host)) else first


def device_of(fw: Recorder, maker: Route) -> str:
    """Where a route puts what it makes."""
    return fw.case.device if "device" in maker.options else default_device(fw)


def array(fw: Recorder, values: Values, dtype: str = "", device: str = "") -> Ref:
    with fw.setup():
        made: Ref = fw.array(values, dtype=dtype or fw.case.dtype, device=device or fw.case.device)
    return made


def variable(
    fw: Recorder,
    values: Values,
    *,
    flag: bool | None = None,
    dtype: str = "",
    device: str = "",
    name: str | None = None,
) -> Ref:
    """A variable of the case's kind. Unless told otherwise, a floating one requires a gradient."""
    return holding(fw, array(fw, values, dtype, device), flag=flag, dtype=dtype, name=name)


def holding(
    fw: Recorder, data: Ref, *, flag: bool | None = None, dtype: str = "", name: str | None = None
) -> Ref:
    """As `variable`, from a native array."""
    maker = fw.case.maker
    wanted = (dtype or fw.case.dtype) in FLOATS if flag is None else flag
    options = {"requires_grad": wanted, "name": name}
    with fw.setup():
        v: Ref = fw.via(maker, data, **{k: o for k, o in options.items() if k in maker.options})
        settable = (
            not is_always_frozen(fw) if flag is False else flag and fw.has("set_requires_grad")
        )
        if "requires_grad" not in maker.options and settable:
            v = fw.set_requires_grad(v, flag)
        elif wanted and _starts_frozen(fw):
            if fw.has("set_requires_grad"):
                v = fw.set_requires_grad(v, True)
            elif flag or any("backward" in need or "gradients" in need for need in fw.case.needs):
                raise Unsupported(f"{maker.id} makes only frozen variables")
    return v


def is_always_frozen(fw: Recorder) -> bool:
    """Whether the case's kind of variable never wants a gradient, as a weight for inference."""
    return not fw.has("set_requires_grad") and _starts_frozen(fw)


def _starts_frozen(fw: Recorder) -> bool:
    """Whether the case's kind of variable is made with no option, and then wants no gradient."""
    maker = fw.case.maker
    if "requires_grad" in maker.options or not fw.has("requires_grad"):
        return False
    if (key := (_starts_frozen, maker)) not in fw.memo:
        trial = fw.aside()
        with trial.setup():
            ones = np.ones(fw.case.backend.ordinary_shape, "float32")
            v = trial.via(maker, array(trial, ones, "float32"))
            fw.memo[key] = not trial.requires_grad(v).value
    return bool(fw.memo[key])


def arrays(fw: Recorder, **values: Values) -> dict[str, Ref]:
    return {key: array(fw, each) for key, each in values.items()}


def module(fw: Recorder, **members: Values) -> Ref:
    flag = fw.case.axes.get("flag")
    parameters = {key: variable(fw, values, flag=flag) for key, values in members.items()}
    with fw.setup():
        made: Ref = fw.module(parameters)
    return made


def empty(fw: Recorder, kind: str = "") -> Ref:
    with fw.setup():
        made: Ref = getattr(fw, f"empty_{kind or fw.case.kind}")()
    return made


def declared(fw: Recorder, form: Route, shape: Shape, **options: Any) -> Ref:
    """A parameter by a route of `lazy` or `sized`. Options that it does not take are left out."""
    taken = {k: o for k, o in options.items() if k in form.options and o is not None}
    with fw.setup():
        made: Ref = fw.via(form, *([] if is_shapeless(form) else [shape]), **taken)
    return made


def materialize(fw: Recorder, form: Route, v: Ref, shape: Shape) -> Ref:
    """Give a declared parameter its first value. This is judged, unless under `fw.setup()`."""
    if is_shapeless(form):
        v = fw.initialize(v, shape)
    elif fw.has("materialize"):
        v = fw.materialize(v)
    else:
        fw.read(v)
    return v


def initialized(fw: Recorder, form: Route, shape: Shape, **options: Any) -> Ref:
    with fw.setup():
        return materialize(fw, form, declared(fw, form, shape, **options), shape)


def cleared(fw: Recorder, v: Ref) -> Ref:
    """With no gradient, or one of zeros. In some frameworks a new parameter has neither."""
    if fw.has("clear_grad"):
        with fw.setup():
            v = fw.clear_grad(v)
    return v


def trained(fw: Recorder, v: Ref, function: Lambda = SQUARE) -> Ref:
    """With a stored gradient, by default twice its value, where the framework stores any."""
    if not fw.has(*STORED) or is_always_frozen(fw):
        return v
    v = cleared(fw, v)
    with fw.setup():
        backpropagate(fw, function, [v])
    return v


def backpropagate(fw: Recorder, function: Lambda, variables: list[Ref]) -> None:
    """Forward and backward. The graph is freed, as at the end of a training step."""
    result = fw.forward(function, variables)
    fw.backward(result)
    fw.release(result)
