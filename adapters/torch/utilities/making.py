"""Where new tensors and layers are made, and what is spared when they have no data."""

import copy
from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import nn
from torch.nn.utils import skip_init
from torch.utils.checkpoint import checkpoint

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from ..variables import HOST, Variables, holding, saved

_OF_A_SIZE = (
    *(torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn, torch.eye),
    *(torch.arange, torch.randperm, torch.hann_window, torch.hamming_window, torch.fft.fftfreq),
)
_OF_DATA = (torch.tensor, torch.as_tensor, torch.asarray)
_LIKE = (torch.empty_like, torch.zeros_like, torch.ones_like, torch.rand_like, torch.randn_like)
_NESTINGS = (("cpu", "meta"), ("meta", "cpu"))


def _tensors() -> list[Array]:
    return [
        *(make(2) for make in _OF_A_SIZE),
        *(make([1.0]) for make in _OF_DATA),
        *(make(0, 1, 2) for make in (torch.linspace, torch.logspace)),
        *(make(2, 2) for make in (torch.tril_indices, torch.triu_indices)),
        *(torch.full([1], 1.0), torch.randint(2, [1]), torch.scalar_tensor(1)),
        *(torch.empty_strided([1], [1]), torch.ones(1, device=None)),
    ]


def layers(**options: Opaque) -> Module:
    """Each with the options that give it further variables."""
    return nn.Sequential(
        *(make(2, 2, **options) for make in (nn.Linear, nn.Embedding, nn.EmbeddingBag)),
        *(make(2, 2, **options) for make in (nn.GroupNorm, nn.RNNCell, nn.LSTMCell, nn.GRUCell)),
        *(make(2, 2, bidirectional=True, **options) for make in (nn.RNN, nn.GRU)),
        *(make(2, **options) for make in (nn.LayerNorm, nn.RMSNorm, nn.BatchNorm1d, nn.PReLU)),
        *(make(1, 1, 1, **options) for make in (nn.Bilinear, nn.Conv1d, nn.Conv2d, nn.Conv3d)),
        *(make(1, 1, 1, **options) for make in (nn.ConvTranspose1d, nn.ConvTranspose2d)),
        nn.ConvTranspose3d(1, 1, 1, **options),
        nn.SyncBatchNorm(2, **options),
        nn.InstanceNorm1d(2, affine=True, track_running_stats=True, **options),
        nn.LSTM(2, 2, proj_size=1, **options),
        nn.MultiheadAttention(2, 1, add_bias_kv=True, kdim=1, **options),
        nn.Transformer(2, 2, 1, 1, 2, batch_first=True, **options),
    )


def _devices(tensors: Iterable[Array]) -> list[str]:
    return sorted({each.device.type for each in tensors})


def _draws_around(action: Callable[[], object]) -> list[Opaque]:
    """The next random numbers, without the action and after it."""
    with torch.random.fork_rng(devices=[]):
        first = torch.rand(3)
    action()
    return [first.tolist(), torch.rand(3).tolist()]


class OfMaking(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__made_on_a_device(self, v: Variable) -> list[Opaque]:
        made = {}
        for outer, inner in _NESTINGS:
            with torch.device(outer), torch.device(inner):
                made[inner] = _devices(_tensors())
        return [made, {device: [device] for device in made}]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__made_on_the_default_device(self, v: Variable) -> list[Opaque]:
        made = {}
        try:
            for default, passing in _NESTINGS:
                torch.set_default_device(default)
                with torch.device(passing):
                    torch.ones(1)
                named = torch.ones(1, device=torch.get_default_device())
                made[default] = _devices([torch.ones(1), named])
        finally:
            torch.set_default_device(None)
        return [made, {device: [device] for device in made}]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__made_beside_a_default_device(self, v: Variable) -> Variable:
        with torch.device("meta" if v.is_cpu else "cpu"):
            return torch.full_like(v, 1)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__made_beside_a_default_device(self, v: Variable) -> list[Opaque]:
        made = {}
        for default, own in _NESTINGS:
            model = v.to(own)
            with torch.device(default):
                named = [model.new_ones(1), torch.ones(1, device=own)]
                made[own] = _devices([*named, *(make(model) for make in _LIKE)])
        return [made, {device: [device] for device in made}]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__abstract_layers(self, v: Variable) -> list[Opaque]:
        state = layers(device="meta").state_dict()
        return [
            {key: each.device.type for key, each in state.items()},
            dict.fromkeys(state, "meta"),
        ]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__double_layers(self, v: Variable) -> list[Opaque]:
        states = (layers(dtype=torch.float64).state_dict(), layers().double().state_dict())
        return [{key: str(each.dtype) for key, each in state.items()} for state in states]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__draw_after_skipped_initializers(self, v: Variable) -> list[Opaque]:
        return _draws_around(
            lambda: (skip_init(nn.Linear, 2, 2), skip_init(nn.Embedding, 2, 2, device="cpu"))
        )

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__draw_after_an_allocation(self, v: Variable) -> list[Opaque]:
        return _draws_around(lambda: nn.Linear(2, 2, device="meta").to_empty(device="cpu"))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__draw_after_a_lazy_layer(self, v: Variable) -> list[Opaque]:
        return _draws_around(lambda: (nn.LazyLinear(2), nn.LazyConv1d(1, 1)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__draw_after_a_pretrained_table(self, v: Variable) -> list[Opaque]:
        tables = (nn.Embedding, nn.EmbeddingBag)
        return _draws_around(lambda: [table.from_pretrained(v.detach()) for table in tables])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__draw_after_copies(self, v: Variable) -> list[Opaque]:
        net = nn.Linear(2, 2)
        return _draws_around(
            lambda: copy.deepcopy(net).load_state_dict(torch.load(saved(net.state_dict())))
        )

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__options_of_a_skipped_layer(self, a: Variable, b: Variable) -> Variable:
        with torch.device("meta"):  # The layer goes to the CPU, unless a device is named.
            net = skip_init(nn.Linear, 3, out_features=2, bias=False)
        net.load_state_dict({"weight": a})
        return net.weight

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__skipped_without_a_device(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        skip_init(nn.Identity if is_mistaken else nn.PReLU)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__abstract_module_is_moved(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        holding(copy.deepcopy(a)).to("meta").to("cpu" if is_mistaken else "meta")

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__identity_kernel(self, a: Variable, b: Variable) -> Variable:
        kernel = nn.init.dirac_(nn.Parameter(torch.empty(2, 1, 3)), groups=2)
        return nn.functional.conv1d(a, kernel, padding=1, groups=2)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__drawn_within_narrow_bounds(self, v: Variable) -> list[Opaque]:
        drawn = nn.init.trunc_normal_(nn.Parameter(torch.empty(v.shape)), a=0.999, b=1.001)
        return [drawn.tolist(), drawn.clamp(0.999, 1.001).tolist()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__drawn_with_a_gain(self, v: Variable) -> list[Opaque]:
        """From one seed, draws differ by their gain and fan alone."""

        def drawn(fill: Opaque, **options: Opaque) -> Array:
            return fill(torch.empty(2, 8), generator=torch.Generator().manual_seed(1), **options)

        asked, doubled = {}, {}
        for fill in (nn.init.xavier_uniform_, nn.init.xavier_normal_, nn.init.orthogonal_):
            asked[fill.__name__] = drawn(fill, gain=2).tolist()
            doubled[fill.__name__] = (2 * drawn(fill)).tolist()
        for fill in (nn.init.kaiming_uniform_, nn.init.kaiming_normal_):
            asked[fill.__name__] = drawn(fill, mode="fan_out", nonlinearity="linear").tolist()
            doubled[fill.__name__] = (2 * drawn(fill, a=1)).tolist()
        return [asked, doubled]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__draws_after_a_restored_state(self, v: Variable) -> list[Opaque]:
        state = torch.load(saved(torch.get_rng_state()))
        first = torch.rand(3)
        torch.set_rng_state(state)
        return [torch.rand(3).tolist(), first.tolist()]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__draws_of_a_checkpointed_call(self, v: Variable) -> list[Opaque]:
        """It draws the same again for its backward pass, and leaves the state as one call does."""

        def dropped(call: Opaque) -> list[Opaque]:
            torch.default_generator.manual_seed(1)
            result = call(nn.functional.dropout, v.repeat(4, 1))
            between = torch.rand(3)
            return [
                t.tolist() for t in (*torch.autograd.grad(result.sum(), v), between, torch.rand(3))
            ]

        return [dropped(partial(checkpoint, use_reentrant=False)), dropped(lambda f, x: f(x))]
