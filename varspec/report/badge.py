"""An SVG badge with the MUST score beside its coverage. Only conformance makes it green."""

from __future__ import annotations

from html import escape

from varspec.report import overview
from varspec.report.compliance import Standing, compliance
from varspec.report.scores import outcomes, score
from varspec.report.text import one_line
from varspec.results import Level, Report

_GREEN, _ORANGE, _GREY = "#1a7f37", "#bc4c00", "#6e7781"
_COLOURS = {
    Standing.CONFORMS: _GREEN,
    Standing.DOES_NOT_CONFORM: _ORANGE,
    Standing.NOT_SHOWN: _GREY,
}
_SVG = """\
<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img" aria-label="{title}">
 <title>{title}</title>
 <clipPath id="round"><rect width="{width}" height="20" rx="3"/></clipPath>
 <g clip-path="url(#round)">
  <rect width="{width}" height="20" fill="{colour}"/>
  <rect width="{split}" height="20" fill="#444"/>
 </g>
 <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
  <text x="6" y="14" textLength="{left}">{label}</text>
  <text x="{start}" y="14" textLength="{right}">{message}</text>
 </g>
</svg>
"""


def render(report: Report) -> str:
    label = one_line(f"varspec {report.spec_version}", 40)
    message, colour = _message(report)
    left, right = _width(label), _width(message)
    return _SVG.format(
        title=escape(one_line(f"{overview.title(report)}, {label}: {message}")),
        label=escape(label),
        message=message,
        colour=colour,
        left=left,
        right=right,
        split=left + 12,
        start=left + 18,
        width=left + right + 24,
    )


def _message(report: Report) -> tuple[str, str]:
    if not report.complete:
        return "incomplete run", _GREY
    if overview.part(report):  # a few chosen clauses must not pass for the whole specification
        return "partial run", _GREY
    must = score(outcomes(report), Level.MUST)
    colour = _COLOURS[compliance(report).standing]
    return f"{must.held}/{must.judged} MUST, {must.judged}/{must.total} applicable", colour


def _width(text: str) -> int:
    """An estimate will do: `textLength` fits the text to it in any font."""
    return round(sum(3.8 if letter in " .,/il" else 7.0 for letter in text))
