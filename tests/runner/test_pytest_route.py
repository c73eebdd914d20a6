"""The suite inside a project's own pytest run."""

import re
import shutil
import sys
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
LOSES_VALUES = "def write(self, v, array): return v"
LOSES_IDENTITY = "def write(self, v, array): return {'value': array}"


@pytest.fixture(autouse=True)
def installed(project):
    """With varspec's entry point, and of the other plugins only those that a test names."""
    project.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "varspec.plugin"}


def suite(project, *flags):
    command = ["-m", "pytest", "-v", "-ra", "--pyargs", "varspec.conformance"]
    return project.python(*command, "--varspec-adapter=mine.py", *flags)


def outcomes(ended):
    return dict(re.findall(r"::(test_\S+) ([A-Z]+)", ended.out))


def test_cases_become_tests(project):
    project.adapter(f"{LOSES_IDENTITY}\ndef write__lossy(self, v, array): return v")
    ended = suite(project)
    assert outcomes(ended) == {
        "test_stores[default]": "PASSED",
        "test_stores[write=lossy]": "FAILED",
        "test_returns[default]": "XFAIL",
        "test_many[default]": "SKIPPED",
        "test_absent[default]": "SKIPPED",
    }
    assert "A write stores its values." in ended.out
    assert "the adapter has no move" in ended.out


def test_strict_and_selection_by_clause(project):
    project.adapter(LOSES_IDENTITY)
    ended = suite(project, "--varspec-strict", "-k", "write.returns")
    assert outcomes(ended) == {"test_returns[default]": "FAILED"}


def test_deep_draws_examples(project):
    project.adapter("def write(self, v, a): return super().write(v, a) if a[0] < 2 else v")
    assert suite(project).status == 0
    assert suite(project, "--varspec-profile=deep", "--varspec-seed=7").status == 1


def test_a_mistake_in_the_adapter_fails_even_a_should(project):
    project.adapter("def write(self, v, array): return misspelt")
    assert outcomes(suite(project))["test_returns[default]"] == "FAILED"


def test_against_a_baseline_only_a_change_fails(project):
    def against(body, *flags):
        project.adapter(body)
        found = outcomes(suite(project, "--varspec-baseline=known.toml", *flags))
        return found["test_stores[default]"], found["test_returns[default]"], found["test_support"]

    spare = "\nwrite__spare = Toy.write"
    project.adapter(LOSES_VALUES + spare)
    assert project.run("mine.py", "-n0", "--baseline=known.toml", "--update-baseline").status == 0
    assert against(LOSES_VALUES + spare) == ("XFAIL", "PASSED", "PASSED")
    assert against(LOSES_IDENTITY + spare) == ("FAILED", "FAILED", "PASSED")
    assert against("pass", "--varspec-allow-fixed") == ("PASSED", "PASSED", "FAILED")


def test_a_wrong_setup_is_one_error_with_no_traceback(project):
    project.adapter()
    ended = suite(project, "--varspec-require-device=cuda")
    assert ended.status == 2
    assert "varspec: toy has no cuda device" in ended.out
    assert "SetupError" not in ended.out


def test_the_projects_own_settings_hide_no_test(project):
    project.write("pytest.ini", "[pytest]\npython_files = check_*.py\nfilterwarnings = error")
    project.adapter(top="import warnings; warnings.warn('on import')")
    ended = suite(project)
    assert (ended.status, len(outcomes(ended))) == (0, 4)


def test_being_installed_neither_changes_nor_weighs_on_other_runs(project):
    own = """
        import sys

        def test_own(request):
            with open("seen", "w") as seen:
                print(*sys.modules, *sys.path, *request.fixturenames, sep="\\n", file=seen)
    """
    project.write("test_own.py", own)

    def observe():
        ended = project.python("-m", "pytest", "-v")
        return outcomes(ended), set((project.folder / "seen").read_text().splitlines())

    with_plugin = observe()
    del project.env["PYTEST_PLUGINS"]
    without = observe()
    assert with_plugin[0] == without[0] == {"test_own": "PASSED"}
    ours = {"varspec", "varspec.plugin", "varspec.protocol", "varspec.protocol.adapter"}
    assert with_plugin[1] ^ without[1] == ours


def dependencies_alone(folder):
    """This environment's packages without varspec, as a folder for PYTHONPATH."""
    folder.mkdir()
    sites = [Path(entry) for entry in sys.path if entry.endswith("-packages")]
    packages = {path.name: path for site in reversed(sites) for path in site.glob("*")}
    for name, path in packages.items():
        if not name.startswith(("varspec", "varref")):
            (folder / name).symlink_to(path)
    return folder


@pytest.mark.parametrize("flags", [[], ["-pxdist.plugin", "-n2"]], ids=["plain", "xdist"])
def test_a_checkout_that_is_not_installed_runs_tests_and_conformance_together(project, flags):
    shutil.copytree(Path(__file__).parent / "miniature", project.folder, dirs_exist_ok=True)
    (project.folder / "varspec").symlink_to(CHECKOUT / "varspec")
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, project.folder)
    own = """
        from varspec.testing.suite import all_laws

        def test_own():
            assert len(all_laws()) == 4
    """
    project.write("tests/test_own.py", own)
    project.env["PYTHONPATH"] = str(dependencies_alone(project.outside / "site"))
    del project.env["PYTEST_PLUGINS"]
    start = project.outside / "start.py"
    start.write_text("import pytest; raise SystemExit(pytest.main())")
    venv.create(project.outside / "bare", symlinks=True)
    python = project.outside / "bare" / "bin" / "python"
    ended = project.finish(project.start(python, start, "tests", "conformance", *flags))
    assert "3 passed, 2 skipped" in ended.out, ended.out + ended.err
