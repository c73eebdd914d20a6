"""The suite inside someone else's pytest run, where each case is an ordinary test."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from fnmatch import fnmatch
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

from varspec.errors import SetupError
from varspec.gate import check_adapter, judge_result, judge_support, load_baseline
from varspec.protocol.loading import load_backend
from varspec.report.terminal import describe_result
from varspec.results import Change, Clause, Profile, Result, Verdict
from varspec.runner.seal import search_last
from varspec.runner.workload import environment
from varspec.testing.execute import Executor, Job, jobs
from varspec.testing.law import Law
from varspec.testing.suite import PACKAGE

_NAME = "varspec.host"


def host(config: pytest.Config) -> Host:
    """The run's one `Host`, which the first call registers."""
    if not config.pluginmanager.has_plugin(_NAME):
        config.pluginmanager.register(Host(config), _NAME)
    found = config.pluginmanager.get_plugin(_NAME)
    assert isinstance(found, Host)
    return found


class CheckItem(pytest.Item):
    """A test that is one call, with no fixtures."""

    def __init__(self, *, check: Callable[[], None], line: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._check, self._line = check, line

    def runtest(self) -> None:
        self._check()

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._line, self.name


class Host:
    """A pytest plugin. It loads the adapter only in a process that collects a law."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._option = config, config.option
        self._subject: _Subject | None = None
        self._has_failed = False

    def items(
        self, collector: pytest.Collector, name: str, law: object
    ) -> list[pytest.Item] | None:
        if not isinstance(law, Law):
            return None
        subject = self._load()
        if subject is None:
            return []
        line = inspect.unwrap(law.function).__code__.co_firstlineno - 1
        items: list[pytest.Item] = []
        for job in jobs(law, subject.backend):
            check = partial(subject.check, job)
            item = CheckItem.from_parent(
                collector, name=f"{name}[{job.case.id}]", check=check, line=line
            )
            item.extra_keyword_matches.add(law.clause.id)
            items.append(item)
        return items

    def _load(self) -> _Subject | None:
        """None if that failed before: one error says enough."""
        if self._subject is None and not self._has_failed:
            try:
                self._subject = _Subject(self._config)
            except SetupError as error:
                self._has_failed = True
                raise pytest.Collector.CollectError(f"varspec: {error}") from None
        return self._subject

    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> pytest.Module | None:
        """Collect the chapters that the project's `python_files` would pass over in silence."""
        if not fnmatch(file_path.name, "test_*.py") or file_path.parent not in self._suite:
            return None
        patterns = self._config.getini("python_files")
        if parent.session.isinitpath(file_path) or any(map(file_path.match, patterns)):
            return None
        return pytest.Module.from_parent(parent, path=file_path)

    @cached_property
    def _suite(self) -> list[Path]:
        return [Path(folder) for folder in import_module(PACKAGE).__path__]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[Any]) -> None:
        """A lost route has no cases left to fail, so one more test compares what is supported."""
        if self._subject is not None and self._subject.baseline is not None:
            name, check = "test_support", self._subject.check_support
            nodeid = f"varspec::{name}"
            items.append(
                CheckItem.from_parent(session, name=name, nodeid=nodeid, check=check, line=0)
            )


class _Subject:
    """The framework under test, and the terms that it is judged on."""

    def __init__(self, config: pytest.Config) -> None:
        option = self._option = config.option
        folder = config.invocation_params.dir
        file = option.varspec_baseline
        if option.varspec_allow_fixed and not file:
            raise SetupError("--varspec-allow-fixed needs a baseline: add --varspec-baseline FILE")
        self.baseline = load_baseline(folder / file) if file else None
        if option.varspec_adapter:
            search_last(str(folder))
        devices = [name.strip() for name in option.varspec_devices.split(",") if name.strip()]
        adapter = option.varspec_adapter or "reference"
        self.backend = load_backend(adapter, devices, option.varspec_require_device)
        self._where = (self.backend.info(), environment())
        if self.baseline is not None:
            check_adapter(self.baseline, self._where[0])
        self._executor = Executor(Profile(option.varspec_profile), option.varspec_seed)

    def check(self, job: Job) -> None:
        result, clause = self._executor.run(job), job.law.clause
        if result.verdict is Verdict.ERROR:
            pytest.fail(describe_result(result, clause))
        if self.baseline is not None:
            result, changes = judge_result(
                result, self.baseline, *self._where, allow_fixed=self._option.varspec_allow_fixed
            )
            _fail_on(changes, result, clause)
        elif result.fails_run(strict=self._option.varspec_strict):
            pytest.fail(describe_result(result, clause))
        if result.verdict.is_breach:
            pytest.xfail(_excuse(result))
        if result.verdict is not Verdict.PASS:
            pytest.skip(f"{result.verdict}: {result.reason}")

    def check_support(self) -> None:
        assert self.baseline is not None
        _fail_on(judge_support(self.baseline, *self._where))


def _fail_on(
    changes: Sequence[Change], result: Result | None = None, clause: Clause | None = None
) -> None:
    if red := [f"{change.kind}: {change.message}" for change in changes if change.red]:
        details = ["", describe_result(result, clause)] if result and clause else []
        pytest.fail("\n".join([*dict.fromkeys(red), *details]))


def _excuse(result: Result) -> str:
    reasons = (
        f"{finding.known.status}: {finding.known.reason}" if finding.known else finding.symptom
        for finding in result.findings
    )
    return f"{result.clause} ({result.level}): {'; '.join(dict.fromkeys(reasons))}"
