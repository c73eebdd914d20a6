"""Sorts the changes between two runs under the headings of release notes, one item a cause."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from varspec.causes import Cause, Sighting, key_of, rank, sightings
from varspec.report import axes, overview
from varspec.report.breaches import breaches, evidence
from varspec.report.changes import Note, fold
from varspec.report.compliance import compliance
from varspec.report.diff import Diff
from varspec.report.notes.model import (
    DIFF_VERSION,
    Answer,
    Choice,
    Example,
    Item,
    Notes,
    Remark,
    Side,
)
from varspec.report.notes.tracing import sightings_before, sightings_of
from varspec.report.scores import outcomes
from varspec.report.text import count
from varspec.results import Change, ChangeKind, Clause, Report


def compose(diff: Diff) -> Notes:
    told: dict[ChangeKind, list[Change]] = defaultdict(list)
    rest: list[Change] = []
    for change in diff.changes:
        names_finding = change.kind.shows_finding or change.kind is ChangeKind.FIXED
        has_finding = names_finding and sightings_of(diff, change)
        is_told = has_finding or change.kind is ChangeKind.CHOICE
        (told[change.kind] if is_told else rest).append(change)
    folded = fold(rest, ())
    return Notes(
        diff_version=DIFF_VERSION,
        old=_side(diff.old),
        new=_side(diff.new),
        compared=diff.compared,
        doubt=diff.doubt,
        offers=tuple(map(_remark, folded.offers)),
        broken=tuple(_items(diff, told[ChangeKind.NEW_FINDING], diff.new)),
        mended=tuple(_items(diff, told[ChangeKind.FIXED], diff.old)),
        changed=tuple(_items(diff, told[ChangeKind.CHANGED], diff.new)),
        chosen=tuple(_choices(diff, told[ChangeKind.CHOICE])),
        revealed=tuple(_items(diff, told[ChangeKind.REVEALED], diff.new)),
        coverage=tuple(map(_remark, folded.notes)),
        changes=tuple(diff.changes),
    )


def _side(report: Report) -> Side:
    adapter, judged = report.adapter, compliance(report)
    return Side(
        title=adapter.title,
        name=adapter.name,
        framework_version=adapter.framework_version,
        backend=adapter.backend,
        commit=adapter.commit,
        is_dirty=adapter.is_dirty,
        devices=adapter.devices,
        settings=overview.settings(report),
        standing=judged.standing.value,
        claim=judged.claim,
    )


def _items(diff: Diff, changes: Iterable[Change], source: Report) -> Iterator[Item]:
    """`source` is the run that has the changes' findings."""
    by_key = {key_of(s): (s, change) for change in changes for s in sightings_of(diff, change)}
    found = [sighting for sighting, _ in by_key.values()]
    are_new = all(change.kind is ChangeKind.NEW_FINDING for _, change in by_key.values())
    for breach in breaches(outcomes(source), found, are_new=are_new):
        cause = breach.cause
        own = [by_key[key_of(member)][1] for member in cause.members]
        before = min(sightings_before(diff, own[0]), key=rank, default=None)
        yield Item(
            title=cause.title,
            level=cause.level,
            is_regression=any(change.red for change in own),
            cases=cause.cases,
            extent=breach.extent,
            remark=_qualification(diff, cause, own[0]),
            example=_example(cause.members[0]),
            before=before and _example(before),
        )


def _qualification(diff: Diff, cause: Cause, change: Change) -> str:
    if change.kind is ChangeKind.REVEALED:
        why = change.message.removeprefix(cause.finding.message).strip(" ()")
        return why + "; the case ran before without it, so it may be a regression" * change.red
    if change.kind is ChangeKind.FIXED and (cases := _cases_alike(cause, diff.new)):
        return f"the same check still fails in {count(cases, 'case')}"
    if change.kind is ChangeKind.NEW_FINDING and (cases := _cases_alike(cause, diff.old)):
        return f"the same check failed before in {count(cases, 'case')}"
    return ""


def _cases_alike(cause: Cause, other: Report) -> int:
    """How many cases of the other run breach one of the cause's clauses in the same way."""
    symptoms = {(result.clause, finding.symptom) for result, finding in cause.members}
    found = sightings(other.results)
    return len({(r.clause, r.case) for r, f in found if (r.clause, f.symptom) in symptoms})


def _example(sighting: Sighting) -> Example:
    result, finding = sighting
    return Example(
        clause=result.clause,
        case=result.case,
        signature=finding.signature,
        sentence=finding.summary,
        facts=tuple(evidence(result, finding)),
        reproducer=finding.reproducer,
    )


def _choices(diff: Diff, changes: Iterable[Change]) -> Iterator[Choice]:
    grouped = defaultdict(list)
    for change in changes:
        at = (change.clause, change.case)
        old, new = diff.old_cases[at], diff.new_cases[at]
        # A case that takes no option because it fails is told as broken or mended.
        if all(result.choice or not result.breaches for result in (old, new)):
            grouped[change.clause, old.choice, new.choice].append(change.case)
    judged = {outcome.clause.id: outcome for outcome in outcomes(diff.new)}
    for (id, before, after), cases in grouped.items():
        clause, ran = judged[id].clause, [result.case for result in judged[id].ran]
        yield Choice(
            clause=id,
            text=clause.text,
            before=_answer(clause, before),
            after=_answer(clause, after),
            cases=tuple(cases),
            extent=_share(cases, ran),
        )


def _answer(clause: Clause, choice: str | None) -> Answer:
    if choice is None:
        return Answer(name="no option", text="")
    names = choice.split("+")
    texts = [option.text for option in clause.options if option.name in names]
    return Answer(name=choice, text=" On other examples: ".join(texts))


def _share(cases: Sequence[str], ran: Sequence[str]) -> str:
    where = axes.shared(cases, ran)
    return f"{len(cases):,} of {count(len(ran), 'case')}" + f", with {where}" * bool(where)


def _remark(note: Note) -> Remark:
    return Remark(kind=note.kind, message=note.message, extent=note.extent, is_regression=note.red)
