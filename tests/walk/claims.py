"""What a comparison of two releases claims, and whether the reproducers bear that out."""

import hashlib
import re
from dataclasses import dataclass

from varspec.report.diff import Diff
from varspec.report.notes.tracing import sightings_of
from varspec.results import ChangeKind, Finding, Result

WORDS = {ChangeKind.FIXED: "fixed", ChangeKind.NEW_FINDING: "new"}


@dataclass(frozen=True)
class Claim:
    """That one release has a finding, and the other is without it."""

    word: str
    result: Result
    finding: Finding

    def __str__(self):
        return f"{self.word} {self.result.clause} [{self.result.case}]: {self.finding.signature}"

    @property
    def key(self):
        """The same for scripts that differ only in the comment that names their case."""
        code = re.sub(r"\A(#.*\n)*", "", self.finding.reproducer)
        return hashlib.sha256(f"{self.finding.symptom}\n{code}".encode()).hexdigest()

    def objection(self, on_old, on_new):
        """Empty if the reproducer shows the finding on one release, and passes on the other."""
        wanted = ("shows", "exit 0") if self.word == "fixed" else ("exit 0", "shows")
        endings = zip(("old", "new"), (on_old, on_new), wanted, strict=True)
        return "; ".join(
            f"on the {age} release it gives {found!r}, and not {due!r}"
            for age, found, due in endings
            if found != due
        )


def claims(old, new, changes):
    """One for each finding that is said to be fixed or new."""
    diff = Diff(old, new, list(changes))
    found = {}
    for change in diff.changes:
        if change.kind in WORDS and change.signature:  # Without one, a case is no longer blocked.
            sightings = sightings_of(diff, change)
            if not sightings:
                raise LookupError(f"neither run has the finding of {change}")
            for result, finding in sightings:
                claim = Claim(WORDS[change.kind], result, finding)
                found[str(claim)] = claim
    return list(found.values())
