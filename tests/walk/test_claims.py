"""The walk can fail. Its releases need real frameworks, and run under `tox -e walk`."""

import json
import os
import subprocess
import sys

import msgspec
import pytest

from varspec import gate

from ..report.builders import STORES, failure, finding, report, result
from .claims import claims
from .walks import HERE, WALKS

SOUND, BUGGY = report(result(STORES)), report(failure(STORES))


@pytest.mark.parametrize(
    ("old", "new", "word", "true"),
    [(BUGGY, SOUND, "fixed", ("shows", "exit 0")), (SOUND, BUGGY, "new", ("exit 0", "shows"))],
)
def test_only_a_script_that_tells_the_releases_apart_bears_a_claim_out(old, new, word, true):
    [claim] = claims(old, new, gate.compare(old, new) * 2)
    assert (claim.word, claim.finding) == (word, finding())
    endings = ("shows", "exit 0", "AttributeError")
    assert [(a, b) for a in endings for b in endings if not claim.objection(a, b)] == [true]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each script runs in a fork")
def test_a_script_shows_its_finding_only_by_the_very_failure(tmp_path):
    scripts = ["assert 1 == 2", "assert 1 == 1", "assert {}['absent']"]
    source, target = tmp_path / "findings.json", tmp_path / "endings.json"
    source.write_bytes(msgspec.json.encode({s: ("fail", finding(reproducer=s)) for s in scripts}))
    subprocess.run([sys.executable, HERE / "endings.py", source, target], check=True)
    assert list(json.loads(target.read_bytes()).values()) == [
        "shows",
        "exit 0",
        "KeyError: 'absent'",
    ]


@pytest.mark.parametrize("walk", WALKS.values(), ids=WALKS)
def test_a_walk_ends_at_the_release_that_its_environment_pins(walk):
    pins = HERE.parents[1] / "adapters" / "requirements" / f"{walk.environment}.txt"
    assert f"{walk.package}=={list(walk.releases)[-1]}" in pins.read_text("utf-8").split()
