"""A checkpoint as a file: damaged, hostile, or in the way of a save."""

import io
import os
import stat
import tracemalloc
import zipfile

import numpy as np
import pytest

import varref
from varref import Parameter


def holding(**members):
    module = varref.Module()
    vars(module).update(members)
    return module


def loaded(path, *names):
    """What the file gives to parameters that take any shape and dtype."""
    module = holding(**{name: Parameter() for name in names})
    varref.load(module, path)
    return {name: (a.shape, a.dtype, a.tobytes()) for name, a in module.state_dict().items()}


def flips(path, bits):
    """Flip each bit of the file in turn, and back."""
    content = path.read_bytes()
    with path.open("r+b", buffering=0) as file:
        for index, bit in (divmod(n, 8) for n in bits):
            os.pwrite(file.fileno(), bytes([content[index] ^ 1 << bit]), index)
            yield
            os.pwrite(file.fileno(), content[index : index + 1], index)


def npy(shape, data=b"", descr="<f4"):
    file = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + data


def write_archive(path, *members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("varref_checkpoint_version.npy", npy((), b"\1", "|i1"))
        for name, content in members:
            archive.writestr(name, content)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def test_each_flipped_bit_of_a_large_arrays_header_is_refused(path):
    varref.save(holding(w=Parameter(np.ones((300, 300), "float32"))), path)
    start = 8 * path.read_bytes().rindex(b"\x93NUMPY")
    for _ in flips(path, range(start, start + 1024)):
        with pytest.raises(varref.FormatError):
            loaded(path, "w")


def test_no_flipped_bit_and_no_cut_changes_what_is_loaded(path):
    varref.save(holding(a=Parameter([1.0, 2.0]), b=Parameter(3.0)), path)
    length, sound = path.stat().st_size, loaded(path, "a", "b")
    for _ in flips(path, range(0, 8 * length, 7)):
        try:
            found = loaded(path, "a", "b")
        except varref.FormatError:
            continue
        assert found == sound  # The bit was of a date, or of a field that nothing reads.
    for size in reversed(range(length)):
        os.truncate(path, size)
        with pytest.raises(varref.FormatError):
            loaded(path, "a", "b")


W = "parameters/w.npy"


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("members", "match"),
    [
        ([(W, npy((2**27,), bytes(4)))], "stated shape"),
        ([(W, npy((1,), bytes(8)))], "stated shape"),
        ([(W, npy((1,), bytes(4)))] * 2, "two arrays of one name"),
        ([(W, npy((1,), bytes(4))), ("w.npy", npy((1,), bytes(4)))], "twice"),
        ([(W, b"text")], "damaged"),
    ],
)
def test_an_archive_that_contradicts_itself_is_refused(path, members, match):
    write_archive(path, *members)
    with pytest.raises(varref.FormatError, match=match):
        loaded(path, "w")


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
@pytest.mark.parametrize("understated", [False, True])
def test_a_zip_bomb_is_refused_unopened(path, method, understated):
    write_archive(path, (W, npy((5 * 2**20,), bytes(20 * 2**20))), method=method)
    if understated:
        size = (20 * 2**20 + 128).to_bytes(4, "little")
        path.write_bytes(path.read_bytes().replace(size, (132).to_bytes(4, "little")))
    tracemalloc.start()
    try:
        with pytest.raises(varref.FormatError):
            loaded(path, "w")
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_compressed_checkpoint_loads_at_the_size_that_the_module_declares(path):
    zeros = np.zeros((5, 2**20), "float32", order="F")
    zeros[1, 2] = 1
    np.savez_compressed(path, varref_checkpoint_version=1, **{"parameters/w": zeros})
    module = holding(w=Parameter(shape=zeros.shape, dtype="float32"))
    varref.load(module, path)
    assert np.array_equal(module.w.numpy(), zeros)


def test_only_a_regular_file_is_read_or_replaced(path):
    os.mkfifo(path)
    for action in varref.save, varref.load:
        with pytest.raises(varref.FormatError, match="no regular file"):
            action(holding(), path)
    assert path.is_fifo()


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_saving_again_keeps_the_mode_and_a_link(path, mode):
    varref.save(holding(w=Parameter(1.0)), path)
    path.chmod(mode)
    os.utime(path, (0, 0))
    (link := path.with_name("latest")).symlink_to(path)
    varref.save(holding(v=Parameter(2.0)), link)
    assert stat.S_IMODE(path.stat().st_mode) == mode
    assert path.stat().st_mtime > 0
    assert link.is_symlink()
    assert list(loaded(path, "v")) == ["v"]


def test_a_read_only_file_is_not_replaced(path):
    path.write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(varref.FormatError, match="read-only"):
        varref.save(holding(w=Parameter(1.0)), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_odd_names_come_back(path):
    names = ["w", "w.npy", "w.npy.npy", "", "../w", "w/", "W", "é", "parameters/w", "a\nb"]
    saved = holding(**{name: Parameter(float(n)) for n, name in enumerate(names)})
    fresh = holding(**{name: Parameter() for name in names})
    varref.save(saved, path)
    varref.load(fresh, path)
    assert [p.item() for p in fresh.parameters()] == list(range(len(names)))


@pytest.mark.parametrize("name", ["w\0", "\ud800", "w" * 70_000], ids=["nul", "surrogate", "long"])
def test_a_name_that_an_archive_cannot_hold_is_refused(path, name):
    with pytest.raises(varref.FormatError):
        varref.save(holding(layers={name: Parameter(1.0)}), path)
    assert not os.listdir(path.parent)


def with_numbers(**numbers):
    return holding(**{name: Parameter(number) for name, number in numbers.items()})


def test_a_lenient_load_returns_the_names_that_it_skips(tmp_path):
    varref.save(with_numbers(body=1.0, old_head=2.0), tmp_path / "model.npz")
    module = with_numbers(body=3.0, new_head=4.0)
    assert varref.load(module, tmp_path / "model.npz", strict=False) == ["new_head", "old_head"]
    assert (module.body.item(), module.new_head.item()) == (1.0, 4.0)


def test_a_lenient_load_still_refuses_an_entry_that_does_not_fit(tmp_path):
    varref.save(with_numbers(a=1.0, b=[2.0, 2.0]), tmp_path / "model.npz")
    module = with_numbers(a=3.0, b=4.0, c=5.0)
    with pytest.raises(varref.ShapeError, match="parameter='b'"):
        varref.load(module, tmp_path / "model.npz", strict=False)
    assert module.a.item() == 3.0
