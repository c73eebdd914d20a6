"""The plugin that makes an xdist worker ours. The controller loads it too, so it stays light."""

from __future__ import annotations

import pytest


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        from varspec.runner.worker import enlist

        config.pluginmanager.register(enlist(config.workerinput["varspec"]))
