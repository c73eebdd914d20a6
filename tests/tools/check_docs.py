"""Runs what the docs show.

`commands` runs each `varspec` and `pytest` command of their shell blocks, on one chapter of the
specification to save time; it needs PyTorch. `tutorial PAGE` follows a page as a reader would.
`findings FILE...` runs the scripts of pages in docs/findings, each of which must
fail as the `text` block after it says.
"""

import faulthandler
import linecache
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from textwrap import indent

from check_reproducers import FILE, preload, run

ROOT = Path(__file__).resolve().parents[2]
# gate.md comes early, because it makes the baseline that other pages use.
PAGES = [ROOT / "docs" / "gate.md", ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# To save time, their runs take the clause that the page is about.
TUTORIALS = {
    "tutorial.md": lambda command: command.replace("--clause write", "--clause write.gradient*"),
    "pytorch-backends.md": lambda command: (
        command + " --clause move.cast-is-exact" * command.startswith("varspec run")
    ),
}
NARROW = {"varspec run": "--clause reinit", "pytest": "-q -k 'reinit or test_support'"}
# Prose may stand between the two blocks, but no heading and no other block.
SCRIPT_AND_FAILURE = re.compile(
    r"^```python\n(.*?)^```\n(?:(?:(?!#|```)[^\n]*\n)*```text\n(.*?)^```)?", re.M | re.S
)
DESTRUCTOR_ERROR = re.compile(r"^Exception ignored.*\nTraceback.*\n(?: .*\n)*.*\n", re.M)


def blocks(text, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.M | re.S)


def commands():
    for page in (page for page in dict.fromkeys(PAGES) if page.name not in TUTORIALS):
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


def check_tutorial(path):
    """It has its own varref to edit. A block of Python that names a file goes into that file."""
    page, count = Path(path), 0
    with tempfile.TemporaryDirectory() as folder:
        varref = shutil.copytree(ROOT / "reference", Path(folder, "reference"))
        os.environ["PYTHONPATH"] = os.pathsep.join(
            filter(None, [str(varref), os.getenv("PYTHONPATH")])
        )
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
            if found := language == "python" and re.match(r"# (\S+\.py)(, in the class)?\n", block):
                file = Path(folder, found[1])
                file.write_text(file.read_text() + indent(block, "    ") if found[2] else block)
            for line in block.splitlines() if language == "sh" else ():
                command, _, status = line.partition("  # exits ")
                require_status(page, TUTORIALS[page.name](command), folder, [int(status or 0)])
                count += 1
    assert count, "the tutorial shows no command"
    print(f"{count} commands of the tutorial work")


def check_findings(*pages):
    shown = [
        (page, script, stated.strip())
        for page in pages
        for script, stated in SCRIPT_AND_FAILURE.findall(Path(page).read_text())
        if suits_environment(script)
    ]
    assert shown, f"no script of {pages} suits this environment"
    sys.modules["varspec"] = None
    preload(script for _, script, _ in shown)
    faulthandler.enable()  # so that a script that dies says of what
    wrong = 0
    for page, script, stated in shown:
        failure = failure_of(script)
        if not is_stated(failure, stated):
            wrong += 1
            print(
                f"{page}:\n{script}stated: {stated or 'nothing'}\ngot:    {failure}\n", flush=True
            )
    print(f"{len(shown) - wrong} of {len(shown)} scripts fail as their page says")
    sys.exit(bool(wrong))


def suits_environment(script):
    """A script that sets KERAS_BACKEND, say, is left to the environment of that backend."""
    settings = re.findall(r'^os\.environ\["(\w+)"\] = "(.*)"$', script, re.M)
    return all(os.environ.get(name, value) == value for name, value in settings)


def failure_of(script):
    """The error that ends the script, as Python prints it, or the signal that kills it."""
    linecache.cache[FILE] = (0, None, script.splitlines(True), FILE)  # A compiler may read it.
    end, output = run(script)
    if end == "death":
        return (re.findall(r"Fatal Python error: (.*)", output) or [end])[-1]
    if end == "no end" or end.startswith("exit "):
        return f"no error ({end})"
    traceback = DESTRUCTOR_ERROR.sub("", output).rpartition(f'  File "{FILE}"')[2]
    return re.split(r"\n(?=\S)", traceback, maxsplit=1)[-1].strip()


def is_stated(failure, stated):
    """A start of the error or of its last line will do, if it says more than the error's type."""
    stated = " ".join(stated.split())
    forms = [" ".join(form.split()) for form in (failure, failure.rpartition("\n")[2])]
    is_telling = len(stated.split()) > 1
    return stated in forms or (is_telling and any(form.startswith(stated) for form in forms))


if __name__ == "__main__":
    checks = {"commands": check_commands, "tutorial": check_tutorial, "findings": check_findings}
    checks[sys.argv[1]](*sys.argv[2:])
