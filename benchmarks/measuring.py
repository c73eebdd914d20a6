"""Runs commands, and takes their wall time, CPU time and peak memory. POSIX only."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent.absolute()
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass
class Row:
    measure: str
    figure: float
    limit: float | None
    detail: str
    unit: str = "x"

    def __str__(self):
        figure = f"{self.figure:.2f}x" if self.unit == "x" else f"{self.figure:,.0f} {self.unit}"
        limit = "" if self.limit is None else f"{self.limit:g}{'x' * (self.unit == 'x')}"
        missed = " (missed)" if self.limit is not None and self.figure > self.limit else ""
        return f"| {self.measure} | {figure}{missed} | {limit} | {self.detail} |"


class NotRun(Exception):
    def row(self, measure):
        return f"| {measure} | not run | | {self} |"


@dataclass
class Cost:
    wall: float
    cpu: float
    """Of the command and all that it started."""
    megabytes: float
    """The peak of the largest of those processes."""
    out: str


@dataclass
class Bench:
    envs: Path
    rounds: int
    folder: Path

    def python(self, env, module):
        """An interpreter that has the module."""
        probe = f"import importlib.util as u, varspec; assert u.find_spec({module!r})"
        for python in (self.envs / env / "bin" / "python", Path(sys.executable)):
            command = [python, "-c", probe]
            if python.exists() and not subprocess.run(command, capture_output=True).returncode:
                return python
        raise NotRun(f"{module} is not installed: run `tox -e {env}` first")

    def once(self, command, allowed=(0,)):
        start = time.perf_counter()
        with open(self.folder / "out", "w+") as out:
            # A fresh cache, as in CI: tinygrad would keep its compiled kernels from run to run.
            cache = tempfile.mkdtemp(dir=self.folder)
            environment = os.environ | {"KERAS_BACKEND": "jax", "XDG_CACHE_HOME": cache}
            process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=out, stderr=out
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            text = out.read()
        if process.returncode not in allowed:
            sys.exit(f"{' '.join(map(str, command))} exited {process.returncode}:\n{text}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT / 1e6, text)

    def rounds_of(self, *commands, allowed=(0,)):
        """Each command's costs. They take turns, so that a slow minute slows all alike."""
        rounds = [[self.once(each, allowed) for each in commands] for _ in range(self.rounds)]
        return list(zip(*rounds, strict=True))

    def best(self, *commands, by="wall", allowed=(0,)):
        costs = self.rounds_of(*commands, allowed=allowed)
        return [min(each, key=lambda cost: getattr(cost, by)) for each in costs]

    def results(self, name):
        return json.loads((self.folder / name).read_text())["results"]


def varspec(*arguments, python=sys.executable):
    return [python, "-m", "varspec", *arguments]


def count_examples(results):
    """Every clause of chapter 11 judges the same sequences. Each counts once."""
    sequences, others = {}, 0
    for result in results:
        if result["clause"].startswith("sequence."):
            sequences[result["case"]] = max(sequences.get(result["case"], 0), result["examples"])
        else:
            others += result["examples"]
    return others + sum(sequences.values())


def hardware():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores of {processor}; Python {platform.python_version()}"
