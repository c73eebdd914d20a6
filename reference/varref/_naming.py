"""Name scopes, which put their names before those of the variables that are made in them."""

from contextlib import AbstractContextManager

from ._errors import ArgumentError
from ._modes import mode, setting


class _Scope:
    prefix: str = mode("prefix", "")


_scope = _Scope()


def name_scope(name: str) -> AbstractContextManager[None]:
    """Call a variable `name/w` if it is made with the name `w`. Scopes nest."""
    if not isinstance(name, str) or not name:
        raise ArgumentError(f"name={name!r} cannot name a scope; pass a string that is not empty.")
    return setting("prefix", f"{_scope.prefix}{name}/")


def scoped(name: str | None) -> str | None:
    return f"{_scope.prefix}{name}" if name and _scope.prefix else name
