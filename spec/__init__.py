"""The specification, as Markdown."""
