"""Runs what the docs show.

`commands` runs each `varspec` and `pytest` command of their shell blocks, on one chapter of the
specification to save time; it needs PyTorch. `findings HEADING` runs the scripts that
docs/findings.md shows for one framework, each of which must fail for the framework's sake.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# gate.md comes early, because it makes the baseline that other pages use.
PAGES = [ROOT / "docs" / "gate.md", ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NARROW = {"varspec run": "--clause reinit", "pytest": "-q -k 'reinit or test_support'"}


def blocks(text, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.M | re.S)


def commands():
    for page in dict.fromkeys(PAGES):
        for block in blocks(page.read_text(), "sh"):
            for line in re.findall(r"^ *((?:varspec|pytest) [^$\n#]*?) *(?:#.*)?$", block, re.M):
                if not re.search("ssh=|socket=", line):  # a check reaches no other machine
                    yield page, line


def check_commands():
    count = 0
    with tempfile.TemporaryDirectory() as folder:
        for page, line in commands():
            narrow = next((more for start, more in NARROW.items() if line.startswith(start)), "")
            command = line if "--clause" in line else f"{line} {narrow}"
            done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
            judges_torch = line.startswith("varspec run torch") and "--baseline" not in line
            if done.returncode not in ((0, 1) if judges_torch else (0,)):
                sys.exit(
                    f"{page.name}: `{line}` exits {done.returncode}\n{done.stdout}{done.stderr}"
                )
            count += 1
    assert count, "the docs show no command"
    print(f"{count} commands of the docs work")


def check_findings(heading):
    sections = re.split(r"^## ", (ROOT / "docs" / "findings.md").read_text(), flags=re.M)
    scripts = [
        s for each in sections if each.startswith(f"{heading} ") for s in blocks(each, "python")
    ]
    assert scripts, f"docs/findings.md has no scripts under {heading!r}"
    commands = ([sys.executable, "-I", "-c", script] for script in scripts)
    with ThreadPoolExecutor(2) as pool:
        ended = list(pool.map(partial(subprocess.run, capture_output=True, text=True), commands))
    for script, done in zip(scripts, ended, strict=True):
        if not done.returncode or re.search(
            r"^(Name|Syntax|Import|ModuleNotFound)Error", done.stderr, re.M
        ):
            sys.exit(f"this script does not show its bug:\n{script}\n{done.stderr}")
    print(f"{len(scripts)} scripts for {heading} show their bugs")


if __name__ == "__main__":
    {"commands": check_commands, "findings": check_findings}[sys.argv[1]](*sys.argv[2:])
