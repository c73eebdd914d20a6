"""Which variables a module owns, under which names, and which it holds without owning them."""

import gc
import types
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._buffer import Buffer
from ._errors import ArgumentError
from ._operand import Operand
from ._variable import Parameter, Variable

_MEMBERS = (Parameter, Buffer)
# Not any Sequence or Mapping: a data set can be one, and reads its items from disk.
_SEQUENCES = (list, tuple, deque, UserList)
_MAPPINGS = (dict, UserDict, ChainMap, types.MappingProxyType)
# Code leads to every object of the program, and a result to every input of its graph.
_NOT_SEARCHED = (
    *(type, types.ModuleType, types.FunctionType, types.FrameType),
    *(types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType, Operand),
)


class Owner:
    """An object whose attributes are searched for parameters and buffers."""


class _Child(NamedTuple):
    key: Any
    item: object
    is_plain: bool
    """Whether it lies in an instance dictionary, a list, a tuple or a dict."""


def members_by_name(owner: Owner) -> dict[str, Variable]:
    """Every name of every parameter and buffer.

    One that has a plain name gets no other kind, since stored checkpoints have only the plain ones.
    """
    found = [(name, x, is_plain) for name, x, is_plain in _walk(owner) if isinstance(x, _MEMBERS)]
    plainly_named = {member for _, member, is_plain in found if is_plain}
    named: dict[str, Variable] = {}
    for name, member, is_plain in found:
        is_kept = is_plain or member not in plainly_named
        if is_kept and named.setdefault(name, member) is not member:
            raise ArgumentError(f"name={name!r} belongs to two parameters; rename one.")
    return named


def owners_below(owner: Owner) -> list[Owner]:
    """The owners that it holds at any depth, each once."""
    return list({id(x): x for _, x, _ in _walk(owner) if isinstance(x, Owner)}.values())


def own_members(owner: Owner) -> list[Variable]:
    """The parameters and buffers that it holds by way of no other owner."""
    return [x for _, x, _ in _walk(owner, recurse=False) if isinstance(x, _MEMBERS)]


def _walk(owner: Owner, *, recurse: bool = True) -> Iterator[tuple[str, Variable | Owner, bool]]:
    path = [(_Child("", owner, True), _children(owner))]
    ancestors = {id(owner)}  # A child may refer back to its parent.
    while path:
        parent, children = path[-1]
        if (child := next(children, None)) is None:
            ancestors.remove(id(parent.item))
            path.pop()
        elif id(child.item) not in ancestors:
            if isinstance(child.item, Parameter | Buffer | Owner):
                steps = [*(step for step, _ in path[1:]), child]
                name = ".".join(str(step.key) for step in steps)
                yield name, child.item, all(step.is_plain for step in steps)
            if recurse or not isinstance(child.item, Owner):
                ancestors.add(id(child.item))
                path.append((child, _children(child.item)))


def _children(item: object) -> Iterator[_Child]:
    if isinstance(item, Owner):
        yield from (_Child(key, child, True) for key, child in list(vars(item).items()))
        slots = (
            key
            for base in item.__class__.__mro__
            for key, member in vars(base).items()
            if isinstance(member, types.MemberDescriptorType)
        )
        yield from (_Child(key, getattr(item, key, None), False) for key in slots)
    is_plain = isinstance(item, list | tuple | dict) and not isinstance(item, Owner)
    if isinstance(item, _SEQUENCES):
        yield from (_Child(index, child, is_plain) for index, child in enumerate(list(item)))
    elif isinstance(item, _MAPPINGS):
        yield from (_Child(key, child, is_plain) for key, child in list(item.items()))


def check_all_owned(owner: Owner, named: Mapping[str, Variable]) -> None:
    """Refuse an owner that holds a parameter with no name, as in a set or a plain object."""
    seen = {id(owner), *map(id, named.values())}
    for key, attribute, _ in _children(owner):
        waiting: list[Any] = [attribute]
        while waiting:
            if id(item := waiting.pop()) in seen:
                continue
            seen.add(id(item))
            kind = type(item)  # isinstance() would ask a proxy, and so follow a weak reference.
            if issubclass(kind, Parameter) or (issubclass(kind, Buffer) and item.persistent):
                raise ArgumentError(
                    f"attribute={key!r} holds a parameter that has no name and would be left out; "
                    "keep it in a Module, a list or a dict or, if it is another's, by weakref."
                )
            if not issubclass(kind, _NOT_SEARCHED):
                waiting += _referents(item)


def _referents(item: Any) -> list[object]:
    if issubclass(type(item), np.ndarray) and item.dtype == object:
        return list(item.flat)  # The garbage collector does not look into arrays.
    return gc.get_referents(item)
