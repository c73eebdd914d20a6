"""Checks that the bugs of the corpus are real, and that the suite finds those that it claims to.

Each bug runs in the environment that `tox -m matrix` made for its framework. It exits 1 if a claim
does not hold, or an environment is missing.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import releases
from entries import HERE, bugs

from varspec.report.reading import read_report


class ClaimError(Exception):
    """An entry says something that is not so."""


class Release(releases.Release):
    def expect(self, what, code, *, fails):
        """Raises unless the script ends so. Returns what it wrote to stderr."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "script.py").write_text(code, "utf-8")
            done = self.python("script.py", folder=folder)
        if bool(done.returncode) != fails:
            raise ClaimError(f"{what} exits {done.returncode} on {self.name} {done.stderr[-300:]}")
        return done.stderr

    def finding(self, bug):
        adapter = HERE / "adapters" / bug.adapter if bug.adapter else bug.framework.split("-")[0]
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            options = ["--clause", bug.found.clause, "-n", "1", "--json", report]
            done = self.python("-m", "varspec", "run", adapter, *options, folder=folder)
            if not report.exists():
                raise ClaimError(f"the suite does not run on {self.name}: {done.stderr[-300:]}")
            results = read_report(report).results
        findings = (f for r in results if r.case == bug.found.case for f in r.findings)
        return next((f for f in findings if f.signature == bug.found.signature), None)


def check(bug, envs, store):
    buggy = Release(bug.framework, bug.buggy, envs, store)
    fixed = None if bug.fixed is None else Release(bug.framework, bug.fixed, envs, store)
    script = bug.script.read_text("utf-8")
    if "\nAssertionError" not in buggy.expect("its script", script, fails=True):
        raise ClaimError(f"its script breaks before its assertion on {buggy.name}")
    if fixed:
        fixed.expect("its script", script, fails=False)
    if bug.found is None:
        return
    if (finding := buggy.finding(bug)) is None:
        raise ClaimError(f"the suite does not give its finding on {buggy.name}")
    stderr = buggy.expect("the reproducer", finding.reproducer, fails=True)
    raised = re.findall(r"^(\w+): ", finding.observed)
    if not any(name in stderr for name in ["AssertionError", *raised]):
        raise ClaimError(f"the reproducer fails in another way on {buggy.name}: {stderr[-300:]}")
    if fixed:
        fixed.expect("the reproducer", finding.reproducer, fails=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the bugs to check; by default all")
    releases.add_options(parser)
    args = parser.parse_args()
    chosen = [bug for bug in bugs() if bug.name in args.names or not args.names]
    if unknown := set(args.names) - {bug.name for bug in chosen}:
        parser.error(f"no bug is named {', '.join(sorted(unknown))}")

    found = wrong = 0
    for bug in chosen:
        try:
            check(bug, args.envs, args.releases)
            said = f"found by {bug.found.clause}" if bug.found else f"missed: {bug.missed}"
            found += bug.found is not None
        except (ClaimError, releases.UnavailableError) as error:
            said = f"WRONG: {error}"
            wrong += 1
        print(f"{bug.name}: {said}", flush=True)
    print(f"{found} of {len(chosen)} bugs found, {wrong} wrong")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
