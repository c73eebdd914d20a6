"""The corpus is well formed. Its bugs need real frameworks, and run under `tox -e corpus`."""

import pytest

from varspec.clauses import all_clauses

from .entries import HERE, bugs


def test_each_script_has_an_entry():
    assert {bug.script for bug in bugs()} == set(HERE.glob("bugs/*.py"))


@pytest.mark.parametrize("bug", bugs(), ids=lambda bug: bug.name)
def test_an_entry_names_what_exists(bug):
    assert bug.link.startswith("https://")
    assert bug.found is None or bug.found.clause in all_clauses()
    assert not bug.adapter or (HERE / "adapters" / bug.adapter).is_file()


def test_the_docs_give_the_figures_of_the_entries():
    corpus = bugs()
    blind = [bug.first_try for bug in corpus if bug.first_try is not None]
    page = (HERE.parents[1] / "docs" / "mutation.md").read_text("utf-8")
    assert f"{sum(bug.found is not None for bug in corpus)} of {len(corpus)}" in page
    assert f"{sum(blind)} of {len(blind)}" in page
