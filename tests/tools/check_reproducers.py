"""Runs every distinct reproducer of a report, and fails unless each shows its finding.

    python tests/tools/check_reproducers.py REPORT.json

Run it in the framework's environment. varspec cannot be imported here. The framework is imported
once and each script runs in a fork, so this needs POSIX.
"""

import argparse
import ast
import json
import math
import os
import re
import signal
import statistics
import sys
import tempfile
import traceback
from collections import defaultdict
from pathlib import Path
from types import ModuleType

FILE = "reproducer.py"
IMPORTS = ("import ", "from ")
LIMIT_SECONDS = 120
RAISES = re.compile(r"(?:: \S+(?: the mode)? raises|: accidental) (\w+) \[[^][]*\]$")


def findings_by_script(report):
    """For each distinct script, where it came from and how it has to end."""
    found = {}
    for result in report["results"]:
        for finding in result.get("findings", ()):
            label = f"{result['clause']} [{result['case']}]: {finding['signature']}"
            code = re.sub(r"\A#.*\n", "", finding.get("reproducer", ""))
            found.setdefault((code, expected_end(result, finding)), label)
    return found


def expected_end(result, finding):
    if result["verdict"] in ("crash", "timeout") and "faulthandler" in finding["reproducer"]:
        return "death"
    if " is refused [" in finding["signature"]:
        return gist(finding["observed"])
    raised = RAISES.search(finding["signature"])
    if not raised or raised[1] == "SystemExit":
        return "AssertionError"
    return gist(finding.get("observed") or raised[1])


def gist(description):
    """The start of `TYPE: MESSAGE`, without the numbers that differ between processes."""
    own = description.partition(" (caused by ")[0]
    return re.sub(r"0x[0-9a-f]+|\d+", "N", " ".join(own.split()))[:60].removesuffix(":")


def preload(scripts):
    """Run the imports that every script starts with, up to any other statement.

    What follows may be set-up that has to come first, or that can be done only once.
    """
    heads = []
    for code in scripts:
        lines = code.splitlines()
        count = next((n for n, line in enumerate(lines) if not line.startswith(IMPORTS)), None)
        heads.append(lines[:count])
    lines = {line for head in heads for line in head}
    # An optimizer or a compiler imports this on first use, which takes a second in each fork.
    lines |= {"import torch._dynamo"} if "import torch" in lines else set()
    for line in sorted(lines):
        try:
            exec(line, {})
        except Exception:  # the scripts that need it will report it
            continue


def run(code):
    """How the script ended, and its output."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as verdict:
        child = os.fork()
        if child == 0:
            try:
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
                signal.alarm(LIMIT_SECONDS)
                os.write(verdict.fileno(), execute(code).encode())
                sys.stderr.flush()
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        verdict.seek(0)
        deaths = {0: "exit 0", -signal.SIGALRM: "no end"}
        end = verdict.read().decode() or deaths.get(status, "death")
        return end, output.read().decode(errors="replace")


def execute(code):
    main = sys.modules["__main__"] = ModuleType("__main__")  # where pickle looks for its classes
    try:
        exec(compile(code, FILE, "exec"), vars(main))
    except SystemExit as leaving:
        return f"exit {leaving.code or 0}"
    except BaseException as error:
        traceback.print_exc()
        line = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == FILE]
        if line and line[0].lineno < last_step(ast.parse(code)).lineno:
            return f"{type(error).__name__} before the last step"
        return gist(f"{type(error).__name__}: {error}")
    return "exit 0"


def last_step(tree):
    """The last assertion, or else the first line, as a failing call may take several."""
    checks = [n for n in ast.walk(tree) if isinstance(n, ast.Assert) or raises_assertion(n)]
    end = max(getattr(node, "end_lineno", 0) for node in ast.walk(tree))
    return next((check for check in checks if check.end_lineno == end), tree.body[0])


def raises_assertion(node):
    return isinstance(node, ast.Raise) and ast.unparse(node).startswith("raise AssertionError(")


def median_lines(report):
    """By version, since a script about a tree of modules is longer than one about a variable."""
    lengths = defaultdict(list)
    for finding in (f for result in report["results"] for f in result.get("findings", ())):
        lengths[finding.get("since", "1.0")].append(len(finding.get("reproducer", "").splitlines()))
    return {version: statistics.median(lengths[version]) for version in sorted(lengths)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("report", type=Path)
    parser.add_argument(
        "--max-median",
        type=float,
        nargs="+",
        default=[math.inf],
        help="fail if the median has more lines; one limit, or one for each version from 1.0",
    )
    options = parser.parse_args()
    report = json.loads(options.report.read_text(encoding="utf-8"))
    scripts = findings_by_script(report)
    if not scripts:
        print("the report has no finding, so nothing was checked")
        return 1
    sys.modules["varspec"] = None
    preload(code for code, _ in scripts)
    wrong = 0
    for (code, expected), label in scripts.items():
        end, output = run(code)
        if not (end == expected or end.startswith(f"{expected}:")):
            wrong += 1
            print(f"{label}\nexpected {expected}, got {end}\n{code}{output}", flush=True)
    print(f"{len(scripts) - wrong} of {len(scripts)} distinct reproducers show their finding")
    for version, median in median_lines(report).items():
        limit = options.max_median[: int(version.partition(".")[2]) + 1][-1]
        print(f"the median of specification {version} has {median:g} lines")
        wrong += median > limit
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
