"""One self-contained page for any number of runs.

The scoreboard and the matrix are plain HTML, and need no script. Scripts add the filters, the
portability view and what a cell opens.
"""

from __future__ import annotations

import base64
import hashlib
from importlib import resources
from itertools import groupby

import jinja2

import varspec
from varspec.report import details, inline, overview
from varspec.report.matrix import Matrix
from varspec.report.scores import score
from varspec.report.text import count, one_line, printable
from varspec.results import Level, Report

_SCRIPTS = ("common.js", "filters.js", "grid.js", "detail.js", "portability.js", "routes.js")


def render(*reports: Report) -> str:
    matrix = Matrix.of(reports)
    script = "\n".join(map(_asset, _SCRIPTS))
    chapters = groupby(matrix.rows, lambda row: row.clause.chapter)
    template = _environment().get_template("page.html.jinja")
    return template.render(
        columns=matrix.columns,
        rows=matrix.rows,
        chapters=[(title, list(rows)) for title, rows in chapters],
        packed=[details.pack(column, matrix.rows) for column in matrix.columns],
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=varspec.__version__,
    )


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        finalize=_tame,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(Level=Level, overview=overview, score=score, count=count)
    environment.filters.update(spans=inline.spans, one_line=one_line)
    return environment


def _tame(value: object) -> object:
    """Escaping deals with markup, and this with control characters."""
    return value if hasattr(value, "__html__") else printable(str(value))


def _asset(name: str) -> str:
    return resources.files("varspec.report").joinpath("templates").joinpath(name).read_text("utf-8")
