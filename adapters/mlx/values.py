"""A variable in the place of an array."""

from .variables import Variables


class AsValues(Variables):
    pass
