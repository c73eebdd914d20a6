"""The suite accepts every legal design, and reports the options that it takes."""

import pytest

from varspec.clauses import all_clauses
from varspec.results import Verdict

from .ch09_load import load_reports_what_it_leaves_out
from .patching import Variant, applied, declared
from .personalities import DISSENTER, PERSONALITIES
from .running import Reference, Reporting, Unchecked, describe, results

OPTIONS = {(c.id, option.name): option for c in all_clauses().values() for option in c.options}
MARKED = {key for key, option in OPTIONS.items() if option.reference}


def results_of(name):
    variants = PERSONALITIES[name]
    adapter = Reporting if load_reports_what_it_leaves_out in variants else Reference
    with applied(*variants):
        return list(results(all_clauses(), adapter))


def choices(found):
    return {(r.clause, option) for r in found if r.choice for option in r.choice.split("+")}


def taken_by(variants):
    return {choice for variant in variants for choice in variant.takes.items()}


def test_the_reference_takes_exactly_the_options_marked_as_its_own():
    assert choices(results(sorted({clause for clause, _ in OPTIONS}))) == MARKED


def test_each_other_option_has_a_variant():
    assert taken_by(declared(Variant)) == set(OPTIONS) - MARKED


def test_each_variant_is_in_a_personality():
    used = {variant for variants in PERSONALITIES.values() for variant in variants}
    assert [variant.name for variant in declared(Variant) if variant not in used] == []


@pytest.mark.parametrize("name", PERSONALITIES)
def test_a_personality_passes_everything_and_is_reported_with_its_options(name):
    found, fine = results_of(name), (Verdict.PASS, Verdict.UNSUPPORTED)
    others = [describe(result) for result in found if result.verdict not in fine]
    assert not others, "\n".join(others)
    assert choices(found) - MARKED == taken_by(PERSONALITIES[name])


def test_departing_from_recommendations_fails_a_run_only_under_strict():
    with applied(*DISSENTER):
        found = list(results(all_clauses(), Unchecked))
    red = [describe(r) for r in found if r.fails_run(strict=False) or r.verdict is Verdict.ERROR]
    assert not red, "\n".join(red)
    reported = {result.clause for result in found if result.fails_run(strict=True)}
    # `write.no-wrong-gradient` says nothing of raw routes.
    assert {fault.clause for fault in DISSENTER} - reported == {"write.no-wrong-gradient"}
