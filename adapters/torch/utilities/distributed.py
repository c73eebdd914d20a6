"""Distributing a variable, as the second of two ranks sees it. There is no other process."""

import contextlib
import sys
from collections.abc import Iterator
from importlib import import_module

import torch
from torch import distributed, nn

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Opaque, Variable

from ..variables import HOST, Variables, holding, owning
from .roles import sum_of_saved, with_each_role


@contextlib.contextmanager
def _mesh() -> Iterator[Opaque]:
    import_module("torch.testing._internal.distributed.fake_pg")  # It registers the backend.
    excepthook = sys.excepthook  # Each new group wraps it, to print the rank.
    distributed.init_process_group("fake", store=distributed.HashStore(), rank=1, world_size=2)
    try:
        yield distributed.device_mesh.init_device_mesh("cpu", (2,))
    finally:
        distributed.destroy_process_group()
        sys.excepthook = excepthook


class OfDistributed(Variables):
    if distributed.is_available():

        @since("1.1")
        @only(devices=HOST)
        def pass_through__distributed_module(self, v: Variable) -> Variable:
            from torch.distributed.tensor import distribute_module

            with _mesh() as mesh:
                return distribute_module(nn.Sequential(owning(v)), mesh)[0].w.to_local()

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def pass_through__distributed_tensor(self, v: Variable) -> Variable:
            from torch.distributed.tensor import distribute_tensor

            with _mesh() as mesh:
                return distribute_tensor(v, mesh, src_data_rank=None).to_local()

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def retrieve__own_shard(self, a: Variable, b: Variable) -> Variable:
            from torch.distributed.tensor import Shard, distribute_tensor

            whole = torch.cat([b, a], dim=1).detach()
            with _mesh() as mesh:
                return distribute_tensor(whole, mesh, [Shard(-1)], src_data_rank=None).to_local()

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def retrieve__partitioned(self, a: Variable, b: Variable) -> Variable:
            from torch.distributed.tensor import DTensor, Shard, distribute_module

            def partition(name: str, module: Opaque, mesh: Opaque) -> None:
                if name == "0":
                    module.w = nn.Parameter(DTensor.from_local(a.detach(), mesh, [Shard(0)]))

            with _mesh() as mesh:
                return distribute_module(nn.Sequential(holding(b)), mesh, partition)[0].w.to_local()

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def retrieve__resharded(self, a: Variable, b: Variable) -> Variable:
            from torch.distributed.tensor import DTensor, Shard

            with _mesh() as mesh:
                whole = DTensor.from_local(torch.cat([b, a]).detach(), mesh)
                return whole.redistribute(placements=[Shard(0)]).to_local()

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def retrieve__saved_after_distribution(self, a: Variable, b: Variable) -> Variable:
            from torch.distributed.tensor import distribute_module

            with _mesh() as mesh:
                return sum_of_saved(distribute_module(with_each_role(a, b), mesh)).to_local()

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def retrieve__saved_after_partition(self, a: Variable, b: Variable) -> Variable:
            from torch.distributed.tensor import distribute_module

            with _mesh() as mesh:
                net = distribute_module(with_each_role(a, b), mesh, lambda *_: None)
                return sum_of_saved(net).to_local()

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def retrieve__distributed_parameters(self, a: Variable, b: Variable) -> Variable:
            from torch.distributed.tensor import distribute_module

            with _mesh() as mesh:
                net = distribute_module(with_each_role(a, b), mesh)
                return sum(p.to_local() for p in net.parameters()) / 3

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def retrieve__distributed_transient(self, a: Variable, b: Variable) -> Variable:
            from torch.distributed.tensor import distribute_module

            with _mesh() as mesh:
                net = distribute_module(with_each_role(b, a), mesh)
                return net.get_buffer("0.transient").to_local()
