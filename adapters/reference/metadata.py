"""Subclasses, names and the user's attributes."""

from .variables import Variables


class Metadata(Variables):
    pass
