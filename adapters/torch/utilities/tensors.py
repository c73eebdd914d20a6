"""What `Tensor` and the classes of parameters and buffers do in Python."""

import copy
import operator
import pickle

import numpy as np
import torch
from torch import nn

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Opaque, Variable

from ..metadata import Adapted
from ..variables import HOST, Variables, holding

_DRAWS = (
    *(nn.init.uniform_, nn.init.normal_, nn.init.trunc_normal_, nn.init.orthogonal_),
    *(nn.init.xavier_uniform_, nn.init.xavier_normal_),
    *(nn.init.kaiming_uniform_, nn.init.kaiming_normal_),
)


class Slotted(torch.Tensor):  # type: ignore[misc]
    __slots__ = ("partner",)

    def new_empty(self, *size: Opaque, **options: Opaque) -> Array:
        return super().new_empty(*size, **options).as_subclass(Slotted)  # for `deepcopy`


class OfTensors(Variables):
    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__iteration(self, v: Variable) -> Variable:
        return torch.stack(list(v))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__reversed(self, v: Variable) -> Variable:
        return reversed(reversed(v))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__split(self, v: Variable) -> Variable:
        return torch.cat(v.split(1))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__positive(self, v: Variable) -> Variable:
        return +v

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__reflected(self, v: Variable) -> Variable:
        return 1 / (1 / (0 - (0 - v)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__powers(self, v: Variable) -> Variable:
        return (2**v).log2() ** 1

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__reflected_product(self, v: Variable) -> Variable:
        return v.__rmatmul__(torch.eye(2, dtype=v.dtype, device=v.device))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__in_place(self, v: Variable) -> Variable:
        with torch.no_grad():
            v **= 1
            v /= 1
        return v

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__numpy(self, v: Variable) -> Variable:
        return torch.from_numpy(np.asarray(v.data, v.detach().numpy().dtype))

    @since("1.1")
    @only(devices=HOST)
    def pass_through__parameter(self, v: Variable) -> Variable:
        return nn.Parameter(v, v.requires_grad)

    @since("1.1")
    @only(devices=HOST)
    def pass_through__buffer(self, v: Variable) -> Variable:
        return nn.Buffer(v)

    @since("1.1")
    @only(devices=HOST)
    def pass_through__shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    @since("1.1")
    @only(devices=HOST)
    def pass_through__deep_copy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__shared_memory(self, v: Variable) -> Variable:
        return v.share_memory_()

    @since("1.1")
    @only(devices=HOST)
    def pass_through__swapped(self, v: Variable) -> Variable:
        torch.utils.swap_tensors(v, other := torch.zeros(1))
        return other

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__swapped_in(self, v: Variable) -> Variable:
        torch.utils.swap_tensors(other := torch.zeros(1), v)
        return other

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__materialized(self, v: Variable) -> Variable:
        lazy = nn.UninitializedParameter(v.requires_grad)
        lazy.materialize(v.shape, v.device, v.dtype)
        return lazy

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__materialized_copy(self, v: Variable) -> Variable:
        lazy = copy.deepcopy(nn.UninitializedParameter(v.requires_grad, v.device, v.dtype))
        lazy.materialize(v.shape)
        return lazy

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__materialized_buffer(self, v: Variable) -> Variable:
        lazy = nn.UninitializedBuffer(v.requires_grad, v.device, v.dtype)
        lazy.materialize(v.shape)
        return lazy

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__initialized(self, v: Variable) -> Variable:
        for fill in (nn.init.uniform_, nn.init.normal_, nn.init.kaiming_uniform_, nn.init.zeros_):
            v = fill(v)
        return nn.init.constant_(v, 0.5)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__materialized_by_default(self, v: Variable) -> Variable:
        (lazy := nn.UninitializedParameter()).materialize(v.shape)
        return lazy

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__buffer_materialized_by_default(self, v: Variable) -> Variable:
        (lazy := nn.UninitializedBuffer()).materialize(v.shape)
        return lazy

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__materialized_under_modes(self, v: Variable) -> Variable:
        lazy = nn.UninitializedParameter(v.requires_grad, dtype=v.dtype)
        with torch.no_grad(), torch.device("meta"):
            lazy.materialize(v.shape)
        return lazy

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__copy_of_a_tie(self, a: Variable, b: Variable) -> Variable:
        lazy = nn.UninitializedParameter()
        first, second = copy.deepcopy([lazy, lazy])
        first.materialize(a.shape)
        first.data.copy_(a)
        return second

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__copy_of_a_negated_view(self, a: Variable, b: Variable) -> Variable:
        return copy.deepcopy(torch.complex(b, -a).detach().conj().imag)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__copy_of_a_sparse_tensor(self, a: Variable, b: Variable) -> Variable:
        return copy.deepcopy(a.detach().to_sparse()).to_dense()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__copy_of_a_view(self, a: Variable, b: Variable) -> Variable:
        whole = torch.stack([b, b]).detach()
        whole, part = copy.deepcopy([whole, whole[1]])
        whole[1] = a.detach()
        return part

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__split_by_columns(self, a: Variable, b: Variable) -> Variable:
        return torch.cat([b, a], dim=1).split([3, 3], dim=1)[1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__reversed(self, a: Variable, b: Variable) -> Variable:
        return reversed(torch.stack([b, a]))[0]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__numpy_function(self, a: Variable, b: Variable) -> Variable:
        return np.negative(-a.detach())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__numpy_number_on_the_left(self, v: Variable) -> list[Opaque]:
        """NumPy leaves the operation to the parameter, which records it."""
        forms = (operator.add, operator.sub, operator.mul, operator.truediv, operator.pow)
        return [
            [torch.autograd.grad(form(half, v.sigmoid()).sum(), v)[0].tolist() for form in forms]
            for half in (np.float64(0.5), 0.5)
        ]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__formatted(self, a: Variable, b: Variable) -> Variable:
        return torch.tensor([[float(f"{x:.1f}") for x in row] for row in a])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__after_a_default_device(self, a: Variable, b: Variable) -> Variable:
        torch.set_default_device("meta")
        torch.set_default_device(None)
        return torch.tensor(a.tolist())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__slot_of_a_copy(self, a: Variable, b: Variable) -> Variable:
        (holder := b.detach().as_subclass(Slotted)).partner = a
        return copy.deepcopy(holder).partner

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__slot_of_a_pickle(self, a: Variable, b: Variable) -> Variable:
        (holder := b.detach().as_subclass(Slotted)).partner = a
        return pickle.loads(pickle.dumps(holder)).partner

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__slot_after_a_swap(self, a: Variable, b: Variable) -> Variable:
        first, second = (p.detach().clone().as_subclass(Slotted).detach() for p in (a, b))
        first.partner, second.partner = a, b
        torch.utils.swap_tensors(first, second)
        return second.partner

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__entry_of_a_copy(self, a: Variable, b: Variable) -> Variable:
        (holder := b.detach()).partners = [a]
        copy.deepcopy(holder).partners[0] = b
        return holder.partners[0]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__gradient_of_a_copied_pair(self, a: Variable, b: Variable) -> Variable:
        (holder := b.detach().requires_grad_()).grad = torch.zeros_like(b)
        holder, gradient = copy.deepcopy([holder, holder.grad])
        gradient.copy_(a.detach())
        return holder.grad

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__drawn_from_a_generator(self, v: Variable) -> list[Opaque]:
        def drawn(fill: Opaque) -> Opaque:
            return fill(torch.empty(v.shape), generator=torch.Generator().manual_seed(1)).tolist()

        return [{fill.__name__: drawn(fill) for fill in _DRAWS} for _ in range(2)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__drawn_without_spread(self, v: Variable) -> list[Opaque]:
        drawn = [nn.init.uniform_(v * 1, 2, 2), nn.init.normal_(v * 1, 2, 0)]
        return [[each.tolist() for each in drawn], [torch.full_like(v, 2).tolist()] * 2]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__parameter(self, v: Variable) -> bool:
        return isinstance(v, nn.Parameter)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__no_subclass(self, v: Variable) -> bool:
        return not isinstance(v, Adapted)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__no_lazy_parameter(self, v: Variable) -> bool:
        return not isinstance(v, nn.UninitializedParameter)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__no_buffer(self, v: Variable) -> bool:
        return not isinstance(v, nn.Buffer)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__no_subclass_of_buffer(self, v: Variable) -> bool:
        return not isinstance(v, type("Marked", (nn.Buffer,), {}))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__no_lazy_buffer(self, v: Variable) -> bool:
        return not isinstance(v, nn.UninitializedBuffer)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__full(self, v: Variable) -> bool:
        return not nn.parameter.is_lazy(v)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__shaped(self, v: Variable) -> bool:
        return len(v.shape) == 2

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__sized(self, v: Variable) -> bool:
        return len(v.size()) == 2

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__floating(self, v: Variable) -> bool:
        return v.is_floating_point() and not v.is_complex()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__private(self, v: Variable) -> bool:
        return not v.is_shared()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__gives_plain_results(self, v: Variable) -> bool:
        return type(v * 2) is torch.Tensor

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__registered(self, v: Variable) -> bool:
        return len(list(holding(v).parameters())) == 1

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__saved(self, v: Variable) -> bool:
        return "w" in holding(v).state_dict()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def is_ordinary__optimized(self, v: Variable) -> bool:
        return len(torch.optim.SGD([v]).param_groups) == 1

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__live_to_numpy(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        np.asarray(copy.deepcopy(a).cpu().requires_grad_(is_mistaken))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__live_to_typed_numpy(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        np.asarray(copy.deepcopy(a).cpu().requires_grad_(is_mistaken), "float64")

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__live_to_dlpack(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        torch.from_dlpack(copy.deepcopy(a).cpu().requires_grad_(is_mistaken))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__conjugate_to_dlpack(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        z = torch.ones(1, dtype=torch.complex64)
        torch.from_dlpack(z.conj() if is_mistaken else z)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__length_of_a_scalar(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        len(a[0, 0] if is_mistaken else a[0])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__iteration_of_a_scalar(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        iter(a[0, 0] if is_mistaken else a[0])

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__text_as_an_element(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        operator.contains(a, "1" if is_mistaken else 1)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__lazy_in_shared_memory(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        (nn.LazyLinear(1) if is_mistaken else nn.Linear(1, 1)).share_memory()
