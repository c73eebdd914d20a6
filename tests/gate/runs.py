"""Builds reports by hand."""

from varspec.gate import judge, load_baseline
from varspec.results import (
    AdapterInfo,
    Clause,
    Environment,
    Finding,
    Level,
    Option,
    Report,
    Result,
    Run,
    Verdict,
)


def _clause(id, level=Level.MUST, **more):
    return Clause(id=id, chapter="", level=level, text="", reason="", **more)


OPTIONS = ("refused", "cast", "adopted")
CHOICES = tuple(Option(name=name, text="") for name in OPTIONS)
SPEC = {
    clause.id: clause
    for clause in (
        _clause("write.stores"),
        _clause("write.tidy", Level.SHOULD),
        _clause("write.dtype", Level.CHOICE, options=CHOICES),
        _clause("move.keeps", corrected="1.1", corrected_elsewhere=True),
        _clause("move.newer", since="1.1"),
        _clause("move.corrected", Level.CHOICE, options=CHOICES, corrected="1.1"),
    )
}
VALUES = "it is stored: values [ordinary]"
VALUES_0D = "it is stored: values [0-d]"
SHAPE = "it is stored: shape [ordinary]"
CRASH = "the process survives: write crashes [ordinary]"
ROUTES = ("array", "variable", "write", "write.data", "write.copy")


def finding(signature, **more):
    return Finding(signature=signature, message=f"{signature.partition(' [')[0]}: oh", **more)


def case(id="default", *findings, clause="write.stores", verdict=None, **more):
    findings = tuple(finding(f) if isinstance(f, str) else f for f in findings)
    verdict = Verdict(verdict or ("fail" if findings else "pass"))
    level = SPEC[clause].level
    more = {"since": SPEC[clause].since, "examples": int(verdict in ("pass", "fail"))} | more
    return Result(clause=clause, level=level, case=id, verdict=verdict, findings=findings, **more)


def chose(id, option):
    return case(id, clause="write.dtype", choice=option)


def run(
    *results,
    name="toy",
    ancestors=None,
    devices=("cpu",),
    found=None,
    chosen=False,
    missing=None,
    dtypes=("float32", "int64"),
    routes=ROUTES,
    details=None,
    shapes=(),
    backend="",
    platform="linux",
    python="3.12.1",
    framework_version="1.0",
    spec="1.1",
    day="2030-06-15",
    complete=True,
    **asked,
):
    found = found or devices
    adapter = AdapterInfo(
        name=name,
        ancestors=ancestors,
        framework_version=framework_version,
        backend=backend,
        devices=devices,
        found_devices=found,
        device_kinds={device: device.partition(":")[0] for device in found},
        dtypes=dict.fromkeys(devices, dtypes),
        missing_devices=missing or {},
        routes=routes,
        route_details=details or {},
        shapes=shapes,
        has_chosen_devices=chosen,
    )
    return Report(
        schema_version=1,
        spec_version=spec,
        complete=complete,
        adapter=adapter,
        environment=Environment(python=python, platform=platform, machine="x86_64"),
        run=Run(started=f"{day}T12:00:00Z", **asked),
        clauses=tuple(SPEC.values()),
        results=results,
    )


def judged(report, path, allow_fixed=False):
    return judge(report, load_baseline(path), allow_fixed=allow_fixed, accept="")


def red(report, path, **options):
    return [str(c.kind) for c in judged(report, path, **options).gate.changes if c.red]


def warnings(report, path, **options):
    return [str(c.kind) for c in judged(report, path, **options).gate.changes if not c.red]


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")
