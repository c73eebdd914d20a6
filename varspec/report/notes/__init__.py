"""Release notes: what changed between two runs, by cause. Import from the submodules."""
