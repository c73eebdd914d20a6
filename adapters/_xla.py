"""Has XLA spend less time on compiling the tiny programs of a run, which need not be fast."""

import functools
import os

import jaxlib.version
from packaging.version import Version


def compile_cheaply() -> None:
    """Call this before JAX first looks for its devices. The user's own settings prevail."""
    flags = ["--xla_backend_optimization_level=0"]
    # XLA aborts on a flag that it does not know, so the rest is only for releases that were tried.
    if Version("0.7") <= Version(jaxlib.version.__version__) <= Version("0.10.2"):
        from jax._src.interpreters import mlir

        flags += ["--xla_cpu_use_fusion_emitters=false", "--xla_cpu_parallel_codegen_split_count=1"]
        # JAX loads MLIR's dialects into a new context for each program, which costs as much as
        # compiling it. It has no setting for that, and one context can hold any number of programs.
        mlir.make_ir_context = functools.cache(mlir.make_ir_context)
    os.environ["XLA_FLAGS"] = " ".join([*flags, os.environ.get("XLA_FLAGS", "")])
