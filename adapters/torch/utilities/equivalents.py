"""Layers that are made in two ways, and then have the same state."""

import copy
from collections.abc import Callable
from functools import partial

import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from ..variables import HOST, Variables
from .making import layers
from .roles import entries_of

_NORM_OPTIONS: list[dict[str, Opaque]] = [
    {"eps": 0.5, "momentum": None},
    {"affine": False, "momentum": 0.5},
    {"track_running_stats": False},
    *([{"bias": False}] if torch.__version__ >= "2.13" else []),
]
_TABLE_OPTIONS = {"padding_idx": -2, "max_norm": 0.5, "norm_type": 1.0}


def _seeded(action: Callable[[], Opaque]) -> Opaque:
    torch.default_generator.manual_seed(1)
    return action()


def _described(net: Module) -> list[Opaque]:
    """Its printed form has its class, its children and their options."""
    return [repr(net), entries_of(net), [name for name, _ in net.named_parameters()]]


def _after_a_call(make: Callable[[], Module], batch: Array) -> list[Opaque]:
    layer = _seeded(make)
    layer(batch)
    return _described(layer)


def _looked_up(table: Module) -> list[Opaque]:
    table(torch.tensor([[0, 1, 1]])).sum().backward()
    gradient = table.weight.grad
    return [table.weight.tolist(), gradient.to_dense().tolist(), gradient.is_sparse]


class OfEquivalents(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__lazy_layers(self, v: Variable) -> list[Opaque]:
        pairs = [
            (partial(nn.LazyLinear, 1), partial(nn.Linear, 3, 1)),
            *(
                (
                    partial(lazy, 4, 2, groups=2, bias=bias),
                    partial(full, 2, 4, 2, groups=2, bias=bias),
                )
                for lazy, full in (
                    (nn.LazyConv1d, nn.Conv1d),
                    (nn.LazyConvTranspose1d, nn.ConvTranspose1d),
                )
                for bias in (True, False)
            ),
            *(
                (partial(nn.LazyBatchNorm1d, **options), partial(nn.BatchNorm1d, 2, **options))
                for options in _NORM_OPTIONS
            ),
        ]
        batch = v.detach()[None]
        return [[_after_a_call(make, batch) for make in way] for way in zip(*pairs, strict=True)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__synchronized_norms(self, v: Variable) -> list[Opaque]:
        def nested(norm: Opaque) -> Module:
            return nn.Sequential(nn.Sequential(*(norm(2, **options) for options in _NORM_OPTIONS)))

        converted = nn.SyncBatchNorm.convert_sync_batchnorm(nested(nn.BatchNorm1d))
        return [_described(converted), _described(nested(nn.SyncBatchNorm))]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__norms_without_statistics(self, v: Variable) -> list[Opaque]:
        net = nn.Sequential(nn.BatchNorm1d(2))
        torch.func.replace_all_batch_norm_modules_(net)
        return [
            _described(net),
            _described(nn.Sequential(nn.BatchNorm1d(2, track_running_stats=False))),
        ]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__pretrained_tables(self, v: Variable) -> list[Opaque]:
        pretrained, made = [], []
        for table, options in (
            (nn.Embedding, _TABLE_OPTIONS | {"scale_grad_by_freq": True}),
            (nn.Embedding, {"sparse": True}),
            (nn.EmbeddingBag, _TABLE_OPTIONS | {"mode": "sum", "sparse": True}),
        ):
            pretrained.append(table.from_pretrained(v.detach().clone(), freeze=False, **options))
            made.append(table(*v.shape, **options))
            made[-1].load_state_dict({"weight": v})
        return [list(map(_looked_up, way)) for way in (pretrained, made)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__padding_row_from_the_end(self, v: Variable) -> list[Opaque]:
        ways = [
            [
                _seeded(partial(table, 3, 2, padding_idx=row))
                for table in (nn.Embedding, nn.EmbeddingBag)
            ]
            for row in (-2, 1)
        ]
        return [[[table.padding_idx, _looked_up(table)] for table in way] for way in ways]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__reset_layers(self, v: Variable) -> list[Opaque]:
        """What a reset gives does not depend on what the layer held."""
        nets = [
            nn.Sequential(*(each for each in layers() if hasattr(each, "reset_parameters")))
            for _ in range(2)
        ]
        for entry in nets[0].state_dict().values():
            entry.fill_(7)
        for net in nets:
            for layer in net:
                _seeded(layer.reset_parameters)
        return [entries_of(net) for net in nets]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__bounds_of_first_weights(self, v: Variable) -> list[Opaque]:
        """Each is documented to draw up to a quarter, and draws enough to come close."""
        weights = [
            nn.Linear(16, 64).weight,
            nn.Linear(16, 1024).bias,
            nn.Bilinear(16, 8, 8).weight,
            nn.Conv1d(8, 64, 4, groups=2).weight,
            nn.Conv1d(4, 1024, 4).bias,
            nn.GRU(32, 16).weight_ih_l0,
            nn.GRUCell(32, 16).weight_ih,
        ]
        return [[round(w.abs().max().item(), 2) for w in weights], [0.25] * len(weights)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__plain_again(self, v: Variable) -> list[Opaque]:
        before = _described(layer := nn.Linear(2, 2))
        for name in ("weight", "bias"):
            parametrize.register_parametrization(layer, name, nn.Tanh())
        for name in ("weight", "bias"):
            parametrize.remove_parametrizations(layer, name, leave_parametrized=False)
        return [_described(layer), before]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__class_before_parametrizations(self, v: Variable) -> list[Opaque]:
        made = [nn.Linear(1, 1), parametrizations.weight_norm(nn.Linear(1, 1))]
        found = map(parametrize.type_before_parametrizations, made)
        return [[each.__name__ for each in found], ["Linear"] * 2]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__copy_of_a_shared_parametrized_layer(self, v: Variable) -> list[Opaque]:
        net = nn.Sequential(*[parametrizations.weight_norm(nn.Linear(1, 1))] * 2)
        return [_described(copy.deepcopy(net)), _described(net)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__axis_of_a_spectral_norm(self, v: Variable) -> list[Opaque]:
        """Its vector `u` is as long as the axis of the outputs, or as the one that is given."""
        found = []
        for norm in (nn.utils.spectral_norm, parametrizations.spectral_norm):
            made = [norm(nn.ConvTranspose1d(2, 3, 1)), norm(nn.Linear(3, 2), dim=1)]
            found += [len(next(layer.buffers())) for layer in made]
        return [found, [3] * 4]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__formats_of_kernels(self, v: Variable) -> list[Opaque]:
        def strides(convert: Callable[[Module], Module]) -> list[Opaque]:
            net = nn.Sequential(nn.Conv3d(2, 2, 2), nn.Sequential(nn.ConvTranspose3d(2, 2, 2)))
            _seeded(lambda: [nn.init.normal_(p) for p in net.parameters()])
            return [[p.stride(), p.tolist()] for p in convert(net).parameters()]

        ways = (nn.utils.convert_conv3d_weight_memory_format, nn.Module.to)
        return [strides(partial(way, memory_format=torch.channels_last_3d)) for way in ways]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__format_and_dtype_at_once(self, v: Variable) -> list[Opaque]:
        def made() -> Module:
            net = _seeded(partial(nn.Conv2d, 2, 2, 2))
            net.register_buffer("counts", torch.ones(2, 2, 2, 2, dtype=torch.int32))
            return net

        nets = [
            made().to(torch.float64, memory_format=torch.channels_last),
            made().double().to(memory_format=torch.channels_last),
        ]
        return [[(str(t.dtype), t.stride()) for t in net.state_dict().values()] for net in nets]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__parameters_of_stacked_blocks(self, v: Variable) -> list[Opaque]:
        """Each block is a copy, which shares nothing with the others."""
        blocks = [nn.TransformerEncoderLayer(2, 1, 2), nn.TransformerDecoderLayer(2, 1, 2)]
        stacks = [
            nn.TransformerEncoder(blocks[0], 2, enable_nested_tensor=False),
            nn.TransformerDecoder(blocks[1], 2),
        ]
        apart = [nn.ModuleList(copy.deepcopy(block) for _ in range(2)) for block in blocks]
        return [[len(list(net.parameters())) for net in way] for way in (stacks, apart)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__initialized_kernels(self, v: Variable) -> list[Opaque]:
        """A kernel's fans count its places too, so it is drawn as a matrix with those fans is."""
        ways = [
            (nn.init.kaiming_uniform_, (12, 8)),
            (partial(nn.init.kaiming_uniform_, mode="fan_out"), (48, 2)),
            (nn.init.kaiming_normal_, (12, 8)),
        ]
        return [
            [_seeded(partial(fill, torch.empty(shape))).flatten().tolist() for fill, shape in way]
            for way in ([(fill, (12, 2, 2, 2)) for fill, _ in ways], ways)
        ]
