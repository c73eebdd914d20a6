"""Measures how much of a framework's own variable code a whole run of the `gate` profile executes.

    python tests/tools/framework_coverage.py {torch,keras,flax} [--clause GLOB]

Only statements inside functions count, since an import executes the rest. Prints each share with
the lines that were missed, and exits 1 if a share is under its target.
"""

import argparse
import ast
import importlib.util
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import coverage

from varspec.protocol.loading import load_backend
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws


class Target(NamedTuple):
    file: str
    """Within the framework's package."""
    percent: int
    only_class: str = ""


TARGETS = {
    "torch": [Target("nn/parameter.py", 90), Target("nn/utils/parametrize.py", 70)],
    "keras": [Target("src/backend/common/variables.py", 90)],
    "flax": [Target("nnx/variablelib.py", 85, only_class="Variable")],
}


def run_suite(framework, globs):
    backend, executor = load_backend(framework), Executor()
    for clause, law in all_laws().items():
        if any(fnmatchcase(clause, glob) for glob in globs):
            for job in jobs(law, backend):
                executor.run(job)


def lines_in_functions(path, only_class):
    scope = ast.parse(path.read_text(encoding="utf-8"))
    if only_class:
        (scope,) = (node for node in scope.body if getattr(node, "name", "") == only_class)
    functions = [node for node in ast.walk(scope) if isinstance(node, ast.FunctionDef)]
    return {line for f in functions for line in range(f.body[0].lineno, f.end_lineno + 1)}


def report(measured, path, target):
    """Prints the share and the missed lines. Says whether the target is met."""
    _, statements, _, missing, _ = measured.analysis2(str(path))
    counted = lines_in_functions(path, target.only_class) & set(statements)
    missed = sorted(counted & set(missing))
    executed = len(counted) - len(missed)
    share = 100 * executed / len(counted)
    name = " ".join(filter(None, (target.file, target.only_class)))
    print(f"{name}: {executed} of {len(counted)}, {share:.1f}% (target {target.percent}%)")
    source = path.read_text(encoding="utf-8").split("\n")
    for line in missed:
        print(f"  {line:5} {source[line - 1].strip()}")
    return share >= target.percent


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("framework", choices=TARGETS)
    parser.add_argument("--clause", action="append", help="run only these, to see what they reach")
    arguments = parser.parse_args()
    package = Path(importlib.util.find_spec(arguments.framework).origin).parent
    paths = {target: package / target.file for target in TARGETS[arguments.framework]}
    measured = coverage.Coverage(
        data_file=None, config_file=False, include=list(map(str, paths.values()))
    )
    with measured.collect():
        run_suite(arguments.framework, arguments.clause or ["*"])
    met = [report(measured, path, target) for target, path in paths.items()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
