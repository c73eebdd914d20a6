"""The options of a step: weight decay, and limits on the gradients."""

from collections.abc import Iterator

from torch import nn, optim
from torch.nn.utils import clip_grad_norm_, clip_grad_value_

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Module, Opaque

from .optimizers import hand
from .variables import Variables

Batches = list[dict[str, Array]]
_HUGE = 2.0**30
"""An epsilon beside which the gradients vanish, so that an adaptive rule steps as SGD does."""


def _turns(optimizer: Opaque, module: Module, batches: Batches) -> Iterator[None]:
    """Pauses before each step, when the module has that step's gradients."""
    for batch in batches:
        hand(module, batch)
        yield
        optimizer.step()


def _decayed(
    module: Module,
    batches: Batches,
    decay: float,
    exempt: list[str],
    rule: Opaque = optim.SGD,
    **options: Opaque,
) -> None:
    groups = [
        {"params": [p], "weight_decay": 0.0} if key in exempt else {"params": [p]}
        for key, p in module.named_parameters()
    ]
    list(_turns(rule(groups, weight_decay=decay, **options), module, batches))


def _clip(module: Module, limit: float, over: str, foreach: bool | None) -> None:
    if over == "element":
        clip_grad_value_(module.parameters(), limit, foreach)
    else:
        for group in module.parameters() if over == "parameter" else [module.parameters()]:
            clip_grad_norm_(group, limit, foreach=foreach)


class Steps(Variables):
    @since("1.1")
    def train_decayed(
        self, module: Module, rate: float, batches: Batches, decay: float, exempt: list[str]
    ) -> None:
        _decayed(module, self._plain_if_lossy(batches), decay, exempt, lr=rate)

    @since("1.1")
    def train_decayed__foreach(
        self, module: Module, rate: float, batches: Batches, decay: float, exempt: list[str]
    ) -> None:
        _decayed(module, self._plain_if_lossy(batches), decay, exempt, lr=rate, foreach=True)

    @since("1.1")
    @only(devices=("cpu",))
    def train_decayed__adam(
        self, module: Module, rate: float, batches: Batches, decay: float, exempt: list[str]
    ) -> None:
        batches = self._plain_if_lossy(batches)
        _decayed(
            module, batches, decay, exempt, optim.Adam, lr=rate * _HUGE, eps=_HUGE, betas=(0.0, 0.0)
        )

    @since("1.1")
    @only(devices=("cpu",))
    def train_decayed__adamw(
        self, module: Module, rate: float, batches: Batches, decay: float, exempt: list[str]
    ) -> None:
        batches = self._plain_if_lossy(batches)
        _decayed(
            module,
            batches,
            decay / _HUGE,
            exempt,
            optim.AdamW,
            lr=rate * _HUGE,
            eps=_HUGE,
            betas=(0.0, 0.0),
        )

    @since("1.1")
    @only(devices=("cpu",))
    def train_decayed__rmsprop(
        self, module: Module, rate: float, batches: Batches, decay: float, exempt: list[str]
    ) -> None:
        batches = self._plain_if_lossy(batches)
        _decayed(module, batches, decay, exempt, optim.RMSprop, lr=rate * _HUGE, eps=_HUGE)

    @since("1.1")
    def train_clipped(
        self, module: Module, rate: float, batches: Batches, limit: float, over: str
    ) -> None:
        for _ in _turns(
            optim.SGD(module.parameters(), rate), module, self._plain_if_lossy(batches)
        ):
            _clip(module, limit, over, foreach=None)

    @since("1.1")
    def train_clipped__one_by_one(
        self, module: Module, rate: float, batches: Batches, limit: float, over: str
    ) -> None:
        for _ in _turns(
            optim.SGD(module.parameters(), rate), module, self._plain_if_lossy(batches)
        ):
            _clip(module, limit, over, foreach=False)

    @since("1.1")
    def train_clipped__given_norm(
        self, module: Module, rate: float, batches: Batches, limit: float, over: str
    ) -> None:
        """Clipping by hand: one parameter at a time, or by a norm that was taken before."""
        parameters = list(module.parameters())
        for _ in _turns(optim.SGD(parameters, rate), module, self._plain_if_lossy(batches)):
            for group in [parameters] if over == "all" else parameters:
                if over == "element":
                    clip_grad_value_(group, limit)
                else:
                    norm = clip_grad_norm_(group, float("inf"))
                    nn.utils.clip_grads_with_norm_(group, limit, norm)
