"""Says what became of one case's findings, and claims no more than the two sides show.

A finding is `fixed` only if its check ran and held, and new only if the older side made that check
too. One failure can hide another, so a case that trades one for another has only `changed`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from varspec.gate.baseline import ANY, DRAWN, Baseline, Entry, Gap, Hole, Sign, has_failed_set_up
from varspec.gate.patterns import Point, word
from varspec.gate.support import Support
from varspec.results import INTERMITTENT, Change, ChangeKind, Finding, Result
from varspec.wording import sentence

_BY_CHANCE = (DRAWN, INTERMITTENT)
"""Classes whose absence from a run says nothing."""


@dataclass(frozen=True)
class Fates:
    """One case beside what the baseline claims of it."""

    result: Result
    """As the baseline's version of the suite would have given it."""
    at: Point
    claimed: Mapping[Sign, Entry]
    baseline: Baseline
    support: Support
    allow_fixed: bool

    def of_unknown(self, finding: Finding) -> Change:
        """For a finding that the baseline does not know."""
        sign = Sign.of(finding, self.support.pin)
        if sign in self._seen and (self._gone or any(old.may_hide(sign) for old in self._kept)):
            return self._changed(finding, red=True)
        if why := self._why_unsought(finding):
            return revealed(self.result, finding, why, red=True)
        return change_of(ChangeKind.NEW_FINDING, self.result, finding.message, finding.signature)

    def of_gone(self) -> Iterator[Change]:
        """For the known findings that the run does not show, unless another has replaced them."""
        if not self.claimed:  # as in nearly every case
            return
        if not self._has_traded:
            yield from dict.fromkeys(map(self._of_gone, self._gone))
        for sign in self._unseen:
            # A record with details says why, and the entry waits for the example's return.
            if sign.is_left_out(self.result) and not self.support.has_details:
                yield self._lost(sign, "no longer looked for")

    def _of_gone(self, sign: Sign) -> Change:
        result, red = self.result, not self.allow_fixed
        if self.support.has_lost_examples(result):
            return self._lost(sign, "no longer looked for")
        called = self.baseline.calls.get((result.clause, result.case, sign))
        if routes := [id for id in self.support.routes_left if not called or id in called]:
            why = f"the route {routes[0]} is not called as it was"
            return self._lost(sign, f"no longer seen, perhaps only because {why}")
        for other, finding in self._seen.items():
            if other.may_hide(sign):
                return self._changed(finding, red=red)
        if has_failed_set_up(result) and sign.example_class in map(word, result.blocked):
            message = f"no longer seen, but some examples are blocked: {sentence(sign.symptom)}"
            return change_of(ChangeKind.CHANGED, result, message, before=[sign], red=red)
        is_partial = any(other.symptom == sign.symptom for other in self._seen)
        where = f" on {sign.example_class}" if is_partial else ""
        message = f"no longer seen{where}: {sentence(sign.symptom)}"
        reason = self.claimed[sign].known.reason
        return change_of(ChangeKind.FIXED, result, message, str(sign), reason=reason, red=red)

    def _why_unsought(self, finding: Finding) -> str:
        """Why the older side could not have seen the finding. Empty if it could."""
        result, sign = self.result, Sign.of(finding, self.support.pin)
        if routes := [id for id in self.support.routes_entered if id in finding.routes]:
            return f"the route {routes[0]} was not called so"
        if self.support.uses_gain(self.at) or self.support.is_by_gained_route(sign.example_class):
            return "its route or its dtype is new"
        had = self.baseline.holes(result.clause, self.at)
        if any(hole.gap >= Gap.BLOCKED for hole in had):
            return "the case did not run"
        opened = {hole.example_class for hole in had - Hole.all_of(result)}
        if opened & sign.classes or (ANY in opened and not result.reason):
            return "its examples did not run"
        return "the case has gained examples" if self.support.has_gained_examples(result) else ""

    def _changed(self, finding: Finding, *, red: bool) -> Change:
        """A trade is told by what differs, and anything else by all that each side has."""
        before = self._gone if self._has_traded else sorted([*self._gone, *self._kept])
        after = self._seen.keys() - self._kept if self._has_traded else self._seen
        message = f"still fails: it was {_symptoms(before)}, and is now {_symptoms(after)}"
        if {sign.symptom for sign in before} == {sign.symptom for sign in after}:
            message = f"still fails, on other examples: {_symptoms(after)}"
        return change_of(
            ChangeKind.CHANGED, self.result, message, finding.signature, before=before, red=red
        )

    def _lost(self, sign: Sign, fate: str) -> Change:
        message = f"{fate}: {sentence(sign.symptom)}"
        return change_of(ChangeKind.LOST, self.result, message, str(sign))

    @cached_property
    def _seen(self) -> dict[Sign, Finding]:
        signs = {Sign.of(finding, self.support.pin): finding for finding in self.result.breaches}
        return {sign: f for sign, f in signs.items() if sign.example_class not in _BY_CHANCE}

    @cached_property
    def _kept(self) -> set[Sign]:
        return {sign for sign, f in self._seen.items() if f.known or sign in self.claimed}

    @cached_property
    def _unseen(self) -> list[Sign]:
        """Without those of a route that is lost, which is told once for all its cases."""
        return [
            sign
            for sign in sorted(self.claimed.keys() - self._seen.keys())
            if self.claimed[sign].expires is None
            and sign.example_class not in _BY_CHANCE
            and not self.support.is_by_lost_route(sign.example_class)
        ]

    @cached_property
    def _gone(self) -> list[Sign]:
        """The unseen whose examples were tried on both sides, if only up to a new crash."""
        new = self._seen.keys() - self._kept
        return [
            sign
            for sign in self._unseen
            if not sign.is_left_out(self.result) or any(other.may_hide(sign) for other in new)
            if not self._was_blocked(sign)
        ]

    def _was_blocked(self, sign: Sign) -> bool:
        """A short pattern may span a case that did not run, and so claim what was never seen."""
        had = self.baseline.holes(self.result.clause, self.at)
        opened = {hole.example_class for hole in had - Hole.all_of(self.result)}
        return any(hole.gap >= Gap.BLOCKED for hole in had) or sign.example_class in opened

    @property
    def _has_traded(self) -> bool:
        return bool(self._gone) and len(self._seen) > len(self._kept)


def revealed(result: Result, finding: Finding, why: str, *, red: bool) -> Change:
    message = f"{finding.message} (not looked for before: {why})"
    return change_of(ChangeKind.REVEALED, result, message, finding.signature, red=red)


def change_of(
    kind: ChangeKind,
    result: Result,
    message: str,
    signature: str = "",
    *,
    before: Iterable[Sign] = (),
    reason: str = "",
    red: bool = True,
) -> Change:
    return Change(
        kind=kind,
        clause=result.clause,
        case=result.case,
        signature=signature,
        before=tuple(map(str, before)),
        reason=reason,
        message=message,
        red=red,
    )


def _symptoms(signs: Iterable[Sign]) -> str:
    return " and ".join(sorted({f'"{sentence(sign.symptom)}"' for sign in signs}))
