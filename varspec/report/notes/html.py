"""Release notes as one page, with no script and nothing to fetch."""

from __future__ import annotations

import varspec
from varspec.report.html import environment
from varspec.report.notes.model import Notes
from varspec.report.notes.wording import sections, summary


def render(notes: Notes) -> str:
    template = environment().get_template("notes.html.jinja")
    return template.render(
        notes=notes, sections=sections(notes), summary=summary(notes), version=varspec.__version__
    )
