"""Finds the laws of the conformance suite."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from varspec.errors import VarspecError
from varspec.testing.law import Law

PACKAGE = "varspec.conformance"


@cache
def all_laws() -> Mapping[str, Law]:
    """Every law by the id of its clause."""
    laws: dict[str, Law] = {}
    for found in pkgutil.iter_modules(importlib.import_module(PACKAGE).__path__):
        if found.name.startswith("test_"):
            for value in vars(importlib.import_module(f"{PACKAGE}.{found.name}")).values():
                if isinstance(value, Law) and laws.setdefault(value.clause.id, value) is not value:
                    raise VarspecError(f"{value.clause.id} has two tests")
    return laws
