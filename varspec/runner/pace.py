"""How long a call of the framework may take.

The limit is for one call, never for a case: a case may make thousands, and a busy machine is no
regression.
"""

from __future__ import annotations

import time
from collections.abc import Sequence

from varspec.runner.plan import IMPORT_TIMEOUTS, Plan
from varspec.runner.watchdog import Watchdog
from varspec.trace import Call, Event

_HURRIED_SHARE = 0.1
_SLACK_SHARE = 0.02
"""Arming starts a thread, which costs more than most calls. One arming serves for this long."""


class Pace:
    """Keeps a watchdog armed for the call that is about to be made."""

    def __init__(self, plan: Plan, watchdog: Watchdog, load_seconds: float) -> None:
        self._timeout = self._usual = plan.timeout
        if plan.hurried:  # the time to load shows how slow this framework is on this machine
            self._usual = min(plan.timeout, max(plan.timeout * _HURRIED_SHARE, load_seconds))
        self._watchdog = watchdog
        self._armed_for = self._good_until = 0.0

    def limit(self, call: Event) -> float:
        return self._timeout * IMPORT_TIMEOUTS if _starts_python(call) else self._usual

    def start(self) -> None:
        self._arm(self._usual)

    def before_call(self, events: Sequence[Event]) -> None:
        limit = self.limit(events[-1])
        if limit != self._armed_for or time.monotonic() >= self._good_until:
            self._arm(limit)

    def stop(self) -> None:
        self._watchdog.disarm()
        self._good_until = 0.0

    def _arm(self, limit: float) -> None:
        self._armed_for, self._good_until = limit, time.monotonic() + limit * _SLACK_SHARE
        self._watchdog.arm(limit * (1 + _SLACK_SHARE))


def _starts_python(call: Event) -> bool:
    """Whether it runs another process, which has to import the framework anew."""
    code = getattr(call.function, "__code__", None) if isinstance(call, Call) else None
    return code is not None and "subprocess" in code.co_names
