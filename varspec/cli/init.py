"""`varspec init`."""

from __future__ import annotations

import click


@click.command()
@click.argument("name")
@click.option(
    "--from", "parent", metavar="ADAPTER", help="Derive it from this bundled adapter, as torch."
)
def command(name: str, parent: str | None) -> None:
    """Start an adapter for the framework NAME.

    Writes an adapter that runs at once, and a CI workflow, into the current folder. It never
    overwrites a file.
    """
    from varspec.kit.scaffold import scaffold

    adapter, workflow = scaffold(name, parent)
    if parent is None:
        click.echo(f"Wrote {adapter}, in which NumPy stands in for {name}, and {workflow}.")
        click.echo(
            "Put the framework's own idioms into the adapter's methods, and check as you go:"
        )
    else:
        click.echo(f"Wrote {adapter}, which so far is {parent} under another name, and {workflow}.")
        click.echo("Fill it in as its comments say, and check as you go:")
    click.echo(f"  varspec doctor {adapter}")
    click.echo(f"  varspec run {adapter}" + (f" --against {parent}" if parent else ""))
