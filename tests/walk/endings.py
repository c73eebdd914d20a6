"""Runs reproducers on one release, and writes down how each ends.

    python endings.py FINDINGS.json ENDINGS.json MODULE...

It runs in the framework's environment. The modules are imported once, and each script runs in a
fork. An ending is `shows` if the script fails as its finding says.
"""

import importlib
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))

from check_reproducers import expected_end, run


def ending(verdict, finding):
    expected = expected_end({"verdict": verdict}, finding)
    end, _ = run(finding["reproducer"])
    return "shows" if end == expected or end.startswith(f"{expected}:") else end


def main(source, target, *modules):
    sys.modules["varspec"] = None  # A reproducer has to stand alone.
    for module in modules:
        importlib.import_module(module)
    findings = json.loads(Path(source).read_bytes())
    endings = {key: ending(*finding) for key, finding in findings.items()}
    Path(target).write_text(json.dumps(endings), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
