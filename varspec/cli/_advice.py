"""What a run that is not green tells the maintainer to do about it."""

from __future__ import annotations

from pathlib import Path

from varspec.cli._options import Options
from varspec.cli._quoting import relative_if_private, shell_line
from varspec.files import is_stream
from varspec.protocol import catalogue
from varspec.results import AdapterInfo, Report, RouteInfo


def mending(report: Report, name: str) -> list[str]:
    """How to do without the routes whose API has gone, and need not wait for a newer varspec."""
    routes = sorted({result.erring_route for result in report.results} - {""})
    if not routes or not catalogue.is_bundled(name):
        return []
    parent = catalogue.class_of(name)
    return [
        "If that API has gone for good, save this as varspec_adapter.py, and run it in place of "
        f"{name}. It uses the same baseline:",
        "",
        f"from {catalogue.PACKAGE}.{name} import {parent} as Bundled",
        f"class {parent}(Bundled):",  # Reports and histories go by the class's name.
        *(f"    {line}" for line in _body(routes, report.adapter)),
    ]


def accepting(report: Report, options: Options, saved: Path | None) -> list[str]:
    is_recordable = not (report.run.cut_short or report.run.subset)
    if not (report.exit_status == 1 and report.gate and report.gate.accept and is_recordable):
        return []
    baseline = relative_if_private(str(options.baseline))
    if saved is None or is_stream(saved):
        lead, run = "Or accept a run that --json has saved, from any machine:", "RUN.json"
    else:
        lead, run = "Or accept this very run, on any machine:", relative_if_private(str(saved))
    return [lead, f"  {shell_line(['varspec', 'accept', run, '--baseline', baseline])}"]


def _body(routes: list[str], info: AdapterInfo) -> list[str]:
    """A required operation cannot lose its last route, so that one has to be spelt anew."""
    from varspec.protocol.signatures import OPERATIONS

    left = {id.partition(".")[0] for id in info.routes if id not in routes}
    withdrawn, lines = [], []
    for id in routes:
        word, _, route = id.partition(".")
        if word in left or not OPERATIONS[word].required:
            withdrawn.append(f'"{word}.{route or "default"}"')
        else:
            options = info.route_details.get(id, RouteInfo()).options
            parameters = ", ".join(("self", *OPERATIONS[word].positional, *options))
            lines.append(f"def {id.replace('.', '__')}({parameters}): ...  # the new spelling")
    return [f"without = [{', '.join(withdrawn)}]"] * bool(withdrawn) + lines
