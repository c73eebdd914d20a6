"""The options of `torch.save` and `torch.load`, and pickles."""

import io
import pickle
import tempfile
from pathlib import Path

import torch

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Opaque, Variable

from ..variables import HOST, Variables, saved


def _through_a_file(content: Opaque, name: str, **options: Opaque) -> Opaque:
    with tempfile.TemporaryDirectory() as folder:
        torch.save(content, path := Path(folder, name))
        return torch.load(path, **options)


def _in_the_legacy_format(content: Opaque) -> Opaque:
    torch.save(content, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


def _sharing(a: Variable, b: Variable, through: Opaque) -> Array:
    """A view that was saved with its base sees a later write to that."""
    whole = torch.stack([b, b]).detach()
    whole, part = through([whole, whole[1]])
    whole[1] = a.detach()
    return part


class OfFiles(Variables):
    @since("1.1")
    @only(devices=HOST)
    def pass_through__pickled(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))

    @since("1.1")
    @only(devices=HOST)
    def pass_through__weights_only(self, v: Variable) -> Variable:
        return torch.load(saved(v))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__legacy_format(self, v: Variable) -> Variable:
        return _in_the_legacy_format(v)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__mapped(self, v: Variable) -> Variable:
        return _through_a_file(v, "v.pt", mmap=True, weights_only=False)

    @since("1.1")
    @only(devices=HOST)
    def pass_through__loaded_to_meta(self, v: Variable) -> Variable:
        return torch.load(saved(v), map_location=torch.device("meta"), weights_only=False)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__loaded_where_it_was(self, v: Variable) -> Variable:
        return torch.load(saved(v), map_location=lambda *_: None, weights_only=False)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__saved_without_data(self, v: Variable) -> Variable:
        with torch.serialization.skip_data():
            file = saved(v)
        return torch.load(file, weights_only=False)

    @since("1.1")
    @only(kind="variable", devices=HOST)
    def pass_through__pickled_on_meta(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v.detach().to("meta").requires_grad_(v.requires_grad)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def pass_through__mapped_to_meta(self, v: Variable) -> Variable:
        return torch.load(saved(v), map_location={"cpu": "meta"}, weights_only=False)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_view(self, a: Variable, b: Variable) -> Variable:
        return _sharing(a, b, lambda content: torch.load(saved(content)))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__legacy_view(self, a: Variable, b: Variable) -> Variable:
        return _sharing(a, b, _in_the_legacy_format)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__mapped_view(self, a: Variable, b: Variable) -> Variable:
        return _sharing(a, b, lambda content: _through_a_file(content, "v.pt", mmap=True))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__mapped_second(self, a: Variable, b: Variable) -> Variable:
        return _through_a_file([b, b * 2, a], "v.pt", mmap=True)[2]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__foreign_name(self, a: Variable, b: Variable) -> Variable:
        return _through_a_file([b, a], "gewicht-ä.pt")[1]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__second_in_one_file(self, a: Variable, b: Variable) -> Variable:
        file = io.BytesIO()
        for p in (b, a):
            torch.save(p, file, _use_new_zipfile_serialization=False)
        file.seek(0)
        torch.load(file)
        return torch.load(file)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_conjugate(self, a: Variable, b: Variable) -> Variable:
        return torch.load(saved(torch.complex(b, -a).detach().conj())).imag

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_sparse(self, a: Variable, b: Variable) -> Variable:
        return torch.load(saved(a.detach().to_sparse())).to_dense()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_compressed(self, a: Variable, b: Variable) -> Variable:
        return torch.load(saved(a.detach().to_sparse_csc())).to_dense()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_unsigned(self, a: Variable, b: Variable) -> Variable:
        return torch.load(saved(torch.stack([b, a]).to(torch.uint16)[1])).float()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_entry(self, a: Variable, b: Variable) -> Variable:
        b.partner = a
        return torch.load(saved(b)).partner

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__class_that_was_safe_before(
        self, a: Variable, b: Variable, is_mistaken: bool
    ) -> None:
        with torch.serialization.safe_globals([range]):
            if not is_mistaken:
                torch.load(saved(range(1)))
        torch.load(saved(range(1) if is_mistaken else 1))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def guarded__views_of_two_dtypes(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
        data = torch.ones(1)
        saved([data, data.view(torch.int32 if is_mistaken else torch.float32)])
