"""`is_param`, which tells an optimizer what to train. Gradients flow whatever it says."""

from tinygrad import Tensor

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Variable

from .variables import Variables


class Metadata(Variables):
    if hasattr(Tensor, "is_param_"):

        @since("1.1")
        def setting__is_param(self) -> list[Opaque]:
            return [False]

        @since("1.1")
        def configured(self, array: Array, key: str, value: Opaque) -> Variable:
            return array.is_param_(value)

        @since("1.1")
        def get_setting(self, v: Variable, key: str) -> Opaque | None:
            return getattr(v, key)
