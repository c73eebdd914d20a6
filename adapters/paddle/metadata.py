"""What a variable carries beside its value: its class, path, settings and a user's entries."""

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Variable

from .variables import Parameter, Variables


class Adapted(Parameter):  # type: ignore[misc]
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
    def setting__need_clip(self) -> list[Opaque]:
        return [False]

    @since("1.1")
    def setting__optimize_attr(self) -> list[Opaque]:
        return [{"learning_rate": 0.5}]

    @since("1.1")
    def setting__is_distributed(self) -> list[Opaque]:
        return [True]

    @since("1.1")
    def configured(self, array: Array, key: str, value: Opaque) -> Variable:
        return Parameter.from_tensor(array, **{key: value})

    @since("1.1")
    def get_setting(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def subclassed(self, array: Array, requires_grad: bool) -> Variable:
        return Adapted.from_tensor(array, trainable=requires_grad)

    @since("1.1")
    def path_of(self, v: Variable) -> str:
        return v.name

    @since("1.1")
    def free_storage(self, v: Variable) -> Variable:
        v._clear_data()  # Paddle's own sharding and offloading release a parameter so.
        return v
