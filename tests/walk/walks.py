"""The releases that the walk visits: every one on PyPI from the first named, the oldest first."""

from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Walk:
    package: str
    environment: str
    """The one of `tox -m matrix` that has the package's dependencies."""
    releases: dict[str, str]
    """By version, the class in `adapters/` that it needs. Empty for the bundled adapter."""
    modules: tuple[str, ...]
    """What takes long to import, and starts no thread that a fork would lose."""

    @property
    def subclasses(self):
        return HERE / "adapters" / f"old_{self.package}.py"

    def adapter(self, version):
        name = self.releases[version]
        return f"{self.subclasses}:{name}" if name else self.package


WALKS = {
    "flax": Walk(
        "flax",
        "flax",
        {
            "0.12.2": "",
            "0.12.3": "",
            "0.12.4": "",
            "0.12.5": "",
            "0.12.6": "",
            "0.12.7": "",
            "0.12.8": "",
        },
        modules=("flax.nnx", "optax"),
    ),
    "keras": Walk(
        "keras",
        "keras-jax",
        {
            "3.13.0": "Until_3_15",
            "3.13.1": "Until_3_15",
            "3.13.2": "Until_3_15",
            "3.14.0": "Until_3_15",
            "3.14.1": "Until_3_15",
            "3.15.0": "Until_3_15",
            "3.15.1": "Until_3_15",
            "3.16.0": "",
        },
        modules=("keras",),
    ),
    "tinygrad": Walk(
        "tinygrad",
        "tinygrad",
        {
            "0.10.2": "",
            "0.10.3": "",
            "0.11.0": "",
            "0.12.0": "",
            "0.13.0": "",
            "0.14.0": "",
        },
        modules=("numpy", "tinygrad"),
    ),
}
