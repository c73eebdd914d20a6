"""`--rerun`: the plan for just those cases that were red in a saved run."""

from __future__ import annotations

from pathlib import Path

from msgspec import structs

from varspec.errors import SetupError
from varspec.protocol.lineage import are_alike
from varspec.results import AdapterInfo, Profile, Report, Verdict
from varspec.runner.plan import Plan


def narrowed(plan: Plan, saved: Report, path: Path, *, has_baseline: bool) -> Plan:
    """It refuses where the rerun could be green though nothing was mended."""
    if saved.run.profile is Profile.DEEP:
        raise SetupError(
            f"{path} is of the deep profile: repeat it by the commands that it printed"
        )
    if saved.gate is not None and saved.gate.is_parent:
        raise SetupError(f"{path} was judged against a parent: repeat it with --clause")
    if saved.gate is not None and not has_baseline:
        raise SetupError(f"{path} was judged by a baseline: add --baseline FILE")
    if not (red := _red_cases(saved)):
        raise SetupError(f"no case is red in {path}: run without --rerun")
    left_out = set(saved.adapter.found_devices) - set(saved.adapter.devices)
    is_reordered = saved.adapter.devices[:1] != saved.adapter.found_devices[:1]
    # The gate tells of a case that no longer runs only if its clause is selected.
    changed = [c.clause for c in saved.gate.changes if c.red and c.clause] if saved.gate else []
    return structs.replace(
        plan,
        clauses=tuple(dict.fromkeys([*(clause for clause, _ in red), *changed])),
        cases=tuple(f"{clause}[{case}]" for clause, case in red),
        # A case that names no device runs on the first.
        devices=plan.devices or (saved.adapter.devices if left_out or is_reordered else ()),
        strict=plan.strict or saved.run.strict,
    )


def check_subject(saved: AdapterInfo, loaded: AdapterInfo) -> None:
    """That the cases pass on another framework or backend says nothing of the red run."""
    if not are_alike(saved, loaded) or saved.backend != loaded.backend:
        raise SetupError(
            f"--rerun names a run of {saved.title}, and this is {loaded.title}: "
            "give the same adapter and backend"
        )


def _red_cases(report: Report) -> list[tuple[str, str]]:
    if report.gate is None:
        red = {(r.clause, r.case) for r in report.results if r.fails_run(strict=report.run.strict)}
    else:
        red = {(change.clause, change.case) for change in report.gate.changes if change.red}
    return [
        (result.clause, result.case)
        for result in report.results
        if (result.clause, result.case) in red or result.verdict is Verdict.ERROR
    ]
