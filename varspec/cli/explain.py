"""`varspec explain`."""

from __future__ import annotations

from itertools import groupby

import click


@click.command()
@click.argument("clause", required=False)
def command(clause: str | None) -> None:
    """Quote a clause of the specification, or list them all.

    CLAUSE is an id (write.stores), a prefix (write) or a glob ('*.keeps-*').
    """
    from varspec.clauses import select

    if clause is None:
        _list_clauses()
        return

    from rich.console import Console

    from varspec.report.terminal import print_clause

    console = Console()
    for index, found in enumerate(select([clause])):
        if index:
            console.print()
        print_clause(found, console)


def _list_clauses() -> None:
    from varspec.clauses import all_clauses, spec_version

    click.echo(f"Specification {spec_version()}. `varspec explain CLAUSE` quotes a clause.")
    for chapter, clauses in groupby(all_clauses().values(), lambda clause: clause.chapter):
        click.echo(f"\n{chapter}")
        for clause in clauses:
            click.echo(f"  {clause.level:6}  {clause.id}")
