"""Walks the gate through a year of releases, and checks each "fixed" and "new" that it reports.

It exits 1 if a reproducer does not bear one out, or a step cannot be taken. See README.md.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import msgspec

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "corpus"))

from claims import claims
from pages import slimmed
from releases import ROOT, Release, UnavailableError, add_options
from walks import HERE, WALKS

from varspec import gate
from varspec.report import overview
from varspec.report.outputs import write_output
from varspec.report.reading import read_report
from varspec.report.text import count

SUITE = ("conformance", "varspec/protocol", "varspec/repro", "varspec/testing")
"""With the adapter and the clauses, the sources on which a run's results depend."""


class WalkError(Exception):
    """A step cannot be taken."""


class Stop:
    """One release. Its run and the endings of reproducers on it are saved for the next walk."""

    def __init__(self, walk, version, args):
        self.walk, self.version, self.args = walk, version, args
        self.name = f"{walk.package} {version}"
        self.folder = args.work.resolve() / walk.package / version
        self.run = self.folder / "run.json"
        self.baseline = self.folder / "baseline.toml"
        self.folder.mkdir(parents=True, exist_ok=True)
        pins = [f"{walk.package}=={version}"]
        self.release = Release(walk.environment, pins, args.envs, args.releases)
        self.report = self._saved_or_judged()

    def _saved_or_judged(self):
        stamp, digest = self.folder / "run.digest", self._digest()
        is_saved = stamp.exists() and self.run.exists()
        if is_saved and (self.args.reuse or stamp.read_text() == digest):
            report = read_report(self.run)
            if report.run.clauses == tuple(self.args.clause):
                return report
        stamp.unlink(missing_ok=True)
        report = self._judged()
        stamp.write_text(digest)
        return report

    def _digest(self):
        folders = [ROOT / name for name in (*SUITE, f"adapters/{self.walk.package}")]
        files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
        files += sorted(ROOT.glob("spec/[0-9]*.md"))
        files += [self.walk.subclasses] if self.walk.releases[self.version] else []
        sources = [self.walk.releases[self.version].encode(), *(f.read_bytes() for f in files)]
        return hashlib.sha256(b"\0".join(sources)).hexdigest()

    def _judged(self):
        print(f"{self.name}: running the suite", flush=True)
        options = [word for pattern in self.args.clause for word in ("--clause", pattern)]
        options += ["-n", self.args.workers] if self.args.workers else []
        command = ["-m", "varspec", "run", self.walk.adapter(self.version), "--json", self.run]
        done = self.release.python(*command, *options, folder=self.folder)
        if not self.run.exists():
            raise WalkError(f"the suite does not run on {self.name}: {done.stderr[-1000:]}")
        report = read_report(self.run)
        if not report.complete:
            errors = "".join(f"\n{reason}" for reason in overview.errors(report))
            raise WalkError(f"{self.name} is incomplete: {report.incomplete_reason}{errors}")
        if report.adapter.framework_version != self.version:
            raise WalkError(f"the run of {self.name} judged {report.adapter.title}")
        return report

    def changes_from(self, baseline):
        """What `varspec run --baseline` would report: a result is the same under any baseline."""
        loaded = gate.load_baseline(baseline)
        return gate.judge(self.report, loaded, allow_fixed=False, accept="").gate.changes

    def accept(self, before):
        """Brings the baseline of the release before up to date, as a maintainer would."""
        self.baseline.unlink(missing_ok=True)
        if before:
            shutil.copy(before.baseline, self.baseline)
        varspec("accept", self.run, "--baseline", self.baseline)
        if red := [change for change in self.changes_from(self.baseline) if change.red]:
            raise WalkError(f"{self.name} is still red after it was accepted: {red[0]}")

    def for_the_page(self):
        path = self.folder / "slim.json"
        write_output("json", slimmed(self.report), path)
        return path

    def endings(self, claimed):
        """By the key of each claim, how its reproducer ends on this release."""
        saved = self.folder / "endings.json"
        endings = json.loads(saved.read_bytes()) if saved.exists() else {}
        if due := {c.key: (c.result.verdict, c.finding) for c in claimed if c.key not in endings}:
            with tempfile.TemporaryDirectory() as folder:
                source, target = Path(folder, "findings.json"), Path(folder, "endings.json")
                source.write_bytes(msgspec.json.encode(due))
                script = [HERE / "endings.py", source, target, *self.walk.modules]
                done = self.release.python(*script, folder=folder)
                if done.returncode:
                    raise WalkError(f"no reproducer runs on {self.name}: {done.stderr[-1000:]}")
                endings |= json.loads(target.read_bytes())
            saved.write_text(json.dumps(endings), "utf-8")
        return endings


def varspec(*arguments, may_exit=(0,)):
    command = [sys.executable, "-m", "varspec", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in may_exit:
        raise WalkError(f"varspec {arguments[0]} exits {done.returncode}: {done.stderr}")


def step(old, new):
    """Gates a release, and counts what was said and how much of it is false."""
    changes = new.changes_from(old.baseline)
    # `varspec diff` knows more of the old run than a baseline does, and so may claim otherwise.
    claimed = claims(old.report, new.report, [*changes, *gate.compare(old.report, new.report)])
    on_old, on_new = old.endings(claimed), new.endings(claimed)
    counts = Counter(claim.word for claim in claimed)
    counts.update(steps=1, red=any(change.red for change in changes))
    for claim in claimed:
        if objection := claim.objection(on_old[claim.key], on_new[claim.key]):
            counts["false"] += 1
            print(f"  FALSE: {claim}\n    {objection}")
    varspec("diff", old.run, new.run, "--markdown", new.folder / "notes.md", may_exit=(0, 1))
    colour = "red" if counts["red"] else "green"
    print(f"{new.name}: {colour} against {old.version}; {said(counts)}", flush=True)
    return counts


def take(walk, args):
    """A release that cannot be judged costs its two steps, so that one walk shows all trouble."""
    counts, old, runs = Counter(), None, []
    for version in (v for v in walk.releases if v in args.only or not args.only):
        try:
            new = Stop(walk, version, args)
            counts.update(step(old, new) if old else {})
            new.accept(old)
        except (WalkError, UnavailableError) as error:
            print(f"FAILED: {error}", flush=True)
            counts["failed"] += 1
            old = None
        else:
            runs.append(new.for_the_page())
            old = new
    if not (args.only or args.clause or counts["failed"]):
        args.pages.mkdir(parents=True, exist_ok=True)
        varspec("report", *runs, "--html", args.pages / f"{walk.package}.html")
    return counts


def said(counts):
    return f"{counts['fixed']} fixed and {counts['new']} new, of which {counts['false']} false"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(WALKS)}; by default all")
    add_options(parser)
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "walk", help="saved runs")
    parser.add_argument("--pages", type=Path, default=ROOT / "docs" / "history")
    parser.add_argument("--only", nargs="+", default=[], metavar="VERSION", help="these releases")
    parser.add_argument("--clause", action="append", default=[], help="as for `varspec run`")
    parser.add_argument("-n", "--workers", help="as for `varspec run`")
    parser.add_argument("--reuse", action="store_true", help="keep runs of an older suite")
    args = parser.parse_args()
    if unknown := set(args.names) - set(WALKS):
        parser.error(f"there is no walk of {', '.join(sorted(unknown))}")
    args.walks = [WALKS[name] for name in args.names or WALKS]
    if unknown := set(args.only).difference(*(walk.releases for walk in args.walks)):
        parser.error(f"no walk visits {', '.join(sorted(unknown))}")
    return args


def main():
    args = parse_arguments()
    totals = {walk.package: take(walk, args) for walk in args.walks}
    print()
    for name, counts in totals.items():
        failed = f"; {count(counts['failed'], 'release')} FAILED" * bool(counts["failed"])
        print(
            f"{name}: {count(counts['steps'], 'step')}, {counts['red']} red; {said(counts)}{failed}"
        )
    sys.exit(any(c["false"] or c["failed"] or not c["steps"] for c in totals.values()))


if __name__ == "__main__":
    main()
