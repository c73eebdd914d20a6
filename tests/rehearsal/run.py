"""Rehearses the gate: each regression has to turn it red, and each harmless change leave it green.

Run it in the framework's environment. It exits 1 on a miss, a false alarm or a stale patch.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import patching

from varspec.report.reading import read_report

HERE = Path(__file__).resolve().parent
BASELINES = HERE.parents[1] / "adapters" / "baselines"
# Chainer's baseline has ChainerX's devices too, and a recorded device that is missing is refused.
DEVICES = {"chainer": ["--devices", "@numpy"]}


def gate(framework, baseline, arguments, environment=()):
    """The finished `varspec run`, and its report if it wrote one."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [sys.executable, "-m", "varspec", "run", framework, *arguments]
        command += DEVICES.get(framework, [])
        done = subprocess.run(
            [*command, "--baseline", baseline, "--json", report],
            env=os.environ | dict(environment),
            capture_output=True,
            text=True,
        )
        return done, read_report(report) if report.exists() else None


def options(patch):
    clauses = ["--clause", patch.clause] if patch.clause else []
    # A worker costs a second start of Python, so only a patch that may end its process gets one.
    workers = ["-n", "1", "--timeout", "10"] if patch.fatal else ["-n", "0"]
    return [*clauses, *workers, "--fail-fast"]


def patched(patches):
    """The source of each module after all of these patches."""
    sources = {}
    for patch in patches:
        source = sources.get(patch.module) or patching.source_of(patch.module)
        sources[patch.module] = patch.apply(source)
    return sources


def batches(patches):
    """Each regression alone. Harmless changes need the whole suite, so they share their runs."""
    together = []
    for patch in (patch for patch in patches if patch.harmless):
        if batch := next((batch for batch in together if fit([*batch, patch])), None):
            batch.append(patch)
        else:
            together.append([patch])
    return together + [[patch] for patch in patches if not patch.harmless]


def fit(patches):
    try:
        patched(patches)
    except patching.StalePatchError:
        return False
    return True


def rehearse(framework, baseline, batch, sources):
    """Whether the gate answered as it should, and what it said."""
    with tempfile.TemporaryDirectory() as folder:
        for module, source in sources.items():
            Path(folder, f"{module}.py").write_text(source, encoding="utf-8")
        search = filter(None, [str(HERE / "hook"), os.environ.get("PYTHONPATH")])
        environment = {"PYTHONPATH": os.pathsep.join(search), "REHEARSAL_FOLDER": folder}
        done, report = gate(framework, baseline, options(batch[0]), environment)
        if unused := [m for m in sources if not Path(folder, f"{m}.imported").exists()]:
            return False, f"{', '.join(unused)} was never imported"
    if report is None or done.returncode not in (0, 1):
        return False, f"exit {done.returncode}: {(done.stdout or done.stderr)[-1500:]}"
    change = next((change for change in report.gate.changes if change.red), None)
    said = f"red: {change.kind} in {change.clause} [{change.case}]" if change else "green"
    return done.returncode == int(not batch[0].harmless), said


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=sorted(path.stem for path in HERE.glob("*.toml")))
    parser.add_argument("names", nargs="*", help="the changes to rehearse; by default all")
    parser.add_argument("--baseline", type=Path, help="by default the bundled one")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs at a time")
    args = parser.parse_args()
    baseline = args.baseline or BASELINES / f"{args.framework}.toml"
    patches = patching.load(HERE / f"{args.framework}.toml")
    if unknown := set(args.names) - {patch.name for patch in patches}:
        parser.error(f"no change is named {', '.join(sorted(unknown))}")
    chosen = [p for p in patches if (p.name in args.names if args.names else not p.unseen)]
    runs = batches(chosen)
    sources = list(map(patched, runs))

    # Against a stale baseline every regression would be red.
    control, _ = gate(args.framework, baseline, ["-n", "0"])
    if control.returncode:
        sys.exit(f"{control.stdout}{control.stderr}\nThe gate is not green without a patch.")

    wrong = 0
    with ThreadPoolExecutor(args.jobs) as pool:
        outcomes = pool.map(partial(rehearse, args.framework, baseline), runs, sources)
        for batch, (right, said) in zip(runs, outcomes, strict=True):
            names = ", ".join(patch.name for patch in batch)
            print(f"{'ok' if right else 'WRONG':5} {names}: {said}", flush=True)
            wrong += not right
    for patch in patches if not args.names else ():
        if patch.unseen:
            print(f"unseen, not run: {patch.name}: {patch.unseen}")
    harmless = sum(patch.harmless for patch in chosen)
    print(f"{len(chosen) - harmless} regressions, {harmless} harmless changes, {wrong} wrong")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
