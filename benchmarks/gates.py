"""The gate on real frameworks, with the bundled baselines."""

import os
import shutil
import subprocess
import sys

from measuring import HERE, NotRun, Row, varspec

from varspec.clauses import select
from varspec.results import Profile
from varspec.runner.plan import default_workers

RELEASED = "7d9a538"
_ADAPTERS = {"torch": "torch", "flax": "flax", "keras-jax": "keras", "tinygrad": "tinygrad"}


def _gate(bench, env, *flags, root=HERE.parent):
    adapter = _ADAPTERS[env]
    baseline = root / "adapters" / "baselines" / f"{adapter}.toml"
    return varspec(
        "run", adapter, "--baseline", baseline, *flags, python=bench.python(env, adapter)
    )


def _release(bench):
    """The source of release 0.1.0, with that release installed in its folder `site`."""
    root, archive = bench.folder / "released", bench.folder / "released.tar"
    if not root.exists():
        export = ["git", "-C", HERE.parent, "archive", "-o", archive, RELEASED]
        if subprocess.run(export, capture_output=True).returncode:
            raise NotRun(f"this checkout lacks commit {RELEASED}")
        root.mkdir()
        bench.once(["tar", "xf", archive, "-C", root])
        bench.once([sys.executable, "-m", "pip", "install", "--no-deps", "-t", root / "site", root])
    return root


def against_the_release(bench):
    root = _release(bench)
    for env in ("torch", "flax", "keras-jax"):
        measure = f"The gate on {env}, to that of release 0.1.0"
        try:
            released = ["env", f"PYTHONPATH={root / 'site'}", *_gate(bench, env, root=root)]
        except NotRun as reason:
            yield reason.row(measure)
            continue
        old, new = bench.best([*released, "--json=old.json"], _gate(bench, env, "--json=new.json"))
        had, has = (len(bench.results(name)) for name in ("old.json", "new.json"))
        detail = f"{has:,} cases in {new.wall:.1f} s, against {had:,} in {old.wall:.1f} s"
        yield Row(measure, new.wall / old.wall, 2, detail)
        if env == "torch":
            yield _memory(bench, new)


def _memory(bench, gate):
    # What PyTorch loads for its first optimizer and its first compiled call is the framework's too.
    code = (
        "import torch; torch.optim.SGD([w := torch.ones(1)]);"
        "torch.compile(lambda a: a + 1, backend='aot_eager_default_partitioner')(w)"
    )
    alone = bench.once([bench.python("torch", "torch"), "-c", code]).megabytes
    detail = f"{gate.megabytes:.0f} MB, against {alone:.0f} MB after one compiled call"
    return Row("Memory of a worker beside PyTorch", gate.megabytes - alone, 200, detail, "MB")


def against_the_import(bench):
    python = bench.python("torch", "torch")
    baseline = _release(bench) / "adapters" / "baselines" / "torch.toml"
    first = varspec("run", HERE / "subjects" / "first_version.py", python=python)
    breached = varspec("run", "torch", "--clause=lazy.survives", python=python)
    bench.once([*breached, "--json=red.json"], allowed=(1,))
    imported, gate, rerun = bench.best(
        [python, "-c", "import torch"],
        [*first, "--baseline", baseline],
        varspec("run", "torch", "--rerun=red.json", python=python),
        allowed=(0, 1),
    )
    if "PASSED" not in gate.out:
        sys.exit(gate.out)
    for measure, cost, limit in [
        ("PyTorch's gate on the cases of specification 1.0", gate, 5),
        ("`--rerun` of a red clause on PyTorch", rerun, None),
    ]:
        detail = f"{cost.wall:.1f} s against {imported.wall:.2f} s"
        yield Row(f"{measure}, to `import torch`", cost.wall / imported.wall, limit, detail)


def warm_caches(bench):
    cache = bench.folder / "kernels"
    for env in ("flax", "tinygrad"):
        measure = f"A second gate on {env} with `--cache-dir`, to the first"
        try:
            gate = _gate(bench, env, "--cache-dir", cache)
        except NotRun as reason:
            yield reason.row(measure)
            continue
        pairs = []
        for _ in range(bench.rounds):
            shutil.rmtree(cache, ignore_errors=True)
            pairs.append((bench.once(gate).wall, bench.once(gate).wall))
        cold, warm = map(min, zip(*pairs, strict=True))
        yield Row(measure, warm / cold, 0.6, f"{warm:.1f} s against {cold:.1f} s")


def worker_counts(bench):
    """`-n 0` is left out: it survives no crash, so it is never the default."""
    counts = range(1, min(os.cpu_count(), 8) + 2)
    for patterns in ([], ["sequence"], ["write.stores"], ["write.own-value"]):
        flags = [f"--clause={pattern}" for pattern in patterns]
        costs = bench.best(*(_gate(bench, "torch", f"-n{n}", *flags) for n in counts))
        walls = {n: cost.wall for n, cost in zip(counts, costs, strict=True)}
        default = default_workers(select(patterns), Profile.GATE)
        times = ", ".join(f"{wall:.1f} s with {n}" for n, wall in walls.items())
        measure = f"Default workers to the fastest, on {''.join(patterns) or 'every clause'}"
        yield Row(measure, walls[default] / min(walls.values()), 1.1, f"{times}; default {default}")
