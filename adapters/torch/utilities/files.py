"""The options of `torch.save` and `torch.load`, and pickles."""

import io
import mmap
import pickle
import tempfile
from collections import Counter, OrderedDict
from pathlib import Path

import torch

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Array, Opaque, Variable

from ..variables import HOST, Variables, saved


def _through_a_file(content: Opaque, name: str, **options: Opaque) -> Opaque:
    with tempfile.TemporaryDirectory() as folder:
        torch.save(content, path := Path(folder, name))
        return torch.load(path, **options)


def _file_after_a_write(first: Variable, written: Variable) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        torch.save(first.detach(), path := Path(folder, "v.pt"))
        torch.load(path, mmap=True).copy_(written.detach())
        return torch.load(path)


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

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__saved_in_a_newer_dtype(self, v: Variable) -> list[Opaque]:
        given = v.detach().to(torch.float8_e5m2).T
        return [
            [str(t.dtype), t.requires_grad, t.stride(), t.tolist()]
            for t in (torch.load(saved(given)), given)
        ]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_live_in_float8(self, a: Variable, b: Variable) -> Variable:
        return torch.load(saved(a.detach().to(torch.float8_e4m3fn).requires_grad_())).float()

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__flags_of_saved_sparse_tensors(self, v: Variable) -> list[Opaque]:
        rows = torch.tensor([[1, 0, 1]])
        repeated = torch.sparse_coo_tensor(rows, v[0].detach(), check_invariants=True)
        given = [repeated, repeated.coalesce()]
        return [
            [[t.is_coalesced(), t.to_dense().tolist()] for t in way]
            for way in (torch.load(saved(given)), given)
        ]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__storage_from_a_function(self, a: Variable, b: Variable) -> Variable:
        return torch.load(saved(b), map_location=lambda *_: a.detach().untyped_storage())

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__saved_after_skipping_data(self, a: Variable, b: Variable) -> Variable:
        with torch.serialization.skip_data():
            saved(b)
        return torch.load(saved(a))

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__file_beside_a_private_mapping(self, a: Variable, b: Variable) -> Variable:
        return _file_after_a_write(a, b)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def retrieve__mapped_at_calculated_offsets(self, a: Variable, b: Variable) -> Variable:
        from torch.utils.serialization import config

        settings = {"load.calculate_storage_offsets": True, "load.mmap": True}
        with config.patch(settings | {"save.storage_alignment": 128}):
            return _through_a_file([b, torch.ones(0), torch.ones(99), a], "v.pt")[3]

    if hasattr(mmap, "MAP_SHARED"):  # not on Windows

        @since("1.1")
        @only(kind="parameter", devices=HOST)
        def retrieve__file_under_a_shared_mapping(self, a: Variable, b: Variable) -> Variable:
            with torch.serialization.set_default_mmap_options(mmap.MAP_SHARED):
                return _file_after_a_write(b, a)

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__plain_content_beside_weights(self, v: Variable) -> list[Opaque]:
        content = [{1}, Counter("aab"), OrderedDict(z=1, y=None), b"\xff", bytearray(2), 1j, 2**70]
        content += [-1, 0.1, "ä", (1, 2, 3, 4), v.shape, v.dtype, v.device, v.layout]
        return [repr(torch.load(saved(content), weights_only=True)), repr(content)]

    @since("1.1")
    @only(kind="parameter", devices=HOST)
    def both_ways__safe_classes_after_a_block(self, v: Variable) -> list[Opaque]:
        before = set(torch.serialization.get_safe_globals())
        with torch.serialization.safe_globals([range]):
            with torch.serialization.safe_globals([slice]):
                pass
            inside = set(torch.serialization.get_safe_globals())
        return [[inside, set(torch.serialization.get_safe_globals())], [before | {range}, before]]
