import kit_toy

from varspec import Adapter


class Toy(Adapter):
    framework_version = "1.0"
    dtypes = ("float32", "int32")

    def array(self, values):
        return values

    def variable(self, array):
        return kit_toy.Tensor(array)

    def read(self, v):
        return v.data

    def shape(self, v):
        return v.data.shape

    def dtype(self, v):
        return v.data.dtype.name

    def device(self, v):
        return v.device

    def write(self, v, array):
        return v.assign(array)
