"""Sharding and memory formats."""

from .variables import Variables


class Layout(Variables):
    pass
