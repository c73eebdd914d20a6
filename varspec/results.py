"""What a run found, as plain typed data. Every output only renders these."""

from __future__ import annotations

import math
from enum import Enum
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from varspec.versions import FIRST
from varspec.wording import sentence

SCHEMA_VERSION = 1
DRAWS = 20
"""How many examples `deep` draws for each case, unless told otherwise."""

SURVIVAL = "the process survives"
"""The check that a crash or a hang fails."""
INTERMITTENT = "intermittent"
"""The class of a crash or a hang that a retry of its case did not repeat."""
BY = " by "
"""In a class of example, it comes before the route that stood in for its operation's first."""
UNDECIDED = "rounding leaves a check undecided"
"""The start of the reason of a case that lossy storage kept from being judged."""
ROUNDED, UNCHANGED = "values rounded", "values unchanged"
"""Two ways in which values can be wrong. Values that are wrong in neither are just `values`."""

Version = Annotated[str, Meta(pattern=r"^[0-9]{1,9}\.[0-9]{1,9}$")]


class _Text(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class Level(_Text):
    """How much a clause demands."""

    MUST = "MUST"
    SHOULD = "SHOULD"
    CHOICE = "CHOICE"


class Verdict(_Text):
    """How a case ended."""

    PASS = "pass"
    FAIL = "fail"
    UNSUPPORTED = "unsupported"
    BLOCKED = "blocked"
    CRASH = "crash"
    TIMEOUT = "timeout"
    ERROR = "error"

    @property
    def is_breach(self) -> bool:
        return self in (Verdict.FAIL, Verdict.CRASH, Verdict.TIMEOUT)


class Profile(_Text):
    """Which examples feed the properties."""

    GATE = "gate"
    DEEP = "deep"


class Known(Struct, frozen=True, kw_only=True):
    """What a baseline says of a finding."""

    status: Literal["bug", "by-design", "flaky"]
    reason: str
    link: str = ""


class Finding(Struct, frozen=True, kw_only=True):
    """One way in which a case breached its clause."""

    signature: str
    """`CHECK: DIFFERENCE [CLASS]`. It holds no message, value or path, so it is stable."""
    message: str
    reproducer: str = ""
    expected: str = ""
    observed: str = ""
    example: str = ""
    """The example that showed it."""
    size: int = 0
    """Orders examples from the simplest up."""
    drawn: bool = False
    """Seen only on an example that Hypothesis drew: another run may not see it."""
    seed: int | None = None
    """For a drawn example, the `--seed` with which `deep` finds it again."""
    known: Known | None = None
    since: Version = FIRST
    """The first version of the specification whose suite shows it."""
    routes: tuple[str, ...] = ()
    """Those that were called on the way to it."""

    @property
    def symptom(self) -> str:
        """The signature without the class of example."""
        return self.signature.rpartition(" [")[0]

    @property
    def summary(self) -> str:
        """What went wrong, as a sentence with no values and no full stop."""
        return sentence(self.symptom)

    @property
    def example_class(self) -> str:
        return self.signature.rpartition(" [")[2].removesuffix("]")

    @property
    def is_fatal(self) -> bool:
        return self.signature.startswith(f"{SURVIVAL}: ")


def signature(symptom: str, example_class: str) -> str:
    return f"{symptom} [{example_class}]"


def coarse(symptom: str) -> str:
    """The symptom without the way in which the values are wrong."""
    label, _, difference = symptom.rpartition(": ")
    return f"{label}: values" if difference in (ROUNDED, UNCHANGED) else symptom


class Earlier(Struct, frozen=True, kw_only=True):
    """How a case ends without the examples, checks and routes that came with a version."""

    before: Version
    verdict: Verdict
    examples: int = 0
    choice: str | None = None
    reason: str = ""
    blocked: tuple[str, ...] = ()


class Result(Struct, frozen=True, kw_only=True):
    """The outcome of one case of one clause."""

    clause: str
    level: Level
    """The clause's level for this case: some MUSTs are SHOULDs on a raw route."""
    case: str
    """`AXIS=VALUE,AXIS=VALUE`, or `default` where the clause has one case."""
    verdict: Verdict
    examples: int = 0
    """How many examples got past their set-up."""
    seconds: float = 0.0
    choice: str | None = None
    """The option seen, for a CHOICE. Examples that disagree give `one+other`."""
    findings: tuple[Finding, ...] = ()
    reason: str = ""
    """Why the case, or a part of it, did not run."""
    devices: tuple[str, ...] = ()
    """The devices that the case's id names."""
    first_try: str = ""
    """How a first try ended its worker, if this is the result of a retry that survived."""
    blocked: tuple[str, ...] = ()
    """The classes of example that could not be set up, in a case where others could."""
    left_out: tuple[str, ...] = ()
    """The classes of which no example was judged: blocked, fatal, or not among the `shapes`."""
    has_broken_route: bool = False
    """Whether it called a route that raises even on a plainly valid call."""
    erring_route: str = ""
    """For an `error`, the route whose own line raised, as it does once its API has gone."""
    since: Version = FIRST
    """The version of the specification that added the case."""
    earlier: tuple[Earlier, ...] = ()
    """For a baseline that pins an older version. The oldest comes first."""

    def fails_run(self, *, strict: bool) -> bool:
        """Whether this turns a run without a baseline red."""
        if self.verdict is Verdict.BLOCKED:
            # A legal design can refuse the set-up of a CHOICE, but never a plainly valid call.
            return strict or self.level is Level.MUST or self.has_broken_route
        if self.verdict is Verdict.PASS:
            return self.has_broken_route and bool(self.blocked)
        if self.verdict is Verdict.FAIL:
            return strict or self.level is not Level.SHOULD
        return self.verdict.is_breach

    @property
    def breaches(self) -> tuple[Finding, ...]:
        """The findings. A breach always has one, be it only the verdict, so that it is seen."""
        if self.findings or not self.verdict.is_breach:
            return self.findings
        symptom = f"the case ends: {self.verdict}"
        return (Finding(signature=signature(symptom, "ordinary"), message=self.reason or symptom),)

    @property
    def symptoms(self) -> tuple[str, ...]:
        return tuple(finding.symptom for finding in self.findings)

    def joined(self, drawn: Result) -> Result:
        """With what more draws showed. They can add a finding, and never change a choice."""
        has_erred = drawn.verdict is Verdict.ERROR
        return structs.replace(
            self,
            verdict=drawn.verdict if drawn.verdict.is_breach or has_erred else self.verdict,
            reason=drawn.reason if has_erred else self.reason,
            examples=self.examples + drawn.examples,
            seconds=round(self.seconds + drawn.seconds, 5),
            findings=self.findings + drawn.findings,
            first_try=self.first_try or drawn.first_try,
        )


class RouteInfo(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a route's signature and marks say of the cases that call it."""

    options: tuple[str, ...] = ()
    kind: str = ""
    """The one kind of variable for which it exists, if it is marked so."""
    devices: tuple[str, ...] = ()
    """The kinds of device on which it exists, if it is marked so."""
    raw: bool = False
    since: Version = FIRST


class Storage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an adapter says that its variables cannot hold."""

    lossy: bool = False
    ranks: tuple[int, ...] = ()
    multiples: tuple[int, ...] = ()

    @property
    def is_limited(self) -> bool:
        return bool(self.lossy or self.ranks or self.multiples)

    def holds(self, shape: tuple[int, ...]) -> bool:
        """Storage with any limit holds no empty array: no scale can be computed for one."""
        has_rank = len(shape) in self.ranks if self.ranks else len(shape) >= len(self.multiples)
        return has_rank and self.padded(shape) == shape and (all(shape) or not self.is_limited)

    def padded(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape with each axis grown to its next multiple."""
        if not self.multiples:
            return shape
        steps = ((1,) * len(shape) + self.multiples)[len(self.multiples) :]
        return tuple(size + -size % step for size, step in zip(shape, steps, strict=True))

    def fitting(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape, padded. Where that is not held, a matrix with room for its elements."""
        padded = self.padded(shape)
        return padded if self.holds(padded) else self.padded((1, math.prod(shape) or 1))

    def __str__(self) -> str:
        limits = structs.asdict(self).items()
        return ", ".join(f"{name} = {value}" for name, value in limits if value) or "no limit"


class AdapterInfo(Struct, frozen=True, kw_only=True):
    """An adapter and the framework behind it, as a worker saw them."""

    name: str
    ancestors: tuple[str, ...] | None = None
    """The adapters that it derives from, the nearest first. Null where they are not known."""
    has_own_name: bool = False
    """Whether the adapter sets `name`, which makes it a subject of its own."""
    framework_version: str = ""
    backend: str = ""
    """What the framework itself runs on, where that can vary, as Keras's `jax`."""
    location: str = ""
    """The folder that the framework was imported from."""
    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]{0,64}$")] = ""
    """That of the framework's git checkout, if it was imported from one."""
    is_dirty: bool = False
    """Whether a tracked file of the checkout differs from that commit."""
    devices: tuple[str, ...] = ()
    """The devices that the run used."""
    found_devices: tuple[str, ...] = ()
    """The devices that the adapter found; `--devices` may choose fewer."""
    has_chosen_devices: bool = False
    """Whether `--devices` was given."""
    device_kinds: dict[str, str] = {}
    devices_like: dict[str, str] = {}
    """For a kind of device, the kind whose routes it has too."""
    dtypes: dict[str, tuple[str, ...]] = {}
    """By device."""
    missing_devices: dict[str, str] = {}
    """Why there is no device of a kind."""
    routes: tuple[str, ...] = ()
    """All that the adapter offers, as `operation` or `operation.route`."""
    route_details: dict[str, RouteInfo] = {}
    """For each route that has options or marks."""
    shapes: tuple[tuple[int, ...], ...] | None = None
    """Those that examples keep to; empty for any. Null where it and the details are not known."""
    storage: Storage = Storage()

    @property
    def title(self) -> str:
        backend = f"({self.backend})" if self.backend else ""
        checkout = f"at {self.revision}" if self.commit else ""
        return " ".join(filter(None, [self.name, self.framework_version, backend, checkout]))

    @property
    def revision(self) -> str:
        """The commit as git abbreviates it, as `31424cda71-dirty`. Empty for a release."""
        return self.commit[:10] + "-dirty" * self.is_dirty

    def comparable(self, kinds: dict[str, str]) -> list[str]:
        """Of its parent's devices, given with their kinds, those that it may be judged by.

        An adapter that puts a new kind of device first is about that device. A parent that finds
        the device too would excuse each of its bugs.
        """
        first = self.device_kinds.get(next(iter(self.found_devices), ""), "cpu")
        is_new = first not in ("cpu", "cuda", *list(kinds.values())[:1])
        return [device for device, kind in kinds.items() if not (is_new and kind == first)]


class Environment(Struct, frozen=True, kw_only=True):
    """Where a run took place."""

    python: str
    platform: str
    """`sys.platform`."""
    machine: str
    packages: dict[str, str] = {}


class Run(Struct, frozen=True, kw_only=True):
    """What was asked of a run."""

    started: str
    """ISO 8601, in UTC."""
    seconds: float = 0.0
    profile: Profile = Profile.GATE
    seed: int = 0
    """Under a budget, the first of the seeds."""
    draws: int = DRAWS
    """How many examples `deep` draws for each case and seed."""
    budget: float | None = None
    """The seconds for which `deep` was to go on with further seeds."""
    strict: bool = False
    clauses: tuple[str, ...] = ()
    """The patterns given with `--clause`; none means every clause."""
    shard: tuple[int, int] | None = None
    cut_short: str = ""
    """How crashes or hangs made it save time, if they did. No baseline records such a run."""
    subset: str = ""
    """Which cases `--fail-fast` or `--rerun` left it, if they did. No baseline records these."""

    @property
    def has_every_case(self) -> bool:
        """Of its clauses, on its devices."""
        return not (self.shard or self.subset)


class Option(Struct, frozen=True, kw_only=True):
    """One legal answer to a CHOICE."""

    name: str
    text: str
    reference: bool = False
    """Whether the reference implementation takes it."""


class Clause(Struct, frozen=True, kw_only=True):
    """One clause of the specification. Its texts are Markdown."""

    id: str
    chapter: str
    """The chapter's title, as `1. Lazy initialisation`."""
    level: Level
    text: str
    reason: str
    raw_level: Level | None = None
    """The level on a raw route, where that is weaker."""
    options: tuple[Option, ...] = ()
    since: Version = FIRST
    """The version of the specification that added it."""
    corrected: Version | None = None
    """The latest version that withdrew a demand of it or of its test, if one has."""
    corrected_elsewhere: bool = False
    """Whether that concerns only runs whose first device may not be the framework's default."""


class ChangeKind(_Text):
    """How a run can differ from its baseline."""

    NEW_FINDING = "new-finding"
    CHANGED = "changed"
    REVEALED = "revealed"
    FIXED = "fixed"
    CHOICE = "choice"
    BLOCKED = "blocked"
    LOST = "lost"
    GAINED = "gained"
    EXPIRED = "expired"

    @property
    def shows_finding(self) -> bool:
        """Whether a change's signature names a finding of this run, and not one that is gone."""
        return self in (ChangeKind.NEW_FINDING, ChangeKind.CHANGED, ChangeKind.REVEALED)


class Change(Struct, frozen=True, kw_only=True):
    """One difference between a run and its baseline.

    A finding is a `new-finding` only if the older side looked for it, and otherwise `revealed`. It
    is `fixed` only if its check ran and held. A case that still fails in another way is `changed`.
    """

    kind: ChangeKind
    clause: str = ""
    case: str = ""
    signature: str = ""
    """Of the finding that is gone, if it is `fixed` or `lost`. Otherwise of one in this run."""
    before: tuple[str, ...] = ()
    """The signatures of the findings that a `changed` case had."""
    reason: str = ""
    """The baseline's, for a finding that is `fixed`."""
    message: str
    red: bool = True
    """False if it only warns: a fix under `--allow-fixed`, or what is newer than the baseline."""


class Gate(Struct, frozen=True, kw_only=True):
    """How a run compared with a baseline."""

    baseline: str
    """The file, as the user named it, or the parent and its version."""
    changes: tuple[Change, ...] = ()
    accept: str = ""
    """The command that accepts the changes."""
    is_parent: bool = False
    """Whether the run was compared with a run of the adapter that it derives from."""


class Report(Struct, frozen=True, kw_only=True):
    """One run of the suite against one adapter."""

    schema_version: int
    spec_version: Version
    complete: bool
    """False if the run was interrupted, had an `error`, or ran nothing."""
    incomplete_reason: str = ""
    adapter: AdapterInfo
    environment: Environment
    run: Run
    clauses: tuple[Clause, ...] = ()
    """The clauses that were selected, so that a report outlives the wording that it judged."""
    results: tuple[Result, ...] = ()
    gate: Gate | None = None

    @property
    def exit_status(self) -> int:
        """0 green, 1 red, 3 incomplete."""
        if not self.complete:
            return 3
        if self.gate is not None:
            return int(any(change.red for change in self.gate.changes))
        return int(any(result.fails_run(strict=self.run.strict) for result in self.results))
