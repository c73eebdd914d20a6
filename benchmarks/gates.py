"""The gate on real frameworks, with the bundled baselines."""

import os

from measuring import HERE, NotRun, Row, varspec

from varspec.clauses import select
from varspec.results import Profile
from varspec.runner.plan import default_workers

_COMPILING = {"flax": "flax", "keras-jax": "keras", "tinygrad": "tinygrad"}


def _gate(bench, env, adapter, *flags):
    baseline = HERE.parent / "adapters" / "baselines" / f"{adapter}.toml"
    return varspec(
        "run", adapter, "--baseline", baseline, *flags, python=bench.python(env, adapter)
    )


def against_pytorch(bench):
    python, others = bench.python("torch", "torch"), {}
    for env, adapter in _COMPILING.items():
        try:
            others[env] = _gate(bench, env, adapter)
        except NotRun as reason:
            yield reason.row(f"The gate on {env}")
    imported, torch, *costs = bench.best(
        [python, "-c", "import torch"], _gate(bench, "torch", "torch"), *others.values()
    )
    detail = f"{torch.wall:.1f} s against {imported.wall:.2f} s"
    yield Row("The gate on PyTorch, to `import torch`", torch.wall / imported.wall, 10, detail)
    for env, cost in zip(others, costs, strict=True):
        yield Row(
            f"The gate on {env}, to PyTorch's", cost.wall / torch.wall, 4, f"{cost.wall:.1f} s"
        )
    # PyTorch imports its compiler for the first optimizer, so that is the framework's too.
    alone = bench.once([python, "-c", "import torch; torch.optim.SGD([torch.ones(1)])"]).megabytes
    detail = f"{torch.megabytes:.0f} MB, against {alone:.0f} MB for PyTorch with an optimizer"
    yield Row("Memory of a worker beside PyTorch", torch.megabytes - alone, 200, detail, "MB")


def worker_counts(bench):
    """`-n 0` is left out: it survives no crash, so it is never the default."""
    counts = range(1, min(os.cpu_count(), 8) + 2)
    for patterns in ([], ["sequence"], ["write.stores"], ["write.own-value"]):
        flags = [f"--clause={pattern}" for pattern in patterns]
        costs = bench.best(*(_gate(bench, "torch", "torch", f"-n{n}", *flags) for n in counts))
        walls = {n: cost.wall for n, cost in zip(counts, costs, strict=True)}
        default = default_workers(select(patterns), Profile.GATE)
        times = ", ".join(f"{wall:.1f} s with {n}" for n, wall in walls.items())
        measure = f"Default workers to the fastest, on {''.join(patterns) or 'every clause'}"
        yield Row(measure, walls[default] / min(walls.values()), 1.1, f"{times}; default {default}")
