"""A diagnosis as text."""

from __future__ import annotations

import os
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from varspec.kit.doctor import Diagnosis
from varspec.kit.notes import LateError, Outcome, Reach, Status
from varspec.protocol.signatures import OPERATIONS
from varspec.protocol.withdrawing import ARITHMETIC

_WIDTH = 100
_MARGIN = 11


def lines(diagnosis: Diagnosis) -> Iterator[str]:
    info = diagnosis.adapter
    yield f"{f'{info.name} {info.framework_version}'.strip()} on {', '.join(info.devices)}"
    yield f"The signatures of its {len(info.routes)} methods fit the protocol."
    yield from _reach(diagnosis.reach, advise=not diagnosis.inherited)
    controls = [o for o in diagnosis.outcomes if o.probe.subject in info.routes]
    inherited = [o for o in controls if o.probe.subject in diagnosis.inherited]
    dtypes = [o for o in diagnosis.outcomes if o.probe.subject not in info.routes]
    yield from _section("One plainly valid call of each method:", controls, _no_news(inherited))
    yield from _section("One variable of each dtype, made and read back:", dtypes)
    if diagnosis.uncalled != () or not diagnosis.inherited:
        yield from _usage(diagnosis.uncalled, diagnosis.crashed_cases)
    yield from _withdrawals(inherited)
    if diagnosis.late_error:
        yield from _lateness(diagnosis.late_error, has_settle="settle" in info.routes)
    counts = [(len(subjects), status) for status, subjects in _worst(diagnosis.outcomes).items()]
    yield ""
    yield ", ".join(f"{count} {_noun(count, status)}" for count, status in counts if count)


def _reach(reach: Reach, *, advise: bool) -> Iterator[str]:
    yield ""
    yield f"{reach.applicable} of {reach.total} clauses apply."
    if reach.steps and advise:
        yield "If the framework has these, adding them in this order unlocks up to:"
        for step in reach.steps:
            yield _row(f"{f'+{len(step.clauses)}':>4}", step.additions, margin=6)


def _usage(uncalled: Sequence[str] | None, crashed: Sequence[str]) -> Iterator[str]:
    yield ""
    if uncalled is None:
        yield "Which routes no case calls is not known: mend the mistakes and crashes first."
    elif not uncalled:
        yield "Each route is called by a case."
    else:
        yield "No case calls these routes, so nothing judges them:"
        yield _row("", uncalled, margin=2)
    if uncalled and crashed:
        yield "These cases crashed or hung before they had made all their calls:"
        yield from (f"  {case}" for case in crashed)


def _has_failed(outcome: Outcome) -> bool:
    return outcome.status not in (Status.OK, Status.NOT_RUN)


def _no_news(inherited: Sequence[Outcome]) -> list[Outcome]:
    """Those that do not fail, and all further arithmetic if the class has none."""
    subjects = {outcome.probe.subject for outcome in inherited}
    implied = set(filter(_is_arithmetic, subjects)) - {"compute"} if _is_inert(inherited) else set()
    return [o for o in inherited if not _has_failed(o) or o.probe.subject in implied]


def _is_inert(inherited: Sequence[Outcome]) -> bool:
    """Whether a variable can neither be computed with nor take an optimizer's step."""
    failed = {outcome.probe.subject for outcome in inherited if _has_failed(outcome)}
    working = {outcome.probe.subject for outcome in inherited if outcome.status is Status.OK}
    return "compute" in failed and "apply_gradients" not in working


def _is_arithmetic(route: str) -> bool:
    return OPERATIONS[route.partition(".")[0]].is_arithmetic


def _withdrawals(inherited: Sequence[Outcome]) -> Iterator[str]:
    """The fewest words for `without` that withdraw the failing routes, and none that works."""
    failed = dict.fromkeys(o.probe.subject for o in inherited if _has_failed(o))
    working = {o.probe.subject.partition(".")[0] for o in inherited if o.status is Status.OK}
    words = []
    for id in failed:
        name, _, route = id.partition(".")
        if _is_arithmetic(id) and _is_inert(inherited):
            words.append(ARITHMETIC)
        elif not OPERATIONS[name].required:
            words.append(f"{name}.{route or 'default'}" if name in working else name)
    if words:
        yield ""
        if ARITHMETIC in words:
            yield "`compute` fails, so the other failures of arithmetic are counted and not listed."
        yield "Each inherited route that fails is a bug, or is not meant to work. If it is not,"
        yield "add its word to the adapter's `without`:"
        yield _row("", [f'"{word}"' for word in dict.fromkeys(words)], margin=2)


def _lateness(late: LateError, *, has_settle: bool) -> Iterator[str]:
    yield ""
    yield "The framework's errors are asynchronous, so they are blamed on later calls:"
    yield f"  {_relative(late.location)}: {late.route} returned, and then {late.blamed} raised"
    yield f"  {_relative(late.message)}"
    if has_settle:
        yield "`settle` returned before that. Make it wait for all pending work."
    else:
        yield "Add a method `settle(self)` that waits for all pending work."


def _relative(message: str) -> str:
    return message.replace(os.getcwd() + os.sep, "")


def _section(
    title: str, outcomes: Sequence[Outcome], quiet: Sequence[Outcome] = ()
) -> Iterator[str]:
    yield ""
    yield title
    shown = [outcome for outcome in outcomes if outcome not in quiet]
    hidden = {outcome.probe.subject for outcome in quiet}
    fine = _worst(outcomes)[Status.OK]
    own = [subject for subject in fine if subject not in hidden]
    if fine := own + [f"{len(fine) - len(own)} inherited routes"] * (fine != own):
        yield _row("  ok", fine)
    troubles: dict[tuple[Status, str], list[Outcome]] = defaultdict(list)
    for outcome in shown:
        if outcome.status is not Status.OK:
            troubles[outcome.status, outcome.message].append(outcome)
    # The worst comes last, where the eye rests.
    for status, message in sorted(troubles, key=lambda key: -list(Status).index(key[0])):
        yield _row(f"  {status.value}", _names(troubles[status, message], outcomes))
        yield f"{'':{_MARGIN + 2}}{_relative(message)}"


def _worst(outcomes: Sequence[Outcome]) -> dict[Status, list[str]]:
    """Each subject, under the worst status that any of its probes has."""
    seen = defaultdict(set)
    for outcome in outcomes:
        seen[outcome.probe.subject].add(outcome.status)
    worst = {subject: min(found, key=list(Status).index) for subject, found in seen.items()}
    return {status: [s for s in worst if worst[s] is status] for status in reversed(Status)}


def _names(chosen: Sequence[Outcome], outcomes: Sequence[Outcome]) -> list[str]:
    """A subject is named with its places, unless all of its probes are among the chosen."""
    partly = {outcome.probe.subject for outcome in outcomes if outcome not in chosen}
    names = (
        f"{p.subject} ({f'{p.kind} on {p.device}'.strip()})" if p.subject in partly else p.subject
        for p in (outcome.probe for outcome in chosen)
    )
    return list(dict.fromkeys(names))


def _noun(count: int, status: Status) -> str:
    return "mistakes" if status is Status.MISTAKE and count > 1 else status.value


def _row(label: str, names: Sequence[str], margin: int = _MARGIN) -> str:
    first, rest = label.ljust(margin), " " * margin
    return textwrap.fill(", ".join(names), _WIDTH, initial_indent=first, subsequent_indent=rest)
