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


def test_a_derived_adapter_runs_at_once_and_answers_only_for_its_own_bug(cli, folder):
    assert cli("init", "mine", "--from", "reference").returncode == 0
    run = ("run", "mine_adapter.py", "--clause", "write.own-value", "--workers", 0)
    assert "PASSED: nowhere worse than reference" in cli(*run, "--against", "reference").stdout

    bug = "\n    def write__{}(self, v, array):\n        return v.assign(array * 2)\n"
    adapter = folder / "mine_adapter.py"
    (folder / "parent.py").write_text(
        adapter.read_text().replace('"mine"', '"it"') + bug.format("assign")
    )
    adapter.write_text(adapter.read_text() + bug.format("assign") + bug.format("rebind"))
    ended = cli(*run, "--against", "parent.py")
    assert ended.returncode == 1
    assert "write=rebind" in ended.stdout
    assert "write=assign" not in ended.stdout

    (folder / "parent.py").write_text("import nothing_of_the_kind")
    assert cli(*run, "--against", "parent.py", "--json", "run.json").returncode == 3
    assert "write.own-value" in (folder / "run.json").read_text()


@pytest.mark.parametrize("parent", ["torch", "keras", "flax"])
def test_a_derived_adapter_names_its_parent_and_its_workflow_extends_it(folder, parent):
    adapter, workflow = scaffold("mine", parent)
    (derived,) = (n for n in ast.parse(adapter.read_text()).body if isinstance(n, ast.ClassDef))
    assert ast.unparse(derived.bases[0]) == parent.title()
    assert f"--extends {parent}.toml" in workflow.read_text()
    assert yaml.safe_load(workflow.read_text())["jobs"]["gate"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["init", "mine", "--from", "troch"], "no bundled adapter"),
        (["run", "--against", "troch"], "did you mean 'torch'"),
        (["run", "--against", "torch", "--baseline", "a.toml"], "use --extends"),
        (["run", "--baseline", "a.toml", "--extends", "b.toml"], "add --update-baseline"),
        (
            ["run", "--baseline", "a.toml", "--extends", "b.toml", "--update-baseline"],
            "b.toml: no such",
        ),
    ],
)
def test_a_parent_that_will_not_do_is_refused_before_anything_runs(cli, arguments, message):
    ended = cli(*arguments)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert message in ended.stderr
