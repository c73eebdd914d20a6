"""Every operation that an adapter may offer. Each is declared once, in its area's module.

An adapter does not inherit these. It defines a method of the same name, or one named
`operation__route` for each of several spellings. Parameters before the `/` are positional and
all needed. Those after the `*` are options: a method names the ones that its idiom takes.
"""

from varspec.protocol.operations import (
    checkpoints,
    compiling,
    layers,
    layout,
    metadata,
    modules,
    optimizers,
    updates,
    utilities,
    values,
    variables,
)
from varspec.protocol.operations.types import (
    Array,
    Context,
    DeclaredShape,
    Function,
    Module,
    Opaque,
    Procedure,
    Shape,
    Values,
    Variable,
)

__all__ = [
    "GROUPS",
    "Array",
    "Context",
    "DeclaredShape",
    "Function",
    "Module",
    "Opaque",
    "Procedure",
    "Shape",
    "Values",
    "Variable",
]

GROUPS: tuple[type, ...] = (
    *variables.GROUPS,
    *updates.GROUPS,
    *values.GROUPS,
    *optimizers.GROUPS,
    *modules.GROUPS,
    *layers.GROUPS,
    *compiling.GROUPS,
    *checkpoints.GROUPS,
    *layout.GROUPS,
    *metadata.GROUPS,
    *utilities.GROUPS,
)
