"""`python -m varspec`."""

import os
import sys

# `-m` puts the current folder first, where it would shadow what is installed.
if sys.path[0] == os.getcwd() and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]

from varspec.cli import main

main(prog_name="varspec")
