import pytest
from msgspec.structs import replace

from varspec.report import badge
from varspec.report.compliance import Standing, compliance
from varspec.results import Known, Level, Verdict

from .builders import FITS, SHAPE, STORES, TIES, failure, finding, gate, report, result

SOUND = (result(STORES), result(FITS))
WHOLE = "the 2 MUSTs that apply to it, of 2 in all"
KNOWN = finding(known=Known(status="by-design", reason="It is documented"))


def narrowed(run, **fields):
    return replace(run, run=replace(run.run, **fields))


def with_adapter(run, **fields):
    return replace(run, adapter=replace(run.adapter, **fields))


@pytest.mark.parametrize(
    ("run", "why"),
    [
        (report(*SOUND, failure(TIES)), f"it meets {WHOLE}"),
        (report(*SOUND, failure(FITS, "write=raw", level=Level.SHOULD)), f"it meets {WHOLE}"),
        (narrowed(report(*SOUND, failure(TIES)), strict=True), f"it meets {WHOLE}"),
        (
            report(result(STORES), result(FITS, verdict=Verdict.UNSUPPORTED)),
            "it meets the 1 MUST that applies to it, of 2 in all",
        ),
    ],
)
def test_conforms(run, why):
    assert compliance(run).sentence == f"toy 1.2 conforms to specification 1.0: {why}."
    assert "#1a7f37" in badge.render(run)


@pytest.mark.parametrize(
    ("run", "why"),
    [
        (report(failure(STORES), result(FITS)), f"it breaches 1 of {WHOLE}"),
        (
            report(failure(STORES, "default", KNOWN), result(FITS), gate=gate()),
            f"it breaches 1 of {WHOLE}",
        ),
        (report(*SOUND, failure(SHAPE)), f"it breaches none of {WHOLE}, and fails 1 other clause"),
        (
            report(*SOUND, failure(TIES, verdict=Verdict.CRASH)),
            f"it breaches none of {WHOLE}, and fails 1 other clause",
        ),
        (
            narrowed(report(failure(STORES), clauses=(STORES,)), clauses=("write.stores",)),
            "it breaches 1 of the 1 MUST that this partial run judged",
        ),
    ],
)
def test_does_not_conform(run, why):
    assert compliance(run).claim == f"does not conform to specification 1.0: {why}."


@pytest.mark.parametrize(
    ("run", "why"),
    [
        (report(*SOUND, complete=False), "incomplete"),
        (narrowed(report(*SOUND), clauses=("write",)), "this partial run judged."),
        (report(result(STORES), shard=(1, 2)), "this partial run judged."),
        (with_adapter(report(*SOUND), found_devices=("cpu", "cuda")), "this partial run judged."),
        (report(*SOUND, result(FITS, "n=2", Verdict.BLOCKED)), "1 clause went unjudged"),
        (report(*SOUND, result(FITS, "n=2", Verdict.ERROR)), "1 clause went unjudged"),
        (report(result(STORES)), "1 clause went unjudged"),
        (
            report(*SOUND, result(SHAPE, verdict=Verdict.BLOCKED, has_broken_route=True)),
            "1 clause went unjudged",
        ),
        (report(result(TIES), clauses=(TIES,)), "no MUST was judged"),
    ],
)
def test_a_run_that_may_hide_a_breach_shows_no_conformance(run, why):
    assert compliance(run).standing is Standing.NOT_SHOWN
    assert why in compliance(run).claim
    assert "#1a7f37" not in badge.render(run)
