"""Prints every ratio of docs/performance.md from one run.

A framework is measured in the environment that tox built for it, or else in this one. One that is
in neither is reported as not run. The exit status is 0 whatever the figures: a clock is no test.
"""

import argparse
import tempfile
from pathlib import Path

import gates
import harness
import varref_costs
from measuring import Bench, NotRun, hardware

PARTS = {
    "example": harness.cost_of_an_example,
    "findings": harness.known_findings,
    "imports": harness.light_commands,
    "growth": harness.ten_times_the_examples,
    "gates": gates.against_the_release,
    "start": gates.against_the_import,
    "caches": gates.warm_caches,
    "workers": gates.worker_counts,
    "operation": varref_costs.small_operation,
    "copies": varref_costs.large_copies,
    "lazy": varref_costs.lazy_allocation,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--envs", type=Path, default=Path(__file__).parents[1] / ".tox")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the best of these")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    print(hardware(), end="\n\n")
    print("| Measure | Figure | Aim | From |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.envs.absolute(), options.rounds, Path(folder))
        for name in options.parts or PARTS:
            try:
                for row in PARTS[name](bench):
                    print(row, flush=True)
            except NotRun as reason:
                print(reason.row(name), flush=True)


if __name__ == "__main__":
    main()
