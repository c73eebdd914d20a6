import ast
import re
import shlex
from pathlib import Path

import pytest
import yaml

from varspec.errors import SetupError
from varspec.kit.scaffold import scaffold
from varspec.protocol.loading import load_backend


def test_what_it_writes_runs_at_once(cli):
    assert cli("init", "Tiny-Net").returncode == 0
    assert cli("doctor", "tiny_net_adapter.py").returncode == 0
    text = Path("tiny-net-varspec.yml").read_text()
    record = shlex.split(re.search(r"^# +varspec (run .+)$", text, re.M)[1])
    program, *gate = shlex.split(yaml.safe_load(text)["jobs"]["gate"]["steps"][-1]["run"])
    assert cli(*record, "--workers", 0).returncode == 0
    assert "[[known]]" not in Path("varspec.toml").read_text()
    assert (program, cli(*gate, "--workers", 0, "--clause", "write").returncode) == ("varspec", 0)


@pytest.mark.parametrize("name", ["numpy", "class", "Adapter", "my_Net-2"])
def test_any_name_gives_a_typed_adapter_that_says_it_is_a_stand_in(folder, name):
    adapter, _ = scaffold(name)
    info = load_backend(str(adapter)).info()
    assert info.name == name.lower()
    assert "stands in" in info.framework_version
    nodes = ast.walk(ast.parse(adapter.read_text()))
    for method in (node for node in nodes if isinstance(node, ast.FunctionDef)):
        assert method.returns
        assert all(parameter.annotation for parameter in method.args.args[1:])


@pytest.mark.parametrize("taken", ["net_adapter.py", "net-varspec.yml"])
def test_it_overwrites_nothing_and_writes_both_files_or_neither(cli, folder, taken):
    (folder / taken).write_text("mine")
    before = set(folder.iterdir())
    ended = cli("init", "net")
    assert ended.returncode == 2
    assert ended.stderr == f"Error: {taken} exists: move it away, or choose another name\n"
    assert (folder / taken).read_text() == "mine"
    assert set(folder.iterdir()) == before


def test_it_does_not_write_through_a_dangling_link(folder):
    (folder / "net_adapter.py").symlink_to("elsewhere.py")
    with pytest.raises(SetupError, match="exists"):
        scaffold("net")
    assert not (folder / "elsewhere.py").exists()


@pytest.mark.parametrize("name", ["", "2net", "my net", "a/b", "net.py", "net-", "n" * 300])
def test_a_name_that_will_not_do_leaves_nothing(folder, name):
    before = set(folder.iterdir())
    with pytest.raises(SetupError):
        scaffold(name)
    assert set(folder.iterdir()) == before
