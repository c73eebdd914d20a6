"""What the harness costs, measured on the reference."""

import re
import sys

from measuring import HERE, Row, count_examples, varspec

_HEAVY = re.compile(r"\| +(pytest|hypothesis|numpy)$", re.MULTILINE)


def cost_of_an_example(bench):
    gate = varspec("run", "reference", "-n0", "--json", "clean.json")
    ours, bare = bench.rounds_of(gate, [sys.executable, HERE / "subjects" / "bare_example.py"])
    examples = count_examples(bench.results("clean.json"))
    each = min(cost.cpu for cost in ours) / examples * 1e3
    theirs = min(float(cost.out) for cost in bare) * 1e3
    detail = f"{each:.2f} ms of CPU for each of {examples:,}, against {theirs:.2f} ms"
    yield Row(
        "An example on the reference, to a bare `arrays()` example", each / theirs, 0.15, detail
    )
    peak = max(cost.megabytes for cost in ours)
    yield Row("Memory of that run", peak, 200, "NumPy and varref included", "MB")


def known_findings(bench):
    broken = f"{HERE / 'subjects' / 'broken.py'}:Broken"
    bench.once(varspec("run", broken, "--baseline", "broken.toml", "--update-baseline"))
    clean, known = bench.best(
        varspec("run", "reference", "-n0", "--json", "clean.json"),
        varspec("run", broken, "-n0", "--baseline", "broken.toml", "--json", "known.json"),
        by="cpu",
    )
    results = bench.results("known.json")
    findings = sum(len(result["findings"]) for result in results)
    detail = (
        f"{findings:,} findings in {count_examples(results):,} examples: "
        f"{known.cpu:.1f} s of CPU against {clean.cpu:.1f} s"
    )
    yield Row("A run full of known findings, to a clean one", known.cpu / clean.cpu, 1.2, detail)


def light_commands(bench):
    for arguments in (["--help"], ["explain", "write.stores"]):
        command = varspec(*arguments)
        found = _HEAVY.findall(bench.once([command[0], "-Ximporttime", *command[1:]]).out)
        measure = f"pytest, Hypothesis or NumPy in `varspec {arguments[0]}`"
        yield Row(
            measure, len(found), 0, f"it takes {bench.best(command)[0].wall:.2f} s", "imports"
        )


def ten_times_the_examples(bench):
    deep = ["run", "reference", "-n0", "--profile", "deep", "--shard", "1/64"]
    usual = bench.once(varspec(*deep, "--json", "usual.json"))
    more = bench.once(varspec(*deep, "--draws", "200", "--json", "more.json"))
    few, many = (count_examples(bench.results(f"{name}.json")) for name in ("usual", "more"))
    detail = f"{many:,} examples in {more.cpu:.0f} s, against {few:,} in {usual.cpu:.0f} s"
    yield Row("`deep` with ten times the draws: CPU time", more.cpu / usual.cpu, 10, detail)
    detail = f"{more.megabytes:.0f} MB against {usual.megabytes:.0f} MB"
    yield Row("The same: memory", more.megabytes / usual.megabytes, 1.1, detail)
