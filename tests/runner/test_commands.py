"""The other commands, and what they must not import."""

import re
from pathlib import Path

import pytest

import varspec
from varspec.cli import main


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--help"], ["run", "explain", "adapters"]),
        (["--version"], [f"varspec {varspec.__version__}"]),
        (["run", "--help"], ["--baseline"]),
        (["explain"], ["1. Writes", "SHOULD  write.returns"]),
        (["explain", "write"], ["A write stores its values.", "Others hold it."]),
        (["adapters"], ["absent     not installed", "pip install absent-", "reference  installed"]),
    ],
    ids=lambda words: words[0],
)
def test_a_light_command_answers_with_no_heavy_import(project, arguments, words):
    ended = project.python("-X", "importtime", "-m", "varspec", *arguments)
    imported = {line.rpartition("|")[2].strip() for line in ended.err.splitlines()}
    assert (ended.status, [word for word in words if word not in ended.out]) == (0, [])
    assert "click" in imported
    assert not imported & {"pytest", "hypothesis", "numpy"}


def test_an_unknown_clause_or_command_gets_one_line(project):
    assert project.varspec("explain", "wirte").is_refusal("did you mean 'write'?")
    assert project.varspec("nur").is_refusal("nur", "varspec --help")


def test_adapters_finds_a_framework_without_importing_it_and_lists_entry_points(project):
    project.write("absent_framework.py", "raise SystemExit('imported')")
    project.write("third-2.dist-info/METADATA", "Name: third\nVersion: 2")
    project.write("third-2.dist-info/entry_points.txt", "[varspec.adapters]\nextra = mine:Mine")
    project.adapter()
    listed = project.varspec("adapters").out
    assert re.search(r"^absent +installed", listed, re.M)
    assert re.search(r"^extra .*mine:Mine, from third 2", listed, re.M)
    assert project.run("extra").status == 0


def test_a_mere_folder_is_no_installed_framework(project):
    project.write("absent_framework/notes.txt")
    assert re.search(r"^absent +not installed", project.varspec("adapters").out, re.M)


def test_the_manual_has_every_flag_of_run():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
    flags = [flag for option in main.get_command(None, "run").params for flag in option.opts[-1:]]
    assert [flag for flag in flags if flag.startswith("-") and flag not in manual] == []
