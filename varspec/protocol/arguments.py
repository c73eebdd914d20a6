"""Plainly valid arguments, which a framework that has an operation must accept.

Each function makes one with a recorder, whose case names the kind of variable and the device.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from varspec.trace import Lambda

Recorder: TypeAlias = Any
"""That of `varspec.testing.recorder`, which imports this module and all that use this name."""

DOUBLE = Lambda("lambda a: a + a")


def shape(fw: Recorder) -> Any:
    return fw.case.backend.ordinary_shape


def values(fw: Recorder) -> Any:
    return np.ones(shape(fw), "float32")


def array(fw: Recorder) -> Any:
    return fw.array(values(fw))


def variable(fw: Recorder) -> Any:
    v = fw.via(fw.case.maker, array(fw))
    is_left_open = "requires_grad" not in fw.case.maker.options
    if is_left_open and fw.has("requires_grad", "set_requires_grad"):
        v = v if fw.requires_grad(v).value else fw.set_requires_grad(v, True)
    return v


def frozen(fw: Recorder) -> Any:
    options = {"requires_grad": False} if "requires_grad" in fw.case.maker.options else {}
    return fw.via(fw.case.maker, array(fw), **options)


def trained(fw: Recorder) -> Any:
    v = variable(fw)
    fw.backward(fw.forward(DOUBLE, [v]))
    return v


def module(fw: Recorder) -> Any:
    return fw.module({"w": variable(fw)})


def folder(fw: Recorder) -> Any:
    # The trace keeps the folder's object alive, and its finaliser removes the folder.
    return fw.call(tempfile.TemporaryDirectory).value.name


def checkpoint(fw: Recorder) -> Any:
    fw.save(module(fw), path := folder(fw))
    return path


BY_NAME: Mapping[str, Callable[[Recorder], Any]] = {
    "array": array,
    "device": lambda fw: fw.case.device,
    "dtype": lambda fw: "float32",
    "folder": folder,
    "function": lambda fw: DOUBLE,
    "module": module,
    "shape": shape,
    "v": variable,
    "values": values,
    "variables": lambda fw: [variable(fw)],
}
"""For an operation that declares no arguments of its own, by the names of its parameters."""
