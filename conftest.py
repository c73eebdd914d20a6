"""Lets plain `pytest conformance` judge the reference, whether or not varspec is installed."""

import sys
from importlib.util import find_spec
from pathlib import Path

_ROOT = Path(__file__).parent

for _package, _folder in (("varspec", _ROOT), ("varref", _ROOT / "reference")):
    if find_spec(_package) is None:
        sys.path.append(str(_folder))

# The entry point has this same name, so an installed plugin is not loaded twice.
pytest_plugins = ["varspec.plugin"]
