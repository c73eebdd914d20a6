"""Runs the suite under pytest: sealed and isolated (`session`), or in a host's run (`hosted`).

Nothing is imported here, so that each kind of process loads only its own part.
"""
