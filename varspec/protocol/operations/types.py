"""The types that operations take and return."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]
"""A NumPy array. bfloat16 travels as float32."""
Shape: TypeAlias = tuple[int, ...]
"""A length for each axis."""
DeclaredShape: TypeAlias = tuple[int | None, ...]
"""A shape in which None stands for a length that is not known yet."""
Array: TypeAlias = Any
"""The framework's own array."""
Variable: TypeAlias = Any
"""A handle: the framework's variable, or a module that holds it."""
Module: TypeAlias = Any
"""The framework's container of named parameters."""
Opaque: TypeAlias = Any
"""Anything. The suite only passes it back to the adapter, or to Python's own functions."""
Function: TypeAlias = Callable[..., Any]
"""An expression over its arguments that uses only Python's operators."""
Procedure: TypeAlias = Callable[..., Any]
"""A function of handles and arrays. It calls the adapter's own methods, and operators on arrays."""
Context: TypeAlias = AbstractContextManager[Any]
"""A context manager that has not been entered."""
