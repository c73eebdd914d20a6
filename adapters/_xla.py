"""Has XLA spend less time on compiling the tiny programs of a run, which need not be fast."""

import os

import jaxlib.version
from packaging.version import Version


def compile_cheaply() -> None:
    """Call this before JAX first looks for its devices. The user's own settings prevail."""
    flags = ["--xla_backend_optimization_level=0"]
    # XLA aborts on a flag that it does not know, so these are only for releases that have them.
    if Version("0.7") <= Version(jaxlib.version.__version__) <= Version("0.10.2"):
        flags += ["--xla_cpu_use_fusion_emitters=false", "--xla_cpu_parallel_codegen_split_count=1"]
    os.environ["XLA_FLAGS"] = " ".join([*flags, os.environ.get("XLA_FLAGS", "")])
