"""`varspec init`."""

from __future__ import annotations

import click


@click.command()
@click.argument("name")
def command(name: str) -> None:
    """Start an adapter for the framework NAME.

    Writes an adapter that runs at once, and a CI workflow, into the current folder. It never
    overwrites a file.
    """
    from varspec.kit.scaffold import scaffold

    adapter, workflow = scaffold(name)
    click.echo(f"Wrote {adapter}, in which NumPy stands in for {name}, and {workflow}.")
    click.echo("Put the framework's own idioms into the adapter's methods, and check as you go:")
    click.echo(f"  varspec doctor {adapter}")
    click.echo(f"  varspec run {adapter}")
