"""`varspec adapters`."""

from __future__ import annotations

import os

import click


@click.command()
def command() -> None:
    """List the adapters, and whether their frameworks are installed."""
    from varspec.protocol.catalogue import entries
    from varspec.runner.seal import search_last

    search_last(os.getcwd())  # as `run` does
    listed = entries()
    width = max(len(entry.name) for entry in listed)
    for entry in listed:
        state = "not installed" if entry.missing else "installed"
        click.echo(f"{entry.name:{width}}  {state:13}  {entry.summary}")
        if entry.missing and entry.install:
            click.echo(f"{'':{width}}  {'':13}  {entry.install}")
