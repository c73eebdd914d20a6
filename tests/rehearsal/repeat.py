"""Runs the gate many times, over worker counts, shards and hash seeds.

It exits 1 unless every run is green and gives the results of the first, but for timings
and for the values that a finding quotes.
"""

import argparse
import itertools
import sys
from pathlib import Path

from msgspec.structs import replace
from run import BASELINES, gate

WORKERS = (0, 1, 2, 3)
SHARDS = (1, 1, 2, 1, 3)  # Five, so that 20 runs pair each with every count of workers.


def comparable(result):
    # A framework's own order may follow the hash seed: Chainer loads its parameters from a set, so
    # which of them a refused load has already overwritten varies.
    findings = tuple(replace(finding, message="", observed="") for finding in result.findings)
    return replace(result, seconds=0, findings=findings)


def outcome(framework, baseline, workers, shards, seed):
    """The worst exit status of the shards, and all their results by case."""
    status, results = 0, {}
    for shard in range(1, shards + 1):
        arguments = ["-n", str(workers), *(["--shard", f"{shard}/{shards}"] if shards > 1 else [])]
        done, report = gate(framework, baseline, arguments, {"PYTHONHASHSEED": str(seed)})
        if report is None:
            sys.exit(done.stdout + done.stderr)
        status = status or done.returncode
        results |= {f"{r.clause} [{r.case}]": comparable(r) for r in report.results}
    return status, results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--baseline", type=Path, help="by default the bundled one")
    args = parser.parse_args()
    baseline = args.baseline or BASELINES / f"{args.framework}.toml"
    settings = zip(itertools.cycle(WORKERS), itertools.cycle(SHARDS), range(1, args.runs + 1))
    first, wrong = None, 0
    for workers, shards, seed in settings:
        status, results = outcome(args.framework, baseline, workers, shards, seed)
        first = first or results
        differing = sorted(case for case in first | results if first.get(case) != results.get(case))
        print(
            f"{workers=} {shards=} {seed=}: exit {status}, "
            f"{len(results)} cases, {len(differing)} differ",
            flush=True,
        )
        for case in differing[:3]:
            print(f"  {case}\n    first: {first.get(case)}\n    now:   {results.get(case)}")
        wrong += bool(status or differing)
    print(f"{args.runs} runs, {wrong} red or different")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
