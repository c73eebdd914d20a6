"""Reports built by hand, so that these tests need no framework and no clause of the suite."""

import io
import random

from rich.console import Console

from varspec.report.terminal import print_summary
from varspec.results import (
    AdapterInfo,
    Change,
    ChangeKind,
    Clause,
    Environment,
    Finding,
    Gate,
    Known,
    Level,
    Option,
    Report,
    Result,
    Run,
    Verdict,
)

ACCEPT = "varspec run toy --baseline toy.toml --update-baseline"


def clause(id, level=Level.MUST, **fields):
    fields = {"chapter": "1. Writes", "text": f"The text of `{id}`.", "reason": "Harm.", **fields}
    return Clause(id=id, level=level, **fields)


STORES = clause("write.stores", text="A write *stores* its `values`.")
FITS = clause("write.fits", raw_level=Level.SHOULD)
TIES = clause("move.ties", Level.SHOULD, chapter="2. Moves")
SHAPE = clause(
    "move.shape",
    Level.CHOICE,
    chapter="2. Moves",
    options=(
        Option(name="refused", text="It raises.", reference=True),
        Option(name="adopted", text="It takes the shape."),
    ),
)
CLAUSES = (STORES, FITS, TIES, SHAPE)


def finding(symptom="it holds: values", kind="ordinary", **fields):
    defaults = {
        "message": f"{symptom}: expected 1, observed 2",
        "expected": "1",
        "observed": "2",
        "reproducer": f"import toy\n\nassert toy.holds({kind!r})\n",
    }
    return Finding(signature=f"{symptom} [{kind}]", **{**defaults, **fields})


def result(clause, case="default", verdict=Verdict.PASS, **fields):
    return Result(clause=clause.id, case=case, verdict=verdict, **{"level": clause.level, **fields})


def failure(clause, case="default", *findings, verdict=Verdict.FAIL, **fields):
    return result(clause, case, verdict, findings=findings or (finding(),), **fields)


def unrelated(law, case="default", **fields):
    """A failure that has nothing in common with that of another clause."""
    return failure(law, case, finding(f"{law.id} holds: {law.id}", **fields))


def report(*results, name="toy", version="1.2", shard=None, **fields):
    defaults = {
        "schema_version": 1,
        "spec_version": "1.0",
        "complete": True,
        "adapter": AdapterInfo(
            name=name,
            framework_version=version,
            location="/src/toy",
            devices=("cpu",),
            found_devices=("cpu",),
            device_kinds={"cpu": "cpu"},
            missing_devices={"cuda": "no driver"},
            routes=("variable", "write.data"),
        ),
        "environment": Environment(python="3.12.0", platform="linux", machine="x86_64"),
        "run": Run(started="2026-01-02T03:04:05Z", seconds=1.5, shard=shard),
        "clauses": CLAUSES,
    }
    return Report(results=results, **{**defaults, **fields})


def gate(*changes):
    return Gate(baseline="toy.toml", changes=changes, accept=ACCEPT)


def news(*results):
    """The changes that a baseline without these results' findings would report."""
    kind = ChangeKind.NEW_FINDING
    return [
        Change(kind=kind, clause=r.clause, case=r.case, signature=f.signature, message=f.message)
        for r in results
        for f in r.findings
    ]


def filled_with(text, *, gated):
    """A report with `text` wherever a framework, an adapter or a user has a say."""
    law = clause("write.stores", chapter=text, text=text, reason=text)
    known = Known(status="bug", reason=text, link=text)
    found = finding(
        text,
        text,
        message=text,
        expected=text,
        observed=text,
        example=text,
        known=known,
        reproducer=f"# {text}",
    )
    results = (
        failure(law, f"write={text}", found),
        result(law, "write=a", Verdict.ERROR, reason=text),
        result(law, "write=b", Verdict.BLOCKED, reason=text),
        result(SHAPE, choice=text),
    )
    changes = (*news(*results), Change(kind=ChangeKind.LOST, message=text))
    return report(
        *results,
        clauses=(law, SHAPE),
        adapter=AdapterInfo(
            name=text,
            framework_version=text,
            backend=text,
            location=text,
            devices=(text,),
            missing_devices={text: text},
        ),
        run=Run(started=text, clauses=(text,)),
        complete=gated,
        incomplete_reason=text,
        gate=Gate(baseline=text, changes=changes, accept=text) if gated else None,
    )


AWKWARD = (
    "</script><img src=x> [bold]b[/bold] [/no] [l](javascript:x) *e* ``` | "
    "&amp; \"' ]]> @user 100%0A"
    "\x1b[31m\x00\x07\r\x85\u202e\udc80\uffff\n::error::x\n# 变量 é 🙂"
)


def large(number, cases=3000, findings=700):
    """A run the size of a real framework's, whose values and scripts repeat no more than theirs."""
    draw = random.Random(number)
    laws = [
        clause(f"c{n // 12}.law-{n}", chapter=f"{n // 12}. Chapter", text="Some words. " * 15)
        for n in range(130)
    ]
    results = []
    for n in range(cases):
        law = laws[n * len(laws) // cases]
        case = f"kind=parameter,write=route{draw.randrange(9)},device=cpu,dtype=float32,state={n}"
        if n % (cases // findings) or n // (cases // findings) >= findings:
            results.append(result(law, case, seconds=draw.random()))
            continue
        values = [str([round(draw.random(), 3) for _ in range(6)]) for _ in range(2)]
        steps = [f"v{k} = toy.op{draw.randrange(30)}(v{k - 1}, device='cpu')" for k in range(1, 14)]
        script = "\n".join([f"# {law.id} [{case}]", f"v0 = toy.array({values[0]})", *steps])
        found = finding(
            f"check {n % 3}: values", expected=values[0], observed=values[1], reproducer=script
        )
        results.append(failure(law, case, found))
    return report(*results, name=f"framework{number}", clauses=tuple(laws))


def summary(report, *, whole=False, **options):
    console = Console(file=io.StringIO(), **options)
    print_summary(report, console, whole=whole)
    return console.file.getvalue()
