"""The adapter author's kit: what `varspec init` and `varspec doctor` do.

Nothing is imported here: `examination` and what it uses belong in the framework's process alone.
"""
