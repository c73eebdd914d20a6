"""The tool with which CI runs a report's reproducers accepts only the recorded failure."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[1] / "tools" / "check_reproducers.py"
CHECK, RAISES = "it stores: values [0-d]", "it works: write.data raises KeyError [0-d]"
WATCHED = "import faulthandler, os\n"

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the tool forks")


def check(folder, findings, *options):
    results = [
        {
            "clause": "a.b",
            "case": "default",
            "verdict": verdict,
            "findings": [
                {"signature": signature, "reproducer": script, "observed": "KeyError: 'a'"}
            ],
        }
        for verdict, signature, script in findings
    ]
    (folder / "report.json").write_text(json.dumps({"results": results}))
    command = [sys.executable, TOOL, folder / "report.json", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout


def test_it_accepts_the_recorded_failures(tmp_path):
    findings = [
        ("fail", CHECK, "# one\nassert 1 == 2\n"),
        ("fail", CHECK, "# another\nassert 1 == 2\n"),
        ("fail", RAISES, "{}['a']\n"),
        ("crash", "crash [0-d]", f"{WATCHED}os._exit(3)\n"),
    ]
    summary = "3 of 3 distinct reproducers show their finding\n"
    summary += "the median of specification 1.0 has 2 lines\n"
    assert check(tmp_path, findings) == (0, summary)
    assert check(tmp_path, findings, "--max-median", "1") == (1, summary)


def test_it_rejects_any_other_end(tmp_path):
    findings = [
        ("fail", CHECK, ""),
        ("fail", CHECK, "raise SystemExit\n"),
        ("fail", CHECK, "assert missing\n"),
        ("fail", CHECK, "import varspec\nassert False\n"),
        ("fail", CHECK, "assert False\nassert 1 == 2\n"),
        ("fail", RAISES, "[][0]\n"),
        ("fail", RAISES, "{}['b']\n"),
        ("crash", "crash [0-d]", f"{WATCHED}missing\n"),
    ]
    status, output = check(tmp_path, findings)
    assert (status, output.splitlines()[-2][:6]) == (1, "0 of 8")


def test_a_report_without_findings_proves_nothing(tmp_path):
    assert check(tmp_path, [])[0] == 1
