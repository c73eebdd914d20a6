"""One self-contained page for any number of runs.

The scores and the matrix are plain HTML, and need no script. Scripts add the filters, the other
views and what a cell opens.
"""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib import resources
from itertools import groupby

import jinja2

import varspec
from varspec.report import inline, omissions, overview, packing
from varspec.report.compliance import compliance
from varspec.report.history import History, histories
from varspec.report.matrix import Matrix
from varspec.report.scores import score
from varspec.report.text import count, one_line, printable
from varspec.results import Level, Report

_SCRIPTS = (
    *("common.js", "address.js", "grid.js", "views.js", "evidence.js", "detail.js"),
    *("matrix.js", "framework.js", "portability.js", "history.js", "main.js"),
)


def render(*reports: Report) -> str:
    matrix = Matrix.of(reports)
    script = "\n".join(map(_asset, _SCRIPTS))
    chapters = groupby(matrix.rows, lambda row: row.clause.chapter)
    series = histories(matrix)
    template = environment().get_template("page.html.jinja")
    return template.render(
        columns=matrix.columns,
        rows=matrix.rows,
        chapters=[(title, list(rows)) for title, rows in chapters],
        kinds={cell.kind for row in matrix.rows for cell in row.cells},
        histories=series,
        steps={place: step for history in series for place, step in history.steps.items()},
        home=_home(matrix, series),
        packed=[packing.pack(column, matrix.rows) for column in matrix.columns],
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=varspec.__version__,
    )


def _home(matrix: Matrix, series: Sequence[History]) -> str:
    """The view that the page opens at: the one that these runs were most likely gathered for."""
    if len(matrix.columns) == 1:
        return "framework"
    releases = sum(len(history.releases) for history in series)
    return "history" if releases == len(matrix.columns) else "scores"


@cache
def environment() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        finalize=_tame,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals.update(Level=Level, overview=overview, omissions=omissions)
    made.globals.update(score=score, compliance=compliance, count=count)
    made.filters.update(spans=inline.spans, one_line=one_line)
    return made


def _tame(value: object) -> object:
    """Escaping deals with markup, and this with control characters."""
    return value if hasattr(value, "__html__") else printable(str(value))


def _asset(name: str) -> str:
    return resources.files("varspec.report").joinpath("templates").joinpath(name).read_text("utf-8")
