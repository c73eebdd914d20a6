"""Plain data as source: exact, and as short as a person would write it."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from varspec.repro.symbols import NUMPY

_SHORT = 6
"""Up to this many elements read best when they are spelt out."""
_LONG = 16
"""From this many on, a pattern that repeats is spelt out only once."""


class Unprintable(Exception):
    """Something has no source that a script could hold. The argument says what."""


def literal(value: Any) -> str:
    """Source for anything but a container, whose items the caller may want to treat itself."""
    kind = type(value)
    if value is None or value is ... or kind in (str, bool, int, bytes, range):
        return "..." if value is ... else repr(value)
    if kind is float:
        return _float(value)
    if kind is complex:
        return _complex(value.real, value.imag)
    if kind is slice:
        return f"slice({literal(value.start)}, {literal(value.stop)}, {literal(value.step)})"
    if isinstance(value, np.dtype):
        return f"{NUMPY}.dtype({str(value)!r})"
    if isinstance(value, np.generic) and value.dtype.kind in "biufc":
        return f"{NUMPY}.{'bool_' if kind is np.bool_ else value.dtype.name}({_element(value)})"
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return _array(value.tobytes(), value.dtype, value.shape)
    raise Unprintable(f"a {kind.__name__} has no literal")


def display(container: Any, item: Any) -> str | None:
    """Source for a list, tuple, set or dict, with `item` printing what it holds. Else None."""
    kind = type(container)
    if kind is list:
        return f"[{', '.join(map(item, container))}]"
    if kind is tuple:
        return f"({', '.join(map(item, container))}{',' * (len(container) == 1)})"
    if kind is dict:
        return f"{{{', '.join(f'{item(k)}: {item(v)}' for k, v in container.items())}}}"
    if kind in (set, frozenset):
        return f"{kind.__name__}([{', '.join(sorted(map(item, container)))}])"
    return None


def private(source: str, values: NDArray[Any], *, shared: bool) -> str:
    """Source for `trace.private_copy(values)`. A literal that is not `shared` needs no copy."""
    if not values.flags.c_contiguous:
        return f"{NUMPY}.asfortranarray({source}.repeat(2, axis=0))[::2]"
    return f"{source}.copy()" if shared else source


@lru_cache(maxsize=1024)
def _array(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
    name = repr(str(dtype))
    size = str(shape[0] if len(shape) == 1 else shape)
    if not any(data):
        return f"{NUMPY}.zeros({size}, {name})"
    flat = np.frombuffer(data, dtype)
    if flat.size > 1 and data == data[: dtype.itemsize] * flat.size:
        if (fill := _element(flat[0])) in ("1", "True"):
            return f"{NUMPY}.ones({size}, {name})"
        return f"{NUMPY}.full({size}, {fill}, {name})"
    if flat.size > _SHORT and (bounds := _progression(flat)):
        reshape = f".reshape{shape}" if len(shape) > 1 else ""
        return f"{NUMPY}.arange({bounds}, dtype={name}){reshape}"
    if flat.size >= _LONG and (period := _period(data, dtype.itemsize)):
        once = _array(data[: period * dtype.itemsize], dtype, (period,))
        return f"{NUMPY}.resize({once}, {size})"
    return f"{NUMPY}.array({_nested(flat.reshape(shape))}, {name})"


def _period(data: bytes, itemsize: int) -> int:
    """After how many elements the array repeats itself. 0 if not within its first half."""
    longest = min(len(data) // itemsize // 2, _LONG)
    shifted = ((n, data[n * itemsize :]) for n in range(2, longest + 1))
    return next((n for n, rest in shifted if data.startswith(rest)), 0)


def _progression(flat: NDArray[Any]) -> str:
    """The arguments with which `arange` gives these very bits, if there are any."""
    if flat.dtype.kind not in "iuf" or not np.isfinite(flat).all():
        return ""
    start, second = flat[:2].tolist()
    step = second - start
    stop = start + step * flat.size
    if not step or not abs(stop) < 2**31 or not abs(start) < 2**31:
        return ""
    if np.arange(start, stop, step, dtype=flat.dtype).tobytes() != flat.tobytes():
        return ""
    bounds = (start, stop) if step == 1 else (start, stop, step)
    return ", ".join(repr(bound).removesuffix(".0") for bound in bounds)


def _nested(values: Any) -> str:
    return f"[{', '.join(map(_nested, values))}]" if values.ndim else _element(values[()])


def _element(value: Any) -> str:
    if value.dtype.kind == "c":
        return _complex(_shortest(value.real), _shortest(value.imag))
    if value.dtype.kind != "f":
        return repr(value.item())
    text = _float(_shortest(value))
    return text if text == "-0.0" else text.removesuffix(".0")


def _shortest(value: Any) -> float:
    """The float with the fewest digits that rounds to this one in its own precision."""
    exact = float(value)
    if not math.isfinite(exact) or (exact.is_integer() and abs(exact) < 1e6):
        return exact
    short = float(np.format_float_scientific(value, unique=True))
    return short if type(value)(short) == value else exact


def _float(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    return f"{NUMPY}.nan" if math.isnan(value) else f"{'-' * (value < 0)}{NUMPY}.inf"


def _complex(real: float, imaginary: float) -> str:
    # `a + bj` is a sum, which loses the sign of a zero and spreads a NaN.
    if all(math.isfinite(part) and repr(part) != "-0.0" for part in (real, imaginary)):
        return f"{real!r} {'-' if imaginary < 0 else '+'} {abs(imaginary)!r}j"
    return f"complex({_float(real)}, {_float(imaginary)})"
