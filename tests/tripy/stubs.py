"""A stand-in for NVIDIA's compiler and runtime, so that Tripy's real front end imports.

It only describes host memory that it is handed through DLPack. It cannot allocate, copy to a GPU,
compile or compute, so no value that a test sees comes from it.
"""

import enum
import sys
from unittest.mock import MagicMock

import numpy as np

ScalarTypeCode = enum.Enum("ScalarTypeCode", "i1 i4 i8 i32 i64 f8e4m3fn f16 bf16 f32")
PointerType = enum.Enum("PointerType", "host device")


class NeedsGpuError(BaseException):
    """Not an Exception, so that nothing takes it for a refusal of Tripy's."""


class Capsule:
    def __init__(self, capsule):
        self._capsule = capsule

    def __dlpack__(self, **_):
        return self._capsule


class MemRefValue:
    address_space = PointerType.host

    def __init__(self, array):
        self._array = array
        self.shape = list(array.shape)
        code = "i1" if array.dtype == bool else f"{array.dtype.kind}{array.itemsize * 8}"
        self.dtype = ScalarTypeCode[code]

    def __dlpack__(self):
        # NumPy takes an unversioned capsule as read-only, and will not export that again.
        return self._array.copy().__dlpack__()


class RuntimeClient:
    def create_memref_view_from_dlpack(self, capsule, assert_canonical_strides):
        return MemRefValue(np.from_dlpack(Capsule(capsule)))

    def __getattr__(self, name):
        raise NeedsGpuError(name)


def _compile(*_, **__):
    raise NeedsGpuError("the compiler")


def install():
    """Put the stand-ins where Tripy imports from. Call it before Tripy is imported."""
    root = MagicMock()
    runtime = root.mlir_tensorrt.runtime.api
    runtime.MTRTException = type("MTRTException", (Exception,), {})
    for member in (ScalarTypeCode, PointerType, MemRefValue, RuntimeClient):
        setattr(runtime, member.__name__, member)
    root.mlir_tensorrt.compiler.api.CompilerClient = _compile
    for path in (
        "tensorrt.plugin",
        "mlir_tensorrt.runtime.api",
        "mlir_tensorrt.compiler.api",
        "mlir_tensorrt.compiler.dialects._ods_common",
    ):
        module, words = root, path.split(".")
        for depth, word in enumerate(words, 1):
            module = sys.modules[".".join(words[:depth])] = getattr(module, word)
