import re
from pathlib import Path

import varref

MANUAL = (Path(__file__).parents[2] / "docs/varref.md").read_text(encoding="utf-8")


def test_the_examples_run():
    blocks = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    assert blocks
    for block in blocks:
        exec(block, {})


def test_every_public_name_is_mentioned():
    assert set(varref.__all__) - set(re.findall(r"\w+", MANUAL)) == set()
