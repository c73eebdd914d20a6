"""Sharding and memory formats."""

import torch

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Variable

from .variables import Variables, owning


class Layout(Variables):
    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def lay_out__channels_last(self, v: Variable) -> Variable:
        return enclosing(v).to(memory_format=torch.channels_last)[0].w

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def lay_out_module__channels_last(self, module: Module) -> None:
        module.to(memory_format=torch.channels_last)

    @since("1.1")
    def has_layout__channels_last(self, v: Variable) -> bool:
        return v.is_contiguous(memory_format=torch.channels_last)

    @since("1.1")
    @only(kind="parameter", devices=("cpu", "cuda"))
    def lay_out__convolution(self, v: Variable) -> Variable:
        net = torch.nn.Sequential(torch.nn.Conv2d(1, 1, 1))
        net[0].weight = v
        torch.nn.utils.convert_conv2d_weight_memory_format(net, torch.channels_last)
        return net[0].weight

    @since("1.1")
    def has_layout__convolution(self, v: Variable) -> bool:
        return v.is_contiguous(memory_format=torch.channels_last)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def lay_out__transposed(self, v: Variable) -> Variable:
        data = v.detach().mT.contiguous().mT
        if isinstance(v, torch.nn.Parameter):
            return torch.nn.Parameter(data, v.requires_grad)
        return data.requires_grad_(v.requires_grad)

    @since("1.1")
    def has_layout__transposed(self, v: Variable) -> bool:
        return v.mT.is_contiguous()

    @since("1.1")
    @only(devices=("cpu",))
    def lay_out__shared_memory(self, v: Variable) -> Variable:
        return enclosing(v).share_memory()[0].w

    @since("1.1")
    @only(devices=("cpu",))
    def lay_out_module__shared_memory(self, module: Module) -> None:
        module.share_memory()

    @since("1.1")
    def has_layout__shared_memory(self, v: Variable) -> bool:
        return v.is_shared()


def enclosing(v: Variable) -> Module:
    return torch.nn.Sequential(owning(v))
