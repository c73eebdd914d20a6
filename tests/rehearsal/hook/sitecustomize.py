"""Has every Python process of a run import some modules from a folder of patched sources.

The installed framework and its cached bytecode are not touched.
"""

import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path


class Patched:
    def find_spec(self, name, path, target=None):
        source = Path(os.environ["REHEARSAL_FOLDER"], f"{name}.py")
        if not source.exists():
            return None
        source.with_suffix(".imported").touch()  # A patch that never ran proves nothing.
        spec = PathFinder.find_spec(name, path, target)
        spec.loader = SourceFileLoader(name, str(source))
        return spec


sys.meta_path.insert(0, Patched())
