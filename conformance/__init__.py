"""The property tests, one module a chapter."""
