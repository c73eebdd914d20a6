"""Renders a `Report`. Import from the submodules, so that only what is used gets loaded."""
