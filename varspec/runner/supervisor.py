"""The controller's pytest plugin for xdist: it briefs each worker, and deals with its death."""

from __future__ import annotations

import atexit
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from msgspec import structs

from varspec.results import Verdict
from varspec.runner.gateways import LOCAL, Gateway
from varspec.runner.ledger import Ledger
from varspec.runner.plan import IMPORT_TIMEOUTS, Loaded, NotLoaded, Plan, decode, encode
from varspec.runner.processes import DETACH
from varspec.runner.retry import Retried
from varspec.runner.site import Here, Site
from varspec.runner.watchdog import Death

UNEXPLAINED_PER_CRASH = 5
"""The run ends after this many times `max_crashes` deaths that no retry repeats."""


@dataclass
class _Post:
    """One worker, as the controller knows it."""

    site: Site
    log: str
    plan: Plan
    has_collected: bool = False


class Supervisor:
    def __init__(
        self, plan: Plan, ledger: Ledger, scratch: Path, workers: Sequence[str], max_crashes: int
    ) -> None:
        """`workers` has the gateway of each."""
        self._plan, self._ledger, self._workers = plan, ledger, workers
        self._max_crashes = max_crashes
        self._sites: dict[str | None, Site] = {None: Here(scratch)}
        """By the `via` of their workers."""
        self._posts: dict[str, _Post] = {}
        self._group: Any = None

    def end_workers(self) -> None:
        for site in self._sites.values():
            site.close()
        # At exit execnet would try again to reach a gateway that is lost, and print a traceback.
        if self._ledger.stopped and hasattr(self._group, "_cleanup_atexit"):
            atexit.unregister(self._group._cleanup_atexit)

    def pytest_xdist_setupnodes(self, config: pytest.Config, specs: Sequence[Any]) -> None:
        """xdist is about to start that many local workers. Send each through its gateway."""
        session: Any = config.pluginmanager.get_plugin("dsession")
        self._group = session.nodemanager.group
        for text in dict.fromkeys(text for text in self._workers if text != LOCAL):
            gateway = Gateway(self._group, text, self._plan.folder)
            self._sites[gateway.id] = gateway
            for spec, wanted in zip(specs, self._workers, strict=True):
                if wanted == text:
                    spec.via = gateway.id

    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        site = self._sites[gateway.spec.via]
        post = self._posts[gateway.id] = _Post(site, site.log(gateway.id), self._plan)
        channel = gateway.remote_exec(DETACH)
        channel.send(os.fsencode(post.log))
        site.watch(gateway.id, channel.receive())
        channel.waitclose()

    def pytest_configure_node(self, node: Any) -> None:
        post = self._posts[node.gateway.id]
        channel = node.gateway.newchannel()
        channel.setcallback(lambda text: self._ledger.hear(decode(text, Loaded | NotLoaded)))
        plan = encode(post.site.localize(post.plan))
        node.workerinput["varspec"] = {"plan": plan, "log": post.log, "channel": channel}
        # xdist gives the controller's sys.path to any worker that it takes for a local one.
        node.gateway.spec.popen = not node.gateway.spec.via
        _tolerate_death(node)

    def pytest_xdist_node_collection_finished(self, node: Any, ids: Sequence[str]) -> None:
        self._posts[node.gateway.id].has_collected = True
        self._ledger.collect(ids)

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        post = self._posts[node.gateway.id]
        node.gateway.spec.popen = True  # for its successor
        if self._ledger.stopped:
            self._ledger.stop(self._ledger.stopped)
        if error is not None:
            death = post.site.death(node.gateway.id)
            if not post.has_collected:  # xdist would respawn it for ever
                self._ledger.refuse(self._import_failure(death))

    def pytest_handlecrashitem(self, crashitem: str, report: Any) -> None:
        worker = report.node.gateway.id
        post = self._posts[worker]
        if crashitem not in self._ledger.reported:  # or else it died just after its report
            death = post.site.death(worker)
            retried = post.site.retry(post.site.localize(self._plan), crashitem, death)
            self._ledger.record(crashitem, retried.result)
            self._count(retried, post, death)
        if self._ledger.is_full:
            pytest.exit("no case is left for a new worker")

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if exitstatus != pytest.ExitCode.OK:  # xdist would wait for them
            self.end_workers()

    def _count(self, retried: Retried, post: _Post, death: Death) -> None:
        ledger = self._ledger
        assert ledger.loaded is not None
        if retried.route and not ledger.observer.expects(retried.result, ledger.loaded):
            self._cut_losses(retried)
        # A worker older than a quarantine may have died of that route, which the retry left out.
        elif not retried.route and post.plan == self._plan:
            ledger.unexplained += 1
            if ledger.unexplained == self._max_crashes * UNEXPLAINED_PER_CRASH:
                ledger.stop(
                    f"{ledger.unexplained} workers died in cases that survive alone, and the last "
                    f"{death}: raise --max-crashes to go on"
                )

    def _cut_losses(self, retried: Retried) -> None:
        """The run is red now. One fault can lie under many routes, so spend less on the rest."""
        quarantined = self._ledger.quarantined
        self._ledger.crashes[retried.route] += 1
        if quarantined or self._ledger.crashes[retried.route] == self._max_crashes:
            quarantined.append(retried.route)
        hung = retried.result.verdict is Verdict.TIMEOUT and not self._ledger.observer.records
        hurried = self._plan.hurried or hung or bool(quarantined)
        self._plan = structs.replace(self._plan, quarantined=tuple(quarantined), hurried=hurried)

    def _import_failure(self, death: Death) -> str:
        start = f"cannot load {self._plan.adapter}: the process {death}"
        if death.hung:
            seconds = self._plan.timeout * IMPORT_TIMEOUTS
            return f"{start} for {seconds:g} s on import: raise --timeout if it is only slow"
        return f"{start} on import: run with -n 0 to see where"


def _tolerate_death(node: Any) -> None:
    """xdist gives up if it sends work to a worker whose death it has yet to hear of."""
    send = node.sendcommand

    def send_if_alive(name: str, **arguments: object) -> None:
        with suppress(OSError):
            send(name, **arguments)

    node.sendcommand = send_if_alive
