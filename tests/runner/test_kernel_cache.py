"""A framework gets the kernels of an earlier run whole, or not at all."""

import os
import shutil
from pathlib import Path

import pytest

from varspec.runner import kernel_cache

KERNELS = {"jax/add": bytes(range(200)), "tinygrad/cache.db": b"multiply" * 30}
COUNTING = """
def clone(self, v):
    kernel = pathlib.Path(os.environ["JAX_COMPILATION_CACHE_DIR"], "kernel")
    if not kernel.exists():
        kernel.parent.mkdir(exist_ok=True)
        kernel.touch()
        with open("compilations", "a") as log:
            log.write("+")
    return dict(v)
"""


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr("sys.warnoptions", [])
    package = tmp_path / "checkout" / "tinygrad"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "device.py").write_text("FLAGS = '-O2'")
    monkeypatch.syspath_prepend(package.parent)
    for name, content in KERNELS.items():
        (tmp_path / "first" / name).parent.mkdir(parents=True)
        (tmp_path / "first" / name).write_bytes(content)
    kernel_cache.keep(tmp_path / "kernels.zip", tmp_path / "first")
    return tmp_path / "kernels.zip"


def restored(archive):
    folder = archive.with_name("second")
    shutil.rmtree(folder, ignore_errors=True)
    kernel_cache.restore(archive, folder)
    assert Path(os.environ["CACHEDB"]).is_relative_to(folder)
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_damage_at_any_byte_gives_no_wrong_kernel(archive):
    sound = archive.read_bytes()
    assert restored(archive) == KERNELS
    for place in range(len(sound)):
        archive.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
        assert restored(archive).items() <= KERNELS.items()
    archive.write_bytes(sound[: len(sound) // 2])
    assert restored(archive) == {}


def test_another_compiler_starts_cold(archive):
    (archive.parent / "checkout" / "tinygrad" / "device.py").write_text("FLAGS = '-O3'")
    assert restored(archive) == {}


def test_a_second_run_compiles_nothing(project):
    project.adapter(COUNTING, top="import pathlib")
    for _ in range(2):
        assert project.run("mine.py", "-n1", "--cache-dir", "cache").status == 0
    assert (project.folder / "compilations").read_text() == "+"
