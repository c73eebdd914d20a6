"""Runs the fixed examples of a case, one version of the suite after another.

What an old baseline holds is so found exactly as it was then. A later version runs the examples
that it added, and the old ones again only if it changed what they do.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from varspec.protocol.routes import Route
from varspec.testing.cases import Case
from varspec.testing.findings import make_finding, signature_of
from varspec.testing.law import Example, Law
from varspec.testing.recorder import Recorder
from varspec.testing.substitutes import SINCE, Substitutes
from varspec.testing.tally import Tally
from varspec.versions import is_newer

RunExample = Callable[[Law, Case, Example | None, Tally], Recorder | None]


class Replay:
    def __init__(self, law: Law, run_example: RunExample, *, substitutes: bool) -> None:
        self._law, self._run_example = law, run_example
        self._does_substitute = substitutes
        self._tally = Tally()
        self._called: dict[Example | None, frozenset[Route]] = {}
        """The examples that have run, with the routes that each called if it counted."""
        self._substitutes: set[tuple[Example | None, Route | None]] = set()

    def run(self, case: Case, versions: Sequence[str]) -> Tally:
        law, tally = self._law, self._tally
        if law.shaped:
            tally.classes.update(law.shaped.ruled_out(case))
        due, changed = {SINCE, *case.backend.route_versions}, set()
        while True:
            fixed = law.examples.fixed(case) if law.examples else [None]
            if not fixed:
                tally.unsupported[""] = "the adapter's shapes allow no example for this"
            newer = {x.since for x in fixed if x and is_newer(x.since, case.version)}
            self._run_version(case, [x for x in fixed if not (x and x.since in newer)])
            changed |= case.later
            due |= changed | newer
            version = next((v for v in versions if v in due and is_newer(v, case.version)), "")
            if not version:
                return tally
            tally.begin(version, afresh=version in changed or not fixed)
            if version in changed:
                self._called, self._substitutes = {}, set()
            case = case.at(version)

    def _run_version(self, case: Case, examples: list[Example | None]) -> None:
        for example in [x for x in examples if x not in self._called]:
            fw = self._run_example(self._law, case, example, self._tally)
            self._called[example] = frozenset(case.called if fw else ())
            if fw is not None:
                self._tally.choices.update(filter(None, [fw.choice]))
                self._add(fw, example)
        if self._does_substitute and not is_newer(SINCE, case.version):
            # A raw route is left to the axes of a clause that has another level for it.
            others = Substitutes(case, with_raw=self._law.clause.raw_level is None)
            for example in examples:
                # Of the hundreds of programs, those of one step.
                if not (example and self._law.is_enumerated and example.size > 1):
                    self._substitute(case, example, others)

    def _substitute(self, case: Case, example: Example | None, others: Substitutes) -> None:
        """Run an example with each other route. The choice stays that of the case's own routes."""
        for other in others.of(self._called[example]):
            if (example, other.substitute) not in self._substitutes:
                self._substitutes.add((example, other.substitute))
                if fw := self._run_example(self._law, other, example, self._tally):
                    self._add(fw, example)
                case.later |= other.later

    def _add(self, fw: Recorder, example: Example | None) -> None:
        findings = self._tally.findings
        for failure in fw.failures:
            if (signature := signature_of(failure, fw.case, example)) not in findings:
                findings[signature] = make_finding(self._law, fw, failure, example)
