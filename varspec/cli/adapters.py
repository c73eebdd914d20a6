"""`varspec adapters`."""

from __future__ import annotations

import os

import click


@click.command()
def command() -> None:
    """List the adapters, and whether their frameworks are installed."""
    from rich.console import Console

    from varspec.protocol.catalogue import entries
    from varspec.protocol.searching import search_last
    from varspec.report.screen import Screen

    search_last(os.getcwd())  # as `run` does
    listed = entries()
    width = max(len(entry.name) for entry in listed)
    screen = Screen(Console())
    for entry in listed:
        state = "not installed" if entry.missing else "installed"
        name = (f"{entry.name:{width}}", "bold")
        screen.line(
            name, (f"  {state:13}  ", "dim" if entry.missing else "green"), entry.summary, hang=4
        )
        if entry.missing and entry.install:
            screen.verbatim(f"    {entry.install}", "dim")
