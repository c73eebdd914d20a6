"""What a variable carries beside its value: its class, path and a user's entries."""

import megengine as mge

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Variable

from .variables import Net, Variables


class Adapted(mge.Parameter):  # type: ignore[misc]
    pass


class Metadata(Variables):
    @since("1.1")
    def set_metadata(self, v: Variable, key: str, value: Opaque) -> Variable:
        setattr(v, key, value)
        return v

    @since("1.1")
    def get_metadata(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def delete_metadata(self, v: Variable, key: str) -> Variable:
        delattr(v, key)
        return v

    @since("1.1")
    def metadata_keys(self, v: Variable) -> list[str]:
        return list(vars(v))

    @since("1.1")
    def subclassed(self, array: Array) -> Variable:
        return Adapted(array)

    @since("1.1")
    def nested_paths(self, names: list[str]) -> list[str]:
        module = mge.module.Linear(1, 1)
        for name in reversed(names):
            module = Net({name: module})
        return [path for path, _ in module.named_parameters()]
