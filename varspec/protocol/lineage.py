"""Which adapters an adapter derives from, and for which of them it may stand."""

from __future__ import annotations

from varspec.protocol import catalogue
from varspec.protocol.adapter import Adapter
from varspec.results import AdapterInfo


def ancestors(adapter: Adapter) -> tuple[str, ...]:
    """By name, the nearest first. The parts that a bundled adapter is made of are no adapters."""
    bases = (b for b in type(adapter).__mro__[1:] if issubclass(b, Adapter) and b is not Adapter)
    return tuple(dict.fromkeys(_name(base) for base in bases if not _is_part(base)))


def stands_for(info: AdapterInfo) -> list[str]:
    """The adapters whose baselines it may use: itself, and its parents up to a bundled one.

    A subclass that mends a route is still about its parent's framework. One that is bundled or sets
    `name` is about a subject of its own, whatever it derives from.
    """
    names = []
    for name in (info.name, *(info.ancestors or ())):
        names.append(name)
        if info.has_own_name or catalogue.is_bundled(name):
            break
    return names


def are_alike(one: AdapterInfo, other: AdapterInfo) -> bool:
    """Whether runs of the two are about one subject."""
    return one.name in stands_for(other) or other.name in stands_for(one)


def _name(adapter: type[Adapter]) -> str:
    declared = adapter.name if isinstance(adapter.name, str) else ""  # It may be a property.
    return declared or adapter.__name__.lower()


def _is_part(adapter: type[Adapter]) -> bool:
    package, _, module = adapter.__module__.rpartition(".")
    if not package.startswith(catalogue.PACKAGE):
        return False
    return package != catalogue.PACKAGE or adapter.__name__ != catalogue.class_of(module)
