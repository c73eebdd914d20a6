"""An executable specification of Variable and Parameter. These names are for adapters."""

from pathlib import Path as _Path

from varspec.protocol.adapter import DTYPES, PROTOCOL_VERSION, Adapter, only, raw

__all__ = ["DTYPES", "PROTOCOL_VERSION", "Adapter", "only", "raw"]
__version__ = "0.1.0"

# In a wheel, spec/, conformance/ and adapters/ lie inside this package; in a checkout, beside it.
if not (_Path(__file__).parent / "spec").is_dir():
    __path__.append(str(_Path(__file__).parent.parent))
