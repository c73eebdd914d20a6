"""The tool that holds each script in docs/findings to the failure that its page states."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[1] / "tools" / "check_docs.py"
RIGHT = [
    ("assert 1 == 2, [1, 2]", "AssertionError: [1, 2]"),
    ("assert 1 == 2", "AssertionError"),
    ("raise ValueError('too long\\nby 3 items')", "ValueError: too long"),
    ("import os\n\nos.abort()", "Aborted"),
    (
        "class A:\n    def __del__(self): None.config\n    def __init__(self): {}[1]\nA()",
        "KeyError: 1",
    ),
]
WRONG = [
    ("assert 1 == 2, [1, 3]", "AssertionError: [1, 2]"),
    ("assert None.shape == 2", "AssertionError"),
    ("None.dtype", "AttributeError"),
    ("None.device", "AttributeError: 'NoneType' object has no attribute 'grad'"),
    ("print('AssertionError: [1, 2]')", "AssertionError: [1, 2]"),
    ("import os\n\nos._exit(3)", "Segmentation fault"),
    ("assert 3 == 4", None),
]


@pytest.mark.skipif(sys.platform == "win32", reason="the tool forks")
def test_a_script_must_fail_just_as_stated(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "".join(
            f"### Title\n\n```python\n{script}\n```\n\n"
            + f"```text\n{stated}\n```\n\n" * bool(stated)
            for script, stated in [*WRONG, *RIGHT]
        )
    )
    done = subprocess.run(
        [sys.executable, TOOL, "findings", page], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert re.findall(r"page\.md:\n(.*?)\nstated", done.stdout, re.S) == [
        script for script, _ in WRONG
    ]
    assert f"{len(RIGHT)} of {len(RIGHT) + len(WRONG)} scripts" in done.stdout
