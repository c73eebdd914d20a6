"""Variants of a variable, for code that derives a new one where other code would write."""

from typing import Any, TypeVar

from ._variable import Variable

V = TypeVar("V", bound=Variable)


def replace(v: V, value: Any, /, **attributes: Any) -> V:
    """A new leaf of `v`'s class that holds `value`, with `v`'s flag, labels and attributes.

    `attributes` are added to those, or replace them. `v` stays as it is.
    """
    variant = object.__new__(type(v))
    Variable.__init__(variant, value, requires_grad=v.requires_grad)
    variant.name, variant.quantization = v.name, v.quantization
    for key, attribute in (vars(v) | attributes).items():
        setattr(variant, key, attribute)
    return variant
