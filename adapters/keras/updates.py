"""Accumulating and partial writes, hooks, and computed weights."""

from .variables import Variables


class Updates(Variables):
    pass
