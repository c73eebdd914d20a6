"""A tiny framework. Each quirk is a bug, or a legal way to differ."""

import os
import threading
import weakref

import numpy as np

QUIRKS = set(os.environ.get("TOY_QUIRKS", "").split())
DEVICES = ["cpu"]
float32 = np.dtype("float32")
pending = []
local = threading.local()


class Var:
    def __init__(self, data):
        self.data, self.grad, self.graphs = data, None, weakref.WeakSet()

    def __mul__(self, factor):
        result = Var(self.data * factor)
        self.graphs.add(result)
        return result

    def assign(self, array):
        if "refuses" in QUIRKS:
            raise ValueError("refused")
        if "stumbles" in QUIRKS:
            getattr(self, f"at {id(self):#x}")
        if "exits" in QUIRKS:
            raise SystemExit(0)
        if "crashes" in QUIRKS:
            os._exit(70)
        if "hangs" in QUIRKS:
            threading.Event().wait()
        if "late" in QUIRKS:
            pending.append(OverflowError("late"))
        self.data[...] = array + is_wrong(self)
        if "scribbles" in QUIRKS:
            array[...] = self.data[...] = 0
        if "grad" in QUIRKS:
            self.grad = array


def is_wrong(v):
    causes = {
        "wrong": True,
        "wrong-with-graph": v.graphs,
        "wrong-without-graph": not v.graphs,
        "wrong-in-mode": getattr(local, "mode", False),
        "wrong-in-thread": threading.current_thread() is not threading.main_thread(),
        "wrong-once-asked": hasattr(v, "asked"),
    }
    return any(causes.get(quirk) for quirk in QUIRKS)


def shape(v):
    v.asked = True
    return v.data.shape


def put(values, device):
    if device not in DEVICES:
        raise LookupError(device)
    return values


def wait():
    if pending:
        raise pending.pop()


class Mode:
    def __enter__(self):
        if "no-entry" in QUIRKS:
            raise PermissionError
        local.mode = True

    def __exit__(self, *exception):
        local.mode = False
        if "no-exit" in QUIRKS:
            raise BlockingIOError
