"""A maintainer who removes an API mends the gate in the same change, as docs/gate.md says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from varspec.adapters.reference import Reference
from varspec.cli import _advice
from varspec.errors import SetupError
from varspec.gate import check_adapter, compare, load_baseline, update_baseline
from varspec.protocol.backend import Backend
from varspec.protocol.lineage import ancestors, stands_for
from varspec.results import Storage

from .runs import case, run

GUIDE = (Path(__file__).parents[2] / "docs" / "gate.md").read_text("utf-8")
# As in Flax, it is the framework's own `__setattr__` that raises.
REMOVAL = """
import varref
def __setattr__(self, name, value):
    if name == "array":
        raise AttributeError("cannot set it")
    object.__setattr__(self, name, value)
varref.Variable.__setattr__ = __setattr__
"""


def varspec(folder, adapter, *options, before=""):
    code = f"{before}\nfrom varspec.cli import main; main(prog_name='varspec')"
    words = ["run", adapter, "-n0", "--baseline", "varspec.toml", *options]
    words += ["--clause", "compile.write"]  # It calls a write only through a compiler.
    command = [sys.executable, "-c", code, *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_run_names_the_route_and_prints_the_subclass_that_mends_it(tmp_path):
    assert varspec(tmp_path, "reference", "--update-baseline").returncode == 0
    broken = varspec(tmp_path, "reference", before=REMOVAL)
    assert broken.returncode == 3, broken.stdout + broken.stderr
    assert re.findall(r"The route (\S+) does not work", broken.stdout) == ["write.array"]
    assert not re.search(r"accept|^(new|changed|choice|blocked|fixed)", broken.stdout, re.M)

    subclass = "\n".join(broken.stdout.splitlines()[-3:])
    (tmp_path / "varspec_adapter.py").write_text(subclass)
    mended = varspec(tmp_path, "varspec_adapter.py", "--update-baseline", before=REMOVAL)
    assert mended.stdout.startswith("reference ")
    assert mended.returncode == 0, mended.stdout + mended.stderr
    assert re.search(r"accepted .*\d+ lost", mended.stdout)
    baseline = load_baseline(tmp_path / "varspec.toml")
    assert (baseline.adapter, "write.array" in baseline.runners[0].routes) == ("reference", False)


def advice(*routes):
    errors = (case(id, verdict="error", erring_route=id) for id in routes)
    return _advice.mending(run(*errors, routes=("read", *routes)), "flax")


def test_the_guide_shows_what_the_run_prints(small_spec):
    subclass = advice("write.value", "convert.value")[-3:]
    assert " ".join(" ".join(subclass).split()) in " ".join(GUIDE.split())


def test_the_last_route_of_a_required_operation_has_to_be_spelt_anew(small_spec):
    assert advice("read")[-1] == "    def read(self, v): ...  # the new spelling"


def test_the_parts_of_a_bundled_adapter_are_no_ancestors():
    class Mine(Reference):
        name = "my-own"

    class Further(Mine):
        pass

    assert (ancestors(Reference()), ancestors(Further())) == ((), ("my-own", "reference"))


def test_a_subclass_that_sets_a_name_stands_only_for_itself():
    class Mended(Reference):
        pass

    class Derived(Reference):
        name = "my-own"

    assert stands_for(Backend(Mended()).info()) == ["mended", "reference"]
    assert stands_for(Backend(Derived()).info()) == ["my-own"]


@pytest.mark.parametrize(
    "stranger",
    [
        {"name": "mine", "ancestors": ("flax",)},
        {"name": "mine", "ancestors": ("torch",), "has_own_name": True},
        {"name": "torchao", "ancestors": ("torch",)},
        {"name": "mine", "ancestors": ("torchao", "torch")},
        {"name": "int8", "ancestors": ("torch",), "storage": Storage(lossy=True)},
    ],
)
def test_a_subclass_uses_its_parents_baseline_unless_it_is_another_subject(path, stranger):
    parent, mended = run(case(), name="torch"), run(case(), name="mine", ancestors=("torch",))
    update_baseline(path, parent)
    check_adapter(load_baseline(path), mended.adapter)
    assert compare(parent, mended) == []
    with pytest.raises(SetupError, match="a file of its own"):
        check_adapter(load_baseline(path), replace(parent.adapter, **stranger))
