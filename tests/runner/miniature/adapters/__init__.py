"""Its bundled adapters."""
