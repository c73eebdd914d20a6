"""varref, against Chainer and against NumPy itself."""

import timeit
import tracemalloc

import numpy as np
from measuring import HERE, Row

import varref

_ELEMENTS = 10_000_000


def small_operation(bench):
    """In Chainer's environment, so that both have one NumPy."""
    python = bench.python("chainer", "chainer")
    out = bench.once([python, "-Wignore", HERE / "subjects" / "small_operation.py"]).out
    ours, theirs = (float(seconds) * 1e6 for seconds in out.split())
    detail = f"{ours:.0f} µs against {theirs:.0f} µs"
    yield Row("varref: an operation and its backward pass, to Chainer's", ours / theirs, 1, detail)


def large_copies(bench):
    values = np.ones(_ELEMENTS, "float32")
    v, source, moved = (varref.Parameter(values) for _ in range(3))

    def move():
        moved.move("strict:1" if str(moved.device) == "cpu" else "cpu")

    for name, action in {
        "a write": lambda: v.assign(values),
        "copydata": lambda: v.copydata(source),
        "a move": move,
    }.items():
        pairs = [(_twice(action), _twice(values.copy)) for _ in range(10 * bench.rounds)]
        ours, theirs = (min(seconds) * 1e3 for seconds in zip(*pairs, strict=True))
        detail = f"{ours:.1f} ms against {theirs:.1f} ms a copy"
        yield Row(
            f"varref: {name} of 10 million floats, to NumPy's copy", ours / theirs, 1.2, detail
        )


def _twice(action):
    return timeit.timeit(action, number=2) / 2


def lazy_allocation(bench):
    small, huge = _peak_of_declaring((2, 3)), _peak_of_declaring((10**6, 10**6))
    detail = f"{huge:,} bytes at the peak, against {small:,} for 6 elements"
    measure = "varref: more memory for a lazy parameter and a slot of 10^12 elements"
    yield Row(measure, max(0, huge - small) // 1000, 0, detail, "kB")


def _peak_of_declaring(shape):
    def declare():
        lazy = varref.Parameter(initializer=1, shape=shape).move("strict:1").cast("float64")
        return lazy, varref.Parameter(shape=shape, dtype="float32", device="cpu")

    declare()  # whatever the first call imports
    tracemalloc.start()
    declare()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
