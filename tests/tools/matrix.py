"""Rebuilds the page, its screenshot and the table of scores from the runs of `tox -m matrix`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from varspec.report import html
from varspec.report.reading import read_report
from varspec.report.scores import outcomes, score
from varspec.results import Level, Report

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
FIRST = ("reference", "torch", "tensorflow", "keras", "flax")


def published(path):
    """The report, without the folders of the machine that made it."""
    report = read_report(path)
    if not report.complete or report.run.clauses or report.run.shard:
        sys.exit(f"{path} is not a whole run: run its tox environment again, or delete it")
    text = msgspec.json.encode(replace(report, adapter=replace(report.adapter, location="")))
    return msgspec.json.decode(re.sub(rb"(?<=[ '(\[])(/[\w.-]+){2,}/", b"", text), type=Report)


def rank(report):
    name = report.adapter.name
    return FIRST.index(name) if name in FIRST else len(FIRST), name, len(report.adapter.devices)


def row(report):
    adapter, judged = report.adapter, outcomes(report)
    cells = [
        f"`{adapter.name}`" + (f" on {adapter.backend}" if adapter.backend else ""),
        adapter.framework_version,
        ", ".join(f"`{device}`" for device in adapter.devices),
    ]
    for level in (Level.MUST, Level.SHOULD):
        result = score(judged, level)
        cells += [f"{result.held} of {result.judged}", f"{result.judged} of {result.total}"]
    return f"| {' | '.join(cells)} |\n"


def write_table(reports):
    page = DOCS / "frameworks.md"
    rows = "".join(map(row, reports))
    text, found = re.subn(
        r"(\| MUST held .*\n.*\n)(\|.*\n)*", lambda m: m[1] + rows, page.read_text()
    )
    assert found == 1, f"{page} has no table of scores"
    page.write_text(text)


def screenshot(page, image):
    browser = shutil.which("chromium") or sys.exit("the screenshot needs chromium on PATH")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with tempfile.TemporaryDirectory() as profile:
        flags = [
            *("--headless", "--disable-gpu", "--hide-scrollbars", "--no-first-run"),
            *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
            *("--window-size=1280,1000", "--virtual-time-budget=5000"),
            *["--no-sandbox"] * as_root,
        ]
        command = [browser, *flags, f"--user-data-dir={profile}", f"--screenshot={image}"]
        subprocess.run([*command, page.as_uri()], check=True, capture_output=True)


def main():
    reports = sorted(map(published, sorted((ROOT / "build" / "runs").glob("*.json"))), key=rank)
    if not reports:
        sys.exit("build/runs has no reports: run `tox -m matrix`")
    page = DOCS / "matrix.html"
    page.write_text(html.render(*reports), "utf-8")
    write_table(reports)
    screenshot(page, DOCS / "matrix.png")
    print(f"{page}: {len(reports)} runs, {page.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
