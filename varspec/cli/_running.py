"""What `varspec run` does: check, run, judge, write."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import click
from msgspec import structs

from varspec.clauses import select
from varspec.cli import _advice, _rerun, _search_notes
from varspec.cli._options import Options
from varspec.cli._outputs import Outputs
from varspec.cli._progress import Bar, Lines, progress
from varspec.cli._streams import say
from varspec.errors import SetupError
from varspec.redaction import Redactor
from varspec.report.cleaning import Cleaner, clean
from varspec.report.reading import read_report
from varspec.results import AdapterInfo, Change, Gate, Report, Result, Verdict
from varspec.runner import session
from varspec.runner.gateway_specs import LOCAL
from varspec.runner.plan import Loaded
from varspec.runner.run_state import RunState

if TYPE_CHECKING:
    from varspec.gate import Baseline


def execute(options: Options, outputs: Outputs) -> int:
    """The exit status."""
    options.check()
    plan = options.plan  # The commands that the run prints are those of `options.plan`.
    rerun_of = None
    if options.rerun:
        saved, has_baseline = read_report(options.rerun), options.baseline is not None
        plan = _rerun.narrowed(plan, saved, options.rerun, has_baseline=has_baseline)
        rerun_of = saved.adapter
    clauses = select(plan.clauses)
    outputs.check()
    # With --extends, the file may still name a parent that has moved.
    baseline = None if options.extends else _load_baseline(options)
    parent = _load_parent(options)
    gateways = options.gateways(clauses)
    with progress(plan.adapter, in_process=not gateways) as display:
        judging = replace(options, plan=plan)
        state = RunState(_Observer(display, judging, baseline, parent, rerun_of))
        run = clean(session.run(plan, state, gateways, options.cache), options.arguments)
    report = _judged(run, state, baseline, options)
    if options.against:
        report = _against(run, state, options, gateways or [LOCAL])
    cut_short = _cut_short(report, state, options)
    report = structs.replace(report, run=structs.replace(report.run, cut_short=cut_short))
    notes = _search_notes.notes(state, report, options)
    for id, line in list(state.stderr_lines.items())[: plan.max_crashes]:
        notes.append(f"The last line of stderr before the crash in {id}: {Redactor()(line)}")
    if state.quarantined:
        notes.append(
            f"Quarantined for crashes or hangs: {', '.join(state.quarantined)}. "
            "Later cases that need one of these are blocked; raise --max-crashes to run them."
        )
    try:
        if options.baseline and options.update_baseline:
            if obstacle := _obstacle_to_update(run, state):
                notes.append(f"{options.baseline} was not updated: {obstacle}")
            else:
                from varspec.gate import update_baseline

                notes.append(update_baseline(options.baseline, run, options.extends))
                report = _judged(run, state, _load_baseline(options), options)
        notes += _advice.accepting(report, options, outputs.paths.get("json"))
        notes += _advice.mending(report, plan.adapter)
    finally:  # a baseline that cannot be written does not cost the run's results
        # Cleaned again, for what the baseline has added: its path and its reasons.
        _publish(clean(report, options.arguments), options, outputs, notes)
    return report.exit_status


@dataclass
class _Observer:
    display: Lines | Bar
    options: Options
    baseline: Baseline | None = None
    parent: Baseline | None = None
    """The baseline that --extends names."""
    rerun_of: AdapterInfo | None = None
    """The adapter of the run that --rerun names."""
    _with_losses: frozenset[str] = frozenset()
    """The clauses that a loss turns red whatever their cases do. An empty id stands for all."""

    @property
    def updates_baseline(self) -> bool:
        return self.options.update_baseline

    def begin(self, loaded: Loaded, cases: int, seeds: range) -> None:
        info = Cleaner(loaded.adapter, self.options.arguments)(loaded.adapter)
        if self.rerun_of is not None:
            _rerun.check_subject(self.rerun_of, info)
        if self.parent is not None:
            from varspec.gate import check_parent

            check_parent(self.parent, info)
        if self.baseline is not None:
            from varspec.gate import check_adapter, check_devices, judge_support

            check_adapter(self.baseline, info)
            check_devices(self.baseline, info, loaded.environment)
            if self.options.fail_fast:
                changes = judge_support(self.baseline, info, loaded.environment)
                self._with_losses = frozenset(change.clause for change in changes if change.red)
        name = f"{info.name} {info.framework_version}".strip()
        suffix = f", with {_search_notes.name(seeds)}" if seeds else ""
        self.display.begin(f"{name} on {', '.join(info.devices)}{suffix}", cases)

    def advance(self, result: Result) -> None:
        self.display.advance(result)

    def ends_run(self, result: Result, loaded: Loaded) -> bool:
        if not self.options.fail_fast:
            return False
        if result.verdict is Verdict.ERROR:
            return True
        if self.baseline is None:
            return result.fails_run(strict=self.options.plan.strict)
        return bool(self._with_losses & {"", result.clause} or self._red_changes(result, loaded))

    def expects(self, crash: Result, loaded: Loaded) -> bool:
        if self.baseline is None:
            return False
        fatal = crash.findings[-1].signature
        return all(change.signature != fatal for change in self._red_changes(crash, loaded))

    def _red_changes(self, result: Result, loaded: Loaded) -> list[Change]:
        from varspec.gate import judge_result

        assert self.baseline is not None
        terms = (self.baseline, loaded.adapter, loaded.environment)
        _, changes = judge_result(result, *terms, allow_fixed=self.options.allow_fixed)
        return [change for change in changes if change.red]


class _ParentObserver(_Observer):
    """A quarantine or a shortened limit would hide what the parent does in later cases."""

    updates_baseline = True

    def expects(self, crash: Result, loaded: Loaded) -> bool:
        return True


def _load_baseline(options: Options) -> Baseline | None:
    if options.baseline is None or (options.update_baseline and not options.baseline.exists()):
        return None
    from varspec.gate import load_baseline

    return load_baseline(options.baseline)


def _judged(run: Report, state: RunState, baseline: Baseline | None, options: Options) -> Report:
    if baseline is None or not run.results:
        return run
    from varspec.gate import judge

    judged = judge(run, baseline, allow_fixed=options.allow_fixed, accept="")
    assert judged.gate is not None
    if state.quarantined:  # an update would refuse
        return judged
    accept = _search_notes.accepting_command(judged, options)
    return structs.replace(judged, gate=structs.replace(judged.gate, accept=accept))


def _load_parent(options: Options) -> Baseline | None:
    """The baseline to extend. It raises now what would otherwise come after the run."""
    if options.against:
        from varspec.protocol.loading import require_findable

        require_findable(options.against)
    if options.extends is None:
        return None
    from varspec.gate import load_baseline

    parent = load_baseline(options.extends, may_extend=False)
    if options.baseline and options.baseline.resolve() == options.extends.resolve():
        raise SetupError(f"{options.baseline} cannot extend itself: name the parent's baseline")
    return parent


def _against(run: Report, state: RunState, options: Options, gateways: list[str]) -> Report:
    """A parent that cannot run costs the comparison, and not the run's results."""
    from varspec.gate import judge_against

    parent = str(options.against)
    unjudged = structs.replace(run, gate=Gate(baseline=parent, is_parent=True))
    ran = tuple(
        dict.fromkeys(r.clause for r in run.results if r.verdict is not Verdict.UNSUPPORTED)
    )
    if state.stopped or not ran:
        return unjudged
    try:
        return judge_against(run, _run_parent(parent, run, ran, options, gateways))
    except SetupError as error:
        return structs.replace(unjudged, complete=False, incomplete_reason=str(error))


def _run_parent(
    parent: str, run: Report, clauses: tuple[str, ...], options: Options, gateways: list[str]
) -> Report:
    """It runs in workers, where nothing that the derived adapter imports can change it."""
    plan = structs.replace(
        options.plan,
        adapter=parent,
        mirror=run.adapter,
        clauses=clauses,
        devices=(),
        require_kinds=(),
        shard=None,
        budget=None,
    )
    with progress(parent, in_process=False) as display:
        state = RunState(_ParentObserver(display, options))
        parents_run = clean(session.run(plan, state, gateways), options.arguments)
    own, other = run.adapter, parents_run.adapter
    if (own.name, own.backend) == (other.name, other.backend):
        raise SetupError(f"{own.name} would be judged against itself: give the adapter a `name`")
    return parents_run


def _cut_short(judged: Report, state: RunState, options: Options) -> str:
    """A run that is red already spends less time on crashes and hangs than an update does."""
    if state.quarantined:
        return "a quarantine hid cases: raise --max-crashes until none does"
    if options.update_baseline:
        return ""
    new = [
        [f for f in result.findings if f.is_fatal and not f.known and not f.drawn]
        for result in judged.results
    ]
    hangs = sum(finding.symptom.endswith(" hangs") for fatal in new for finding in fatal)
    if hangs > 1 or any(len(fatal) >= options.plan.max_crashes for fatal in new):
        return "it did not wait for every new crash or hang: run with --update-baseline"
    return ""


def _obstacle_to_update(run: Report, state: RunState) -> str:
    if not run.complete:
        return "the run is incomplete."
    if state.quarantined:
        return "a quarantine hid cases. Raise --max-crashes until none does."
    return ""


def _publish(report: Report, options: Options, outputs: Outputs, notes: list[str]) -> None:
    from rich.console import Console

    from varspec.report.annotations import annotations
    from varspec.report.outputs import write_reproducers
    from varspec.report.terminal import print_summary

    try:  # files first: a reader that closes the pipe early must not cost them
        outputs.write(report)
        if options.repro_dir:
            write_reproducers(report, options.repro_dir)
    finally:
        print_summary(report, Console())
        for note in notes:
            say(note)
        for line in annotations(report) if options.github else ():
            click.echo(line)
