"""Runs what the docs show.

`commands` runs each `varspec` and `pytest` command of their shell blocks, on one chapter of the
specification to save time; it needs PyTorch. `tutorial` follows docs/pytorch-backends.md, and
needs torchao too. `findings HEADING` runs the scripts that
docs/findings.md shows for one framework, each of which must fail for the framework's sake.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import indent

from check_reproducers import preload, run

ROOT = Path(__file__).resolve().parents[2]
# gate.md comes early, because it makes the baseline that other pages use.
PAGES = [ROOT / "docs" / "gate.md", ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "pytorch-backends.md"
NARROW = {"varspec run": "--clause reinit", "pytest": "-q -k 'reinit or test_support'"}


def blocks(text, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.M | re.S)


def commands():
    for page in (page for page in dict.fromkeys(PAGES) if page != TUTORIAL):
        for block in blocks(page.read_text(), "sh"):
            for line in re.findall(r"^ *((?:varspec|pytest) [^$\n#]*?) *(?:#.*)?$", block, re.M):
                if not re.search("ssh=|socket=", line):  # a check reaches no other machine
                    yield page, line


def require_status(page, command, folder, allowed):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    if done.returncode not in allowed:
        sys.exit(f"{page.name}: `{command}` exits {done.returncode}\n{done.stdout}{done.stderr}")


def check_commands():
    count = 0
    with tempfile.TemporaryDirectory() as folder:
        for page, line in commands():
            narrow = next((more for start, more in NARROW.items() if line.startswith(start)), "")
            command = line if "--clause" in line else f"{line} {narrow}"
            judges_torch = line.startswith("varspec run torch") and "--baseline" not in line
            require_status(page, command, folder, (0, 1) if judges_torch else (0,))
            count += 1
    assert count, "the docs show no command"
    print(f"{count} commands of the docs work")


def check_tutorial():
    """Follows the page as a reader would. A block of Python that names a file goes into it."""
    count = 0
    with tempfile.TemporaryDirectory() as folder:
        for language, block in re.findall(
            r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text(), re.M | re.S
        ):
            if found := language == "python" and re.match(r"# (\S+\.py)(, in the class)?\n", block):
                file = Path(folder, found[1])
                file.write_text(file.read_text() + indent(block, "    ") if found[2] else block)
            for line in block.splitlines() if language == "sh" else ():
                command, _, status = line.partition("  # exits ")
                narrow = " --clause move.cast-is-exact" * command.startswith("varspec run")
                require_status(TUTORIAL, command + narrow, folder, [int(status or 0)])
                count += 1
    assert count, "the tutorial shows no command"
    print(f"{count} commands of the tutorial work")


def check_findings(heading):
    sections = re.split(r"^## ", (ROOT / "docs" / "findings.md").read_text(), flags=re.M)
    scripts = [
        s for each in sections if each.startswith(f"{heading} ") for s in blocks(each, "python")
    ]
    assert scripts, f"docs/findings.md has no scripts under {heading!r}"
    sys.modules["varspec"] = None
    preload(scripts)
    for script in scripts:
        end, output = run(script)
        if re.match(r"exit 0|no end|(Name|Syntax|Import|ModuleNotFound)Error", end):
            sys.exit(f"this script does not show its bug:\n{script}\n{output}")
    print(f"{len(scripts)} scripts for {heading} show their bugs")


if __name__ == "__main__":
    checks = {"commands": check_commands, "tutorial": check_tutorial, "findings": check_findings}
    checks[sys.argv[1]](*sys.argv[2:])
