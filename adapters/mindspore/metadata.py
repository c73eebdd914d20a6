"""What a parameter carries beside its value: its path, its settings and a user's entries."""

import mindspore as ms

from varspec.protocol.operations import Array, Opaque, Variable

from .variables import Variables


class Metadata(Variables):
    def set_metadata(self, v: Variable, key: str, value: Opaque) -> Variable:
        setattr(v, key, value)
        return v

    def get_metadata(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    def delete_metadata(self, v: Variable, key: str) -> Variable:
        delattr(v, key)
        return v

    def metadata_keys(self, v: Variable) -> list[str]:
        return list(vars(v))

    def setting__layerwise_parallel(self) -> list[Opaque]:
        return [True]

    def setting__parallel_optimizer(self) -> list[Opaque]:
        return [False]

    def configured(self, array: Array, key: str, value: Opaque) -> Variable:
        return ms.Parameter(array, **{key: value})

    def get_setting(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    def path_of(self, v: Variable) -> str:
        return v.name
