"""Discards what a framework prints, for a run that has no worker to do so."""

from __future__ import annotations

import ctypes
import faulthandler
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet() -> Iterator[None]:
    """Point stdout and stderr at nothing, until the block ends or a debugger needs them."""
    if "pdb" in sys.modules:
        yield
        return
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    hook = sys.breakpointhook

    def debug(*args: object, **kwargs: object) -> None:
        import pdb

        _redirect(saved)
        pdb.Pdb().set_trace(sys._getframe(1))

    faulthandler.enable(saved[2])
    with open(os.devnull, "wb") as nowhere:
        _redirect(dict.fromkeys(saved, nowhere.fileno()))
    sys.breakpointhook = debug
    try:
        yield
    finally:
        sys.breakpointhook = hook
        _redirect(saved)
        faulthandler.enable(2)
        for copy in saved.values():
            os.close(copy)


def _redirect(targets: dict[int, int]) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)  # what native code has printed, and C still buffers
    for descriptor, target in targets.items():
        os.dup2(target, descriptor)
